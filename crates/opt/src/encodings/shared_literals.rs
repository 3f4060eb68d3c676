//! Keeps a literal that many instructions repeat in a spare SGPR.

use std::cmp::Reverse;

use cranelift_entity::EntitySet;
use lanefold_mir::analysis::{Cycles, Dominators};
use lanefold_mir::{Block, Function, Inst, Operand, RegOperand, only_if};
use lanefold_target::{PhysReg, Property, dword, op, reg};
use rustc_hash::FxHashMap;

use super::held_literals::{reading, replaceable_literal};
use super::rename::Renamer;
use crate::Rule;
use crate::editor::{Editor, Step};

/// The move is one more instruction, of 8 bytes. With this many readers, 12 bytes are left over.
const FEWEST_READERS: usize = 5;

/// How many literals of a function are tried. Each takes time in proportion to the function.
const MOST_LITERALS: usize = 32;

/// The instruction before which a move reaches all of `readers` and runs no more than once.
fn place_for_move(
    function: &Function,
    (dominators, cycles): &(Dominators, Cycles),
    readers: &[Inst],
) -> Option<Inst> {
    let mut block = function.block_of(readers[0])?;
    for &reader in readers {
        while !dominators.dominates(block, function.block_of(reader)?) {
            block = dominators.parent(block)?;
        }
    }
    while cycles.innermost(block).is_some() || function.first_inst(block).is_none() {
        block = dominators.parent(block)?;
    }
    let own = readers.iter().copied().find(|&reader| function.block_of(reader) == Some(block));
    let is_terminator = |&inst: &Inst| function.opcode(inst).has(Property::TERMINATOR);
    let last = || function.code_backward(block).find(|&inst| !function.is_bundled(inst));
    own.or_else(|| function.insts(block).find(is_terminator)).or_else(last)
}

/// The blocks that a value from `home` must be live into, so that it reaches `readers`.
fn blocks_on_the_way(function: &Function, home: Block, readers: &[Inst]) -> Vec<Block> {
    let (mut seen, mut blocks) = (EntitySet::new(), Vec::new());
    seen.insert(home);
    let mut pending: Vec<_> =
        readers.iter().filter_map(|&reader| function.block_of(reader)).collect();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            blocks.push(block);
            pending.extend(&function[block].predecessors);
        }
    }
    blocks
}

fn share(
    editor: &mut Editor,
    renamer: &mut Renamer,
    graph: &(Dominators, Cycles),
    value: i32,
    readers: &[Inst],
) -> Option<usize> {
    let place = place_for_move(editor, graph, readers)?;
    let home = editor.block_of(place)?;
    let blocks = blocks_on_the_way(editor, home, readers);
    only_if(blocks.iter().all(|&block| graph.0.dominates(home, block)))?;
    let last = renamer.point(*readers.last()?) + 1;
    let at_home =
        renamer.point(place) - 1..if blocks.is_empty() { last } else { renamer.points(home).end };
    let spans: Vec<_> =
        blocks.iter().map(|&block| renamer.points(block)).chain([at_home]).collect();
    let dword = dword::SGPRS.into_iter().find(|&dword| {
        renamer.spare.has(dword) && spans.iter().all(|span| renamer.is_free(dword, span.clone()))
    })?;
    let register = PhysReg::from_dwords(dword..dword + 1)?;

    let opcode = if i16::try_from(value).is_ok() { op::S_MOVK_I32 } else { op::S_MOV_B32 };
    let load =
        editor.draft(opcode, [RegOperand::write(register).into(), Operand::Imm(value.into())]);
    let mut steps = vec![Step::InsertBefore(place, load)];
    for &reader in readers {
        steps.push(Step::Replace(reader, reading(editor, editor.inst(reader), register)?));
    }
    steps.extend(blocks.iter().map(|&block| Step::AddLiveIn(block, register)));
    editor.commit(Rule::SharedLiteral, &steps)?;
    spans.into_iter().for_each(|span| renamer.take(dword, span));
    Some(dword)
}

/// Gives the dwords that it has filled. `renamer` knows that they are taken, but has no webs for
/// them.
pub(super) fn run(editor: &mut Editor, renamer: &mut Renamer) -> Vec<usize> {
    let mut readers = FxHashMap::<i32, Vec<Inst>>::default();
    for inst in editor.all_insts() {
        if let Some(value) =
            replaceable_literal(editor, editor.inst(inst)).filter(|_| !editor.is_bundled(inst))
        {
            readers.entry(value).or_default().push(inst);
        }
    }
    let mut literals: Vec<_> = readers.into_iter().collect();
    literals.retain_mut(|(_, readers)| {
        // Any SGPR loads the constant bus as the literal did.
        let gains = |&reader: &Inst| reading(editor, editor.inst(reader), reg::SGPR0).is_some();
        readers.len() >= FEWEST_READERS && {
            readers.retain(gains);
            readers.len() >= FEWEST_READERS
        }
    });
    literals.sort_unstable_by_key(|(value, readers)| (Reverse(readers.len()), *value));
    let (mut graph, mut filled) = (None, Vec::new());
    for (value, readers) in literals.into_iter().take(MOST_LITERALS) {
        let graph = graph.get_or_insert_with(|| (Dominators::of(editor), Cycles::of(editor)));
        filled.extend(share(editor, renamer, graph, value, &readers));
    }
    filled
}
