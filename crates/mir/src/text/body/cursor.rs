//! The tokens of a function's body.

use crate::error::bail;
use crate::{Error, Result};

/// May stand in the name of a register.
const REGISTER: u8 = 1;
/// May stand in any other word.
const WORD: u8 = 2;
/// May start white space or a comment.
const BLANK: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'$' => REGISTER | WORD,
            b'.' => WORD,
            b' ' | b'\t' | b'\r' | b';' | b'/' => BLANK,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// How many of eight bytes, from the lowest, are digits or lie between `A` and `z`.
#[inline(always)]
fn plain_prefix(bytes: u64) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    const TOPS: u64 = 0x80 * ONES;
    // Adding to the low seven bits of a byte sets its top bit if they are at least `bound`.
    let at_least = |bound: u8| (bytes & !TOPS) + u64::from(0x80 - bound) * ONES;
    let plain = at_least(b'0') & !at_least(b'9' + 1) | at_least(b'A') & !at_least(b'z' + 1);
    ((!plain | bytes) & TOPS).trailing_zeros() as usize / 8
}

/// How many bytes of `class` start `text`.
#[inline(always)]
fn run_length(text: &[u8], class: u8) -> usize {
    let mut length = 0;
    loop {
        if let Some(chunk) = text[length..].first_chunk() {
            let plain = plain_prefix(u64::from_le_bytes(*chunk));
            length += plain;
            if plain >= chunk.len() {
                continue;
            }
        }
        if text.get(length).is_none_or(|&byte| CLASSES[usize::from(byte)] & class == 0) {
            return length;
        }
        length += 1;
    }
}

/// The length of the word that starts `text`.
#[inline(always)]
pub(crate) fn word_length(text: &[u8]) -> usize {
    run_length(text, WORD)
}

/// A place in the source. The end of the text reads as the end of a line.
#[derive(Clone)]
pub(super) struct Cursor<'s> {
    text: &'s str,
    pub at: usize,
}

impl<'s> Cursor<'s> {
    pub fn new(text: &'s str, at: usize) -> Self {
        Cursor { text, at }
    }

    #[inline(always)]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    /// The text from `start` to here.
    #[inline]
    pub fn since(&self, start: usize) -> &'s str {
        &self.text[start..self.at]
    }

    /// Skips spaces and comments, and gives the first byte of the next token.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        let mut byte = self.byte(0);
        if byte == b' ' {
            self.at += 1;
            byte = self.byte(0);
        }
        if CLASSES[usize::from(byte)] & BLANK == 0 { byte } else { self.skip_blanks() }
    }

    fn skip_blanks(&mut self) -> u8 {
        loop {
            match self.byte(0) {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b';' => self.skip_line(),
                b'/' if self.byte(1) == b'*' => match self.rest()[2..].find("*/") {
                    Some(length) => self.at += length + 4,
                    None => return b'/',
                },
                byte => return byte,
            }
        }
    }

    fn skip_line(&mut self) {
        self.at += memchr::memchr(b'\n', self.rest().as_bytes()).unwrap_or(self.rest().len());
    }

    /// Skips to the first token of the next line that has one, if any does.
    #[inline]
    pub fn next_line(&mut self) -> Option<u8> {
        if self.eat_text("\n    ")
            && self.byte(0) > b'#'
            && CLASSES[usize::from(self.byte(0))] & BLANK == 0
        {
            return Some(self.byte(0));
        }
        loop {
            match self.peek() {
                _ if self.at >= self.text.len() => return None,
                b'\n' => self.at += 1,
                b'#' => self.skip_line(),
                byte => return Some(byte),
            }
        }
    }

    /// Takes `byte` if it is the next token.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        // Not `self.at += usize::from(found)`: with optimization on, rustc 1.95 drops a comparison
        // that is both converted to a number and branched on.
        if self.peek() != byte {
            return false;
        }
        self.at += 1;
        true
    }

    /// Takes `text` if it stands right here.
    #[inline(always)]
    pub fn eat_text(&mut self, text: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Takes `word` if it stands right here, and is not the start of a longer one.
    #[inline(always)]
    pub fn eat_word_here(&mut self, word: &str) -> bool {
        CLASSES[usize::from(self.byte(word.len()))] & WORD == 0 && self.eat_text(word)
    }

    /// Takes `word` if it is the next token.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek();
        self.eat_word_here(word)
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        Error::new(self.at, format_args!("expected {what}"))
    }

    #[inline(always)]
    fn take(&mut self, class: u8) -> &'s [u8] {
        let rest = &self.text.as_bytes()[self.at..];
        let length = run_length(rest, class);
        self.at += length;
        &rest[..length]
    }

    /// The word that stands right here, as bytes; may be empty.
    #[inline(always)]
    pub fn word_bytes(&mut self) -> &'s [u8] {
        self.take(WORD)
    }

    /// The same without dots, which start a sub-register.
    #[inline(always)]
    pub fn register_name(&mut self) -> &'s [u8] {
        self.take(REGISTER)
    }

    /// The next token if it is a word; else empty.
    #[inline]
    pub fn word(&mut self) -> &'s str {
        self.peek();
        let start = self.at;
        self.take(WORD);
        self.since(start)
    }

    /// The decimal digits that stand right here.
    #[inline(always)]
    pub fn digits(&mut self) -> Result<u64> {
        let start = self.at;
        let mut value = 0u64;
        while let digit @ b'0'..=b'9' = self.byte(0) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            self.at += 1;
        }
        if (1..20).contains(&(self.at - start)) { Ok(value) } else { self.unusual_digits(start) }
    }

    #[cold]
    fn unusual_digits(&self, start: usize) -> Result<u64> {
        match self.since(start).parse() {
            Ok(value) => Ok(value),
            Err(_) if start == self.at => Err(self.expected("a number")),
            Err(_) => bail!(start, "this number does not fit in 64 bits"),
        }
    }

    /// A decimal or hexadecimal number that fits in `T`.
    pub fn unsigned<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.peek();
        let start = self.at;
        let value = match self.eat_text("0x") {
            true => {
                // Lane masks are padded with zeros.
                while self.byte(4).is_ascii_hexdigit() && self.eat_text("0000") {}
                u64::from_str_radix(self.word(), 16).ok()
            }
            false => Some(self.digits()?),
        };
        match value.and_then(|value| T::try_from(value).ok()) {
            Some(value) => Ok(value),
            None => bail!(start, "expected a number of at most {} bits", 8 * size_of::<T>()),
        }
    }

    /// The integer that stands right here. One above `i64::MAX` wraps around, as in llc.
    #[inline(always)]
    pub fn signed(&mut self) -> Result<i64> {
        if self.byte(0) != b'-' {
            return Ok(self.digits()? as i64);
        }
        let start = self.at;
        self.at += 1;
        match 0i64.checked_sub_unsigned(self.digits()?) {
            Some(value) => Ok(value),
            None => bail!(start, "this number does not fit in 64 bits"),
        }
    }

    /// An optional ` + 4` or ` - 4`.
    pub fn offset(&mut self) -> Result<i64> {
        let negative = match self.peek() {
            b'+' => false,
            b'-' => true,
            _ => return Ok(0),
        };
        self.at += 1;
        self.peek();
        let magnitude = self.signed()?;
        Ok(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    /// The text between two `quote`s on one line.
    pub fn quoted(&mut self, quote: u8) -> Result<&'s str> {
        self.expect(quote)?;
        let rest = self.rest();
        match memchr::memchr2(quote, b'\n', rest.as_bytes()) {
            Some(length) if rest.as_bytes()[length] == quote => {
                self.at += length + 1;
                Ok(&rest[..length])
            }
            _ => bail!(self.at - 1, "this quote is never closed"),
        }
    }

    /// The text from `(` to the `)` that matches it, with both.
    pub fn parenthesized(&mut self) -> Result<&'s str> {
        self.expect(b'(')?;
        let (start, mut depth) = (self.at - 1, 1);
        while depth > 0 {
            match self.byte(0) {
                b'"' => _ = self.quoted(b'"')?,
                b'\n' => bail!(start, "this parenthesis is never closed"),
                byte => {
                    depth += i32::from(byte == b'(') - i32::from(byte == b')');
                    self.at += 1;
                }
            }
        }
        Ok(self.since(start))
    }

    /// `(`, what `inner` reads, and `)`.
    pub fn in_parentheses<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let value = inner(self)?;
        self.expect(b')').map(|()| value)
    }

    /// A word that must be one of `words`.
    pub fn one_of(
        &mut self,
        kind: &'static str,
        mut words: impl Iterator<Item = &'static str> + Clone,
    ) -> Result<&'static str> {
        let (word, all) = (self.word(), words.clone());
        words
            .find(|known| *known == word)
            .ok_or_else(|| Error::unknown(self.at - word.len(), kind, word, all))
    }
}
