//! Orders in which to visit blocks.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Block, Function};

/// The blocks that can be reached from the entry, found depth first.
pub struct DepthFirst {
    /// In the order in which they are entered: each comes after the blocks that dominate it.
    pub preorder: Vec<Block>,
    /// For each of those, the position of the block that it was entered from; 0 for the entry.
    pub parents: Vec<usize>,
    /// In the order in which they are left, each with the number of blocks entered by then.
    pub postorder: Vec<(Block, usize)>,
}

impl DepthFirst {
    /// Walks the blocks of `function`.
    pub fn of(function: &Function) -> DepthFirst {
        let mut order =
            DepthFirst { preorder: Vec::new(), parents: Vec::new(), postorder: Vec::new() };
        let mut seen = EntitySet::with_capacity(function.blocks().len());
        let mut path = Vec::new();
        let mut next = function.blocks().next();
        loop {
            if let Some(block) = next {
                seen.insert(block);
                order.parents.push(path.last().map_or(0, |&(position, _)| position));
                path.push((order.preorder.len(), function[block].successor_blocks()));
                order.preorder.push(block);
            }
            let Some((position, successors)) = path.last_mut() else { return order };
            next = successors.find(|&successor| !seen.contains(successor));
            if next.is_none() {
                order.postorder.push((order.preorder[*position], order.preorder.len()));
                path.pop();
            }
        }
    }

    /// The blocks in reverse postorder: each comes before its successors, except along back edges.
    pub fn reverse_postorder(self) -> impl Iterator<Item = Block> {
        self.postorder.into_iter().rev().map(|(block, _)| block)
    }
}

/// Numbers a forest from 1 so that each subtree is one range. In `blocks`, parents come before
/// their children.
pub(super) fn nested_ranges(
    blocks: &[Block],
    parent: impl Fn(Block) -> Option<Block>,
) -> SecondaryMap<Block, Range<u32>> {
    let mut sizes = SecondaryMap::with_default(1);
    for &block in blocks.iter().rev() {
        parent(block).into_iter().for_each(|parent| sizes[parent] += sizes[block]);
    }
    let mut ranges = SecondaryMap::new();
    let (mut next_root, mut next_child) = (1, SecondaryMap::<Block, u32>::new());
    for &block in blocks {
        let next = parent(block).map_or(&mut next_root, |parent| &mut next_child[parent]);
        let start = std::mem::replace(next, *next + sizes[block]);
        ranges[block] = start..start + sizes[block];
        next_child[block] = start + 1;
    }
    ranges
}
