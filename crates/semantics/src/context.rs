//! Reading and writing the operands of one instruction.

use lanefold_mir::{Access, Inst, InstFlags, Instruction, Operand, RegFlags, RegOperand};
use lanefold_target::inline::is_inline_integer;
use lanefold_target::{Format, Generation, Name, PhysReg, Subtarget, reg};
use smallvec::SmallVec;

use crate::cell::Place;
use crate::mode::Mode;
use crate::{Cell, Lanes, Machine, Program, Word};

/// The dwords of a value that may be wider than a word, from the lowest.
pub(crate) type Dwords<'m> = SmallVec<[Word<'m>; 4]>;

/// The target flags of a symbolic operand, and the rest of it, which may have parentheses too.
fn split_target_flags(text: &str) -> (&str, &str) {
    let flagged = text.strip_prefix("target-flags(");
    flagged.and_then(|rest| rest.split_once(") ")).unwrap_or(("", text))
}

/// An instruction, and the machine that it runs on.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a, 'm> {
    pub machine: &'m dyn Machine,
    pub program: &'a Program<'a>,
    pub inst: Inst,
    pub instruction: Instruction<'a>,
}

impl<'a, 'm> Context<'a, 'm> {
    pub fn subtarget(self) -> &'a Subtarget {
        self.program.function.subtarget()
    }

    pub fn wave_size(self) -> u32 {
        self.program.wave_size()
    }

    pub fn operand(self, position: usize) -> Option<Operand> {
        self.instruction.operands.get(position).copied()
    }

    pub fn place(self, operand: Operand) -> Option<Place> {
        self.program.layout.place(operand.reg()?)
    }

    pub fn undefined(self, width: u32) -> Word<'m> {
        let dword = self.machine.undefined();
        if width > 32 { dword.above(dword) } else { dword.low(width) }
    }

    /// The contents of a physical register of up to 64 bits.
    pub fn get(self, register: PhysReg) -> Word<'m> {
        let place = Place::of(register);
        Word::join(place.dwords(), |dword| self.machine.read(place.first.at(dword), Lanes::All))
    }

    pub fn set(self, register: PhysReg, value: Word<'m>) {
        self.put(Place::of(register), value, Lanes::All);
    }

    pub fn exec(self) -> Word<'m> {
        self.get(self.subtarget().exec())
    }

    pub fn mode(self) -> Mode<'m> {
        Mode { bits: self.get(reg::MODE), generation: self.subtarget().generation() }
    }

    /// Whether it is volatile or atomic.
    pub fn is_ordered(self) -> bool {
        let trailer = self.program.function.trailer(self.inst);
        trailer.is_some_and(|trailer| trailer.access.contains(Access::ORDERED))
    }

    /// A float result, with the freedom that the instruction's fast-math flags give it.
    pub fn with_flags(self, value: Word<'m>) -> Word<'m> {
        let ignores_sign = self.instruction.flags.contains(InstFlags::NSZ)
            || self.program.function.environment.no_signed_zeros;
        if ignores_sign { self.machine.any_zero(value) } else { value }
    }

    /// Dword `number` of a register operand, or all of one that is narrower.
    fn register_dword(self, operand: RegOperand, number: u32, lanes: Lanes) -> Option<Word<'m>> {
        let place = self.program.layout.place(operand).filter(|place| number < place.dwords())?;
        let width = place.bits.min(32);
        let is_zero = |register| self.get(register).equals(0).unsigned(32);
        let cell = |number| self.machine.read(place.first.at(number), lanes);
        let dword = match operand.reg.phys().unwrap_or(PhysReg::NONE) {
            reg::SGPR_NULL | reg::SGPR_NULL64 => Word::constant(0, 32),
            reg::SRC_SCC => self.get(reg::SCC).unsigned(32),
            reg::SRC_VCCZ => is_zero(self.subtarget().vcc()),
            reg::SRC_EXECZ => is_zero(self.subtarget().exec()),
            // The one cell of an aperture holds the high half of its address.
            reg::SRC_SHARED_BASE | reg::SRC_PRIVATE_BASE if number == 0 => Word::constant(0, 32),
            reg::SRC_SHARED_BASE | reg::SRC_PRIVATE_BASE => cell(0),
            reg::SRC_SHARED_LIMIT | reg::SRC_PRIVATE_LIMIT | reg::PC_REG => return None,
            reg::PRIVATE_RSRC_REG => cell(0),
            _ if operand.is(RegFlags::UNDEF) => return Some(self.undefined(width)),
            _ => cell(number),
        };
        Some(dword.bits(place.offset, width))
    }

    /// The address that an operand such as `target-flags(amdgpu-rel32-lo) @table + 4` stands for.
    pub fn address_of(self, text: &str) -> Word<'m> {
        let (flags, rest) = split_target_flags(text);
        let offset = |sign| {
            let (name, digits) = rest.rsplit_once(sign)?;
            Some((name, digits.parse::<i64>().ok()?))
        };
        let negative = || offset(" - ").map(|(name, offset)| (name, -offset));
        let (name, offset) = offset(" + ").or_else(negative).unwrap_or((rest, 0));
        let symbol = match flags.contains("gotprel") {
            true => self.machine.symbol(&format!("{name}@got")),
            false => self.machine.symbol(name),
        };
        symbol + offset as u64
    }

    /// The value of a global as an operand.
    fn relocated(self, text: &str) -> Word<'m> {
        let flags = split_target_flags(text).0;
        let is_high = flags.ends_with("-hi");
        let mut address = self.address_of(text);
        if flags.contains("rel") {
            // The field is relative to itself. It follows S_GETPC at a known distance, which is
            // longer where the program counter has to be sign-extended first.
            let extension = if self.subtarget().generation() >= Generation::Gfx12 { 4 } else { 0 };
            address = address - self.program_counter() - (extension + if is_high { 12 } else { 4 });
        }
        if is_high { address >> 32 } else { address }
    }

    /// What `S_GETPC` gives. The layout of the code is not modelled, so that is one unknown
    /// address.
    pub fn program_counter(self) -> Word<'m> {
        self.machine.symbol("pc")
    }

    /// Dword `number` of any operand that has a value; only 16 bits for a 16-bit register.
    pub fn dword(self, operand: Operand, number: u32, lanes: Lanes) -> Option<Word<'m>> {
        let texts = &self.program.function.texts;
        let whole = match operand {
            Operand::Reg(register) => return self.register_dword(register, number, lanes),
            Operand::Imm(value) => Word::constant(value as u64, 64),
            Operand::Frame(index) => {
                self.machine.symbol(&texts[self.program.function.frame[index].reference])
            }
            Operand::Global(text) => self.relocated(&texts[text]),
            Operand::Other(_, text) => self.machine.symbol(&texts[text]),
            _ => return None,
        };
        (number < 2).then(|| whole.bits(32 * number, 32))
    }

    /// All dwords of a register.
    pub fn dwords(self, operand: Operand, lanes: Lanes) -> Option<Dwords<'m>> {
        (0..self.place(operand)?.dwords())
            .map(|number| self.dword(operand, number, lanes))
            .collect()
    }

    /// The low `width` bits of an operand, in active lanes.
    pub fn value(self, operand: Operand, width: u32) -> Option<Word<'m>> {
        let low = self.dword(operand, 0, Lanes::Active)?;
        let whole =
            if width > 32 { self.dword(operand, 1, Lanes::Active)?.above(low) } else { low };
        (width <= whole.width()).then(|| whole.low(width))
    }

    pub fn value_at(self, position: usize, width: u32) -> Option<Word<'m>> {
        self.value(self.operand(position)?, width)
    }

    pub fn named(self, name: Name, width: u32) -> Option<Word<'m>> {
        self.value(self.instruction.named(name)?, width)
    }

    /// How many bits the opcode takes at `position`.
    pub fn declared_width(self, position: usize) -> Option<u32> {
        let declared = self.instruction.opcode.operands().get(position)?;
        let class_width = || Some(declared.class(self.subtarget())?.bits());
        declared.ty.format().map(Format::bits).or_else(class_width)
    }

    /// The dword from which a source of up to 32 bits is selected; only 16 bits for a 16-bit
    /// register.
    pub fn source_dword(self, position: usize) -> Option<Word<'m>> {
        match self.operand(position)? {
            // Of the 16-bit constants only the inline integers reach into the high half.
            Operand::Imm(value)
                if self.declared_width(position) == Some(16) && !is_inline_integer(value) =>
            {
                Some(Word::constant(value as u64 & 0xffff, 32))
            }
            operand => self.dword(operand, 0, Lanes::Active),
        }
    }

    /// Writes `value`, of up to 64 bits, at the start of `place`.
    pub fn put(self, place: Place, value: Word<'m>, lanes: Lanes) {
        let cell = place.first;
        if cell == Cell::of(reg::SGPR_NULL) {
            return;
        }
        match value.width() {
            64 => {
                (0..2).for_each(|n| self.machine.write(cell.at(n), value.bits(32 * n, 32), lanes))
            }
            16 => {
                let merged = self.machine.read(cell, lanes).with_bits(place.offset, value);
                self.machine.write(cell, merged, lanes);
            }
            _ => self.machine.write(cell, value, lanes),
        }
    }

    /// Writes `value` to the start of a register operand, in active lanes. Nothing survives in a
    /// virtual register that is written whole.
    pub fn write(self, operand: Operand, value: Word<'m>) -> Option<()> {
        let place = self.place(operand).filter(|place| value.width() <= place.bits)?;
        let is_fresh = place.first.is_virtual() && operand.reg()?.sub.is_none();
        let value = if is_fresh && value.width() == 16 { self.widened(value) } else { value };
        self.put(place, value, Lanes::Active);
        Some(())
    }

    /// `value` as a dword, with undefined bits above it.
    pub fn widened(self, value: Word<'m>) -> Word<'m> {
        self.undefined(32).with_bits(0, value)
    }

    pub fn write_at(self, position: usize, value: Word<'m>) -> Option<()> {
        self.write(self.operand(position)?, value)
    }

    /// Fills `place` from `dwords`. What they do not reach becomes undefined.
    pub fn fill(self, place: Place, dwords: &[Word<'m>], lanes: Lanes) {
        for (number, cell) in place.cells().enumerate() {
            let dword = dwords.get(number).copied().unwrap_or_else(|| self.undefined(32));
            let value = match place.bits {
                1 => dword.low(1),
                16 => dword.low(16),
                _ => self.widened(dword),
            };
            self.put(Place { first: cell, ..place }, value, lanes);
        }
    }

    /// `value` as the first active lane has it; undefined if there is none.
    pub fn first_lane(self, value: Word<'m>) -> Word<'m> {
        let exec = self.exec();
        let first =
            exec.reverse_bits().leading_zeros().unsigned(32) & u64::from(self.wave_size() - 1);
        exec.is_nonzero()
            .select(self.machine.read_lane(value, first), self.undefined(value.width()))
    }
}
