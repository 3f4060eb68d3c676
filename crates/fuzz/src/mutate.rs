//! Small random changes to a function, of the kinds that a faulty rule makes.

use fastrand::Rng;
use lanefold_mir::{Function, Inst, Operand, RegOperand, only_if, verify};
use lanefold_target::{Name, Opcode, Property, SubReg, op};

use crate::generate::Catalog;
use crate::{Gpu, liveness};

/// Opcodes outside the catalog that can stand for each other.
const SIBLINGS: [&[Opcode]; 6] = [
    &[op::S_CBRANCH_SCC0, op::S_CBRANCH_SCC1, op::S_CBRANCH_EXECZ],
    &[op::S_CBRANCH_VCCZ, op::S_CBRANCH_VCCNZ, op::S_CBRANCH_EXECNZ, op::S_CBRANCH_EXECZ],
    &[op::S_AND_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B32, op::S_ANDN2_SAVEEXEC_B32],
    &[op::S_AND_SAVEEXEC_B64, op::S_OR_SAVEEXEC_B64, op::S_ANDN2_SAVEEXEC_B64],
    &[op::S_XOR_B32_term, op::S_ANDN2_B32_term, op::S_OR_B32_term, op::S_AND_B32_term],
    &[op::S_XOR_B64_term, op::S_ANDN2_B64_term, op::S_OR_B64_term, op::S_AND_B64_term],
];

struct Mutation<'a> {
    gpu: Gpu,
    function: &'a mut Function,
    inst: Inst,
    rng: &'a mut Rng,
}

impl Mutation<'_> {
    /// One of the explicit operands that `fits`, with its position.
    fn operand<T>(&mut self, fits: impl Fn(usize, Operand) -> Option<T>) -> Option<(usize, T)> {
        let instruction = self.function.inst(self.inst);
        let explicit = instruction.operands[..instruction.explicit_count()].iter().enumerate();
        let found = explicit.filter_map(|(at, &operand)| Some((at, fits(at, operand)?)));
        self.rng.choice(found.collect::<Vec<_>>())
    }

    fn set(&mut self, position: usize, operand: impl Into<Operand>) -> Option<()> {
        self.function.set_operand(self.inst, position, operand.into());
        Some(())
    }

    fn change_constant(&mut self) -> Option<()> {
        let declared = self.function.opcode(self.inst).operands();
        let is_source = |at: usize| declared.get(at).is_some_and(|info| info.ty.format().is_some());
        let (position, value) =
            self.operand(|at, operand| operand.imm().filter(|_| is_source(at)))?;
        let changed = [value ^ 1, value ^ 1 << self.rng.u8(..31), !value, 0][self.rng.usize(..4)];
        self.set(position, Operand::Imm(changed))
    }

    fn change_modifier(&mut self) -> Option<()> {
        let declared = self.function.opcode(self.inst).operands();
        let bits = |at: usize| match declared.get(at)?.name {
            Name::CLAMP | Name::DST_UNUSED => Some(1),
            Name::OMOD => Some(2),
            Name::OFFSET | Name::SIMM16 | Name::DPP_CTRL => Some(4),
            Name::DST_SEL | Name::SRC0_SEL | Name::SRC1_SEL => Some(3),
            name => Name::MODIFIERS.contains(&name).then_some(4),
        };
        let (position, (value, bits)) = self.operand(|at, operand| operand.imm().zip(bits(at)))?;
        let changed = value ^ 1 << self.rng.u8(..bits);
        self.set(position, Operand::Imm(changed))
    }

    fn change_register(&mut self) -> Option<()> {
        let (position, old) = self.operand(|_, operand| operand.reg())?;
        let function = &*self.function;
        let kind =
            |register: RegOperand| (function.bits_of(register), function.bank_of(register.reg));
        let all = function.all_insts().flat_map(|inst| function.inst(inst).regs());
        let other_half = SubReg::from_range(old.sub.offset() ^ old.sub.bits(), old.sub.bits());
        let others = all.chain(other_half.map(|sub| RegOperand { sub, ..old }));
        let fitting = others.filter(|&other| kind(other) == kind(old) && !other.same_place(old));
        let new = self.rng.choice(fitting.collect::<Vec<_>>())?;
        self.set(position, RegOperand { flags: old.flags, ..new })
    }

    fn exchange_sources(&mut self) -> Option<()> {
        let mut draft = self.function.inst(self.inst).to_draft();
        let other = draft.opcode.source(self.rng.usize(1..3))?;
        draft.operands.swap(draft.opcode.source(0)?, other);
        self.function.replace(self.inst, draft.view());
        Some(())
    }

    fn change_opcode(&mut self) -> Option<()> {
        let old = self.function.inst(self.inst);
        let roles = |opcode: Opcode| opcode.operands().iter().map(|info| (info.name, info.ty));
        let siblings = SIBLINGS.into_iter().find(|siblings| siblings.contains(&old.opcode));
        let all = siblings.unwrap_or(&Catalog::of(self.gpu).all).iter().copied();
        let alike = all.filter(|&other| other != old.opcode && roles(other).eq(roles(old.opcode)));
        let opcode = self.rng.choice(alike.collect::<Vec<_>>())?;
        let explicit = old.operands[..old.explicit_count()].iter().copied();
        let draft = lanefold_mir::Draft::new(self.function.subtarget(), opcode, explicit);
        self.function.replace(self.inst, draft.with_flags(old.flags).view());
        Some(())
    }

    fn move_up(&mut self) -> Option<()> {
        let place = self.function.code_before(self.inst).nth(self.rng.usize(..3))?;
        let (block, draft) =
            (self.function.block_of(place)?, self.function.inst(self.inst).to_draft());
        self.function.remove(self.inst);
        self.function.insert(block, Some(place), draft.view(), 0);
        Some(())
    }

    fn delete(&mut self) -> Option<()> {
        self.function.remove(self.inst);
        Some(())
    }

    fn redirect(&mut self) -> Option<()> {
        let (position, _) = self.operand(|_, operand| operand.block())?;
        let target = self.rng.choice(self.function.blocks().skip(1).collect::<Vec<_>>())?;
        self.set(position, Operand::Block(target))
    }

    fn apply(&mut self) -> Option<()> {
        only_if(!self.function.opcode(self.inst).has(Property::RETURN))?;
        match self.rng.u8(..8) {
            0 => self.change_constant(),
            1 => self.change_modifier(),
            2 => self.change_register(),
            3 => self.exchange_sources(),
            4 => self.change_opcode(),
            5 => self.move_up(),
            6 => self.delete(),
            _ => self.redirect(),
        }
    }
}

/// `original` with one change, after which it is still valid.
pub(crate) fn mutant(gpu: Gpu, original: &Function, rng: &mut Rng) -> Option<Function> {
    let insts: Vec<_> = original.all_insts().collect();
    (0..40).find_map(|_| {
        let (mut function, inst) = (original.clone(), *rng.choice(&insts)?);
        Mutation { gpu, function: &mut function, inst, rng }.apply()?;
        liveness::complete(&mut function, || false);
        verify(&function).ok().and(Some(function))
    })
}
