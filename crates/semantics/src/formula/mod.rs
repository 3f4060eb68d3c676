//! The arithmetic of an opcode, apart from how it is encoded and which unit runs it.
//!
//! A name such as `V_MAD_U32_U24_e64` has an operation (`MAD`), the type of the result and that of
//! the sources, and then the encoding. One formula serves all types and encodings of an operation,
//! scalar and vector.

mod float;
mod integer;

use lanefold_target::Opcode;

use crate::Word;
use crate::mode::{Denormals, Mode};

/// How the bits of a value are meant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// A type in an opcode's name, such as `U24`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub fn parse(word: &str) -> Option<Type> {
        let (letter, digits) = word.split_at_checked(1)?;
        let kind = match letter {
            "B" | "U" => Kind::Unsigned,
            "I" => Kind::Signed,
            "F" => Kind::Float,
            _ => return None,
        };
        Some(Type { kind, bits: digits.parse().ok()? })
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    const fn unsigned(bits: u32) -> Type {
        Type { kind: Kind::Unsigned, bits }
    }
}

/// What a formula is given. A source that the opcode lacks is 0.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'d> {
    pub a: Word<'d>,
    pub b: Word<'d>,
    pub c: Word<'d>,
    /// SCC, or the lane's bit of a mask, for an opcode that reads one.
    pub bit: Word<'d>,
    pub mode: Mode<'d>,
    /// A constant: from the name, such as a compare's condition, or else a truth table's field.
    pub detail: u32,
    /// Whether the sources are signed.
    pub signed: bool,
    /// The width of the result. It is wider than the register while an integer is to be saturated.
    pub width: u32,
}

type Compute = for<'d> fn(Inputs<'d>) -> Word<'d>;

/// An operation with its types.
#[derive(Clone, Copy)]
pub(crate) struct Formula {
    pub result: Type,
    /// In the order in which the opcode takes them.
    pub sources: [Type; 3],
    value: Compute,
    /// SCC or a carry. Without it, SCC says whether the result is not 0.
    flag: Option<Compute>,
    detail: u32,
    /// Whether it takes its first two sources in reverse.
    is_reversed: bool,
    /// Whether it reads [`Inputs::bit`].
    pub reads_bit: bool,
    /// Whether the clamp bit keeps its integer result from wrapping around.
    pub saturates: bool,
    pub denormals: Denormals,
}

/// The part of an opcode's name that is in capitals: all but its encoding.
pub(crate) fn stem(opcode: Opcode) -> &'static str {
    let name = opcode.name();
    let end = name.find(|letter: char| letter.is_ascii_lowercase()).unwrap_or(name.len());
    let stem = name[..end].trim_end_matches('_');
    stem.trim_end_matches("_PSEUDO")
}

impl Formula {
    /// The formula for a stem without its `S_` or `V_`.
    pub fn named(name: &str) -> Option<Formula> {
        let (mut operation, mut types) = (String::new(), Vec::new());
        for word in name.split('_').filter(|word| !matches!(*word, "CO" | "NC" | "NUM")) {
            match Type::parse(word) {
                Some(ty) => types.push(ty),
                None => operation.extend([if operation.is_empty() { "" } else { "_" }, word]),
            }
        }
        let (result, source) = (*types.first()?, *types.last()?);
        let forward = operation.strip_suffix("REV").filter(|forward| forward.len() > 2);
        let plain = Formula {
            result,
            sources: [source; 3],
            value: |inputs| inputs.a,
            flag: None,
            detail: 0,
            is_reversed: forward.is_some(),
            reads_bit: false,
            saturates: false,
            denormals: Denormals::ByMode,
        };
        let operation = forward.unwrap_or(&operation);
        match result.is_float() || source.is_float() {
            true => float::formula(operation, plain),
            false => integer::formula(operation, plain),
        }
    }

    fn is(self, value: Compute) -> Formula {
        Formula { value, ..self }
    }

    fn with_flag(self, flag: Compute) -> Formula {
        Formula { flag: Some(flag), ..self }
    }

    fn with_source(mut self, number: usize, ty: Type) -> Formula {
        self.sources[number] = ty;
        self
    }

    fn reading_bit(self) -> Formula {
        Formula { reads_bit: true, ..self }
    }

    fn saturating(self) -> Formula {
        Formula { saturates: self.result.bits < 64, ..self }
    }

    /// Gives one bit.
    fn testing(self, detail: u32, value: Compute) -> Formula {
        Formula { result: Type::unsigned(1), detail, ..self.is(value) }
    }

    /// The inputs for `sources`, which are in the opcode's order and have had their modifiers.
    pub fn inputs<'d>(&self, sources: &[Word<'d>], bit: Word<'d>, mode: Mode<'d>) -> Inputs<'d> {
        let [a, b, c] = std::array::from_fn(|number| match sources.get(number) {
            Some(&source) if self.sources[number].is_float() => mode.source(source, self.denormals),
            Some(&source) => source,
            None => Word::constant(0, self.sources[number].bits),
        });
        let (a, b) = if self.is_reversed { (b, a) } else { (a, b) };
        let (signed, width) = (self.sources[0].is_signed(), self.result.bits);
        Inputs { a, b, c, bit, mode, detail: self.detail, signed, width }
    }

    /// The result, before output modifiers.
    pub fn value<'d>(&self, inputs: Inputs<'d>) -> Word<'d> {
        let value = (self.value)(inputs);
        match self.result.is_float() {
            true => inputs.mode.result(value, self.denormals),
            false => value,
        }
    }

    /// The integer result, limited to what its type can hold.
    pub fn saturated<'d>(&self, inputs: Inputs<'d>) -> Word<'d> {
        let exact = (self.value)(Inputs { width: 64, ..inputs });
        integer::saturate(exact, self.result.bits, self.result.is_signed())
    }

    /// SCC or the carry that goes with `value`.
    pub fn flag<'d>(&self, inputs: Inputs<'d>, value: Word<'d>) -> Word<'d> {
        match self.flag {
            Some(flag) => flag(inputs),
            None if value.width() == 1 => value,
            None => value.is_nonzero(),
        }
    }
}

/// The outcomes of a comparison for which a condition such as `LE` or `NGT` holds, a bit each.
mod outcome {
    pub const LESS: u32 = 1;
    pub const EQUAL: u32 = 2;
    pub const GREATER: u32 = 4;
    pub const UNORDERED: u32 = 8;

    pub fn of(condition: &str) -> Option<u32> {
        const ALL: u32 = LESS | EQUAL | GREATER | UNORDERED;
        Some(match condition {
            "F" => 0,
            "LT" => LESS,
            "EQ" => EQUAL,
            "LE" => LESS | EQUAL,
            "GT" => GREATER,
            "LG" | "NE" => LESS | GREATER,
            "GE" => GREATER | EQUAL,
            "O" => LESS | EQUAL | GREATER,
            "U" => UNORDERED,
            "T" | "TRU" => ALL,
            _ => ALL ^ of(condition.strip_prefix('N')?)?,
        })
    }
}
