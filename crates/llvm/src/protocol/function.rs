//! Reading the function that `shim/describe.h` writes.

use std::ops::Range;

use lanefold_mir::{
    Access, Block, FrameIndex, FrameObject, Function, Instruction, LiveIn, Operand, OtherKind,
    RegFlags, RegOperand, Successor, Trailer, VReg, VRegData,
};
use lanefold_target::{Opcode, PhysReg, SubReg};

use super::Visit;
use super::environment::{self, Recent, marked_registers};
use super::wire::{Reader, kind};
use crate::Result;

const BLOCK_ATTRIBUTES: [&str; 3] =
    ["machine-block-address-taken", "landing-pad", "inlineasm-br-indirect-target"];

/// Where the parts of a request are, each by [`Reader::left`].
#[derive(Default)]
pub(super) struct Index {
    pub registers: u32,
    pub blocks: Vec<SentBlock>,
    pub insts: Vec<u32>,
    /// The operands that are only carried along, by their numbers.
    pub opaque: Vec<Operand>,
}

pub(super) struct SentBlock {
    pub successors: u32,
    pub live_ins: u32,
    /// The numbers of its instructions.
    pub insts: Range<u32>,
}

pub(super) fn read(
    mut request: Reader,
    triple: &str,
    recent: &mut Recent,
    index: &mut Index,
) -> Result<Visit> {
    let hooks = (0..request.count()).map(|_| (request.count(), request.word())).collect();
    let name = request.text();
    let (environment, stated) = environment::read(&mut request, triple, recent)?;
    index.blocks.clear();
    index.insts.clear();
    index.opaque.clear();
    let mut reader = FunctionReader {
        request,
        function: Function::new(name.into_owned(), environment),
        index,
        accesses: &mut recent.accesses,
        operands: Vec::new(),
        spelling: String::new(),
    };
    reader.frame();
    reader.registers();
    let blocks: Vec<_> = (0..reader.request.count()).map(|_| reader.function.add_block()).collect();
    blocks.into_iter().for_each(|block| reader.block(block));
    Ok(Visit { hooks, function: reader.function, stated })
}

struct FunctionReader<'a> {
    request: Reader<'a>,
    function: Function,
    index: &'a mut Index,
    accesses: &'a mut Vec<(Access, String)>,
    operands: Vec<Operand>,
    spelling: String,
}

impl FunctionReader<'_> {
    fn frame(&mut self) {
        let fixed = self.request.count();
        for number in 0..self.request.count() {
            let reference = self.function.texts.add(&match number.checked_sub(fixed) {
                Some(number) => format!("%stack.{number}"),
                None => format!("%fixed-stack.{number}"),
            });
            let (size, alignment) = (self.request.wide(), self.request.wide());
            self.function.frame.push(FrameObject { reference, size, alignment });
        }
    }

    fn registers(&mut self) {
        self.index.registers = self.request.left();
        let count = self.request.count();
        // With some room for the passes, since growing would copy the whole function.
        self.function.reserve(count + count / 4, self.request.0.len() / 18);
        for _ in 0..count {
            let (constraint, hint) = self.request.virtual_register();
            let mut data = VRegData::new(constraint);
            data.hint = hint;
            self.function.add_vreg(data);
        }
        for _ in 0..self.request.count() {
            self.function.live_ins.push((self.request.phys(), self.request.reg()));
        }
    }

    fn block(&mut self, block: Block) {
        let attributes = self.request.word();
        if attributes != 0 {
            let set = (0..BLOCK_ATTRIBUTES.len()).filter(|bit| attributes >> bit & 1 != 0);
            let words: Vec<_> = set.map(|bit| BLOCK_ATTRIBUTES[bit]).collect();
            self.function[block].label =
                self.function.texts.add(&format!(" ({})", words.join(", ")));
        }
        let successors = self.request.left();
        for _ in 0..self.request.count() {
            let to = Block::from_u32(self.request.word());
            let edge = Successor { block: to, probability: self.request.word() };
            self.function[block].successors.push(edge);
            self.function[to].predecessors.push(block);
        }
        let live_ins = self.request.left();
        self.function[block].live_ins = (0..self.request.count())
            .map(|_| LiveIn { reg: self.request.phys(), lanes: self.request.wide() })
            .collect();
        let first = self.index.insts.len() as u32;
        let insts = first..first + self.request.word();
        insts.clone().for_each(|_| self.instruction(block));
        self.index.blocks.push(SentBlock { successors, live_ins, insts });
    }

    #[inline]
    fn instruction(&mut self, block: Block) {
        self.index.insts.push(self.request.left());
        let (opcode, count, flags, has_memory) = self.request.instruction_head();
        self.operands.clear();
        for position in 0..count {
            let operand = self.operand(opcode, position);
            self.operands.push(operand);
        }
        let source = self.function.inst_capacity() + 1;
        let instruction = Instruction { opcode, flags, operands: &self.operands };
        let inst = self.function.insert(block, None, instruction, source);
        if has_memory {
            let trailer = self.memory();
            self.function.set_trailer(inst, trailer);
        }
    }

    fn memory(&mut self) -> Trailer {
        let mut access = Access::empty();
        self.spelling.clear();
        for _ in 0..self.request.count() {
            let number = self.request.count();
            if number == self.accesses.len() {
                let summary = Access::from_bits_retain(self.request.word() as u8);
                self.accesses.push((summary, self.request.text().into_owned()));
            }
            let (summary, text) = &self.accesses[number];
            access |= *summary;
            self.spelling.extend([if self.spelling.is_empty() { "" } else { ", " }, text]);
        }
        Trailer { memory: self.function.texts.add(&self.spelling), access, ..Trailer::default() }
    }

    #[inline]
    fn operand(&mut self, opcode: Opcode, position: usize) -> Operand {
        let head = self.request.word();
        let flags = RegFlags::from_bits_retain(head as u16 >> 3 & 0x1ff);
        match head & 7 {
            kind::PHYS_REG => {
                RegOperand::read(PhysReg::from_number((head >> 12) as u16)).with(flags).into()
            }
            kind::VIRT_REG => RegOperand::read(VReg::from_u32(head >> 12)).with(flags).into(),
            kind::REG => {
                let sub = SubReg::from_number((head >> 12).into()).expect("the tables are LLVM's");
                let (reg, tie) = (self.request.reg(), self.request.count());
                let declared = || opcode.operands().get(position)?.tied_to();
                let is_extra = tie != 0 && declared() != Some(tie - 1);
                self.function.has_extra_ties |= is_extra;
                RegOperand { reg, sub, flags, extra_tie: if is_extra { tie as u16 } else { 0 } }
                    .into()
            }
            kind::IMM => Operand::Imm((head as i32 >> 3).into()),
            kind::WIDE_IMM => Operand::Imm(self.request.wide() as i64),
            kind::BLOCK => Operand::Block(Block::from_u32(self.request.word())),
            kind::FRAME => Operand::Frame(FrameIndex::from_u32(self.request.word())),
            _ => {
                let number = self.request.count();
                if number == self.index.opaque.len() {
                    let operand = self.first_mention();
                    self.index.opaque.push(operand);
                }
                self.index.opaque[number]
            }
        }
    }

    /// The numbers are those of LLVM's `MachineOperandType`.
    #[cold]
    fn first_mention(&mut self) -> Operand {
        let llvm_type = self.request.word();
        if llvm_type == 12 {
            return self.mask();
        }
        let spelling = self.request.text();
        let text = self.function.texts.add(&spelling);
        let kind = match llvm_type {
            1 => OtherKind::FlaggedInteger,
            2 => OtherKind::TypedInteger,
            3 => OtherKind::Float,
            10 => return Operand::Global(text),
            13 => OtherKind::LiveOut,
            14 => OtherKind::Metadata,
            16 => OtherKind::FrameDirective,
            17 => OtherKind::Intrinsic,
            18 => OtherKind::Predicate,
            19 => OtherKind::ShuffleMask,
            20 => OtherKind::DebugReference,
            21 => {
                let digits = spelling.trim_start_matches("lanemask(0x").trim_end_matches(')');
                return Operand::LaneMask(
                    u64::from_str_radix(digits, 16).expect("LLVM prints hex"),
                );
            }
            _ => OtherKind::Symbol,
        };
        Operand::Other(kind, text)
    }

    fn mask(&mut self) -> Operand {
        let preserved: Vec<_> = marked_registers(self.request.bytes(4)).collect();
        let whole = preserved.iter().filter(|register| register.units().len() == 2);
        let names: Vec<_> = whole.map(|register| register.name()).collect();
        let sigil = if names.is_empty() { "" } else { "$" };
        let text = self.function.texts.add(&format!("CustomRegMask({sigil}{})", names.join(",$")));
        Operand::Mask(self.function.masks.push((text, preserved.into_iter().collect())))
    }
}
