//! Which family an opcode belongs to, worked out from its name and the tables.

use lanefold_target::{Opcode, Property};

use crate::context::Context;
use crate::formula::stem;
use crate::memory::Transfer;
use crate::scalar::Scalar;
use crate::vector::{Dual, Vector, lanes};
use crate::{control, indexed, pseudo, scalar};

/// Runs one instruction, or gives `None`, having changed nothing, if its form has no semantics.
pub(crate) type Handler = fn(Context) -> Option<()>;

/// How to run an opcode.
#[derive(Clone, Copy)]
pub(crate) enum Meaning {
    Scalar(Scalar),
    Vector(Vector),
    Dual(Dual),
    Memory(Transfer),
    Special(Handler),
    Opaque,
}

impl Meaning {
    pub fn of(opcode: Opcode) -> Meaning {
        let special =
            [pseudo::handler, control::handler, scalar::handler, lanes::handler, indexed::handler];
        let handler = special.into_iter().find_map(|family| family(opcode));
        handler.map(Meaning::Special).or_else(|| Self::by_name(opcode)).unwrap_or(Meaning::Opaque)
    }

    fn by_name(opcode: Opcode) -> Option<Meaning> {
        let (unit, name) = stem(opcode).split_once('_')?;
        // An opcode for one encoding family has that family's name, which may mean something else.
        let is_pseudo = opcode.has(Property::PSEUDO) || opcode.name().starts_with("V_MOV_B32_dpp8");
        match unit {
            "V" if name.starts_with("DUAL_") => Dual::of(opcode).map(Meaning::Dual),
            _ if !is_pseudo => None,
            "V" | "AV" => Vector::of(opcode).map(Meaning::Vector),
            "S" if !name.starts_with("LOAD_") => Scalar::of(name).map(Meaning::Scalar),
            _ => Transfer::of(unit, name).map(Meaning::Memory),
        }
    }

    pub fn run(&self, cx: Context) -> Option<()> {
        match self {
            Meaning::Scalar(scalar) => scalar.run(cx),
            Meaning::Vector(vector) => vector.run(cx),
            Meaning::Dual(dual) => dual.run(cx),
            Meaning::Memory(transfer) => transfer.run(cx),
            Meaning::Special(handler) => handler(cx),
            Meaning::Opaque => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_kernels_lack_semantics_only_for_images_calls_and_signals() {
        const OPAQUE: [&str; 5] =
            ["IMAGE_", "SI_CALL", "S_BARRIER", "WAVE_BARRIER", "ATOMIC_FENCE"];
        let is_missing = |name: &&str| {
            let opcode = Opcode::from_name(name).unwrap();
            let is_control = opcode.has(Property::BRANCH | Property::RETURN) || *name == "PHI";
            matches!(Meaning::of(opcode), Meaning::Opaque)
                && !is_control
                && !OPAQUE.iter().any(|prefix| name.starts_with(prefix))
        };
        let names = include_str!("../../../tests/corpus-opcodes.txt").lines();
        assert_eq!(names.filter(is_missing).collect::<Vec<_>>(), [""; 0]);
    }
}
