//! What the order of a block's instructions depends on.

use std::ops::BitOrAssign;

use lanefold_mir::{Block, Function, Inst, InstFlags, Instruction, Operand, RegFlags};
use lanefold_target::{
    Format, Generation, Kind, Opcode, PhysReg, Property, Subtarget, dword, op, reg,
};
use smallvec::SmallVec;

use crate::encodings::dual::{Half, has_dual_issue};

/// A set of [dwords](lanefold_target::dword), and of the few other registers that ALUs name.
#[derive(Clone, Copy, Default)]
pub(super) struct Registers([u128; 3]);

const EXEC: usize = dword::VCC.end;
const SCC: usize = EXEC + 1;
const MODE: usize = EXEC + 2;
const ANY_OTHER: usize = EXEC + 3;

fn numbers(register: PhysReg) -> std::ops::Range<usize> {
    let one = |number| number..number + 1;
    register.observed().dwords().unwrap_or_else(|| match register.observed() {
        reg::EXEC | reg::EXEC_LO | reg::EXEC_HI => one(EXEC),
        reg::SCC => one(SCC),
        reg::MODE => one(MODE),
        reg::SGPR_NULL | reg::SGPR_NULL64 => 0..0,
        _ => one(ANY_OTHER),
    })
}

impl Registers {
    fn insert(&mut self, number: usize) {
        self.0[number / 128] |= 1 << (number % 128);
    }

    #[inline]
    pub fn meets(&self, other: &Registers) -> bool {
        self.0[0] & other.0[0] | self.0[1] & other.0[1] | self.0[2] & other.0[2] != 0
    }

    pub fn overlaps(&self, register: PhysReg) -> bool {
        numbers(register).any(|number| self.0[number / 128] >> (number % 128) & 1 != 0)
    }

    /// A bit for each SGPR and each half of VCC.
    pub fn scalars(self) -> u128 {
        self.0[0] & ((1 << dword::VCC.end) - 1)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(word, bits)| {
            let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| 128 * word + rest.trailing_zeros() as usize)
        })
    }
}

impl BitOrAssign<&Registers> for Registers {
    #[inline]
    fn bitor_assign(&mut self, other: &Registers) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

/// What runs an instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Unit {
    Scalar,
    Vector,
    Transcendental,
    ScalarMemory,
    Lds,
    VectorMemory,
    /// It emits no code.
    #[default]
    Nothing,
    Other,
}

/// An instruction, or a bundle.
#[derive(Default)]
pub(super) struct Node {
    pub inst: Option<Inst>,
    pub unit: Unit,
    pub reads: Registers,
    pub writes: Registers,
    /// The dwords of its explicit sources and results.
    pub sources: SmallVec<[u16; 8]>,
    pub results: SmallVec<[u16; 8]>,
    /// The cycles until its result can be read.
    pub latency: u32,
    /// The cycles from its start to the end of the block, along the longest chain of values.
    pub height: u32,
    pub half: Option<Half>,
    /// It may go ahead of earlier instructions.
    pub can_move: bool,
    /// Nothing goes ahead of it.
    is_barrier: bool,
}

fn unit_of(opcode: Opcode) -> Unit {
    match () {
        () if opcode.is(Kind::SMEM) => Unit::ScalarMemory,
        () if opcode.is(Kind::DS) => Unit::Lds,
        () if opcode.is(Kind::FLAT | Kind::MUBUF | Kind::MTBUF | Kind::IMAGE) => Unit::VectorMemory,
        () if opcode.has(Property::META) => Unit::Nothing,
        () if opcode.is(Kind::TRANS) => Unit::Transcendental,
        () if opcode.is(Kind::VALU) => Unit::Vector,
        () if opcode.is(Kind::SALU) => Unit::Scalar,
        () => Unit::Other,
    }
}

/// In the slots in which a wave can issue.
fn latency_of(subtarget: &Subtarget, unit: Unit, opcode: Opcode) -> u32 {
    if subtarget.generation() < Generation::Gfx10 {
        return match unit {
            Unit::Transcendental => 4,
            Unit::ScalarMemory | Unit::Lds => 5,
            Unit::VectorMemory => 80,
            _ => 1,
        };
    }
    let has =
        |format| opcode.operands().iter().any(|declared| declared.ty.format() == Some(format));
    let multiplies = || {
        matches!(opcode, op::V_MUL_LO_U32_e64 | op::V_MUL_HI_U32_e64 | op::V_MUL_HI_I32_e64)
            || opcode.def_count() == 2 && has(Format::I64)
    };
    match unit {
        Unit::Scalar if has(Format::F32) => 4,
        Unit::Scalar => 2,
        Unit::Vector | Unit::Transcendental if has(Format::F64) => 38,
        Unit::Transcendental => 10,
        Unit::Vector if multiplies() => 8,
        Unit::Vector if has(Format::I64) => 6,
        Unit::Vector => 5,
        Unit::ScalarMemory | Unit::Lds => 20,
        Unit::VectorMemory => 320,
        Unit::Nothing | Unit::Other => 0,
    }
}

impl Node {
    fn add(&mut self, subtarget: &Subtarget, instruction: Instruction) {
        let opcode = instruction.opcode;
        self.unit = unit_of(opcode);
        self.latency = latency_of(subtarget, self.unit, opcode);
        let is_memory = matches!(self.unit, Unit::ScalarMemory | Unit::Lds | Unit::VectorMemory);
        self.is_barrier |= opcode
            .has(Property::TERMINATOR | Property::CALL | Property::SIDE_EFFECTS)
            || instruction.flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY)
            || opcode.is(Kind::MAI | Kind::WMMA | Kind::SWMMAC)
            || !is_memory && opcode.has(Property::MAY_LOAD | Property::MAY_STORE)
            || self.unit == Unit::Other
            || self.unit == Unit::Nothing && !matches!(opcode, op::KILL | op::IMPLICIT_DEF);
        for operand in instruction.operands {
            self.is_barrier |=
                matches!(operand, Operand::Mask(_) | Operand::Global(_) | Operand::Other(..));
            let Some((operand, register)) = operand.reg().zip(operand.phys()) else { continue };
            for number in numbers(register) {
                // Writes of SCC that nothing reads may pass each other, and nothing else may.
                let is_write =
                    if number == SCC { !operand.is(RegFlags::DEAD) } else { operand.is_def() };
                if is_write { &mut self.writes } else { &mut self.reads }.insert(number);
                if !operand.is(RegFlags::IMPLICIT) {
                    if operand.is_def() { &mut self.results } else { &mut self.sources }
                        .push(number as u16);
                }
            }
        }
    }

    #[inline]
    pub fn must_follow(&self, earlier: &Node) -> bool {
        !self.can_move
            || earlier.is_barrier
            || self.reads.meets(&earlier.writes)
            || self.writes.meets(&earlier.writes)
            || self.writes.meets(&earlier.reads)
    }

    pub fn is_alu(&self) -> bool {
        matches!(self.unit, Unit::Scalar | Unit::Vector | Unit::Transcendental)
    }

    /// Puts the nodes of `block` into `nodes`.
    pub fn list(function: &Function, block: Block, nodes: &mut Vec<Node>) {
        nodes.clear();
        let can_pair = has_dual_issue(function.subtarget());
        for inst in function.insts(block).filter(|&inst| !function.inst(inst).is_debug()) {
            let instruction = function.inst(inst);
            if !instruction.flags.contains(InstFlags::IN_BUNDLE) {
                nodes.push(Node { inst: Some(inst), ..Node::default() });
            }
            let Some(node) = nodes.last_mut().filter(|_| instruction.opcode != op::BUNDLE) else {
                continue;
            };
            node.add(function.subtarget(), instruction);
            let changes_state =
                [EXEC, MODE].iter().any(|&state| node.writes.0[0] >> state & 1 != 0);
            node.can_move =
                node.is_alu() && !node.is_barrier && !changes_state && !function.is_bundled(inst);
            node.half = (can_pair && node.can_move)
                .then(|| Half::of(function.subtarget(), instruction))
                .flatten();
        }
        let mut needed = [0; dword::COUNT];
        for node in nodes.iter_mut().rev() {
            let below = node.writes.iter().map(|number| std::mem::take(&mut needed[number])).max();
            node.height = node.latency + below.unwrap_or(0);
            let values = node.reads.iter().filter(|number| !(EXEC..=ANY_OTHER).contains(number));
            values.for_each(|number| needed[number] = needed[number].max(node.height));
        }
    }
}
