//! The state that instructions act on, as the interpreter and the checker each provide it.

use std::fmt;

use crate::{Cell, Domain, Word};

/// The lanes of a vector register that are read or written. Scalar registers have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Those whose bit of exec is set. What is read for the others is not to be relied on.
    Active,
    /// All of the wave.
    All,
    /// All of the wave, read as a result of the function.
    Observed,
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// Memory of the device, with 64-bit addresses.
    Global,
    /// LDS, which a workgroup shares.
    Local,
    /// Scratch, of which each lane has its own.
    Private,
    /// One of the others, by the high half of a 64-bit address.
    Flat,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["global", "local", "private", "flat"][*self as usize])
    }
}

/// One access to memory.
#[derive(Clone, Copy)]
pub struct Access<'a, 'm> {
    /// Where.
    pub space: Space,
    /// The first byte, in 64 bits.
    pub address: Word<'m>,
    /// What else the hardware is given, such as a cache policy or the stack's descriptor. It does
    /// not change the value, but two accesses are the same only if it is.
    pub setting: &'a [Word<'m>],
    /// Whether each active lane makes it, or the wave as a whole whatever exec is.
    pub is_per_lane: bool,
    /// Whether it is volatile or atomic.
    pub is_ordered: bool,
}

/// What an instruction without semantics may depend on and change, besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Nothing.
    Pure,
    /// It reads memory, or other state that effects change.
    Reads,
    /// It is an effect: it can be seen from outside, in order with all others.
    Effect,
    /// An effect that does nothing within one wave, such as a barrier.
    Signal,
}

/// An instruction that is known only as some function of its inputs.
pub struct Opaque<'a, 'm> {
    /// The same for all opcodes that are the same function.
    pub name: &'a str,
    /// What else it touches.
    pub reach: Reach,
    /// Its constant fields.
    pub fields: &'a [i64],
    /// Its sources, in active lanes.
    pub inputs: &'a [Word<'m>],
    /// For each dword that it gives, whether lanes have their own.
    pub results: &'a [bool],
    /// Whether it does nothing while no lane is active.
    pub is_per_lane: bool,
}

/// A wave with its registers and memory.
pub trait Machine: Domain {
    /// The contents of a cell.
    fn read(&self, cell: Cell, lanes: Lanes) -> Word<'_>;

    /// Sets a cell.
    fn write(&self, cell: Cell, value: Word, lanes: Lanes);

    /// The 32 bits of a register that nothing has written.
    fn undefined(&self) -> Word<'_>;

    /// The 64-bit address of a global or a stack object.
    fn symbol(&self, name: &str) -> Word<'_>;

    /// The number of each lane, in 32 bits.
    fn lane_id(&self) -> Word<'_>;

    /// The lane mask with a bit set for each active lane in which `condition` holds.
    fn ballot<'m>(&'m self, condition: Word<'m>) -> Word<'m>;

    /// Each lane's own bit of a lane mask.
    fn lane_bit<'m>(&'m self, mask: Word<'m>) -> Word<'m>;

    /// For each lane, what `value` is in the lane that `lane` names there.
    fn read_lane<'m>(&'m self, value: Word<'m>, lane: Word<'m>) -> Word<'m>;

    /// The float `value`, for which either sign will do if it is zero.
    fn any_zero<'m>(&'m self, value: Word<'m>) -> Word<'m>;

    /// Loads up to 32 bits.
    fn load<'m>(&'m self, access: Access<'_, 'm>, width: u32) -> Word<'m>;

    /// Stores up to 32 bits.
    fn store<'m>(&'m self, access: Access<'_, 'm>, value: Word<'m>);

    /// Lane after lane, replaces `width` bits of memory by their `update`. Gives the old ones.
    fn atomic<'m>(
        &'m self,
        access: Access<'_, 'm>,
        width: u32,
        update: &dyn Fn(Word<'m>) -> Word<'m>,
    ) -> Word<'m>;

    /// Runs an instruction without semantics, and gives its results.
    fn opaque<'m>(&'m self, instruction: Opaque<'_, 'm>) -> Vec<Word<'m>>;

    /// Ends the function with these results, each with the cell that it is from. A wave either
    /// ends, or `returns` to a caller.
    fn finish<'m>(&'m self, returns: bool, results: &[(Cell, Word<'m>)]);
}
