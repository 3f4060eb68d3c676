//! The difference between a function and the request that it was read from, as the edits that
//! `shim/apply.h` applies.
//!
//! Blocks and instructions go by their numbers in the request; new ones get the numbers after
//! those. Rules need not report what they do: the function knows what has been edited.

use cranelift_entity::EntityRef;
use lanefold_mir::{Block, Function, Inst, InstFlags, Operand, Text};
use rustc_hash::FxHashMap;

use super::Reach;
use super::function::Index;
use super::wire::{NONE, Reader, Writer, flags_to_llvm, kind, reg_number};
use crate::{Error, Result};

pub(super) const DONE: u32 = 0;
const ADD_REGISTER: u32 = 1;
const SET_CLASS: u32 = 2;
const SET_HINT: u32 = 3;
const ADD_BLOCK: u32 = 4;
const SET_LAYOUT: u32 = 5;
const SET_SUCCESSORS: u32 = 6;
const SET_LIVE_INS: u32 = 7;
const ADD_INST: u32 = 8;
const REWRITE_INST: u32 = 9;
const PLACE_INST: u32 = 10;
const REMOVE_INST: u32 = 11;
const REMOVE_BLOCK: u32 = 12;

pub(super) fn write(
    out: &mut Writer,
    request: &[u8],
    index: &Index,
    function: &Function,
    reach: Reach,
) -> Result<()> {
    let mut differ = Differ {
        out,
        request,
        index,
        function,
        opaque_by_text: FxHashMap::default(),
        blocks: Vec::new(),
        is_kept: vec![false; index.insts.len()],
    };
    differ.registers()?;
    let graph_start = differ.out.0.len();
    let removed_blocks = differ.graph();
    let changes_graph = differ.out.0.len() > graph_start;
    function.blocks().try_for_each(|block| differ.code(block))?;
    for number in (0..index.insts.len()).filter(|&number| !differ.is_kept[number]) {
        differ.out.put([REMOVE_INST, number as u32]);
    }
    removed_blocks.into_iter().for_each(|block| out.put([REMOVE_BLOCK, block]));

    if changes_graph && reach < Reach::Blocks {
        return Err(Error::new(
            "a pass changed blocks at a hook that must keep them, which is a bug",
        ));
    }
    Ok(())
}

struct Differ<'a> {
    out: &'a mut Writer,
    request: &'a [u8],
    index: &'a Index,
    function: &'a Function,
    opaque_by_text: FxHashMap<Text, usize>,
    /// The plugin's number for each block.
    blocks: Vec<u32>,
    /// For each of the plugin's instructions, whether the function has been seen to have it.
    is_kept: Vec<bool>,
}

impl<'a> Differ<'a> {
    /// The request, from a place that the index gives.
    fn sent(&self, left: u32) -> Reader<'a> {
        Reader(&self.request[self.request.len() - left as usize..])
    }

    fn registers(&mut self) -> Result<()> {
        let mut sent = self.sent(self.index.registers);
        let old_count = sent.count();
        for register in self.function.vregs() {
            let (data, number) = (&self.function[register], reg_number(register.into()));
            let old = (register.index() < old_count).then(|| sent.virtual_register());
            if old.is_none_or(|(constraint, _)| constraint != data.constraint) {
                let class = data.class().ok_or_else(|| Error::new("a register has no class"))?;
                match old {
                    None => self.out.put([ADD_REGISTER, class.number().into()]),
                    Some(_) => self.out.put([SET_CLASS, number, class.number().into()]),
                }
            }
            if old.map_or(0, |(_, hint)| reg_number(hint)) != reg_number(data.hint) {
                self.out.put([SET_HINT, number, reg_number(data.hint)]);
            }
        }
        Ok(())
    }

    /// Writes an edit that sets one of a block's lists, unless the request has the same words.
    fn set_list<const N: usize>(
        &mut self,
        edit: [u32; 2],
        sent: Option<u32>,
        items: impl ExactSizeIterator<Item = [u32; N]>,
    ) {
        let start = self.out.0.len();
        self.out.put(edit);
        self.out.count(items.len());
        items.for_each(|item| self.out.put(item));
        let sent = sent.map_or(&[0; 4][..], |sent| self.sent(sent).0);
        if sent.starts_with(&self.out.0[start + 8..]) {
            self.out.0.truncate(start);
        }
    }

    /// Writes the changes to blocks and edges, and gives the blocks to remove once they are empty.
    fn graph(&mut self) -> Vec<u32> {
        let function = self.function;
        let old_count = self.index.blocks.len() as u32;
        let mut numbers: Vec<_> = (0..function.block_capacity() as u32).collect();
        let (mut added, mut previous) = (old_count.., 0);
        for block in function.blocks() {
            if block.as_u32() >= old_count {
                self.out.put([ADD_BLOCK, previous]);
                numbers[block.index()] = added.next().unwrap_or_default();
            }
            previous = numbers[block.index()];
        }
        if function.has_block_edits() || added.start > old_count {
            self.out.put([SET_LAYOUT, function.blocks().len() as u32]);
            function.blocks().for_each(|block| self.out.put([numbers[block.index()]]));
        }
        for block in function.blocks() {
            let edges = function[block].successors.iter();
            let edges = edges.map(|edge| [numbers[edge.block.index()], edge.probability]);
            let sent = self.index.blocks.get(block.index()).map(|sent| sent.successors);
            self.set_list([SET_SUCCESSORS, numbers[block.index()]], sent, edges);
        }
        self.blocks = numbers;
        let is_removed = |&old: &u32| !function.has_block(Block::from_u32(old));
        let removed: Vec<_> = (0..old_count).filter(is_removed).collect();
        removed.iter().for_each(|&block| self.out.put([SET_SUCCESSORS, block, 0]));
        removed
    }

    fn memory_of(&self, inst: Inst) -> Text {
        self.function.trailer(inst).map(|trailer| trailer.memory).unwrap_or_default()
    }

    /// The plugin's instruction that `inst` is. One that is removed and inserted again elsewhere
    /// is still the same, so that it keeps what only LLVM knows of it.
    fn old_inst(&self, inst: Inst) -> Option<u32> {
        if inst.index() < self.index.insts.len() {
            return Some(inst.as_u32());
        }
        let origin = Inst::new(self.function.source_of(inst).checked_sub(1)?);
        let is_free = self.function.block_of(origin).is_none() && !self.is_kept[origin.index()];
        let kind = |inst| (self.function.opcode(inst), self.memory_of(inst));
        (is_free && kind(origin) == kind(inst)).then_some(origin.as_u32())
    }

    fn code(&mut self, block: Block) -> Result<()> {
        let (function, number) = (self.function, self.blocks[block.index()]);
        let sent = self.index.blocks.get(number as usize);
        let live_ins = function[block].live_ins.iter().map(|live_in| {
            [live_in.reg.number().into(), live_in.lanes as u32, (live_in.lanes >> 32) as u32]
        });
        self.set_list([SET_LIVE_INS, number], sent.map(|sent| sent.live_ins), live_ins);

        let mut may_stay = sent.map_or(0..0, |sent| sent.insts.clone());
        let mut previous = NONE;
        for inst in function.insts(block) {
            let old = self.old_inst(inst);
            let own_number = match old {
                Some(old) => {
                    self.is_kept[old as usize] = true;
                    if function.is_edited(inst) {
                        self.rewrite(old, inst)?;
                    }
                    old
                }
                None => self.add(inst)?,
            };
            // A bundle goes where its head goes.
            if old.is_some() && function.inst(inst).flags.contains(InstFlags::IN_BUNDLE) {
                continue;
            }
            if may_stay.contains(&own_number) {
                may_stay.start = own_number;
            } else {
                self.out.put([PLACE_INST, own_number, number, previous]);
            }
            previous = own_number;
        }
        Ok(())
    }

    /// Sends the operands from the first that differs; nothing if all is as it was.
    fn rewrite(&mut self, old: u32, inst: Inst) -> Result<()> {
        let instruction = self.function.inst(inst);
        let mut sent = self.sent(self.index.insts[old as usize]);
        let (opcode, count, flags, _) = sent.instruction_head();
        let (start, mut kept) = (self.out.0.len(), 0);
        for position in
            (0..count.min(instruction.operands.len())).filter(|_| opcode == instruction.opcode)
        {
            self.operand(inst, position)?;
            let rest = sent.0.strip_prefix(&self.out.0[start..]);
            self.out.0.truncate(start);
            let Some(rest) = rest else { break };
            (sent.0, kept) = (rest, kept + 1);
        }
        let is_same = opcode == instruction.opcode && flags == instruction.flags;
        if is_same && kept == count && kept == instruction.operands.len() {
            return Ok(());
        }
        self.out.put([REWRITE_INST, old]);
        self.instruction(inst, kept)
    }

    /// A new instruction has the debug location of the one that it came from.
    fn add(&mut self, inst: Inst) -> Result<u32> {
        let origin = self.function.source_of(inst).checked_sub(1).map_or(NONE, |at| at as u32);
        let has_memory = origin != NONE && !self.memory_of(inst).is_empty();
        self.out.put([ADD_INST, origin, has_memory.into()]);
        self.instruction(inst, 0)?;
        self.is_kept.push(true);
        Ok(self.is_kept.len() as u32 - 1)
    }

    /// Writes all of it but the first `kept` operands.
    fn instruction(&mut self, inst: Inst, kept: usize) -> Result<()> {
        let instruction = self.function.inst(inst);
        let mut rest = kept..instruction.operands.len();
        self.out.put([instruction.opcode.number().into(), flags_to_llvm(instruction.flags)]);
        self.out.put([kept as u32, rest.len() as u32]);
        rest.try_for_each(|position| self.operand(inst, position))
    }

    /// Writes an operand as the plugin would.
    fn operand(&mut self, inst: Inst, position: usize) -> Result<()> {
        let instruction = self.function.inst(inst);
        match instruction.operands[position] {
            Operand::Reg(used) => {
                let (flags, number) = (u32::from(used.flags.bits()) << 3, reg_number(used.reg));
                let tie = instruction.tied_result(position).map_or(0, |result| result as u32 + 1);
                if used.sub.is_none() && tie == 0 && number << 1 >> 21 == 0 {
                    let kind = used.reg.virt().map_or(kind::PHYS_REG, |_| kind::VIRT_REG);
                    self.out.put([kind | flags | number << 12]);
                } else {
                    self.out.put([
                        kind::REG | flags | (used.sub.number() as u32) << 12,
                        number,
                        tie,
                    ]);
                }
            }
            Operand::Imm(value) if (-1 << 28..1 << 28).contains(&value) => {
                self.out.put([kind::IMM | (value as u32) << 3]);
            }
            Operand::Imm(value) => {
                self.out.put([kind::WIDE_IMM, value as u32, (value >> 32) as u32])
            }
            Operand::Block(block) => self.out.put([kind::BLOCK, self.blocks[block.index()]]),
            Operand::Frame(index) => self.out.put([kind::FRAME, index.as_u32()]),
            other => {
                let number = self.opaque_number(other);
                let number = number.ok_or_else(|| Error::new("a pass made up a symbol"))?;
                self.out.put([kind::OPAQUE, number as u32]);
            }
        }
        Ok(())
    }

    fn opaque_number(&mut self, operand: Operand) -> Option<usize> {
        let text_of = |operand| match operand {
            Operand::Global(text) | Operand::Other(_, text) => Some(text),
            _ => None,
        };
        let Some(text) = text_of(operand) else {
            return self.index.opaque.iter().position(|&known| known == operand);
        };
        if self.opaque_by_text.is_empty() {
            let numbered = self.index.opaque.iter().enumerate();
            let texts = numbered.filter_map(|(number, &known)| Some((text_of(known)?, number)));
            self.opaque_by_text.extend(texts);
        }
        self.opaque_by_text.get(&text).copied()
    }
}
