//! The layout of llc's YAML: padded keys, wrapped brackets and sparing quotes.

use crate::text::output::Output;

const KEY_WIDTH: usize = 16;
const WRAP_COLUMN: usize = 70;
const SPACES: &str = "                ";

/// Writes `key:` and pads it so that values line up.
pub(crate) fn write_key(out: &mut String, key: &str) {
    out.push_str(key);
    out.push(':');
    out.push_str(&SPACES[..KEY_WIDTH.saturating_sub(key.len()).max(1)]);
}

/// Writes a string, in quotes if it would otherwise read as something else.
pub(crate) fn write_quoted(out: &mut String, text: &str) {
    if text.bytes().any(|byte| !(b' '..=b'~').contains(&byte) && byte != b'\t') {
        out.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => out.extend(['\\', character]),
                '\n' => out.push_str("\\n"),
                '\0'..' ' | '\x7f' => out.display(format_args!("\\x{:02X}", character as u32)),
                _ => out.push(character),
            }
        }
        return out.push('"');
    }
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-^., \t".contains(&byte);
    let is_keyword = ["", "null", "true", "false", ".nan", ".inf"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    let is_number = text.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && (text.parse::<f64>().is_ok() || text.starts_with("0x"));
    let padded = text.trim_ascii() != text;
    if text.bytes().all(is_plain)
        && !(is_keyword || is_number || padded || text.starts_with(['-', ',']))
    {
        return out.push_str(text);
    }
    out.push('\'');
    for character in text.chars() {
        out.extend([character].iter().chain((character == '\'').then_some(&character)));
    }
    out.push('\'');
}

/// A list or mapping in brackets, which wraps once a line has grown long.
pub(crate) struct Flow {
    line_start: usize,
    column: usize,
    is_empty: bool,
}

impl Flow {
    /// Writes `bracket` and a space.
    #[inline]
    pub fn open(out: &mut String, bracket: char) -> Flow {
        let line_start =
            out.bytes().rposition(|byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let column = out.len() - line_start;
        out.extend([bracket, ' ']);
        Flow { line_start, column, is_empty: true }
    }

    /// One whose bracket, at `column`, and first elements are already written.
    #[inline]
    pub fn continued(line_start: usize, column: usize) -> Flow {
        Flow { line_start, column, is_empty: false }
    }

    /// Whether an element could follow `more` on the current line.
    #[inline]
    pub fn fits(&self, out: &str, more: &str) -> bool {
        out.len() + more.len() - self.line_start <= WRAP_COLUMN
    }

    /// Writes what comes before the next element.
    #[inline]
    pub fn next(&mut self, out: &mut String) {
        if !std::mem::take(&mut self.is_empty) {
            out.push_str(", ");
        }
        if !self.fits(out, "") {
            out.push('\n');
            self.line_start = out.len();
            out.extend(std::iter::repeat_n(' ', self.column + 2));
        }
    }
}
