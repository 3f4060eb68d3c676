//! Reading one instruction.

use cranelift_entity::EntityRef;
use lanefold_target::{Opcode, op, reg};

use super::Parser;
use super::register::register_flag;
use crate::error::bail;
use crate::text::output::Output;
use crate::{
    Block, Error, Function, Inst, InstFlags, Instruction, Operand, RegFlags, Result, Trailer,
};

/// What may follow the operands, in the order in which it must.
const ANNOTATIONS: [&str; 9] = [
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
    "debug-instr-number",
    "debug-location",
];

impl Parser<'_, '_> {
    /// Reads an instruction onto the end of `block`.
    #[inline]
    pub(super) fn instruction(&mut self, block: Block, mut flags: InstFlags) -> Result<Opcode> {
        let start = self.cursor.at;
        self.operands.clear();
        self.results()?;
        let opcode = self.opcode(&mut flags)?;

        let mut has_trailer = false;
        let mut more = !matches!(self.cursor.peek(), b'\n' | b'{' | b'}' | b':');
        while more {
            match self.operand(opcode)? {
                Some(operand) => self.operands.push(operand),
                None => {
                    has_trailer = true;
                    break;
                }
            }
            // llc takes a comma at the end of the operands.
            more = self.cursor.eat(b',') && !matches!(self.cursor.peek(), b'\n' | b'{' | b':');
        }
        if self.operands.len() > Function::MAX_OPERANDS {
            bail!(start, "this instruction has more than {} operands", Function::MAX_OPERANDS);
        }

        self.apply_opcode(opcode);
        let inst = self.function.insert(
            block,
            None,
            Instruction { opcode, flags, operands: &self.operands },
            start,
        );
        if has_trailer || self.cursor.peek() == b':' {
            let trailer = self.trailer()?;
            self.function.set_trailer(inst, trailer);
        }
        Ok(opcode)
    }

    /// The registers before `=`.
    #[inline]
    fn results(&mut self) -> Result<()> {
        let starts_with_register = match self.cursor.byte(0) {
            b'%' | b'$' | b'_' => true,
            b'a'..=b'z' => register_flag(self.cursor.clone().word_bytes()).is_some(),
            _ => false,
        };
        if !starts_with_register {
            return Ok(());
        }
        loop {
            let result = self.register_operand(RegFlags::DEF)?;
            self.operands.push(result.into());
            if self.cursor.eat(b'=') {
                return Ok(());
            }
            if !self.cursor.eat(b',') {
                return Err(self.cursor.expected("`=` or `,`"));
            }
            self.cursor.peek();
        }
    }

    /// The keywords of an instruction, then its opcode.
    #[inline]
    fn opcode(&mut self, flags: &mut InstFlags) -> Result<Opcode> {
        while self.cursor.peek().is_ascii_lowercase() {
            if self.cursor.eat_word_here("nofpexcept") {
                *flags |= InstFlags::NO_FP_EXCEPT;
                continue;
            }
            let word = self.cursor.word();
            let Some(bit) = InstFlags::KEYWORDS.iter().position(|keyword| *keyword == word) else {
                let at = self.cursor.at - word.len();
                return Err(match word {
                    "liveins" | "successors" => Error::new(
                        at,
                        format_args!("`{word}:` must come before the block's instructions"),
                    ),
                    _ => Error::unknown(
                        at,
                        "opcode or flag",
                        word,
                        InstFlags::KEYWORDS.into_iter().chain(opcode_names()),
                    ),
                });
            };
            *flags |= InstFlags::from_bits_retain(1 << bit);
        }
        let at = self.cursor.at;
        match Opcode::from_name(self.cursor.word_bytes()) {
            Some(opcode) => Ok(opcode),
            None if self.cursor.at == at => Err(self.cursor.expected("an instruction")),
            None => Err(Error::unknown(at, "opcode", self.cursor.since(at), opcode_names())),
        }
    }

    /// Gives the operands what llc derives from the opcode and the wave size.
    #[inline]
    fn apply_opcode(&mut self, opcode: Opcode) {
        let is_inline_asm = matches!(opcode, op::INLINEASM | op::INLINEASM_BR);
        if !is_inline_asm && !self.operands.is_sorted_by_key(Operand::is_implicit) {
            self.move_implicit_operands_last();
        }
        for (operand, declared) in
            self.operands.iter_mut().zip(opcode.operands()).take(opcode.def_count())
        {
            if let (true, Some(result)) = (declared.early_clobber, operand.reg_mut()) {
                result.flags |= RegFlags::EARLY_CLOBBER;
            }
        }
        if (op::DBG_VALUE..=op::DBG_LABEL).contains(&opcode) {
            let reads = self
                .operands
                .iter_mut()
                .filter_map(Operand::reg_mut)
                .filter(|register| !register.is_def());
            reads.for_each(|register| register.flags |= RegFlags::DEBUG);
        } else if self.function.subtarget().is_wave32() && !is_inline_asm {
            let implicit =
                self.operands.iter_mut().rev().take_while(|operand| operand.is_implicit());
            for register in implicit
                .filter_map(Operand::reg_mut)
                .filter(|register| register.reg == reg::VCC.into())
            {
                register.reg = reg::VCC_LO.into();
            }
        }
    }

    #[cold]
    fn move_implicit_operands_last(&mut self) {
        let inst = Inst::new(self.function.inst_capacity());
        for (_, position, _) in
            self.block_references.iter_mut().rev().take_while(|(user, ..)| *user == inst)
        {
            *position -=
                self.operands[..*position].iter().filter(|operand| operand.is_implicit()).count();
        }
        self.operands.sort_by_key(Operand::is_implicit);
    }

    /// Whether the cursor stands at one of the keywords that end the operands.
    pub(super) fn at_annotation(&self) -> bool {
        ANNOTATIONS.contains(&self.cursor.clone().word())
    }

    fn trailer(&mut self) -> Result<Trailer> {
        let mut trailer = Trailer::default();
        if self.cursor.peek() != b':' {
            trailer.annotations = self.spelled(Self::annotations)?;
            if self.cursor.eat_word("debug-location") {
                trailer.location = self.spelled(Self::metadata)?;
            }
        }
        if self.cursor.peek() == b':' {
            if !self.cursor.eat_text("::") {
                return Err(self.cursor.expected("`::` before the memory operands"));
            }
            trailer.memory = self.spelled(|parser| parser.memory_operands(&mut trailer.access))?;
        }
        Ok(trailer)
    }

    fn annotations(&mut self) -> Result<()> {
        for keyword in &ANNOTATIONS[..ANNOTATIONS.len() - 1] {
            if !self.cursor.eat_word(keyword) {
                continue;
            }
            let separator = if self.spelling.is_empty() { "" } else { ", " };
            self.spelling.extend([separator, keyword, " "]);
            match self.cursor.peek() {
                b'<' if !self.cursor.rest().starts_with("<0x") => self.mc_symbol()?,
                b'@' => _ = self.global()?,
                b'!' | b'<' => self.metadata()?,
                _ => self.spelling.number(self.cursor.unsigned::<u32>()?),
            }
            self.cursor.eat(b',');
        }
        Ok(())
    }
}

fn opcode_names() -> impl Iterator<Item = &'static str> {
    Opcode::all().map(Opcode::name)
}
