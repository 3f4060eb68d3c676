//! Orders in which to visit blocks.

use cranelift_entity::EntitySet;

use crate::{Block, Function};

/// The blocks that can be reached from the entry, found depth first.
pub struct DepthFirst {
    /// In the order in which they are entered: each comes after the blocks that dominate it.
    pub preorder: Vec<Block>,
    /// In the order in which they are left, each with the number of blocks entered by then.
    pub postorder: Vec<(Block, usize)>,
}

impl DepthFirst {
    /// Walks the blocks of `function`.
    pub fn of(function: &Function) -> DepthFirst {
        let mut order = DepthFirst { preorder: Vec::new(), postorder: Vec::new() };
        let mut seen = EntitySet::with_capacity(function.blocks().len());
        let mut path = Vec::new();
        let mut next = function.blocks().next();
        loop {
            if let Some(block) = next {
                seen.insert(block);
                order.preorder.push(block);
                path.push((block, function[block].successor_blocks()));
            }
            let Some((block, successors)) = path.last_mut() else { return order };
            next = successors.find(|&successor| !seen.contains(successor));
            if next.is_none() {
                order.postorder.push((*block, order.preorder.len()));
                path.pop();
            }
        }
    }
}
