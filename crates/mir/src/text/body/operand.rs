//! Reading an operand. Those that passes do not look into are kept as text, in llc's spelling.

use cranelift_entity::EntityRef;
use lanefold_target::{Opcode, RegMask, UnitSet, op, reg, vocabulary};

use super::register::register_flag;
use super::{Parser, constants, delay_alu};
use crate::error::bail;
use crate::text::embedded_ir::{split_name, write_name};
use crate::text::output::Output;
use crate::{Block, Error, Inst, Operand, OtherKind, RegFlags, RegOperand, Result};

const INTEGER_PREDICATES: [&str; 10] =
    ["eq", "ne", "sgt", "sge", "slt", "sle", "ugt", "uge", "ult", "ule"];
const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

impl<'s> Parser<'_, 's> {
    /// Reads the operand that starts right here, or gives `None` where the annotations start.
    #[inline(always)]
    pub(super) fn operand(&mut self, opcode: Opcode) -> Result<Option<Operand>> {
        let is_register = match self.cursor.byte(0) {
            b'0'..=b'9' | b'-' => return Ok(Some(Operand::Imm(self.cursor.signed()?))),
            b'i' if self.cursor.byte(14) == b'\n' && self.cursor.eat_text("implicit $exec") => {
                return Ok(Some(RegOperand::read(reg::EXEC).with(RegFlags::IMPLICIT).into()));
            }
            b'%' if self.cursor.eat_text("%subreg.") => {
                return Ok(Some(Operand::Imm(self.sub_register()?.number())));
            }
            b'%' => self.cursor.byte(1).is_ascii_digit(),
            b'$' | b'k' | b'r' => true,
            b'i' => self.cursor.byte(1) == b'm',
            _ => false,
        };
        if is_register {
            Ok(Some(self.register_operand(RegFlags::empty())?.into()))
        } else {
            self.rare_operand(opcode)
        }
    }

    fn rare_operand(&mut self, opcode: Opcode) -> Result<Option<Operand>> {
        let at = self.cursor.at;
        if self.cursor.eat_text("%bb.") {
            let number = self.block_number()?.min(u32::MAX - 1);
            self.block_references.push((
                Inst::new(self.function.inst_capacity()),
                self.operands.len(),
                at,
            ));
            return Ok(Some(Operand::Block(Block::from_bits(number))));
        }
        if let Some(index) = self.symbols.frame_object(&mut self.cursor, self.function)? {
            return Ok(Some(Operand::Frame(index)));
        }
        if self.at_annotation() {
            return Ok(None);
        }
        let (first, word) = (self.cursor.byte(0), self.cursor.clone().word());
        let is_symbol =
            ["%const.", "%jump-table."].iter().any(|prefix| self.cursor.rest().starts_with(prefix));
        if matches!(first, b'%' | b'_') && !is_symbol || register_flag(word.as_bytes()).is_some() {
            return Ok(Some(self.register_operand(RegFlags::empty())?.into()));
        }
        if let Some(mask) = RegMask::from_name(word) {
            let text = self.function.texts.add(self.cursor.word());
            return Ok(Some(Operand::Mask(self.function.masks.push((text, mask.preserved())))));
        }
        Ok(Some(match word {
            "CustomRegMask" => {
                let mut preserved = UnitSet::default();
                let text = self.spelled(|parser| parser.register_list(",", &mut preserved))?;
                Operand::Mask(self.function.masks.push((text, preserved)))
            }
            "lanemask" => {
                self.cursor.word();
                Operand::LaneMask(self.cursor.in_parentheses(|cursor| cursor.unsigned())?)
            }
            _ if first == b'.' && opcode == op::S_DELAY_ALU => Operand::Imm(
                delay_alu::read(self.cursor.word())
                    .ok_or_else(|| Error::new(at, "this is not a valid ALU delay"))?,
            ),
            _ => self.operand_as_text(opcode, word)?,
        }))
    }

    fn operand_as_text(&mut self, opcode: Opcode, word: &str) -> Result<Operand> {
        self.spelling.clear();
        let kind = match word {
            _ if opcode == op::CFI_INSTRUCTION && !word.is_empty() => self.frame_directive(),
            "intpred" => self
                .named_in_parentheses("predicate", INTEGER_PREDICATES.into_iter())
                .map(|()| OtherKind::Predicate)?,
            "floatpred" => self
                .named_in_parentheses("predicate", FLOAT_PREDICATES.into_iter())
                .map(|()| OtherKind::Predicate)?,
            "intrinsic" => self.intrinsic()?,
            "liveout" => {
                self.register_list(", ", &mut UnitSet::default()).map(|()| OtherKind::LiveOut)?
            }
            "shufflemask" => self.plain_list().map(|()| OtherKind::ShuffleMask)?,
            "dbg-instr-ref" => self.plain_list().map(|()| OtherKind::DebugReference)?,
            "" if self.cursor.byte(0) == b'!' || self.cursor.rest().starts_with("<0x") => {
                self.metadata().map(|()| OtherKind::Metadata)?
            }
            _ => match constants::read(&mut self.cursor, &mut self.spelling)? {
                Some(kind) => kind,
                None => return self.address(),
            },
        };
        Ok(Operand::Other(kind, self.function.texts.add(&self.spelling)))
    }

    /// A global or another symbol, with its relocation and offset.
    fn address(&mut self) -> Result<Operand> {
        if self.cursor.clone().eat_word("target-flags") {
            self.named_in_parentheses("target flag", vocabulary::operand_flags())?;
            self.spelling.push(' ');
        }
        let first = self.cursor.peek();
        let start = self.cursor.at;
        match (first, self.cursor.clone().word()) {
            (b'@', _) => _ = self.global()?,
            (b'&', _) => _ = self.symbol_name()?,
            (b'<', _) => self.mc_symbol()?,
            (b'%', _)
                if self.cursor.eat_text("%const.") || self.cursor.eat_text("%jump-table.") =>
            {
                self.cursor.digits()?;
                self.spelling.push_str(self.cursor.since(start));
            }
            (b'0'..=b'9' | b'-', _) => self.spelling.number(self.cursor.signed()?),
            (_, "target-index") => {
                self.named_in_parentheses("target index", vocabulary::target_indices())?
            }
            (_, "blockaddress") => self.plain_list()?,
            _ => return Err(self.cursor.expected("an operand")),
        }
        self.spelling.offset(self.cursor.offset()?);
        let text = match self.globals.get(&self.spelling) {
            Some(&text) => text,
            None => *self
                .globals
                .entry(self.spelling.clone())
                .or_insert(self.function.texts.add(&self.spelling)),
        };
        Ok(match first {
            b'@' => Operand::Global(text),
            b'0'..=b'9' | b'-' => Operand::Other(OtherKind::FlaggedInteger, text),
            _ => Operand::Other(OtherKind::Symbol, text),
        })
    }

    /// Spells the sigil and the name that stand right here, and gives the name.
    pub(super) fn symbol_name(&mut self) -> Result<std::borrow::Cow<'s, str>> {
        let text = self.cursor.rest();
        let line = &text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())];
        let Some((name, rest)) = line.get(1..).and_then(split_name) else {
            return Err(self.cursor.expected("a name"));
        };
        let written = &line[..line.len() - rest.len()];
        if written.as_bytes()[1].is_ascii_digit() {
            self.spelling.push_str(written);
        } else {
            self.spelling.push_str(&line[..1]);
            write_name(&mut self.spelling, &name);
        }
        self.cursor.at += written.len();
        Ok(name)
    }

    /// Spells `@name`, and gives its address space.
    pub(super) fn global(&mut self) -> Result<u32> {
        let at = self.cursor.at;
        let name = self.symbol_name()?;
        self.symbols.global(&name, at)
    }

    /// The name after `%ir.` or `%ir-block.`, as it is written.
    #[inline]
    pub(super) fn ir_name(&mut self) -> Result<&'s str> {
        let start = self.cursor.at;
        if self.cursor.byte(0) == b'"' {
            self.cursor.quoted(b'"')?;
        } else if self.cursor.word_bytes().is_empty() && !self.cursor.eat_text("<badref>") {
            return Err(self.cursor.expected("a name"));
        }
        Ok(self.cursor.since(start))
    }

    pub(super) fn mc_symbol(&mut self) -> Result<()> {
        if !self.cursor.eat_text("<mcsymbol ") {
            return Err(self.cursor.expected("an operand"));
        }
        let name =
            if self.cursor.peek() == b'"' { self.cursor.quoted(b'"')? } else { self.cursor.word() };
        self.spelling.extend(["<mcsymbol ", name, ">"]);
        self.cursor.expect(b'>')
    }

    /// Spells `!3`, a node written out such as `!DIExpression()`, or the address that llc prints
    /// for a node without a number.
    pub(super) fn metadata(&mut self) -> Result<()> {
        self.cursor.peek();
        let start = self.cursor.at;
        if self.cursor.eat_text("<0x") {
            self.cursor.word();
            self.cursor.expect(b'>')?;
        } else if self.cursor.eat_text("!DI") {
            self.cursor.word();
            self.cursor.parenthesized()?;
        } else if self.cursor.eat_text("!") && self.cursor.byte(0).is_ascii_digit() {
            let node = self.symbols.metadata(self.cursor.unsigned()?, start)?;
            if node.starts_with("!DIExpression(") {
                self.spelling.push_str(node);
                return Ok(());
            }
        } else {
            bail!(start, "expected a metadata node, such as `!0`");
        }
        self.spelling.push_str(self.cursor.since(start));
        Ok(())
    }

    /// Spells `keyword(name)`.
    fn named_in_parentheses(
        &mut self,
        kind: &'static str,
        names: impl Iterator<Item = &'static str> + Clone,
    ) -> Result<()> {
        let keyword = self.cursor.word();
        let name = self.cursor.in_parentheses(|cursor| cursor.one_of(kind, names))?;
        self.spelling.extend([keyword, "(", name, ")"]);
        Ok(())
    }

    /// Spells `keyword(a, b, c)`.
    fn plain_list(&mut self) -> Result<()> {
        let keyword = self.cursor.word();
        let list = self.cursor.parenthesized()?;
        let items: Vec<_> = list[1..list.len() - 1].split(',').map(str::trim_ascii).collect();
        self.spelling.extend([keyword, "(", &items.join(", "), ")"]);
        Ok(())
    }

    /// Spells `keyword($a, $b)`, in the order of the registers' numbers.
    fn register_list(&mut self, separator: &str, units: &mut UnitSet) -> Result<()> {
        let keyword = self.cursor.word();
        self.cursor.expect(b'(')?;
        let mut registers = std::collections::BTreeSet::new();
        while self.cursor.peek() == b'$' {
            registers.extend(self.symbols.register(&mut self.cursor, self.function)?.phys());
            self.cursor.eat(b',');
        }
        registers.iter().for_each(|&register| units.insert(register));
        let names: Vec<_> = registers.iter().map(ToString::to_string).collect();
        self.spelling.extend([keyword, "(", &names.join(separator), ")"]);
        self.cursor.expect(b')')
    }

    fn intrinsic(&mut self) -> Result<OtherKind> {
        self.cursor.word();
        let name =
            self.cursor.in_parentheses(|cursor| cursor.expect(b'@').map(|()| cursor.word()))?;
        let Some(base) = vocabulary::intrinsic(name) else {
            bail!(
                self.cursor.at - name.len() - 1,
                "`{name}` is not an intrinsic of LLVM 22 for this target"
            )
        };
        self.spelling.extend(["intrinsic(@", base, ")"]);
        Ok(OtherKind::Intrinsic)
    }

    /// A CFI directive, whose own commas are not those between operands.
    fn frame_directive(&mut self) -> OtherKind {
        let rest = self.cursor.rest();
        let line = &rest[..memchr::memchr2(b'\n', b';', rest.as_bytes()).unwrap_or(rest.len())];
        let directive = line.split(", debug-").next().unwrap_or(line).trim_ascii_end();
        self.spelling.push_str(directive);
        self.cursor.at += directive.len();
        OtherKind::FrameDirective
    }
}
