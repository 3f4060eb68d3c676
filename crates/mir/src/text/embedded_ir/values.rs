//! The address spaces of IR pointers, which a memory operand may leave unsaid.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::names::{find_unquoted, skip_parentheses, split_name};

/// The number in a word such as `addrspace(1),`.
pub(super) fn address_space(word: &str) -> Option<u32> {
    word.split_once("addrspace(")?.1.split_once(')')?.0.parse().ok()
}

/// The address space of the first pointer type in `text`.
fn first_pointer(text: &str) -> Option<u32> {
    let mut words = text.split([' ', '<', '{', '[', ',']).filter(|word| !word.is_empty());
    words.find(|word| word.trim_end_matches(['>', ')']) == "ptr")?;
    Some(words.next().and_then(address_space).unwrap_or(0))
}

/// What follows the first comma outside brackets.
fn after_first_operand(text: &str) -> &str {
    let mut depth = 0;
    let comma = text.bytes().position(|byte| {
        depth += i32::from(b"([{<".contains(&byte)) - i32::from(b")]}>".contains(&byte));
        byte == b',' && depth == 0
    });
    comma.map_or("", |comma| &text[comma + 1..])
}

/// The address space of the pointer that an instruction gives.
fn result_space(instruction: &str) -> Option<u32> {
    let (opcode, operands) = instruction.trim_ascii_start().split_once(' ')?;
    match opcode {
        "alloca" => Some(address_space(after_first_operand(operands)).unwrap_or(0)),
        "getelementptr" | "select" | "atomicrmw" => first_pointer(after_first_operand(operands)),
        "bitcast" | "addrspacecast" | "inttoptr" => first_pointer(operands.rsplit_once(" to ")?.1),
        _ => first_pointer(operands),
    }
}

/// The global that a constant expression comes down to, if it only casts it or adds zero to it.
pub(crate) fn plain_global(constant: &str) -> Option<Cow<'_, str>> {
    let (before, rest) = constant.split_once('@')?;
    let (name, after) = split_name(rest)?;
    let mut indices = after.split([' ', ',', ')']).filter_map(|word| word.parse::<i64>().ok());
    let is_plain = !before.contains("addrspacecast")
        && !before.contains("ptrtoint")
        && indices.all(|index| index == 0);
    is_plain.then_some(name)
}

/// The pointers of one IR function that are not in address space 0.
pub(crate) struct AddressSpaces<'s>(FxHashMap<Cow<'s, str>, u32>);

impl<'s> AddressSpaces<'s> {
    pub fn scan(function: &'s str) -> Self {
        let mut spaces = FxHashMap::default();
        let body = function
            .find('@')
            .and_then(|name| skip_parentheses(&function[name..]))
            .unwrap_or_default();
        let signature = &function[..function.len() - body.len()];
        let mut parameters = signature
            .split_once('@')
            .and_then(|(_, rest)| rest.split_once('('))
            .unwrap_or_default()
            .1;
        for position in 0.. {
            let rest = after_first_operand(parameters);
            let parameter = &parameters[..parameters.len() - rest.len()];
            let name = parameter.rfind(" %").and_then(|sigil| split_name(&parameter[sigil + 2..]));
            let name = name.map_or_else(|| position.to_string().into(), |(name, _)| name);
            spaces.extend(first_pointer(parameter).map(|space| (name, space)));
            parameters = rest;
            if rest.is_empty() {
                break;
            }
        }
        for line in body.lines().filter(|line| line.contains("addrspace(")) {
            let result = line.trim_ascii_start().strip_prefix('%').and_then(split_name);
            spaces.extend(result.and_then(|(name, rest)| {
                Some((name, result_space(&rest[find_unquoted(rest, b"=")? + 1..])?))
            }));
        }
        AddressSpaces(spaces)
    }

    pub fn of_value(&self, name: &str) -> u32 {
        self.0.get(name).copied().unwrap_or(0)
    }

    /// The address space of a constant such as `ptr addrspace(4) poison`.
    pub fn of_constant(constant: &str) -> u32 {
        first_pointer(constant).unwrap_or(0)
    }
}
