//! The body of a function: blocks, instructions and operands, read and written.

mod blocks;
mod constants;
mod cursor;
mod delay_alu;
mod instruction;
mod memory;
mod operand;
mod register;
mod symbols;
mod write;

use rustc_hash::FxHashMap;

pub(crate) use blocks::Seen;
pub(crate) use cursor::word_length;
pub(crate) use symbols::Symbols;
pub use write::{print_instruction, print_register};
pub(crate) use write::{write, write_register};

use crate::{Block, Function, Inst, Operand, Result, Text};
use cursor::Cursor;

/// Reads one function's body. Its methods are spread over this module's files, by what they read.
struct Parser<'a, 's> {
    cursor: Cursor<'s>,
    symbols: &'a mut Symbols<'a, 's>,
    function: &'a mut Function,
    /// The operands of the instruction being read.
    operands: Vec<Operand>,
    /// The text being put into llc's spelling.
    spelling: String,
    /// The number in each block's label.
    labels: FxHashMap<u32, Block>,
    /// Operands that still hold such a number, and where each stands.
    block_references: Vec<(Inst, usize, usize)>,
    /// Each global once, so that equal operands compare equal.
    globals: FxHashMap<String, Text>,
    seen: Seen,
}

impl Parser<'_, '_> {
    /// Stores the text that `spell` writes to `self.spelling`.
    fn spelled(&mut self, spell: impl FnOnce(&mut Self) -> Result<()>) -> Result<Text> {
        self.spelling.clear();
        spell(self)?;
        Ok(self.function.texts.add(&self.spelling))
    }
}

/// Reads the lines of `text` from byte `start` into `function`.
pub(crate) fn read<'a, 's>(
    text: &'s str,
    start: usize,
    symbols: &'a mut Symbols<'a, 's>,
    function: &'a mut Function,
) -> Result<Seen> {
    let mut parser = Parser {
        cursor: Cursor::new(text, start),
        symbols,
        function,
        operands: Vec::new(),
        spelling: String::new(),
        labels: FxHashMap::default(),
        block_references: Vec::new(),
        globals: FxHashMap::default(),
        seen: Seen::default(),
    };
    parser.blocks()?;
    parser.symbols.check_registers(parser.function)?;
    Ok(parser.seen)
}
