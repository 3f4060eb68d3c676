//! Finding an operand in the line that it was read from, to point an error at it.

/// The byte of `line` at which the operand at `position` starts.
pub(crate) fn operand_column(line: &str, position: usize) -> Option<usize> {
    let (mut depth, mut quoted) = (0, false);
    let mut starts = vec![0];
    let mut opcode_from = 0;
    for (at, byte) in line.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' => depth += 1,
            b')' => depth -= 1,
            b',' if depth == 0 => starts.push(at + 1),
            b'=' if depth == 0 && opcode_from == 0 => {
                opcode_from = at + 1;
                starts.push(opcode_from);
            }
            _ => {}
        }
    }
    let mut start = *starts.get(position)?;
    if start == opcode_from {
        // Keywords are in lower case; the opcode is the first word that is not.
        start += line[start..].find(|letter: char| letter.is_ascii_uppercase())?;
        start += line[start..].find(' ')?;
    }
    Some(line.len() - line[start..].trim_ascii_start().len())
}
