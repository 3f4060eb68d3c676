//! The tables of opcodes and their operands.

use super::facts::{Facts, Opcode, Processor};
use super::source::{Pool, Source, bit_set};

const PSEUDO_FLAG: u64 = 1 << 3;
/// LLVM's numbers for the operand names src0, src1 and src2.
const SOURCE_NAMES: [u8; 3] = [1, 24, 25];
const PREDICATES: [&str; 5] =
    ["isTrue16Inst", "isMAC", "isVOPD", "isPackedFP32Inst", "getMAIIsDGEMM"];

pub fn tables(facts: &Facts, families: &[&Processor]) -> String {
    let mut source = Source::new();
    let names: Vec<_> = facts.opcodes.iter().map(|opcode| opcode.name.clone()).collect();
    source.names("OPCODE_NAMES", &names, "");
    signatures(facts, families, &mut source);

    for (function, pairs) in &facts.opcode_maps {
        source.array(&format!("MAP_{}", function[3..].to_uppercase()), "u16", &dense(pairs));
    }
    images(facts, &mut source);
    source.names("INTRINSIC_NAMES", &facts.intrinsics, "");
    for (name, list) in [
        ("OPERAND_FLAGS", &facts.operand_flags),
        ("MEMORY_FLAGS", &facts.memory_flags),
        ("TARGET_INDICES", &facts.target_indices),
    ] {
        source.array(name, "(&str, u16)", list);
    }

    // Pseudo opcodes come first, and are what passes deal in.
    let pseudos = facts.opcodes.iter().take_while(|opcode| opcode.flags & PSEUDO_FLAG != 0).count();
    let constants = names.into_iter().take(pseudos).enumerate();
    source.constants("op", "The pseudo opcodes, by LLVM's names.", "Opcode", constants);
    source.finish()
}

/// The first opcode that is mapped, and then what it and each later one is mapped to, or 0.
fn dense(pairs: &[[usize; 2]]) -> Vec<usize> {
    let first = pairs.iter().map(|[from, _]| *from).min().unwrap_or(0);
    let mut table = vec![first];
    for &[from, to] in pairs {
        table.resize(table.len().max(from - first + 2), 0);
        table[from - first + 1] = to;
    }
    table
}

fn signatures(facts: &Facts, families: &[&Processor], source: &mut Source) {
    let (mut signatures, mut operands) = (Pool::new(), Pool::new());
    let (mut classes, mut implicit, mut flags) = (Pool::new(), Pool::new(), Pool::new());
    let mut sizes = Pool::new();
    let mut signature_of = Vec::new();
    for (number, opcode) in facts.opcodes.iter().enumerate() {
        let in_families = |test: fn(&Processor, usize) -> bool| {
            bit_set(16, (0..families.len()).filter(|&family| test(families[family], number)))[0]
        };
        let size_in = |family: &&Processor| *family.real_sizes.get(&number).unwrap_or(&opcode.size);
        let list = opcode.operands.iter().map(|operand| {
            let class = classes.add(vec![operand.class_by_mode.clone()]);
            (operand.name, operand.kind, operand.tied_to, operand.early_clobber, class)
        });
        let implicit_registers = [&opcode.implicit_defs[..], &opcode.implicit_uses].concat();
        signature_of.push(signatures.add(vec![(
            flags.add(vec![[opcode.flags, opcode.target_flags]]),
            traits(opcode),
            sizes.add(vec![families.iter().map(size_in).collect::<Vec<_>>()]),
            opcode.defs,
            [operands.add(list.collect()), opcode.operands.len()],
            [
                implicit.add(implicit_registers),
                opcode.implicit_defs.len(),
                opcode.implicit_uses.len(),
            ],
            SOURCE_NAMES.map(|name| {
                opcode.operands.iter().position(|operand| operand.name == name).unwrap_or(255)
            }),
            in_families(|processor, opcode| processor.absent.contains(&opcode)),
            in_families(|processor, opcode| processor.zeroes_high.contains(&opcode)),
        )]));
    }
    source.array("SIGNATURE_OF", "u16", &signature_of);
    source.rows("SIGNATURES", "Signature", "s", &signatures.items);
    source.line(format!(
        "pub(crate) const FLAGS: [[u64; 2]; {}] = {:?};",
        flags.items.len(),
        flags.items
    ));
    source.rows("OPERANDS", "OperandInfo", "o", &operands.items);
    source.array("SIZE_BY_FAMILY", &format!("[u8; {}]", families.len()), &sizes.items);
    source.array("CLASS_BY_MODE", "[i16; 5]", &classes.items);
    let registers: Vec<_> = implicit.items.iter().map(|&register| (register,)).collect();
    source.rows("IMPLICIT_REGISTERS", "PhysReg", "PhysReg", &registers);
}

/// In the bit order of `Trait`: LLVM's predicates, and then what only the name tells.
fn traits(Opcode { name, predicates, .. }: &Opcode) -> u64 {
    let named = [
        name.starts_with("V_CMP_"),
        name.starts_with("V_CMPX_"),
        name.starts_with("V_") && name.contains("16")
            || ["D16", "MOVREL", "S_CMOV"].iter().any(|part| name.contains(part)),
    ];
    let stated = PREDICATES.map(|wanted| predicates.iter().any(|name| name == wanted));
    let holds = [&stated[..], &named].concat();
    bit_set(8, (0..holds.len()).filter(|&bit| holds[bit]))[0]
}

fn images(facts: &Facts, source: &mut Source) {
    let mut forms = Vec::new();
    let mut bases = Vec::new();
    for (number, opcode) in facts.opcodes.iter().enumerate() {
        let Some((form, base)) = opcode.image.as_ref().map(|row| row.split_at(4)) else { continue };
        let base_number = usize::from(form[0]);
        bases.resize(bases.len().max(base_number + 1), vec![0; base.len()]);
        bases[base_number] = base.to_vec();
        forms.push([&[number as u16], form].concat());
    }
    source.array("IMAGE_FORMS", "[u16; 5]", &forms);
    source.array("IMAGE_BASES", "[u8; 5]", &bases);
    source.array("IMAGE_DIMENSIONS", "[u8; 2]", &facts.image_dimensions);
}
