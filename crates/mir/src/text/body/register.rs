//! Reading a register operand: flags, register, sub-register, class, and type or tie.

use lanefold_target::SubReg;

use super::{Parser, Symbols};
use crate::error::bail;
use crate::{Constraint, Error, GenericType, RegFlags, RegOperand, Result, VReg};

#[inline]
pub(super) fn register_flag(word: &[u8]) -> Option<RegFlags> {
    Some(match word {
        b"implicit" => RegFlags::IMPLICIT,
        b"implicit-def" => RegFlags::IMPLICIT | RegFlags::DEF,
        b"def" => RegFlags::DEF,
        b"internal" => RegFlags::INTERNAL,
        b"dead" => RegFlags::DEAD,
        b"killed" => RegFlags::KILLED,
        b"undef" => RegFlags::UNDEF,
        b"early-clobber" => RegFlags::EARLY_CLOBBER,
        b"renamable" => RegFlags::RENAMABLE,
        b"debug-use" => RegFlags::DEBUG,
        _ => return None,
    })
}

impl Parser<'_, '_> {
    /// Reads the register operand that starts right here, adding to `flags`.
    #[inline(always)]
    pub(super) fn register_operand(&mut self, mut flags: RegFlags) -> Result<RegOperand> {
        let start = self.cursor.at;
        while self.cursor.byte(0).is_ascii_lowercase() {
            let (at, flag) = (self.cursor.at, self.flag()?);
            if flags.contains(flag) {
                bail!(at, "this flag already holds for the register");
            }
            flags |= flag;
            self.cursor.peek();
        }
        let reg = self.symbols.register(&mut self.cursor, self.function)?;
        let mut operand = RegOperand { reg, sub: SubReg::NONE, flags, extra_tie: 0 };
        if !matches!(self.cursor.byte(0), b',' | b'\n') {
            self.register_details(&mut operand)?;
        }
        if flags.contains(RegFlags::DEF | RegFlags::KILLED) {
            bail!(start, "a register that is written cannot be `killed`; did you mean `dead`?");
        }
        if flags & (RegFlags::DEF | RegFlags::DEAD) == RegFlags::DEAD {
            bail!(start, "a register that is read cannot be `dead`; did you mean `killed`?");
        }
        Ok(operand)
    }

    #[inline(always)]
    fn flag(&mut self) -> Result<RegFlags> {
        if self.cursor.eat_text("killed ") {
            return Ok(RegFlags::KILLED);
        }
        if self.cursor.eat_text("renamable ") {
            return Ok(RegFlags::RENAMABLE);
        }
        let at = self.cursor.at;
        register_flag(self.cursor.word_bytes()).ok_or_else(|| Error::new(at, "expected a register"))
    }

    #[inline]
    fn register_details(&mut self, operand: &mut RegOperand) -> Result<()> {
        let at = self.cursor.at;
        let vreg = |what: &str| {
            operand.reg.virt().ok_or_else(|| {
                Error::new(at, format_args!("only a virtual register can have {what}"))
            })
        };
        let mut sub = SubReg::NONE;
        if self.cursor.eat_text(".") {
            vreg("a sub-register index")?;
            sub = self.sub_register()?;
            self.seen.partial_def |= operand.is_def();
        }
        if self.cursor.peek() == b':' && self.cursor.byte(1) != b':' {
            self.cursor.at += 1;
            self.constraint(vreg("a class")?)?;
        }
        if self.cursor.eat(b'(') {
            if self.cursor.eat_word("tied-def") {
                operand.extra_tie = self.cursor.unsigned::<u16>()?.saturating_add(1);
                self.function.has_extra_ties = true;
            } else {
                let (register, ty) = (vreg("a type")?, self.generic_type()?);
                if let Some(earlier) =
                    self.function[register].ty.replace(ty).filter(|&earlier| earlier != ty)
                {
                    bail!(at, "this register already has the type {earlier}");
                }
            }
            self.cursor.expect(b')')?;
        }
        operand.sub = sub;
        Ok(())
    }

    #[inline]
    pub(super) fn sub_register(&mut self) -> Result<SubReg> {
        let at = self.cursor.at;
        SubReg::from_name(self.cursor.word_bytes()).ok_or_else(|| {
            Error::unknown(
                at,
                "sub-register index",
                self.cursor.since(at),
                SubReg::all().map(SubReg::name),
            )
        })
    }

    #[inline]
    fn constraint(&mut self, register: VReg) -> Result<()> {
        let known = self.function[register].constraint;
        if known != Constraint::Unstated && self.cursor.eat_word_here(known.name()) {
            return Ok(());
        }
        let name = self.cursor.word();
        let at = self.cursor.at - name.len();
        let stated = Symbols::constraint(name, at)?;
        if known != Constraint::Unstated && known != stated {
            bail!(at, "this register already has the class {}", known.name());
        }
        self.function[register].constraint = stated;
        Ok(())
    }

    /// A type such as `s32`, `p1` or `<2 x s16>`.
    pub(super) fn generic_type(&mut self) -> Result<GenericType> {
        let is_vector = self.cursor.eat(b'<');
        let at = self.cursor.at;
        let scalable = is_vector && self.cursor.eat_word("vscale") && self.cursor.eat_word("x");
        let elements: u16 = if is_vector { self.cursor.unsigned()? } else { 0 };
        let has_element = !is_vector || elements > 0 && self.cursor.eat_word("x");
        let letter = self.cursor.peek();
        if !has_element || !matches!(letter, b's' | b'p') {
            bail!(at, "expected a type, such as `s32`, `p1` or `<2 x s16>`");
        }
        self.cursor.at += 1;
        let size_or_space = self.cursor.unsigned()?;
        if is_vector {
            self.cursor.expect(b'>')?;
        }
        // A vector of one element is that element.
        let elements = if elements == 1 && !scalable { 0 } else { elements };
        Ok(GenericType { size_or_space, elements, pointer: letter == b'p', scalable })
    }
}
