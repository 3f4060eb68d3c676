//! Reading what surrounds a function's code.

use std::sync::Arc;

use lanefold_mir::{Access, Environment, FloatMode, Properties};
use lanefold_target::{Os, PhysReg, Subtarget, UnitSet};

use super::wire::Reader;
use crate::{Error, Result};

/// A function's environment in LLVM's words.
#[derive(Clone, Debug)]
pub struct Stated {
    /// As `-mtriple`.
    pub triple: String,
    /// As `-mattr`.
    pub features: String,
    /// `machineFunctionInfo`, as a YAML document.
    pub info: String,
}

/// What earlier requests had, since the next one nearly always has the same.
#[derive(Default)]
pub(super) struct Recent {
    /// The CPU, the features and the function info as they were sent, and what follows from them.
    stated: Option<([Vec<u8>; 3], Environment, Arc<Stated>)>,
    reserved: (Vec<u8>, UnitSet),
    /// The distinct memory operands, by their numbers.
    pub accesses: Vec<(Access, String)>,
}

/// The registers of at most one dword among those whose bits are set. LLVM also marks a tuple that
/// is only in part reserved.
pub(super) fn marked_registers(bits: &[u8]) -> impl Iterator<Item = PhysReg> {
    let bytes = (0..).step_by(8).zip(bits).filter(|(_, byte)| **byte != 0);
    let marked = |(first, byte): (u16, &u8)| {
        let byte = *byte;
        (0..8).filter(move |bit| byte >> bit & 1 != 0).map(move |bit| first + bit)
    };
    // The spare bits of the last word may be set too.
    let last = PhysReg::all().len() as u16;
    let numbers = bytes.flat_map(marked).filter(move |number| (1..=last).contains(number));
    numbers.map(PhysReg::from_number).filter(|register| register.units().len() <= 2)
}

/// The value of a key of `machineFunctionInfo`, which leaves out those that have their defaults.
fn value_of<'a>(info: &'a str, key: &str) -> Option<&'a str> {
    let value = |line: &'a str| line.trim_ascii_start().strip_prefix(key)?.strip_prefix(':');
    Some(info.lines().find_map(value)?.trim_matches([' ', '\'']))
}

pub(super) fn read(
    request: &mut Reader,
    triple: &str,
    recent: &mut Recent,
) -> Result<(Environment, Arc<Stated>)> {
    let texts = [request.bytes(1), request.bytes(1), request.bytes(1)];
    let (_, environment, stated) = match &mut recent.stated {
        Some(known) if known.0 == texts => known,
        other => {
            let [cpu, features, info] = texts.map(String::from_utf8_lossy);
            let os = Os::of_triple(triple).unwrap_or_default();
            let environment = from_texts(os, &cpu, &features, &info)?;
            let stated =
                Stated { triple: triple.into(), features: features.into(), info: info.into() };
            other.insert((texts.map(Vec::from), environment, stated.into()))
        }
    };
    let mut environment = environment.clone();
    environment.properties = Properties {
        tracks_liveness: request.flag(),
        is_ssa: request.flag(),
        no_phis: request.flag(),
        no_vregs: request.flag(),
        ..Properties::default()
    };
    environment.optnone = request.flag();

    let reserved = request.bytes(8);
    if recent.reserved.0 != reserved {
        recent.reserved = (reserved.to_owned(), marked_registers(reserved).collect());
    }
    environment.reserved.clone_from(&recent.reserved.1);
    environment.pristine = (0..request.count()).map(|_| request.phys()).collect();
    environment.restored = (0..request.count()).map(|_| request.phys()).collect();
    environment.pristine.subtract(&environment.restored);
    Ok((environment, stated.clone()))
}

fn from_texts(os: Os, cpu: &str, features: &str, info: &str) -> Result<Environment> {
    // Like llc, pass over features that this version does not have.
    let known: Vec<_> = features.split(',').filter(|name| Subtarget::is_feature(name)).collect();
    let subtarget = Subtarget::new(os, cpu, &known.join(",")).map_err(Error::new)?;
    let mut environment = Environment::new(subtarget);
    let modes = info.split_once("\nmode:").unwrap_or_default().1;
    let is_on = |mode| value_of(modes, mode) != Some("false");
    environment.mode = FloatMode {
        ieee: is_on("ieee"),
        dx10_clamp: is_on("dx10-clamp"),
        f32_input_denormals: is_on("fp32-input-denormals"),
        f32_output_denormals: is_on("fp32-output-denormals"),
        f64_f16_input_denormals: is_on("fp64-fp16-input-denormals"),
        f64_f16_output_denormals: is_on("fp64-fp16-output-denormals"),
    };
    environment.no_signed_zeros = value_of(info, "noSignedZerosFPMath") == Some("true");
    environment.owns_registers = value_of(info, "isEntryFunction") == Some("true")
        && value_of(info, "dynamicVGPRBlockSize").is_none_or(|size| size == "0");
    let descriptor = value_of(info, "scratchRSrcReg").and_then(|name| name.strip_prefix('$'));
    if let Some(descriptor) = descriptor.and_then(PhysReg::from_name) {
        environment.scratch_descriptor = descriptor;
    }
    Ok(environment)
}
