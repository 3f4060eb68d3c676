//! Reading memory operands, such as `(volatile load (s32) from %ir.p + 4, align 2, addrspace 1)`.

use lanefold_target::vocabulary;

use super::Parser;
use crate::error::bail;
use crate::text::embedded_ir::{AddressSpaces, plain_global, write_name};
use crate::text::output::Output;
use crate::{Access, Error, Result};

const FLAGS: [&str; 4] = ["volatile", "non-temporal", "dereferenceable", "invariant"];
const ORDERINGS: [&str; 6] = ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
const METADATA: [&str; 5] = ["tbaa", "alias.scope", "noalias", "noalias.addrspace", "range"];

const CONSTANT_SPACE: u32 = 4;
const PRIVATE_SPACE: u32 = 5;

/// Where the address space comes from when a memory operand does not state it.
enum Space<'s> {
    Known(u32),
    OfValue(&'s str),
}

impl<'s> Parser<'_, 's> {
    /// Spells all that follow `::`.
    pub(super) fn memory_operands(&mut self, access: &mut Access) -> Result<()> {
        loop {
            self.cursor.expect(b'(')?;
            self.spelling.push('(');
            let preposition = self.kind_of_access(access)?;
            let bytes = self.size_of_access()?;
            let (space, offset) = self.address_of_access(preposition)?;
            self.attributes_of_access(bytes, space, offset)?;
            self.cursor.expect(b')')?;
            self.spelling.push(')');
            if !self.cursor.eat(b',') {
                return Ok(());
            }
            self.spelling.push_str(", ");
        }
    }

    /// Everything before the size. Gives the word that introduces the address.
    fn kind_of_access(&mut self, access: &mut Access) -> Result<&'static str> {
        let all_flags = || FLAGS.into_iter().chain(vocabulary::memory_flags());
        let mut flags = 0u32;
        let (mut loads, mut stores) = (false, false);
        while !loads && !stores {
            let at = self.cursor.at;
            let word = if self.cursor.peek() == b'"' {
                self.cursor.quoted(b'"')?
            } else {
                self.cursor.word()
            };
            match word {
                "load" => (loads, stores) = (true, self.cursor.eat_word("store")),
                "store" => stores = true,
                "" => return Err(self.cursor.expected("`load` or `store`")),
                _ => match all_flags().position(|flag| flag == word) {
                    Some(bit) => flags |= 1 << bit,
                    None => {
                        return Err(Error::unknown(
                            at,
                            "memory flag",
                            word,
                            all_flags().chain(["load", "store"]),
                        ));
                    }
                },
            }
        }
        for (bit, flag) in all_flags().enumerate().take_while(|(bit, _)| flags >> bit != 0) {
            let quote = if bit < FLAGS.len() { "" } else { "\"" };
            if flags >> bit & 1 != 0 {
                self.spelling.extend([quote, flag, quote, " "]);
            }
        }
        let (verb, preposition, kind) = match (loads, stores) {
            (true, true) => ("load store ", "on", Access::LOAD | Access::STORE),
            (true, false) => ("load ", "from", Access::LOAD),
            _ => ("store ", "into", Access::STORE),
        };
        self.spelling.push_str(verb);
        *access |= kind;
        let is_volatile = flags & 1 != 0;
        if (self.cursor.peek() != b'(' && self.atomicity()?) || is_volatile {
            *access |= Access::ORDERED;
        }
        Ok(preposition)
    }

    /// The scope and orderings. Says whether they order it against other accesses.
    fn atomicity(&mut self) -> Result<bool> {
        if self.cursor.eat_word("syncscope") {
            let scope = self.cursor.in_parentheses(|cursor| cursor.quoted(b'"'))?;
            if !scope.is_empty() {
                self.spelling.extend(["syncscope(\"", scope, "\") "]);
            }
        }
        let mut is_ordered = false;
        for _ in ["on success", "on failure"] {
            if let Some(ordering) =
                ORDERINGS.into_iter().find(|ordering| self.cursor.eat_word(ordering))
            {
                self.spelling.extend([ordering, " "]);
                is_ordered |= ordering != "unordered";
            }
        }
        Ok(is_ordered)
    }

    /// Gives the size in bytes, if it is known.
    fn size_of_access(&mut self) -> Result<Option<u64>> {
        if self.cursor.eat(b'(') {
            let ty = self.generic_type()?;
            self.spelling.push('(');
            ty.write(&mut self.spelling);
            self.spelling.push(')');
            self.cursor.expect(b')')?;
            return Ok(Some(ty.bits().div_ceil(8)));
        }
        if self.cursor.eat_word("unknown-size") {
            self.spelling.push_str("unknown-size");
            return Ok(None);
        }
        if !self.cursor.peek().is_ascii_digit() {
            return Err(self.cursor.expected("the size of the access, such as `(s32)`"));
        }
        let (at, bytes) = (self.cursor.at, self.cursor.unsigned::<u32>()?);
        let Some(bits) = bytes.checked_mul(8) else { bail!(at, "an access has less than 512 MiB") };
        self.spelling.display(format_args!("(s{bits})"));
        Ok(Some(bytes.into()))
    }

    fn address_of_access(&mut self, preposition: &str) -> Result<(Space<'s>, i64)> {
        if !self.cursor.peek().is_ascii_lowercase() {
            return Ok((Space::Known(0), 0));
        }
        if !self.cursor.eat_word_here(preposition) {
            return Err(self.cursor.expected(&format!("`{preposition}`")));
        }
        let without_address = self.spelling.len();
        self.spelling.extend([" ", preposition, " "]);
        let is_unknown = self.cursor.clone().eat_word("unknown-address");
        let space = self.pointer()?;
        let offset = self.cursor.offset()?;
        self.spelling.offset(offset);
        if is_unknown && offset == 0 {
            self.spelling.truncate(without_address);
        }
        Ok((space, offset))
    }

    fn pointer(&mut self) -> Result<Space<'s>> {
        let first = self.cursor.peek();
        let start = self.cursor.at;
        if let Some(index) = self.symbols.frame_object(&mut self.cursor, self.function)? {
            self.spelling.push_str(&self.function.texts[self.function.frame[index].reference]);
            return Ok(Space::Known(PRIVATE_SPACE));
        }
        let space = match first {
            b'@' => return self.global().map(Space::Known),
            b'%' if self.cursor.eat_text("%ir.") => {
                Space::OfValue(self.ir_name()?.trim_matches('"'))
            }
            b'`' => {
                let constant = self.cursor.quoted(b'`')?;
                if let Some(name) = plain_global(constant) {
                    self.spelling.push('@');
                    write_name(&mut self.spelling, &name);
                    return self.symbols.global(&name, start).map(Space::Known);
                }
                Space::Known(AddressSpaces::of_constant(constant))
            }
            _ => Space::Known(match self.cursor.word() {
                "unknown-address" => 0,
                "stack" => PRIVATE_SPACE,
                "got" | "jump-table" | "constant-pool" => CONSTANT_SPACE,
                "custom" => self.cursor.quoted(b'"').map(|_| 1)?,
                "call-entry" => {
                    self.spelling.push_str("call-entry ");
                    self.cursor.peek();
                    return self.symbol_name().map(|_| Space::Known(CONSTANT_SPACE));
                }
                _ => bail!(start, "expected what is accessed, such as `%ir.pointer` or `%stack.0`"),
            }),
        };
        self.spelling.push_str(self.cursor.since(start));
        Ok(space)
    }

    fn attributes_of_access(
        &mut self,
        bytes: Option<u64>,
        mut space: Space,
        offset: i64,
    ) -> Result<()> {
        let mut base_alignment = bytes.map_or(1, u64::next_power_of_two);
        let mut nodes = [None; METADATA.len()];
        while self.cursor.eat(b',') {
            if self.cursor.eat(b'!') {
                let kind = self.cursor.one_of("kind of metadata", METADATA.into_iter())?;
                let (spelled, start) = (self.spelling.len(), self.cursor.at);
                self.metadata()?;
                self.spelling.truncate(spelled);
                let position = METADATA.iter().position(|known| *known == kind).unwrap_or(0);
                nodes[position] = Some(self.cursor.since(start).trim_ascii());
                continue;
            }
            let keyword =
                self.cursor.one_of("attribute", ["addrspace", "align", "basealign"].into_iter())?;
            let at = self.cursor.at + 1;
            match (keyword, self.cursor.unsigned::<u64>()?) {
                ("addrspace", number) => space = Space::Known(number as u32),
                (_, alignment) if !alignment.is_power_of_two() => {
                    bail!(at, "an alignment must be a power of two")
                }
                ("align", alignment) if !(offset as u64).is_multiple_of(alignment) => {
                    bail!(at, "the offset {offset} does not have this alignment")
                }
                (_, alignment) => base_alignment = alignment,
            }
        }

        let alignment = 1 << (base_alignment | offset as u64).trailing_zeros();
        let mut attribute = |name: &str, value: u64| {
            self.spelling.push_str(name);
            self.spelling.number(value);
        };
        if bytes.is_none_or(|bytes| bytes != 0 && bytes != alignment) {
            attribute(", align ", alignment);
        }
        if alignment != base_alignment {
            attribute(", basealign ", base_alignment);
        }
        for (kind, node) in METADATA.into_iter().zip(nodes) {
            node.into_iter().for_each(|node| self.spelling.extend([", !", kind, " ", node]));
        }
        let space = match space {
            Space::Known(space) => space,
            Space::OfValue(name) => self.symbols.address_space_of_value(name),
        };
        if space != 0 {
            self.spelling.push_str(", addrspace ");
            self.spelling.number(space);
        }
        Ok(())
    }
}
