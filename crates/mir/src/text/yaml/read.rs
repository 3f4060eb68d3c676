//! Reading mappings, lists and scalars. There are no anchors, tags or folded scalars.

use std::borrow::Cow;
use std::ops::Range;

use crate::Result;
use crate::error::bail;
use crate::text::body::word_length;

const MAX_DEPTH: u32 = 32;

/// A value and the byte at which it starts.
pub(crate) struct Node<'s> {
    pub at: usize,
    pub value: Value<'s>,
}

pub(crate) enum Value<'s> {
    Empty,
    Scalar(Cow<'s, str>),
    /// The lines after a `|`, left in place with their indentation.
    Lines(Range<usize>),
    List(Vec<Node<'s>>),
    /// Each key with its place and value.
    Map(Vec<(&'s str, usize, Node<'s>)>),
}

/// The start of the first line after `from` that is neither indented nor empty.
fn next_line_at_margin(text: &[u8], mut from: usize) -> usize {
    let is_margin = |pair: (&u8, &u8)| (*pair.0 == b'\n') & (*pair.1 > b' ');
    // Without an early exit, the test of a whole window compiles to vector instructions.
    while let Some(window) = text[from..].first_chunk::<129>() {
        if window[..128].iter().zip(&window[1..]).fold(false, |found, pair| found | is_margin(pair))
        {
            break;
        }
        from += 128;
    }
    let found = text[from..].iter().zip(text[from..].iter().skip(1)).position(is_margin);
    found.map_or(text.len(), |newline| from + newline + 1)
}

pub(crate) struct Reader<'s> {
    /// The source up to the end of the document.
    text: &'s str,
    at: usize,
    line_start: usize,
    depth: u32,
}

impl<'s> Reader<'s> {
    pub fn new(source: &'s str, document: Range<usize>) -> Self {
        Reader {
            text: &source[..document.end],
            at: document.start,
            line_start: document.start,
            depth: 0,
        }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'s [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Moves past `length` bytes that the caller has read from [`rest`](Self::rest), up to a line's
    /// end.
    pub fn advance(&mut self, length: usize) {
        self.at += length;
    }

    fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn skip_spaces(&mut self) {
        while matches!(self.peek(0), b' ' | b'\t') {
            self.at += 1;
        }
    }

    fn line_end(&self) -> usize {
        memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |length| self.at + length)
    }

    /// Skips white space and comments, and gives the column of what follows, if anything does.
    pub fn next_column(&mut self) -> Option<usize> {
        loop {
            match self.rest().first()? {
                b' ' | b'\t' => self.at += 1,
                b'\n' => (self.at, self.line_start) = (self.at + 1, self.at + 1),
                b'#' => self.at = self.line_end(),
                _ => return Some(self.column()),
            }
        }
    }

    pub fn at_list_item(&self) -> bool {
        self.peek(0) == b'-' && self.peek(1).is_ascii_whitespace()
    }

    /// The length of the key that starts here, and the distance to just past its colon.
    fn key_extent(&self) -> Option<(usize, usize)> {
        let length = word_length(self.rest());
        let colon = length + self.rest()[length..].iter().take_while(|&&byte| byte == b' ').count();
        (length > 0 && self.peek(colon) == b':').then_some((length, colon + 1))
    }

    fn key(&mut self) -> Result<(&'s str, usize)> {
        let at = self.at;
        let Some((length, end)) = self.key_extent() else {
            bail!(at, "expected a key and a colon")
        };
        self.at += end;
        Ok((&self.text[at..at + length], at))
    }

    /// The next key of the mapping whose keys stand at `column`, with its place.
    pub fn next_key(&mut self, column: usize) -> Result<Option<(&'s str, usize)>> {
        match self.next_column() {
            Some(found) if found == column => self.key().map(Some),
            Some(found) if found > column => {
                bail!(self.at, "this does not line up with the keys above it")
            }
            _ => Ok(None),
        }
    }

    /// The value after a key that stands at `column`.
    pub fn value(&mut self, column: usize) -> Result<Node<'s>> {
        self.skip_spaces();
        let at = self.at;
        if !matches!(self.peek(0), b'\n' | b'#') {
            return self.inline(column);
        }
        match self.next_column() {
            Some(found) if found > column || found == column && self.at_list_item() => self.block(),
            _ => Ok(Node { at, value: Value::Empty }),
        }
    }

    /// The list item that starts here, at its dash.
    pub fn list_item(&mut self) -> Result<Node<'s>> {
        let column = self.column();
        self.at += 1;
        match self.next_column() {
            Some(found) if found > column => self.block(),
            _ => Ok(Node { at: self.at, value: Value::Empty }),
        }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Value<'s>>) -> Result<Node<'s>> {
        let at = self.at;
        if self.depth == MAX_DEPTH {
            bail!(at, "values are nested more than {MAX_DEPTH} deep");
        }
        self.depth += 1;
        let value = read(self)?;
        self.depth -= 1;
        Ok(Node { at, value })
    }

    fn block(&mut self) -> Result<Node<'s>> {
        let column = self.column();
        if self.at_list_item() {
            return self.nested(|reader| {
                let mut items = Vec::new();
                while reader.next_column() == Some(column) && reader.at_list_item() {
                    items.push(reader.list_item()?);
                }
                Ok(Value::List(items))
            });
        }
        if !self.key_extent().is_some_and(|(_, end)| self.peek(end).is_ascii_whitespace()) {
            return self.inline(column.saturating_sub(1));
        }
        self.nested(|reader| {
            let mut entries = Vec::new();
            while let Some((key, at)) = reader.next_key(column)? {
                entries.push((key, at, reader.value(column)?));
            }
            Ok(Value::Map(entries))
        })
    }

    fn inline(&mut self, column: usize) -> Result<Node<'s>> {
        if self.peek(0) != b'|' {
            return self.flow(false);
        }
        let (at, start) = (self.at, self.line_end());
        let bytes = self.text.as_bytes();
        let mut end = start;
        while end < bytes.len() {
            end = if column == 0 {
                next_line_at_margin(bytes, end)
            } else {
                self.line_end_from(end) + 1
            };
            end = end.min(bytes.len());
            let indentation = bytes[end..].iter().take_while(|&&byte| byte == b' ').count();
            if indentation <= column && !matches!(bytes.get(end + indentation), Some(b'#' | b'\n'))
            {
                break;
            }
        }
        (self.at, self.line_start) = (end, end);
        Ok(Node { at, value: Value::Lines(start..end) })
    }

    fn line_end_from(&mut self, from: usize) -> usize {
        self.at = from;
        self.line_end()
    }

    /// A scalar, or a list or mapping in brackets. `enclosed` says whether it is within brackets
    /// itself.
    fn flow(&mut self, enclosed: bool) -> Result<Node<'s>> {
        let at = self.at;
        let scalar = match self.peek(0) {
            b'[' => {
                return self.nested(|reader| {
                    reader.flow_items(b']', |reader| reader.flow(true)).map(Value::List)
                });
            }
            b'{' => {
                return self
                    .nested(|reader| reader.flow_items(b'}', Self::flow_entry).map(Value::Map));
            }
            b'\'' => self.single_quoted()?,
            b'"' => self.double_quoted()?,
            _ => self.plain(enclosed).into(),
        };
        Ok(Node { at, value: Value::Scalar(scalar) })
    }

    fn flow_entry(&mut self) -> Result<(&'s str, usize, Node<'s>)> {
        let (key, at) = self.key()?;
        self.next_column();
        Ok((key, at, self.flow(true)?))
    }

    fn flow_items<T>(
        &mut self,
        close: u8,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let open = self.at;
        let mut items = Vec::new();
        loop {
            self.at += 1;
            if self.next_column().is_some() && self.peek(0) != close {
                items.push(item(self)?);
            }
            match self.next_column().map(|_| self.peek(0)) {
                Some(b',') => {}
                Some(found) if found == close => break,
                Some(_) => bail!(self.at, "expected `,` or `{}`", close as char),
                None => bail!(open, "this bracket is never closed"),
            }
        }
        self.at += 1;
        Ok(items)
    }

    fn plain(&mut self, enclosed: bool) -> &'s str {
        let start = self.at;
        loop {
            match self.peek(0) {
                b'\n' => break,
                b',' | b']' | b'}' if enclosed => break,
                b' ' | b'\t' if self.peek(1) == b'#' => break,
                _ => self.at += 1,
            }
        }
        self.text[start..self.at].trim_ascii_end()
    }

    fn single_quoted(&mut self) -> Result<Cow<'s, str>> {
        let open = self.at;
        let mut has_escapes = false;
        loop {
            self.at += 1;
            let Some(length) = self.rest().iter().position(|&byte| byte == b'\'') else {
                bail!(open, "this quote is never closed")
            };
            self.at += length + 1;
            if self.peek(0) != b'\'' {
                let text = &self.text[open + 1..self.at - 1];
                return Ok(if has_escapes { text.replace("''", "'").into() } else { text.into() });
            }
            has_escapes = true;
        }
    }

    fn double_quoted(&mut self) -> Result<Cow<'s, str>> {
        let open = self.at;
        let mut text = String::new();
        let mut rest = self.text[open + 1..].chars();
        loop {
            let at = self.text.len() - rest.as_str().len();
            text.push(match rest.next() {
                None => bail!(open, "this quote is never closed"),
                Some('"') => {
                    self.at = at + 1;
                    return Ok(text.into());
                }
                Some('\\') => match unescape(&mut rest) {
                    Some(character) => character,
                    None => bail!(at, "unknown escape sequence"),
                },
                Some(character) => character,
            });
        }
    }
}

fn unescape(rest: &mut std::str::Chars) -> Option<char> {
    let digits = match rest.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        same @ ('"' | '\\' | '/' | ' ') => return Some(same),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    char::from_u32(u32::from_str_radix(&rest.take(digits).collect::<String>(), 16).ok()?)
}
