//! The opcodes of each GPU that compute a value, taken from the tables and sorted into families.

use std::sync::{LazyLock, OnceLock};

use fastrand::Rng;
use lanefold_check::{Inputs, Outcome, Program, Settings, interpret};
use lanefold_target::{Generation, Kind, Opcode, Os, Property, Subtarget, feature, reg};

use super::{Builder, Stage, header};
use crate::{Gpu, Sample};

/// The operations that rules treat in a special way. Each stands for all of its types.
const FAVOURITES: &str = "ADD SUB SUBREV ADDC SUBB SUBBREV MUL AND OR XOR NOT ANDN2 LSHL LSHLREV \
    LSHRREV ASHRREV CNDMASK CSELECT MAC FMAC MAD FMA MAX MOV";

/// The oldest GPU, which has no 16-bit operations, and the newest, which has them in other forms.
static EXTREMES: LazyLock<[Subtarget; 2]> = LazyLock::new(|| {
    ["gfx600", "gfx1201"].map(|cpu| Subtarget::new(Os::None, cpu, "").expect("a known GPU"))
});

#[derive(Default)]
pub(crate) struct Catalog {
    /// In the order of the tables.
    pub all: Vec<Opcode>,
    /// An opcode is drawn by family first, so that the hundreds of compares do not crowd out the
    /// rest. A family that is listed twice is drawn twice as often.
    pub families: Vec<Vec<Opcode>>,
    /// Vector compares in their long encoding.
    pub compares: Vec<Opcode>,
    /// Vector operations in their long or packed encoding that give a float.
    pub floats: Vec<Opcode>,
}

fn only_computes(subtarget: &Subtarget, opcode: Opcode) -> bool {
    let name = opcode.name();
    let other_form = if subtarget.has(feature::REAL_TRUE16) { "_fake16" } else { "_t16" };
    let effects = Property::MAY_LOAD
        | Property::MAY_STORE
        | Property::SIDE_EFFECTS
        | Property::TERMINATOR
        | Property::VARIADIC;
    let is_flag = |register: &_| [reg::SCC, reg::VCC].contains(register);
    let is_state = |register: &_| is_flag(register) || [reg::EXEC, reg::MODE].contains(register);
    // An encoding family has more opcodes than each of its processors.
    let needs = [
        ("V_MAD_MIX", feature::MAD_MIX_INSTS),
        ("V_FMA_MIX", feature::FMA_MIX_INSTS),
        ("V_ACCVGPR", feature::MAI_INSTS),
        ("V_MAC_F32", feature::MAD_MAC_F32_INSTS),
        ("V_MAD_F32", feature::MAD_MAC_F32_INSTS),
    ];
    let lacks = |&(start, feature): &(&str, _)| name.starts_with(start) && !subtarget.has(feature);
    let is_recent = subtarget.generation() >= Generation::Gfx11;
    // A 16-bit opcode that exists only in its true16 forms passes for part of every family.
    let is_placeholder = name.contains("16_")
        && opcode.is(Kind::VALU)
        && EXTREMES.iter().all(|gpu| gpu.can_encode(opcode));
    // These take only one kind of DPP control.
    let is_wide_dpp = opcode.is(Kind::DPP) && name.replace("_e64", "").contains("64");
    opcode.has(Property::PSEUDO)
        && opcode.is(Kind::VALU | Kind::SALU)
        && subtarget.can_encode(opcode)
        && subtarget.base_size(opcode) > 0
        && !opcode.has(effects)
        && opcode.def_count() + opcode.implicit_defs().len() > 0
        && opcode.implicit_defs().iter().all(is_flag)
        && opcode.implicit_uses().iter().all(is_state)
        && !is_wide_dpp
        && !is_placeholder
        && (!name.contains("_fake16") && !name.contains("_gfx11") || is_recent)
        && !needs.iter().any(lacks)
        && ![other_form, "SI_", "PSEUDO", "GETPC", "GETREG", "SWAP", "PERMLANE", "indirect"]
            .iter()
            .any(|word| name.contains(word))
}

impl Catalog {
    pub fn of(gpu: Gpu) -> &'static Catalog {
        static ALL: [OnceLock<Catalog>; Gpu::ALL.len()] = [const { OnceLock::new() }; _];
        let number = Gpu::ALL.iter().position(|&other| other == gpu).expect("a listed GPU");
        ALL[number].get_or_init(|| Catalog::new(gpu))
    }

    fn new(gpu: Gpu) -> Catalog {
        let header = header(0, Stage::Physical, &mut Rng::with_seed(0));
        let empty = Sample { seed: 0, gpu, passes: Vec::new(), header, body: String::new() };
        let subtarget = *empty.function().expect("a header is valid").subtarget();
        let nothing = Catalog::default();
        // The checker could say nothing about a rewrite of an opcode without semantics.
        let has_semantics = |&opcode: &Opcode| {
            (0..3).any(|seed| {
                let mut trial =
                    Builder::new(&empty, Stage::Physical, &nothing, Rng::with_seed(seed));
                trial.build(opcode, &[]).is_some() && {
                    let program = Program::new(&trial.function);
                    let run = interpret(&program, &Inputs::default(), Settings::default(), None);
                    run.outcome == Outcome::Ended
                }
            })
        };
        let computing = Opcode::all().filter(|&opcode| only_computes(&subtarget, opcode));
        let all: Vec<_> = computing.filter(has_semantics).collect();

        let family = |belongs: &dyn Fn(Opcode) -> bool| -> Vec<Opcode> {
            all.iter().copied().filter(|&opcode| belongs(opcode)).collect()
        };
        let is_plain = |opcode: Opcode| !opcode.is(Kind::SDWA | Kind::DPP);
        let is_compare = |opcode: Opcode| opcode.name().contains("_CMP");
        let is_long = |opcode: Opcode| opcode.is(Kind::VOP3 | Kind::VOP3P) && is_plain(opcode);
        let is_favourite = |opcode: Opcode| {
            let operation = opcode.name().split('_').nth(1);
            FAVOURITES.split_whitespace().any(|favourite| Some(favourite) == operation)
        };
        let favourites = family(&|opcode| is_long(opcode) && is_favourite(opcode));
        let compares = family(&|opcode| is_long(opcode) && is_compare(opcode));
        let floats = family(&|opcode| is_long(opcode) && opcode.result_format().is_some());
        let mut families = vec![
            favourites.clone(),
            favourites.clone(),
            favourites,
            compares.clone(),
            family(&|opcode| is_long(opcode) && !is_compare(opcode)),
            family(&|opcode| opcode.name().ends_with("_e32") && !is_compare(opcode)),
            family(&|opcode| opcode.name().ends_with("_e32") && is_favourite(opcode)),
            family(&|opcode| opcode.is(Kind::VOP3P) && is_plain(opcode)),
            family(&|opcode| !is_plain(opcode) && !is_compare(opcode)),
            family(&|opcode| opcode.is(Kind::SALU)),
            family(&|opcode| opcode.is(Kind::SALU) && is_favourite(opcode)),
            all.clone(),
        ];
        families.retain(|family| !family.is_empty());
        Catalog { all, families, compares, floats }
    }
}
