//! The order of a function's blocks, kept apart from their numbers.

use std::sync::{Arc, OnceLock};

use cranelift_entity::{EntityRef, SecondaryMap};

use super::Block;

/// A linked list of blocks, so that a split or a removal takes constant time.
#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    next: SecondaryMap<Block, Option<Block>>,
    previous: SecondaryMap<Block, Option<Block>>,
    last: Option<Block>,
    count: usize,
    /// Whether the blocks are no longer 0, 1, 2 and so on.
    is_rearranged: bool,
    /// The list as an array, made when it is next walked.
    order: OnceLock<Arc<[Block]>>,
}

impl Layout {
    /// The blocks as they stand now; later edits do not show.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        let collect = || std::iter::successors(Some(Block::new(0)), |&at| self.next[at]).collect();
        let order = self.is_rearranged.then(|| self.order.get_or_init(collect).clone());
        (0..self.count).map(move |place| order.as_ref().map_or(Block::new(place), |all| all[place]))
    }

    #[inline]
    pub fn after(&self, block: Block) -> Option<Block> {
        self.next[block]
    }

    pub fn contains(&self, block: Block) -> bool {
        self.previous[block].is_some() || block.index() == 0 && self.count > 0
    }

    pub fn is_rearranged(&self) -> bool {
        self.is_rearranged
    }

    pub fn push(&mut self, block: Block) {
        self.link(self.last, Some(block));
        self.last = Some(block);
        self.count += 1;
    }

    pub fn insert_after(&mut self, earlier: Block, block: Block) {
        self.link(Some(block), self.next[earlier]);
        self.link(Some(earlier), Some(block));
        self.count += 1;
        self.is_rearranged = true;
    }

    /// Takes out a block other than the first.
    pub fn remove(&mut self, block: Block) {
        let (previous, next) = (self.previous[block].take(), self.next[block].take());
        self.link(previous, next);
        self.count -= 1;
        self.is_rearranged = true;
    }

    fn link(&mut self, first: Option<Block>, second: Option<Block>) {
        if let Some(first) = first {
            self.next[first] = second;
        }
        match second {
            Some(second) => self.previous[second] = first,
            None => self.last = first,
        }
        self.order.take();
    }
}
