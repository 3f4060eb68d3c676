//! One instruction: as it stands in a function, or as a draft of its replacement.

#![allow(missing_docs)] // Most flags are named in full.

use bitflags::bitflags;
use lanefold_target::{Name, Opcode, PhysReg, Property, Subtarget, op, reg};
use smallvec::SmallVec;

use super::{Operand, RegFlags, RegOperand, Text};

bitflags! {
    /// The keywords before an opcode, in the order in which they are printed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstFlags: u32 {
        const FRAME_SETUP = 1 << 0;
        const FRAME_DESTROY = 1 << 1;
        const NNAN = 1 << 2;
        const NINF = 1 << 3;
        const NSZ = 1 << 4;
        const ARCP = 1 << 5;
        const CONTRACT = 1 << 6;
        const AFN = 1 << 7;
        const REASSOC = 1 << 8;
        const NUW = 1 << 9;
        const NSW = 1 << 10;
        const EXACT = 1 << 11;
        const NO_FP_EXCEPT = 1 << 12;
        const NO_MERGE = 1 << 13;
        const UNPREDICTABLE = 1 << 14;
        const NO_CONVERGENT = 1 << 15;
        const NNEG = 1 << 16;
        const DISJOINT = 1 << 17;
        const NUSW = 1 << 18;
        const SAME_SIGN = 1 << 19;
        const IN_BOUNDS = 1 << 20;
        /// No keyword: it is in one bundle with the instruction before it.
        const IN_BUNDLE = 1 << 31;
    }

    /// What an instruction's memory operands say, taken together.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u8 {
        /// One of them loads.
        const LOAD = 1 << 0;
        /// One of them stores.
        const STORE = 1 << 1;
        /// One of them is volatile, or atomic beyond `unordered`.
        const ORDERED = 1 << 2;
    }
}

impl InstFlags {
    /// The keyword of each bit, from the lowest.
    pub(crate) const KEYWORDS: [&str; 21] = [
        "frame-setup",
        "frame-destroy",
        "nnan",
        "ninf",
        "nsz",
        "arcp",
        "contract",
        "afn",
        "reassoc",
        "nuw",
        "nsw",
        "exact",
        "nofpexcept",
        "nomerge",
        "unpredictable",
        "noconvergent",
        "nneg",
        "disjoint",
        "nusw",
        "samesign",
        "inbounds",
    ];
}

/// What follows an instruction's operands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trailer {
    /// Symbols, metadata and the debug instruction number, separated by commas.
    pub annotations: Text,
    /// The node after `debug-location`.
    pub location: Text,
    /// The memory operands after `::`.
    pub memory: Text,
    /// A summary of `memory`.
    pub access: Access,
}

/// A borrowed instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    /// What it does.
    pub opcode: Opcode,
    /// Its keywords.
    pub flags: InstFlags,
    /// Results, then sources, then implicit operands.
    pub operands: &'a [Operand],
}

impl<'a> Instruction<'a> {
    /// The operand called `name`.
    #[inline]
    pub fn named(self, name: Name) -> Option<Operand> {
        self.operands.get(self.opcode.position(name)?).copied()
    }

    /// The value of the field called `name`; 0 if it has none.
    #[inline]
    pub fn field(self, name: Name) -> i64 {
        self.named(name).and_then(|operand| operand.imm()).unwrap_or(0)
    }

    /// The modifier bits of the source at `position`; 0 if it has none.
    #[inline]
    pub fn modifiers(self, position: usize) -> i64 {
        self.opcode.modifiers_of(position).and_then(|at| self.operands[at].imm()).unwrap_or(0)
    }

    /// The register at `position`.
    #[inline]
    pub fn reg(self, position: usize) -> Option<RegOperand> {
        self.operands.get(position)?.reg()
    }

    /// All its register operands.
    #[inline]
    pub fn regs(self) -> impl Iterator<Item = RegOperand> + Clone + 'a {
        self.operands.iter().filter_map(Operand::reg)
    }

    /// The registers that it writes.
    #[inline]
    pub fn defs(self) -> impl Iterator<Item = RegOperand> + 'a {
        self.regs().filter(|register| register.is_def())
    }

    /// The register operands that are not written, `undef` and debug ones included.
    #[inline]
    pub fn uses(self) -> impl Iterator<Item = RegOperand> + 'a {
        self.regs().filter(|register| !register.is_def())
    }

    /// How many operands come before the implicit ones.
    #[inline]
    pub fn explicit_count(self) -> usize {
        let declared = self.opcode.operands().len().min(self.operands.len());
        if !self.opcode.has(Property::VARIADIC) {
            return declared;
        }
        declared
            + self.operands[declared..].iter().take_while(|operand| !operand.is_implicit()).count()
    }

    /// The implicit operands that follow those which its opcode declares.
    pub fn extra_implicit(self) -> &'a [Operand] {
        let declared = self.opcode.implicit_defs().len() + self.opcode.implicit_uses().len();
        self.operands.get(self.explicit_count() + declared..).unwrap_or_default()
    }

    /// Whether it reads a register that its opcode does not declare.
    #[inline]
    pub fn has_extra_source(self) -> bool {
        self.extra_implicit().iter().filter_map(Operand::reg).any(|extra| !extra.is_def())
    }

    /// Whether it may raise a floating-point exception that the program can see.
    #[inline]
    pub fn may_trap(self) -> bool {
        self.opcode.has(Property::MAY_RAISE_FP_EXCEPTION)
            && !self.flags.contains(InstFlags::NO_FP_EXCEPT)
    }

    /// The result that must be in the same register as the source at `position`.
    #[inline]
    pub fn tied_result(self, position: usize) -> Option<usize> {
        let extra =
            self.reg(position).filter(|register| !register.is_def())?.extra_tie.checked_sub(1);
        extra.map(usize::from).or_else(|| self.opcode.operands().get(position)?.tied_to())
    }

    /// Whether it reads any part of `register`.
    #[inline]
    pub fn reads(self, register: impl Into<super::Reg>) -> bool {
        self.reads_part(RegOperand::read(register))
    }

    /// Whether it reads any of the bits that `place` names.
    #[inline]
    pub fn reads_part(self, place: RegOperand) -> bool {
        self.regs().any(|other| !other.is(RegFlags::DEF | RegFlags::DEBUG) && other.overlaps(place))
    }

    /// Whether it only carries information for a debugger.
    #[inline]
    pub fn is_debug(self) -> bool {
        (op::DBG_VALUE..=op::DBG_LABEL).contains(&self.opcode)
    }

    /// Whether it is `PHI` or `G_PHI`.
    #[inline]
    pub fn is_phi(self) -> bool {
        matches!(self.opcode, op::PHI | op::G_PHI)
    }

    /// Whether it is inline assembly.
    #[inline]
    pub fn is_inline_asm(self) -> bool {
        matches!(self.opcode, op::INLINEASM | op::INLINEASM_BR)
    }

    /// A copy that can be edited.
    #[inline]
    pub fn to_draft(self) -> Draft {
        Draft {
            opcode: self.opcode,
            flags: self.flags,
            operands: SmallVec::from_slice(self.operands),
        }
    }
}

/// An instruction that is not in a function yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// What it does.
    pub opcode: Opcode,
    /// Its keywords.
    pub flags: InstFlags,
    /// Results, then sources, then implicit operands.
    pub operands: SmallVec<[Operand; 12]>,
}

impl Draft {
    /// An instruction with these operands, followed by the implicit ones that `opcode` declares.
    pub fn new(
        subtarget: &Subtarget,
        opcode: Opcode,
        explicit: impl IntoIterator<Item = Operand>,
    ) -> Draft {
        let mut operands: SmallVec<_> = explicit.into_iter().collect();
        let implicit = |register: RegOperand| Operand::Reg(register.with(RegFlags::IMPLICIT));
        let sized = |&register: &PhysReg| subtarget.implicit_operand(register);
        operands
            .extend(opcode.implicit_defs().iter().map(sized).map(RegOperand::write).map(implicit));
        operands
            .extend(opcode.implicit_uses().iter().map(sized).map(RegOperand::read).map(implicit));
        Draft { opcode, flags: InstFlags::empty(), operands }
    }

    /// The same, with `flags` as its keywords.
    pub fn with_flags(self, flags: InstFlags) -> Draft {
        Draft { flags, ..self }
    }

    /// The same, with its write of SCC, if it has one, marked `dead`.
    pub fn with_dead_scc(mut self) -> Draft {
        let scc = self.regs_mut().filter(|named| named.is_def() && named.reg == reg::SCC.into());
        scc.for_each(|scc| scc.flags |= RegFlags::DEAD);
        self
    }

    /// Adds the implicit operands of `original` that this opcode does not bring by itself.
    pub fn keeping_implicit_of(mut self, original: Instruction) -> Draft {
        let extra = original.extra_implicit();
        for declared in
            &original.operands[original.explicit_count()..original.operands.len() - extra.len()]
        {
            let is_same = |own: RegOperand| {
                declared
                    .reg()
                    .is_some_and(|other| other.reg == own.reg && other.is_def() == own.is_def())
            };
            if !self.view().regs().any(|own| own.is(RegFlags::IMPLICIT) && is_same(own)) {
                self.operands.push(*declared);
            }
        }
        self.operands.extend_from_slice(extra);
        self
    }

    /// A view for asking questions about it.
    #[inline]
    pub fn view(&self) -> Instruction<'_> {
        Instruction { opcode: self.opcode, flags: self.flags, operands: &self.operands }
    }

    /// Its register operands, for editing.
    pub fn regs_mut(&mut self) -> impl Iterator<Item = &mut RegOperand> {
        self.operands.iter_mut().filter_map(Operand::reg_mut)
    }

    /// Replaces the operand called `name`, if it has one.
    pub fn set(&mut self, name: Name, operand: Operand) -> Option<()> {
        self.operands[self.opcode.position(name)?] = operand;
        Some(())
    }
}
