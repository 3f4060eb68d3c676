//! Appending to output without going through `std::fmt`.

/// Text that can be appended to.
pub(crate) trait Output {
    fn number(&mut self, value: impl itoa::Integer);
    fn display(&mut self, value: impl std::fmt::Display);
    /// Appends ` + 4` or ` - 4`, or nothing for zero.
    fn offset(&mut self, value: i64);
}

impl Output for String {
    #[inline]
    fn number(&mut self, value: impl itoa::Integer) {
        self.push_str(itoa::Buffer::new().format(value));
    }

    fn display(&mut self, value: impl std::fmt::Display) {
        use std::fmt::Write;
        write!(self, "{value}").expect("a String takes any text");
    }

    fn offset(&mut self, value: i64) {
        if value != 0 {
            self.push_str(if value < 0 { " - " } else { " + " });
            self.number(value.unsigned_abs());
        }
    }
}
