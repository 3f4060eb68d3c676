//! A machine function, and the edits that keep its links and counts right.

mod block_edits;

use std::iter::successors;
use std::ops::{Index, IndexMut};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, entity_impl};
use lanefold_target::{Bank, Opcode, PhysReg, Property, RegClass, Subtarget, UnitSet};

use super::layout::Layout;
use super::{
    Block, BlockData, Constraint, Environment, FrameIndex, FrameObject, InstFlags, Instruction,
    Mask, Operand, Reg, RegFlags, RegOperand, Text, Texts, Trailer, VReg, VRegData,
};

/// An instruction of a function. It keeps its number when it is replaced or others are removed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

#[derive(Clone, Debug)]
struct InstData {
    opcode: Opcode,
    operand_count: u16,
    first_operand: u32,
    flags: InstFlags,
    /// None once it is removed.
    block: PackedOption<Block>,
    previous: PackedOption<Inst>,
    next: PackedOption<Inst>,
    trailer: u32,
    source: u32,
}

/// The code of one machine function.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name of its IR function.
    pub name: String,
    /// Its GPU, modes and stage.
    pub environment: Environment,
    /// Its stack objects.
    pub frame: PrimaryMap<FrameIndex, FrameObject>,
    /// Its register masks: how each is written, and the units that it preserves.
    pub masks: PrimaryMap<Mask, (Text, UnitSet)>,
    /// The text that operands and trailers refer to.
    pub texts: Texts,
    /// The registers that are live on entry, each with the virtual register that it is copied to.
    pub live_ins: Vec<(PhysReg, Reg)>,
    /// Whether any operand has an [`extra_tie`](RegOperand::extra_tie); rules only ever copy one.
    pub has_extra_ties: bool,
    vregs: PrimaryMap<VReg, VRegData>,
    blocks: PrimaryMap<Block, BlockData>,
    layout: Layout,
    insts: PrimaryMap<Inst, InstData>,
    operands: Vec<Operand>,
    /// Entry 0 is the empty trailer.
    trailers: Vec<Trailer>,
    /// What has been edited since [`Function::forget_edits`]: these, and all from `first_new` on.
    edited: EntitySet<Inst>,
    first_new: usize,
}

impl Function {
    /// The most operands that an instruction can have.
    pub const MAX_OPERANDS: usize = u16::MAX as usize - 1;

    /// A function with no blocks.
    pub fn new(name: String, environment: Environment) -> Function {
        Function {
            name,
            environment,
            frame: PrimaryMap::new(),
            masks: PrimaryMap::new(),
            texts: Texts::default(),
            live_ins: Vec::new(),
            has_extra_ties: false,
            vregs: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            layout: Layout::default(),
            insts: PrimaryMap::new(),
            operands: Vec::new(),
            trailers: vec![Trailer::default()],
            edited: EntitySet::new(),
            first_new: 0,
        }
    }

    /// Makes room for about this many more virtual registers and instructions.
    pub fn reserve(&mut self, vregs: usize, insts: usize) {
        self.vregs.reserve(vregs);
        self.insts.reserve(insts);
        self.operands.reserve(insts * 5);
    }

    /// Its GPU.
    #[inline]
    pub fn subtarget(&self) -> &Subtarget {
        &self.environment.subtarget
    }

    /// Its virtual registers.
    #[inline]
    pub fn vregs(&self) -> impl ExactSizeIterator<Item = VReg> + use<> {
        self.vregs.keys()
    }

    /// Adds a virtual register.
    #[inline]
    pub fn add_vreg(&mut self, data: VRegData) -> VReg {
        self.vregs.push(data)
    }

    /// The class of a whole register.
    #[inline]
    pub fn class_of(&self, register: Reg) -> Option<RegClass> {
        match register.virt() {
            Some(register) => self[register].class(),
            None => register.phys()?.class(),
        }
    }

    /// The register file of a register; none for generic ones and `$noreg`.
    #[inline]
    pub fn bank_of(&self, register: Reg) -> Option<Bank> {
        match register.virt() {
            Some(register) => self[register].class().map(RegClass::bank),
            None => register.phys().map(PhysReg::bank),
        }
    }

    /// The width of the part of a register that an operand names.
    #[inline]
    pub fn bits_of(&self, operand: RegOperand) -> Option<u32> {
        if operand.sub.is_none() {
            self.class_of(operand.reg).map(RegClass::bits)
        } else {
            Some(operand.sub.bits())
        }
    }

    /// Its blocks, in layout order.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.layout.blocks()
    }

    /// Adds an empty block at the end.
    pub fn add_block(&mut self) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.layout.push(block);
        block
    }

    /// The block that follows `block` in the layout.
    pub fn block_after(&self, block: Block) -> Option<Block> {
        self.layout.after(block)
    }

    /// The block that control reaches when it runs off the end of `block`.
    pub fn fallthrough(&self, block: Block) -> Option<Block> {
        for inst in self.code_backward(block).map(|inst| self.inst(inst)) {
            if inst.opcode.has(Property::BARRIER) {
                return None;
            }
            if !inst.flags.contains(InstFlags::IN_BUNDLE) {
                break;
            }
        }
        self.block_after(block)
    }

    /// One more than the highest instruction number, for sizing side tables.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// An instruction's opcode, flags and operands.
    #[inline]
    pub fn inst(&self, inst: Inst) -> Instruction<'_> {
        let data = &self.insts[inst];
        let operands = &self.operands[data.first_operand as usize..][..data.operand_count.into()];
        Instruction { opcode: data.opcode, flags: data.flags, operands }
    }

    /// An instruction's opcode.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    /// What follows an instruction's operands.
    #[inline]
    pub fn trailer(&self, inst: Inst) -> Option<&Trailer> {
        Some(self.insts[inst].trailer as usize)
            .filter(|&number| number != 0)
            .map(|number| &self.trailers[number])
    }

    /// The byte of the source text at which an instruction, or the one that it came from, starts.
    #[inline]
    pub fn source_of(&self, inst: Inst) -> usize {
        self.insts[inst].source as usize
    }

    /// The block that holds an instruction; none once it is removed.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.insts[inst].block.expand()
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    /// The last instruction of a block.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The next instruction in the block. A removed one remembers what followed it.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next.expand()
    }

    /// The previous instruction in the block. A removed one remembers what preceded it.
    #[inline]
    pub fn previous_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].previous.expand()
    }

    /// The instructions of a block.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// The instructions of a block, last first.
    #[inline]
    pub fn insts_backward(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.last_inst(block), |&inst| self.previous_inst(inst))
    }

    /// The instructions of all blocks, in layout order.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// The instructions of a block, last first, without debug instructions.
    #[inline]
    pub fn code_backward(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts_backward(block).filter(|&inst| !self.inst(inst).is_debug())
    }

    /// The terminators at the end of a block, last first.
    #[inline]
    pub fn terminators(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts_backward(block).take_while(|&inst| self.opcode(inst).has(Property::TERMINATOR))
    }

    /// What follows `inst` in its block, without debug instructions.
    #[inline]
    pub fn code_after(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        let all = successors(self.next_inst(inst), |&inst| self.next_inst(inst));
        all.filter(|&inst| !self.inst(inst).is_debug())
    }

    /// The part of [`code_after`](Self::code_after) that comes before `end`, however long it is.
    #[inline]
    pub fn code_until(&self, inst: Inst, end: Inst) -> impl Iterator<Item = Inst> + Clone {
        self.code_after(inst).take_while(move |&later| later != end)
    }

    /// What precedes `inst` in its block, nearest first, without debug instructions.
    #[inline]
    pub fn code_before(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        let all = successors(self.previous_inst(inst), |&inst| self.previous_inst(inst));
        all.filter(|&inst| !self.inst(inst).is_debug())
    }

    /// Whether an instruction heads a bundle or is inside one.
    #[inline]
    pub fn is_bundled(&self, inst: Inst) -> bool {
        let follows = |inst: Inst| self.insts[inst].flags.contains(InstFlags::IN_BUNDLE);
        follows(inst) || self.next_inst(inst).is_some_and(follows)
    }

    /// Whether an instruction writes any of the bits that `place` names; a call may, through its
    /// mask.
    #[inline]
    pub fn writes(&self, inst: Inst, place: RegOperand) -> bool {
        self.inst(inst).operands.iter().any(|operand| match *operand {
            Operand::Reg(register) => register.is_def() && register.overlaps(place),
            Operand::Mask(mask) => {
                place.reg.phys().is_some_and(|reg| !self.masks[mask].1.covers(reg))
            }
            _ => false,
        })
    }

    /// Whether an instruction reads or [writes](Self::writes) any of the bits that `place` names.
    #[inline]
    pub fn touches(&self, inst: Inst, place: RegOperand) -> bool {
        self.writes(inst, place) || self.inst(inst).reads_part(place)
    }

    #[inline]
    fn tally_operand(
        vregs: &mut PrimaryMap<VReg, VRegData>,
        inst: Inst,
        operand: &Operand,
        by: i32,
    ) {
        let (Some(register), Some(vreg)) = (operand.reg(), operand.virt()) else { return };
        let data = &mut vregs[vreg];
        if register.is_def() {
            data.defs.change(inst, by);
        } else if !register.is(RegFlags::DEBUG) {
            data.uses.change(inst, by);
            data.kills =
                data.kills.wrapping_add_signed(if register.is(RegFlags::KILLED) { by } else { 0 });
        }
    }

    #[inline]
    fn tally(&mut self, inst: Inst, by: i32) {
        let data = &self.insts[inst];
        for operand in &self.operands[data.first_operand as usize..][..data.operand_count.into()] {
            Self::tally_operand(&mut self.vregs, inst, operand, by);
        }
    }

    /// Puts a new instruction into `block`, before `before` or else at the end.
    #[inline]
    pub fn insert(
        &mut self,
        block: Block,
        before: Option<Inst>,
        instruction: Instruction,
        source: usize,
    ) -> Inst {
        let previous = before.map_or(self.blocks[block].last, |next| self.insts[next].previous);
        let inst = self.insts.push(InstData {
            opcode: instruction.opcode,
            operand_count: instruction.operands.len() as u16,
            first_operand: self.operands.len() as u32,
            flags: instruction.flags,
            block: block.into(),
            previous,
            next: before.into(),
            trailer: 0,
            source: source as u32,
        });
        self.operands.extend_from_slice(instruction.operands);
        self.link(block, previous.expand(), Some(inst));
        self.link(block, Some(inst), before);
        self.tally(inst, 1);
        inst
    }

    /// Moves an instruction that is in no bundle to just before another of its block.
    pub fn move_before(&mut self, inst: Inst, before: Inst) {
        let Some(block) = self.block_of(inst) else { return };
        self.link(block, self.previous_inst(inst), self.next_inst(inst));
        self.link(block, self.previous_inst(before), Some(inst));
        self.link(block, Some(inst), Some(before));
    }

    #[inline]
    fn link(&mut self, block: Block, first: Option<Inst>, second: Option<Inst>) {
        match first {
            Some(first) => self.insts[first].next = second.into(),
            None => self.blocks[block].first = second.into(),
        }
        match second {
            Some(second) => self.insts[second].previous = first.into(),
            None => self.blocks[block].last = first.into(),
        }
    }

    /// Sets what follows an instruction's operands.
    #[inline]
    pub fn set_trailer(&mut self, inst: Inst, trailer: Trailer) {
        self.insts[inst].trailer = self.trailers.len() as u32;
        self.trailers.push(trailer);
    }

    /// Changes an instruction's opcode, keywords and operands. Its place and trailer stay.
    pub fn replace(&mut self, inst: Inst, instruction: Instruction) {
        self.edited.insert(inst);
        self.tally(inst, -1);
        let data = &mut self.insts[inst];
        let count = instruction.operands.len();
        if count <= data.operand_count.into() {
            self.operands[data.first_operand as usize..][..count]
                .copy_from_slice(instruction.operands);
        } else {
            data.first_operand = self.operands.len() as u32;
            self.operands.extend_from_slice(instruction.operands);
        }
        data.operand_count = count as u16;
        data.opcode = instruction.opcode;
        data.flags =
            (instruction.flags - InstFlags::IN_BUNDLE) | (data.flags & InstFlags::IN_BUNDLE);
        self.tally(inst, 1);
    }

    /// Changes one operand.
    pub fn set_operand(&mut self, inst: Inst, position: usize, operand: Operand) {
        self.edited.insert(inst);
        let slot = self.insts[inst].first_operand as usize + position;
        for (operand, by) in
            [(std::mem::replace(&mut self.operands[slot], operand), -1), (operand, 1)]
        {
            Self::tally_operand(&mut self.vregs, inst, &operand, by);
        }
    }

    /// Gives a virtual register another class.
    pub fn set_class(&mut self, register: VReg, class: RegClass) {
        let old = std::mem::replace(&mut self.vregs[register].constraint, Constraint::Class(class));
        // Any operand that took the old class takes a subclass of it in the same register file.
        let is_wider = |old: RegClass| old.includes(class) && old.bank() == class.bank();
        if !matches!(old, Constraint::Class(old) if is_wider(old)) {
            self.first_new = 0;
        }
    }

    /// Whether an instruction, or the class of one of its registers, is new since
    /// [`forget_edits`](Self::forget_edits).
    #[inline]
    pub fn is_edited(&self, inst: Inst) -> bool {
        inst.index() >= self.first_new || self.edited.contains(inst)
    }

    /// Makes all instructions count as not edited.
    pub fn forget_edits(&mut self) {
        self.edited = EntitySet::with_capacity(self.insts.len());
        self.first_new = self.insts.len();
    }

    /// Takes an instruction out of its block.
    pub fn remove(&mut self, inst: Inst) {
        let Some(block) = self.insts[inst].block.take() else { return };
        self.tally(inst, -1);
        let (previous, next) = (self.previous_inst(inst), self.next_inst(inst));
        self.link(block, previous, next);
        if let Some(next) = next
            && !self.insts[inst].flags.contains(InstFlags::IN_BUNDLE)
        {
            self.insts[next].flags -= InstFlags::IN_BUNDLE;
        }
    }
}

macro_rules! index_by {
    ($($key:ty => $field:ident: $data:ty),*) => {$(
        impl Index<$key> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$field[key]
            }
        }
    )*};
}

index_by!(VReg => vregs: VRegData, Block => blocks: BlockData);
