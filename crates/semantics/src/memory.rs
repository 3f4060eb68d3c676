//! Loads, stores and atomics: scalar, global, flat, scratch and LDS, and spills.

use lanefold_mir::{Operand, modifier, only_if};
use lanefold_target::{Generation, Name, reg};
use smallvec::SmallVec;

use crate::context::{Context, Dwords};
use crate::float::{FloatOp, rounding};
use crate::formula::Type;
use crate::{Access, Lanes, Space, Word};

/// How an opcode forms its address.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Scalar,
    Global,
    Flat,
    Scratch,
    /// A buffer instruction, which has semantics only on the stack's descriptor.
    Buffer,
    Spill,
    Local,
}

/// The new contents of memory, from the old ones and the first and second datum.
type Update = for<'d> fn(Word<'d>, Word<'d>, Word<'d>) -> Word<'d>;

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Atomic(Update),
}

/// An opcode that reaches memory.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    unit: Unit,
    action: Action,
    /// The bits in memory of less than a dword, or of an atomic. Else the register says how many.
    width: Option<u32>,
    is_signed: bool,
    /// With D16, the half of the register that it fills or stores.
    half: Option<u32>,
    /// For an LDS opcode with two addresses: how many elements each step of an offset is.
    pair_stride: Option<u64>,
}

fn update(operation: &str, ty: Option<Type>) -> Option<Update> {
    let is_signed = ty.is_some_and(Type::is_signed);
    Some(match operation {
        "ADD" if ty.is_some_and(Type::is_float) => {
            |old, data, _| FloatOp::Add.of(&[old, data, rounding::fixed(rounding::NEAREST)])
        }
        _ if ty.is_some_and(Type::is_float) => return None,
        "ADD" => |old, data, _| old + data,
        "SUB" => |old, data, _| old - data,
        "RSUB" => |old, data, _| data - old,
        "AND" => |old, data, _| old & data,
        "OR" => |old, data, _| old | data,
        "XOR" => |old, data, _| old ^ data,
        "MSKOR" => |old, mask, data| old & !mask | data,
        "SMIN" | "MIN" if is_signed || ty.is_none() => |old, data, _| old.min(data, true),
        "SMAX" | "MAX" if is_signed || ty.is_none() => |old, data, _| old.max(data, true),
        "UMIN" | "MIN" => |old, data, _| old.min(data, false),
        "UMAX" | "MAX" => |old, data, _| old.max(data, false),
        "INC" => |old, limit, _| old.below(limit).select(old + 1, 0),
        "DEC" => |old, limit, _| (old.equals(0) | limit.below(old)).select(limit, old - 1),
        "SWAP" | "WRXCHG" => |_, data, _| data,
        "CMPSWAP" | "CMPSTORE" => |old, data, expected| old.equals(expected).select(data, old),
        "CMPST" => |old, expected, data| old.equals(expected).select(data, old),
        _ => return None,
    })
}

impl Transfer {
    /// The opcode whose stem is `prefix`, an underscore and `name`.
    pub fn of(prefix: &str, name: &str) -> Option<Transfer> {
        let name = name.strip_prefix("ATOMIC_").unwrap_or(name);
        let mut words = name.split('_');
        let (mut operation, ty) = (words.next()?, words.clone().find_map(Type::parse));
        let unit = match prefix {
            "S" => Unit::Scalar,
            "GLOBAL" => Unit::Global,
            "FLAT" => Unit::Flat,
            "SCRATCH" => Unit::Scratch,
            "BUFFER" => Unit::Buffer,
            "DS" => Unit::Local,
            "SI" if operation == "SPILL" => {
                only_if(words.next()?.starts_with(['V', 'A']))?;
                operation = words.next()?;
                Unit::Spill
            }
            _ => return None,
        };
        let (operation, pair_stride) = match operation.split_once('2') {
            Some((operation @ ("READ" | "WRITE"), "")) => (operation, Some(1)),
            Some((operation @ ("READ" | "WRITE"), "ST64")) => (operation, Some(64)),
            _ => (operation, None),
        };
        let (action, width) = match operation {
            "LOAD" | "READ" | "RESTORE" => (Action::Load, None),
            "STORE" | "WRITE" | "SAVE" => (Action::Store, None),
            _ => (Action::Atomic(update(operation, ty)?), Some(32)),
        };
        let mut transfer =
            Transfer { unit, action, width, is_signed: false, half: None, pair_stride };
        words.try_for_each(|word| transfer.qualify(word)).map(|()| transfer)
    }

    /// Takes in one more word of the name.
    fn qualify(&mut self, word: &str) -> Option<()> {
        match word {
            "UBYTE" | "BYTE" | "SBYTE" => (self.width, self.is_signed) = (Some(8), word == "SBYTE"),
            "USHORT" | "SHORT" | "SSHORT" => {
                (self.width, self.is_signed) = (Some(16), word == "SSHORT")
            }
            "X2" => self.width = Some(64),
            "D16" => self.half = Some(0),
            "HI" => self.half = Some(1),
            "RTN" | "SADDR" | "ST" | "SVS" | "OFFEN" | "OFFSET" | "VBUFFER" | "IMM" | "SGPR" => {}
            _ if word.starts_with("DWORD") => {}
            _ => {
                let ty = Type::parse(word)?;
                if ty.bits < 32 || self.width.is_some() {
                    (self.width, self.is_signed) = (Some(ty.bits), ty.is_signed());
                }
            }
        }
        Some(())
    }

    /// The space, the address without an LDS pair's offsets, and the setting of the access.
    fn address<'m>(&self, cx: Context<'_, 'm>) -> Option<(Space, Word<'m>, Dwords<'m>)> {
        let instruction = cx.instruction;
        let (offset, policy) =
            (instruction.field(Name::OFFSET) as u64, instruction.field(Name::CPOL));
        only_if(policy & modifier::SCALED_OFFSET == 0 && instruction.field(Name::GDS) == 0)?;
        let part = |name, width| match instruction.named(name) {
            Some(operand) => cx.value(operand, width),
            None => Some(Word::constant(0, width)),
        };
        let mut setting = Dwords::new();
        setting.extend((policy != 0).then(|| Word::constant(policy as u64, 32)));
        let (space, base) = match self.unit {
            Unit::Scalar => {
                let is_in_dwords = cx.subtarget().generation() < Generation::Gfx8;
                let sum = part(Name::SBASE, 64)? + part(Name::SOFFSET, 32)?.unsigned(64);
                let address = sum + (offset << (2 * u32::from(is_in_dwords)));
                return Some((
                    Space::Global,
                    address & !u64::from(self.width.unwrap_or(32) / 8 - 1),
                    setting,
                ));
            }
            Unit::Global | Unit::Flat => {
                let space = if self.unit == Unit::Flat { Space::Flat } else { Space::Global };
                let width = if instruction.named(Name::SADDR).is_some() { 32 } else { 64 };
                (space, part(Name::SADDR, 64)? + part(Name::VADDR, width)?.unsigned(64))
            }
            Unit::Scratch => (Space::Private, part(Name::SADDR, 32)? + part(Name::VADDR, 32)?),
            Unit::Spill => (Space::Private, part(Name::VADDR, 32)?),
            Unit::Buffer => {
                let descriptor = instruction.named(Name::SRSRC)?;
                only_if(descriptor.phys()? == cx.program.function.environment.scratch_descriptor)?;
                // The scalar offset counts the bytes of all lanes.
                let scalar = part(Name::SOFFSET, 32)?;
                setting.extend(cx.dwords(descriptor, Lanes::All)?.into_iter().chain([scalar]));
                (
                    Space::Private,
                    part(Name::VADDR, 32)? + (scalar >> u64::from(cx.wave_size().ilog2())),
                )
            }
            Unit::Local => {
                // Before gfx9, M0 limits the address.
                if cx.subtarget().generation() < Generation::Gfx9 {
                    setting.push(cx.get(reg::M0));
                }
                (Space::Local, part(Name::ADDR, 32)?)
            }
        };
        Some((space, base + offset, setting))
    }

    /// How far from the address each of `count` dwords lies.
    fn offsets(&self, cx: Context, count: u32) -> Option<SmallVec<[u64; 4]>> {
        let Some(stride) = self.pair_stride else {
            return Some((0..count.into()).map(|dword| 4 * dword).collect());
        };
        let (at, size) = (cx.instruction.opcode.position(Name::GDS)? - 2, u64::from(count / 2));
        let element =
            |number: u64| Some(cx.operand(at + number as usize)?.imm()? as u8 as u64 * stride);
        (0..count.into())
            .map(|dword| Some(4 * (element(dword / size)? * size + dword % size)))
            .collect()
    }

    pub fn run(&self, cx: Context) -> Option<()> {
        let (space, address, setting) = self.address(cx)?;
        let access = |offset: u64| Access {
            space,
            address: (address + offset).unsigned(64),
            setting: &setting,
            is_per_lane: self.unit != Unit::Scalar,
            is_ordered: cx.is_ordered(),
        };
        let data = || {
            let operands =
                [Name::VDATA, Name::DATA0, Name::DATA1].map(|name| cx.instruction.named(name));
            let dwords =
                operands.into_iter().flatten().map(|operand| cx.dwords(operand, Lanes::Active));
            Some(dwords.collect::<Option<SmallVec<[_; 2]>>>()?.concat())
        };
        match self.action {
            Action::Load => {
                let to = cx.place(cx.operand(0)?)?;
                let width = self.width.unwrap_or(to.bits.min(32));
                let offsets = self.offsets(cx, to.dwords())?;
                let load = |offset| self.extended(cx, cx.machine.load(access(offset), width));
                cx.fill(
                    to,
                    &offsets.into_iter().map(load).collect::<Option<Dwords>>()?,
                    Lanes::Active,
                );
            }
            Action::Store => {
                let data = data()?;
                for (offset, dword) in self.offsets(cx, data.len() as u32)?.into_iter().zip(data) {
                    let part = dword
                        .bits(16 * self.half.unwrap_or(0), self.width.unwrap_or(dword.width()));
                    cx.machine.store(access(offset), part);
                }
            }
            Action::Atomic(update) => {
                only_if(self.unit != Unit::Buffer)?;
                let (data, width) = (data()?, self.width?);
                let mut values = data.chunks(width as usize / 32).map(|dwords| {
                    Word::join(dwords.len() as u32, |number| dwords[number as usize])
                });
                let first = values.next().filter(|first| first.width() == width)?;
                let second = values.next().unwrap_or(first);
                let old = cx.machine.atomic(access(0), width, &|old| update(old, first, second));
                if cx.instruction.opcode.def_count() > 0 {
                    cx.write_at(0, old)?;
                }
            }
        }
        Some(())
    }

    /// What a load of `value` leaves in its register.
    fn extended<'m>(&self, cx: Context<'_, 'm>, value: Word<'m>) -> Option<Word<'m>> {
        let old: Option<Operand> =
            [Name::VDST_IN, Name::VDATA_IN].into_iter().find_map(|name| cx.instruction.named(name));
        Some(match (self.half, old) {
            (Some(half), Some(old)) => {
                cx.value(old, 32)?.with_bits(16 * half, value.resize(16, self.is_signed))
            }
            _ => value.resize(32, self.is_signed),
        })
    }
}
