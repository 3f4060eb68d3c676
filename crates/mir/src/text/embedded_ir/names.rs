//! Names and strings as LLVM IR spells them.

use std::borrow::Cow;

use crate::text::output::Output;

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(&byte)
}

/// The name at the start of `text`, without its quotes and escapes, and what follows it.
pub(crate) fn split_name(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (name, rest) =
            text.split_at(text.bytes().take_while(|&byte| is_name_byte(byte)).count());
        return (!name.is_empty()).then(|| (name.into(), rest));
    };
    let (name, rest) = quoted.split_once('"')?;
    if !name.contains('\\') {
        return Some((name.into(), rest));
    }
    let (mut bytes, mut at) = (Vec::new(), 0);
    while let Some(&byte) = name.as_bytes().get(at) {
        let escaped =
            name.get(at + 1..at + 3).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let (value, length) = match (byte, escaped) {
            (b'\\', Some(value)) => (value, 3),
            (b'\\', None) if name[at + 1..].starts_with('\\') => (byte, 2),
            _ => (byte, 1),
        };
        bytes.push(value);
        at += length;
    }
    Some((String::from_utf8_lossy(&bytes).into_owned().into(), rest))
}

/// Writes `text` in quotes, with escapes.
pub(super) fn write_string(out: &mut String, text: &str) {
    out.push('"');
    for byte in text.bytes() {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => out.display(format_args!("\\{byte:02X}")),
        }
    }
    out.push('"');
}

/// Writes a name, in quotes if it needs them.
pub(crate) fn write_name(out: &mut String, name: &str) {
    let is_bare = name.bytes().all(|byte| is_name_byte(byte) && byte != b'$')
        && name.starts_with(|first: char| !first.is_ascii_digit());
    if is_bare { out.push_str(name) } else { write_string(out, name) }
}

/// The first place outside quotes at which one of `wanted` stands.
pub(super) fn find_unquoted(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut quoted = false;
    text.bytes().position(|byte| {
        quoted ^= byte == b'"';
        !quoted && wanted.contains(&byte)
    })
}

/// What follows the parenthesis that closes the first one in `text`.
pub(super) fn skip_parentheses(mut text: &str) -> Option<&str> {
    let mut depth = 0;
    loop {
        let at = find_unquoted(text, b"()")?;
        depth += if text.as_bytes()[at] == b'(' { 1 } else { -1 };
        text = &text[at + 1..];
        if depth <= 0 {
            return Some(text);
        }
    }
}
