//! The tables of registers, sub-register indices and classes.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::facts::Facts;
use super::source::{Pool, Source, bit_set};

/// In `PART_CLASSES`: some member of the class has no such part.
const NO_SUCH_PART: i16 = -2;

pub fn tables(facts: &Facts) -> Result<String> {
    let mut source = Source::new();
    let units = unit_ranges(facts)?;
    registers(facts, &units, &mut source);
    classes(facts, &mut source);
    sub_registers(facts, &mut source);

    let unit_count = units.iter().map(|range| range.end).max().unwrap_or(0);
    source.line(format!("pub(crate) const UNIT_COUNT: usize = {unit_count};"));
    let names: Vec<_> = facts.masks.iter().map(|(name, _)| name.to_lowercase()).collect();
    source.names("MASK_NAMES", &names, "");
    let preserved = facts.masks.iter().map(|(_, registers)| {
        bit_set(unit_count, registers.iter().flat_map(|&register| units[register].clone()))
    });
    source.array("MASK_UNITS", "[u64; UNIT_COUNT.div_ceil(64)]", &preserved.collect::<Vec<_>>());
    Ok(source.finish())
}

/// Renumbers the 16-bit register units so that each register is one ascending run of them.
/// Overlap and sub-registers are then arithmetic, which is checked here against LLVM's lists.
fn unit_ranges(facts: &Facts) -> Result<Vec<Range<usize>>> {
    let mut in_order: Vec<_> = facts.registers.iter().collect();
    in_order.sort_by_key(|register| (register.units.first(), Reverse(register.units.len())));
    let mut renumbered = std::collections::HashMap::new();
    for register in in_order {
        let mut parts = register.parts.clone();
        parts.sort_by_key(|&[index, _]| facts.indices[index].offset);
        let part_units = parts.iter().flat_map(|&[_, part]| &facts.registers[part].units);
        for unit in part_units.chain(&register.units) {
            let next = renumbered.len();
            renumbered.entry(unit).or_insert(next);
        }
    }

    let mut ranges = Vec::new();
    for register in &facts.registers {
        let units: BTreeSet<usize> = register.units.iter().map(|unit| renumbered[unit]).collect();
        let start = units.first().copied().unwrap_or(0);
        let range = start..start + units.len();
        ensure!(range.clone().eq(units), "the units of {} have a gap", register.name);
        ranges.push(range);
    }
    for (register, range) in facts.registers.iter().zip(&ranges) {
        for &[index, part] in &register.parts {
            let index = &facts.indices[index];
            let start = range.start + index.offset / 16;
            let expected = start..start + index.bits / 16;
            ensure!(ranges[part] == expected, "{}.{} is out of place", register.name, index.name);
        }
    }
    Ok(ranges)
}

fn registers(facts: &Facts, units: &[Range<usize>], source: &mut Source) {
    let names: Vec<_> =
        facts.registers.iter().map(|register| register.name.to_lowercase()).collect();
    // The name of a tuple is a piece of "vgpr0_vgpr1_vgpr2_...".
    let is_single = |name: &&String| !name.contains('_') && name.contains("gpr");
    let singles: Vec<_> = names.iter().filter(is_single).map(String::as_str).collect();
    source.names("REGISTER_NAMES", &names, &singles.join("_"));

    let mut classes_of = vec![Vec::new(); names.len()];
    for (number, class) in facts.classes.iter().enumerate() {
        class.members.iter().for_each(|&member| classes_of[member].push(number));
    }
    let mut memberships = Pool::new();
    let mut kinds = Pool::new();
    let mut rows = Vec::new();
    for ((register, units), classes) in facts.registers.iter().zip(units).zip(classes_of) {
        let membership = memberships.add(vec![bit_set(facts.classes.len(), classes)]);
        let kind = (register.constant != 0, register.base_class, membership);
        rows.push([units.start, units.len(), kinds.add(vec![kind]), register.encoding.into()]);
    }
    source.array("REGISTERS", "[u16; 4]", &rows);
    source.array("REGISTER_KINDS", "(bool, i16, u16)", &kinds.items);
    source.array("MEMBERSHIPS", "ClassSet", &memberships.items);

    // An aperture and its low half have the same units; the half comes first.
    let mut by_units: Vec<usize> = (1..names.len()).collect();
    by_units
        .sort_by_key(|&register| (units[register].start, units[register].len(), Reverse(register)));
    source.array("REGISTERS_BY_UNITS", "u16", &by_units);
    let first_row = |unit| by_units.partition_point(|&register| units[register].start < unit);
    let last_start = units.iter().map(|units| units.start).max().unwrap_or(0);
    source.array("FIRST_BY_UNIT", "u16", &Vec::from_iter((0..=last_start).map(first_row)));

    let has_constant = |(_, name): &(usize, String)| {
        let numbered = ["GPR", "TTMP"].iter().any(|file| name.contains(file));
        (!numbered && !name.ends_with("16")) || name.ends_with("GPR0") || name.contains("NULL")
    };
    let all = facts.registers.iter().map(|register| register.name.clone()).enumerate().skip(1);
    let summary = "The special registers, and the first of each register file.";
    source.constants("reg", summary, "PhysReg", all.filter(has_constant));
}

fn classes(facts: &Facts, source: &mut Source) {
    let count = facts.classes.len();
    let titles: Vec<_> = facts.classes.iter().map(|class| class.name.clone()).collect();
    let names: Vec<_> = titles.iter().map(|title| title.to_lowercase()).collect();
    source.names("CLASS_NAMES", &names, "");
    source.text("CLASS_TITLES", &titles.concat());
    source.line(format!("pub(crate) type ClassSet = [u64; {}];", count.div_ceil(64)));

    let classes = || facts.classes.iter();
    let rows =
        classes().map(|class| (class.bits, class.allocatable != 0, class.flags, class.lanes));
    source.array("CLASSES", "(u16, bool, u8, u64)", &rows.collect::<Vec<_>>());
    let subclasses = classes().map(|class| bit_set(count, class.subclasses.iter().copied()));
    source.array("SUBCLASSES", "ClassSet", &subclasses.collect::<Vec<_>>());

    let is_declared =
        |(_, name): &(usize, String)| !name.contains("_with_") && !name.contains("_and_");
    let declared = titles.into_iter().enumerate().filter(is_declared);
    source.constants(
        "class",
        "The declared register classes, by LLVM's names.",
        "RegClass",
        declared,
    );
}

fn sub_registers(facts: &Facts, source: &mut Source) {
    let names: Vec<_> = facts.indices.iter().map(|index| index.name.clone()).collect();
    source.names("INDEX_NAMES", &names, "");

    let mut by_range: Vec<usize> = (1..names.len()).collect();
    by_range.sort_by_key(|&index| (facts.indices[index].offset, facts.indices[index].bits));
    source.array("INDICES_BY_RANGE", "u16", &by_range);

    // Part classes are stored as one list for each class and width of part: many lists repeat.
    let widths: BTreeSet<usize> = facts.indices[1..].iter().map(|index| index.bits).collect();
    let of_width = |bits: usize| {
        by_range.iter().copied().filter(move |&index| facts.indices[index].bits == bits)
    };
    let rows = facts.indices.iter().enumerate().map(|(number, index)| {
        let width = widths.range(..index.bits).count();
        let rank = of_width(index.bits).take_while(|&other| other != number).count();
        (index.offset, index.bits, width, rank, index.lanes)
    });
    source.array("INDICES", "(u16, u16, u8, u8, u64)", &rows.collect::<Vec<_>>());

    let mut lists = Pool::new();
    let mut starts = Vec::new();
    for class in &facts.classes {
        let fits = |&index: &usize| {
            facts.indices[index].offset + facts.indices[index].bits <= class.bits.into()
        };
        let part_class = |index| class.part_classes.get(&index).copied().unwrap_or(NO_SUCH_PART);
        let list = |&bits| lists.add(of_width(bits).filter(fits).map(part_class).collect());
        starts.push(widths.iter().map(list).collect::<Vec<_>>());
    }
    source.array("PART_CLASS_LISTS", &format!("[u32; {}]", widths.len()), &starts);
    source.array("PART_CLASSES", "i16", &lists.items);
}
