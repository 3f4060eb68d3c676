//! The tables of processors and their features.

use std::collections::BTreeSet;

use super::facts::{Facts, Processor};
use super::source::{Source, bit_set};

fn same_opcodes(a: &Processor, b: &Processor) -> bool {
    a.absent == b.absent && a.zeroes_high == b.zeroes_high && a.real_sizes == b.real_sizes
}

/// One processor for each distinct set of encodable opcodes.
pub fn encoding_families(facts: &Facts) -> Vec<&Processor> {
    let mut families: Vec<&Processor> = Vec::new();
    for processor in &facts.processors {
        if !families.iter().any(|family| same_opcodes(family, processor)) {
            families.push(processor);
        }
    }
    families
}

pub fn tables(facts: &Facts, families: &[&Processor]) -> String {
    let mut source = Source::new();
    // LLVM's bit numbers have gaps; ours are positions in its list.
    let features = &facts.features;
    let with_implied = |bits: &[usize]| {
        let mut all = BTreeSet::new();
        let mut pending = bits.to_vec();
        while let Some(bit) = pending.pop() {
            let position = features.iter().position(|feature| feature.bit == bit);
            if let Some(position) = position.filter(|&position| all.insert(position)) {
                pending.extend(&features[position].implies);
            }
        }
        bit_set(features.len(), all)
    };

    let names: Vec<_> = features.iter().map(|feature| feature.name.clone()).collect();
    source.names("FEATURE_NAMES", &names, "");
    source.line(format!("pub(crate) type FeatureSet = [u64; {}];", names.len().div_ceil(64)));
    let implied: Vec<_> = features.iter().map(|feature| with_implied(&[feature.bit])).collect();
    source.array("IMPLIED_FEATURES", "FeatureSet", &implied);

    let processors = || facts.processors.iter();
    source.names("CPU_NAMES", &processors().map(|cpu| cpu.name.clone()).collect::<Vec<_>>(), "");
    let rows = processors().map(|cpu| {
        let family = families.iter().take_while(|family| !same_opcodes(family, cpu)).count();
        (with_implied(&cpu.features), family)
    });
    source.array("CPUS", "(FeatureSet, u8)", &rows.collect::<Vec<_>>());

    let is_lowercase = |(_, name): &(usize, String)| *name == name.to_lowercase();
    let constants = names.into_iter().enumerate().filter(is_lowercase).map(|(bit, name)| {
        let prefix =
            if name.starts_with(|first: char| first.is_ascii_digit()) { "WITH_" } else { "" };
        (bit, format!("{prefix}{}", name.to_uppercase().replace('-', "_")))
    });
    source.constants("feature", "The features, as `-mattr` names them.", "Feature", constants);
    source.finish()
}
