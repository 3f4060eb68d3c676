//! Which blocks lie on every path from the entry to another, by the Semi-NCA method.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::DepthFirst;
use super::order::nested_ranges;
use crate::{Block, Function};

/// The dominator tree of a function.
pub struct Dominators {
    /// Blocks are numbered so that each subtree is one range, which starts at its root.
    subtrees: SecondaryMap<Block, Range<u32>>,
    parents: SecondaryMap<Block, Option<Block>>,
}

impl Dominators {
    /// Builds the tree for the blocks that can be reached.
    pub fn of(function: &Function) -> Dominators {
        let DepthFirst { preorder, parents, .. } = DepthFirst::of(function);
        let mut numbers = SecondaryMap::new();
        preorder.iter().enumerate().for_each(|(number, &block)| numbers[block] = Some(number));

        // A block's semidominator is the earliest block with a path to it through later blocks
        // only.
        let mut semidominators: Vec<_> = (0..preorder.len()).collect();
        // For each finished block, an ancestor, and the least semidominator on the way up to it.
        let mut shortcuts: Vec<_> = parents.iter().map(|&parent| (parent, usize::MAX)).collect();
        let mut path = Vec::new();
        for number in (1..preorder.len()).rev() {
            for mut top in
                function[preorder[number]].predecessors.iter().filter_map(|&from| numbers[from])
            {
                while top > number {
                    path.push(top);
                    top = shortcuts[top].0;
                }
                let mut least = if path.is_empty() { top } else { usize::MAX };
                while let Some(finished) = path.pop() {
                    least = least.min(shortcuts[finished].1);
                    shortcuts[finished] = (top, least);
                }
                semidominators[number] = semidominators[number].min(least);
            }
            shortcuts[number].1 = semidominators[number];
        }

        let mut immediate = parents;
        for number in 1..preorder.len() {
            while immediate[number] > semidominators[number] {
                immediate[number] = immediate[immediate[number]];
            }
        }
        let parent = |block: Block| {
            numbers[block].filter(|&number| number > 0).map(|number| preorder[immediate[number]])
        };
        let mut parents = SecondaryMap::new();
        preorder.iter().for_each(|&block| parents[block] = parent(block));
        Dominators { subtrees: nested_ranges(&preorder, parent), parents }
    }

    /// The nearest other block that dominates `block`.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// Whether `block` can be reached, and only by way of `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.subtrees[dominator].contains(&self.subtrees[block].start)
    }
}
