//! Appending to output without going through `std::fmt`.

pub(crate) const LOWER_CASE: &[u8; 16] = b"0123456789abcdef";
pub(crate) const UPPER_CASE: &[u8; 16] = b"0123456789ABCDEF";

/// Text that can be appended to.
pub(crate) trait Output {
    fn number(&mut self, value: impl itoa::Integer);
    /// Appends `0x` and the last `N` digits of `value`, spelled with `digits`.
    fn hexadecimal<const N: usize>(&mut self, value: u64, digits: &[u8; 16]);
    fn display(&mut self, value: impl std::fmt::Display);
    /// Appends ` + 4` or ` - 4`, or nothing for zero.
    fn offset(&mut self, value: i64);
}

impl Output for String {
    #[inline]
    fn number(&mut self, value: impl itoa::Integer) {
        self.push_str(itoa::Buffer::new().format(value));
    }

    #[inline]
    fn hexadecimal<const N: usize>(&mut self, value: u64, digits: &[u8; 16]) {
        let text: [u8; N] =
            std::array::from_fn(|at| digits[(value >> (4 * (N - 1 - at))) as usize & 15]);
        self.push_str("0x");
        self.push_str(str::from_utf8(&text).unwrap_or_default());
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
