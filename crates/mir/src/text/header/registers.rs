//! The `registers` and `liveins` lists.

use lanefold_target::PhysReg;

use super::Record;
use super::schema::{LIVE_IN, VIRTUAL_REGISTER};
use crate::error::bail;
use crate::text::Style;
use crate::text::body::{Symbols, word_length, write_register};
use crate::text::output::Output;
use crate::text::yaml::{Flow, Node, Reader, Value, write_key};
use crate::{Constraint, Function, Reg, Result};

// The pieces of an entry as llc prints it.
const ID: &str = "  - { id: ";
const CLASS: &str = ", class: ";
const NO_HINT_OR_FLAGS: &str = ", preferred-register: '', flags: [  ] }\n";

/// Reads the value of `registers`, a key that stands at `column`.
pub(crate) fn read_registers(
    reader: &mut Reader,
    column: usize,
    symbols: &mut Symbols,
    function: &mut Function,
) -> Result<()> {
    let on_its_own_lines = reader.rest().trim_ascii_start().starts_with(b"- ");
    if !on_its_own_lines {
        return items(reader.value(column)?)?
            .into_iter()
            .try_for_each(|item| read_entry(item, symbols, function));
    }
    // This list is a third of a large file, so entries in llc's own layout skip the YAML reader.
    loop {
        while let Some((length, id, constraint)) = plain_entry(reader.rest()) {
            symbols.declare(function, id, constraint, reader.position() + 1)?;
            reader.advance(length);
        }
        if !(reader.next_column() >= Some(column) && reader.at_list_item()) {
            return Ok(());
        }
        read_entry(reader.list_item()?, symbols, function)?;
    }
}

/// The length, number and class of an entry with no hint or flags, from the newline before it.
#[inline]
fn plain_entry(text: &[u8]) -> Option<(usize, u64, Constraint)> {
    let rest = text.strip_prefix(b"\n")?.strip_prefix(ID.as_bytes())?;
    let digits = rest.iter().take(10).take_while(|byte| byte.is_ascii_digit()).count();
    let id = rest[..digits].iter().fold(0, |id, digit| id * 10 + u64::from(digit - b'0'));
    let rest = rest[digits..].strip_prefix(CLASS.as_bytes()).filter(|_| digits > 0)?;
    let (class, rest) = rest.split_at(word_length(rest));
    const WRAPPED: &[u8] = b", preferred-register: '', \n      flags: [  ] }\n";
    let rest = (rest.strip_prefix(NO_HINT_OR_FLAGS.as_bytes()))
        .or_else(|| rest.strip_prefix(WRAPPED))
        .or_else(|| rest.strip_prefix(b" }\n"))?;
    Some((text.len() - rest.len() - 1, id, Constraint::from_name(class)?))
}

fn items(list: Node) -> Result<Vec<Node>> {
    match list.value {
        Value::Empty => Ok(Vec::new()),
        Value::List(items) => Ok(items),
        _ => bail!(list.at, "expected a list"),
    }
}

fn read_entry(node: Node, symbols: &mut Symbols, function: &mut Function) -> Result<()> {
    let entry = Record::read(VIRTUAL_REGISTER, node)?;
    let constraint = Symbols::constraint(entry.text("class"), entry.place("class"))?;
    let register = symbols.declare(function, entry.number("id"), constraint, entry.place("id"))?;
    function[register].whole_wave = entry.texts("flags").next().is_some();
    function[register].hint = optional_register(&entry, "preferred-register", symbols, function)?;
    Ok(())
}

fn optional_register(
    entry: &Record,
    key: &str,
    symbols: &mut Symbols,
    function: &mut Function,
) -> Result<Reg> {
    match entry.text(key) {
        "" => Ok(Reg::NONE),
        text => symbols.register_in_header(function, text, entry.place(key)),
    }
}

/// Reads the value of the function's `liveins`.
pub(crate) fn read_live_ins(
    list: Node,
    symbols: &mut Symbols,
    function: &mut Function,
) -> Result<()> {
    for item in items(list)? {
        let entry = Record::read(LIVE_IN, item)?;
        let copy = optional_register(&entry, "virtual-reg", symbols, function)?;
        if copy.phys().is_some() {
            bail!(entry.place("virtual-reg"), "expected a virtual register");
        }
        function.live_ins.push((entry.register("reg").unwrap_or(PhysReg::NONE), copy));
    }
    Ok(())
}

/// Writes the key of a list, and says whether items must follow.
fn write_list_key(out: &mut String, key: &str, is_empty: bool, style: Style) -> bool {
    if !is_empty {
        out.extend([key, ":\n"]);
    } else if style == Style::Full {
        write_key(out, key);
        out.push_str("[]\n");
    }
    !is_empty
}

fn write_optional_register(
    out: &mut String,
    flow: &mut Flow,
    key: &str,
    register: Reg,
    function: &Function,
    style: Style,
) {
    if register != Reg::NONE || style == Style::Full {
        flow.next(out);
        out.extend([key, ": '"]);
        if register != Reg::NONE {
            write_register(out, function, register);
        }
        out.push('\'');
    }
}

pub(crate) fn write_registers(out: &mut String, function: &Function, style: Style) {
    let numbered = || function.vregs().filter(|&register| function[register].name.is_empty());
    if !write_list_key(out, "registers", numbered().next().is_none(), style) {
        return;
    }
    for register in numbered() {
        let data = &function[register];
        let (start, class) = (out.len(), data.constraint.name());
        out.push_str(ID);
        out.number(register.as_bits());
        out.push_str(CLASS);
        out.push_str(class);
        let mut flow = Flow::continued(start, ID.len() - "{ id: ".len());
        let is_plain = data.hint == Reg::NONE && !data.whole_wave;
        if is_plain && style == Style::Full && flow.fits(out, ", preferred-register: '', ") {
            out.push_str(NO_HINT_OR_FLAGS);
            continue;
        }
        write_optional_register(out, &mut flow, "preferred-register", data.hint, function, style);
        if data.whole_wave || style == Style::Full {
            flow.next(out);
            out.push_str("flags: ");
            let mut flags = Flow::open(out, '[');
            if data.whole_wave {
                flags.next(out);
                out.push_str("WWM_REG");
            }
            out.push_str(" ]");
        }
        out.push_str(" }\n");
    }
}

pub(crate) fn write_live_ins(out: &mut String, function: &Function, style: Style) {
    write_list_key(out, "liveins", function.live_ins.is_empty(), style);
    for &(register, copy) in &function.live_ins {
        out.push_str("  - ");
        let mut flow = Flow::open(out, '{');
        write_optional_register(out, &mut flow, "reg", register.into(), function, Style::Full);
        write_optional_register(out, &mut flow, "virtual-reg", copy, function, style);
        out.push_str(" }\n");
    }
}
