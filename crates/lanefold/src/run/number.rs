//! Numbers as users write and read them.

use std::fmt;
use std::str::FromStr;

use half::f16;
use lanefold_check::Bits;
use lanefold_semantics::ones;
use lanefold_target::UnknownName;

/// How the bits of a number are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Bits,
    Signed,
    Unsigned,
    Float,
}

/// The type of an argument or of a buffer's elements, such as `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    kind: Kind,
    bits: u32,
}

const NAMES: [&str; 15] = [
    "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "b8", "b16", "b32", "b64", "f16", "f32",
    "f64",
];

/// The most numbers in one list.
pub(super) const MAX_COUNT: usize = 1 << 22;

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Element, String> {
        if !NAMES.contains(&name) {
            return Err(UnknownName::new("type", name, NAMES).to_string());
        }
        let kind = match &name[..1] {
            "i" => Kind::Signed,
            "u" => Kind::Unsigned,
            "f" => Kind::Float,
            _ => Kind::Bits,
        };
        Ok(Element { kind, bits: name[1..].parse().expect("each name ends in its width") })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", ["b", "i", "u", "f"][self.kind as usize], self.bits)
    }
}

/// A decimal, `0x` or `0b` number, which may be negative.
fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let digits = digits.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, &*digits),
    };
    Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
}

impl Element {
    /// Plain bits, as in a register.
    pub(super) fn untyped(bits: u32) -> Element {
        Element { kind: Kind::Bits, bits }
    }

    /// Its width in bits.
    pub fn bits(self) -> u32 {
        self.bits
    }

    pub(super) fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    fn float_bits(self, text: &str) -> Option<u64> {
        match self.bits {
            16 => text.parse().ok().map(|value| f16::from_f64(value).to_bits().into()),
            32 => text.parse().ok().map(|value: f32| value.to_bits().into()),
            64 => text.parse().ok().map(f64::to_bits),
            _ => None,
        }
    }

    /// The bits of one number. Hexadecimal always gives bits; plain bits also take a float that
    /// has a point.
    pub(super) fn parse(self, text: &str) -> Result<u64, String> {
        let text = text.trim();
        let is_float = match self.kind {
            Kind::Float => !text.to_ascii_lowercase().starts_with("0x"),
            Kind::Bits => text.contains('.') || text.ends_with("inf") || text == "nan",
            _ => false,
        };
        let fits = |value: &i128| (-1 << (self.bits - 1)..1 << self.bits).contains(value);
        let bits = match is_float {
            true => self.float_bits(text),
            false => integer(text).filter(fits).map(|value| value as u64 & ones(self.bits)),
        };
        bits.ok_or_else(|| match self.kind {
            Kind::Bits => format!("`{text}` is not a number of {} bits", self.bits),
            _ => format!("`{text}` is not a number of type {self}"),
        })
    }

    /// The bits of one number, or of each in a range such as `0..64`.
    pub(super) fn parse_item(self, text: &str) -> Result<Vec<u64>, String> {
        let Some((start, end)) = text.split_once("..") else { return Ok(vec![self.parse(text)?]) };
        match (integer(start.trim()), integer(end.trim())) {
            (Some(start), Some(end)) if (1..=MAX_COUNT as i128).contains(&(end - start)) => {
                (start..end).map(|value| self.parse(&value.to_string())).collect()
            }
            _ => Err(format!("`{text}` is not a range of 1 to {MAX_COUNT} whole numbers")),
        }
    }

    pub(super) fn parse_list(self, text: &str) -> Result<Vec<u64>, String> {
        let mut values = Vec::new();
        for item in text.split(',') {
            values.extend(self.parse_item(item)?);
            if values.len() > MAX_COUNT {
                return Err(format!("a list can have at most {MAX_COUNT} numbers"));
            }
        }
        Ok(values)
    }

    /// `values` as they lie in memory.
    pub(super) fn to_bytes(self, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(self.bytes())).collect()
    }

    /// A number as [`parse`](Self::parse) takes it, or with `?` for digits that are undefined.
    pub(super) fn show(self, Bits { value, unknown }: Bits) -> String {
        let unused = 64 - self.bits;
        match (self.kind, self.bits) {
            _ if unknown == ones(self.bits) => "undef".to_owned(),
            _ if unknown != 0 => {
                let digit = |number: u32| match unknown >> (4 * number) & 15 {
                    0 => format!("{:x}", value >> (4 * number) & 15),
                    _ => "?".to_owned(),
                };
                format!("0x{}", (0..self.bits.div_ceil(4)).rev().map(digit).collect::<String>())
            }
            (Kind::Bits, 1) | (Kind::Unsigned, _) => value.to_string(),
            (Kind::Bits, _) => format!("{value:#x}"),
            (Kind::Signed, _) => ((value << unused) as i64 >> unused).to_string(),
            (Kind::Float, 16) => format!("{:?}", f16::from_bits(value as u16).to_f32()),
            (Kind::Float, 32) => format!("{:?}", f32::from_bits(value as u32)),
            (Kind::Float, _) => format!("{:?}", f64::from_bits(value)),
        }
    }
}
