//! Reading blocks: labels, successors, live-ins and bundles.

use lanefold_target::{PhysReg, op};
use smallvec::SmallVec;

use super::Parser;
use crate::error::bail;
use crate::text::output::Output;
use crate::{
    Block, CERTAIN, Function, InstFlags, LiveIn, Operand, Result, Successor,
    normalize_probabilities,
};

/// What the body turned out to hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seen {
    pub phi: bool,
    pub fake_use: bool,
    /// A write to a sub-register of a virtual register.
    pub partial_def: bool,
}

/// The attributes of a label, in the order in which they are printed.
const ATTRIBUTES: [&str; 10] = [
    "machine-block-address-taken",
    "ir-block-address-taken",
    "landing-pad",
    "inlineasm-br-indirect-target",
    "ehfunclet-entry",
    "ehscope-entry",
    "align",
    "bbsections",
    "bb_id",
    "call-frame-size",
];

/// A `successors:` entry: the number of a label, a weight, and where it stands.
type ListedEdge = (u32, u32, usize);

/// The successors that a block has when it lists none: those it names, then the one it falls into.
pub(super) fn implied_successors(function: &Function, block: Block) -> SmallVec<[Block; 2]> {
    let instructions =
        function.insts(block).map(|inst| function.inst(inst)).filter(|inst| !inst.is_phi());
    let named = instructions.flat_map(|inst| inst.operands.iter().filter_map(Operand::block));
    let mut seen = rustc_hash::FxHashSet::default();
    named.chain(function.fallthrough(block)).filter(|&successor| seen.insert(successor)).collect()
}

impl Parser<'_, '_> {
    pub(super) fn blocks(&mut self) -> Result<()> {
        let mut listed = Vec::new();
        while self.cursor.next_line().is_some() {
            let block = self.label()?;
            listed.push(self.block_lists(block)?);
            self.instructions(block)?;
        }

        for (inst, position, at) in std::mem::take(&mut self.block_references) {
            let number =
                self.function.inst(inst).operands[position].block().map_or(0, Block::as_bits);
            self.function.set_operand(inst, position, Operand::Block(self.labelled(number, at)?));
        }
        for (block, edges) in self.function.blocks().zip(listed) {
            let successors = self.successors(block, edges)?;
            successors.iter().for_each(|edge| self.function[edge.block].predecessors.push(block));
            self.function[block].successors = successors;
        }
        Ok(())
    }

    fn labelled(&self, number: u32, at: usize) -> Result<Block> {
        match self.labels.get(&number) {
            Some(&block) => Ok(block),
            None => bail!(at, "there is no block `bb.{number}`"),
        }
    }

    fn successors(
        &self,
        block: Block,
        listed: Option<Vec<ListedEdge>>,
    ) -> Result<SmallVec<[Successor; 2]>> {
        let Some(listed) = listed else {
            let implied = implied_successors(self.function, block);
            let probability = CERTAIN / implied.len().max(1) as u32;
            return Ok(implied.into_iter().map(|block| Successor { block, probability }).collect());
        };
        let edge = |(number, probability, at)| {
            Ok(Successor { block: self.labelled(number, at)?, probability })
        };
        let mut successors = listed.into_iter().map(edge).collect::<Result<SmallVec<_>>>()?;
        normalize_probabilities(&mut successors);
        Ok(successors)
    }

    fn label(&mut self) -> Result<Block> {
        let at = self.cursor.at;
        if !self.cursor.eat_text("bb.") {
            return Err(self.cursor.expected("the label of a block, such as `bb.0:`"));
        }
        let number = self.cursor.unsigned()?;
        let block = self.function.add_block();
        if self.labels.insert(number, block).is_some() {
            bail!(at, "`bb.{number}` is defined twice");
        }
        self.function[block].source = at;
        self.function[block].label = self.spelled(Self::label_details)?;
        self.cursor.expect(b':')?;
        Ok(block)
    }

    fn label_details(&mut self) -> Result<()> {
        if self.cursor.byte(0) == b'.' {
            self.spelling.push_str(self.cursor.word());
        }
        if !self.cursor.eat(b'(') {
            return Ok(());
        }
        let mut attributes = Vec::new();
        loop {
            self.cursor.peek();
            let start = self.cursor.at;
            if self.cursor.eat_text("%ir-block.") {
                let name = self.ir_name()?;
                if name.starts_with(|first: char| first.is_ascii_digit() || first == '"') {
                    attributes.push((None, self.cursor.since(start)));
                } else {
                    self.spelling.extend([".", name]);
                }
            } else {
                let keyword = self.cursor.one_of("block attribute", ATTRIBUTES.into_iter())?;
                while !matches!(self.cursor.byte(0), b',' | b')' | b'\n') {
                    self.cursor.at += 1;
                }
                let text = self.cursor.since(start).trim_ascii_end();
                if !matches!(text, "align 1" | "call-frame-size 0") {
                    attributes.push((ATTRIBUTES.iter().position(|known| *known == keyword), text));
                }
            }
            if !self.cursor.eat(b',') {
                break;
            }
        }
        attributes.sort_by_key(|(rank, _)| *rank);
        let texts: Vec<_> = attributes.into_iter().map(|(_, text)| text).collect();
        if !texts.is_empty() {
            self.spelling.display(format_args!(" ({})", texts.join(", ")));
        }
        self.cursor.expect(b')')
    }

    /// The number in `%bb.3` or `%bb.3.name`, from after `%bb.`.
    pub(super) fn block_number(&mut self) -> Result<u32> {
        let number = self.cursor.unsigned()?;
        if self.cursor.byte(0) == b'.' {
            self.cursor.word();
        }
        Ok(number)
    }

    /// Reads the `successors:` and `liveins:` lines, and gives the successors if any line lists
    /// them.
    fn block_lists(&mut self, block: Block) -> Result<Option<Vec<ListedEdge>>> {
        let mut successors = None;
        loop {
            self.cursor.next_line();
            let lists_successors = self.cursor.eat_word("successors");
            if !lists_successors && !self.cursor.eat_word("liveins") {
                return Ok(successors);
            }
            self.cursor.expect(b':')?;
            let mut edges = lists_successors.then(|| successors.get_or_insert_with(Vec::new));
            let mut more = self.cursor.peek() != b'\n';
            while more {
                self.cursor.peek();
                match &mut edges {
                    Some(edges) => edges.push(self.listed_edge()?),
                    None => self.live_in(block)?,
                }
                more = self.cursor.eat(b',');
            }
            if self.cursor.peek() != b'\n' {
                return Err(self.cursor.expected("`,` or the end of the line"));
            }
        }
    }

    fn listed_edge(&mut self) -> Result<ListedEdge> {
        let at = self.cursor.at;
        if !self.cursor.eat_text("%bb.") {
            return Err(self.cursor.expected("a block, such as `%bb.1`"));
        }
        let number = self.block_number()?;
        let weight = if self.cursor.peek() == b'(' {
            self.cursor.in_parentheses(|cursor| cursor.unsigned())?
        } else {
            0
        };
        Ok((number, weight, at))
    }

    fn live_in(&mut self, block: Block) -> Result<()> {
        if self.cursor.byte(0) != b'$' {
            return Err(self.cursor.expected("a physical register, such as `$vgpr0`"));
        }
        let reg =
            self.symbols.register(&mut self.cursor, self.function)?.phys().unwrap_or(PhysReg::NONE);
        let lanes = if self.cursor.eat(b':') { self.cursor.unsigned()? } else { u64::MAX };
        self.function[block].live_ins.push(LiveIn { reg, lanes });
        Ok(())
    }

    fn instructions(&mut self, block: Block) -> Result<()> {
        let mut open_bundle = None;
        while let Some(first) = self.cursor.next_line() {
            if first == b'b' && self.cursor.rest().starts_with("bb.") {
                break;
            }
            if first == b'}' && open_bundle.take().is_some() {
                self.cursor.at += 1;
                continue;
            }
            let opcode = self.instruction(
                block,
                open_bundle.map_or(InstFlags::empty(), |_| InstFlags::IN_BUNDLE),
            )?;
            self.seen.phi |= matches!(opcode, op::PHI | op::G_PHI);
            self.seen.fake_use |= opcode == op::FAKE_USE;
            match self.cursor.peek() {
                b'\n' => {}
                b'}' if open_bundle.is_some() => {}
                b'{' if open_bundle.is_some() => {
                    bail!(self.cursor.at, "a bundle cannot hold another")
                }
                b'{' => {
                    open_bundle = Some(self.cursor.at);
                    self.cursor.at += 1;
                }
                _ => return Err(self.cursor.expected("`,` or the end of the line")),
            }
        }
        match open_bundle {
            Some(at) => bail!(at, "this bundle is never closed"),
            None => Ok(()),
        }
    }
}
