//! The operand of `S_DELAY_ALU`, which MIR writes as `.id0_VALU_DEP_1_skip_NEXT_id1_SALU_CYCLE_1`.
//!
//! Bits 0 to 3 are what the next instruction waits for, bits 4 to 6 the distance to a second
//! instruction, and bits 7 to 10 what that one waits for.

use crate::text::output::Output;

/// Each kind of dependency, and the number that its count is added to.
const DEPENDENCIES: [(&str, i64); 3] = [("SALU_CYCLE_", 8), ("TRANS32_DEP_", 4), ("VALU_DEP_", 0)];

fn read_dependency(text: &str) -> Option<i64> {
    let counted = |(name, base): &(&str, i64)| {
        Some(base + i64::from(text.strip_prefix(name)?.parse::<u8>().ok()?))
    };
    if text == "NONE" { Some(0) } else { DEPENDENCIES.iter().find_map(counted) }
}

fn write_dependency(out: &mut String, number: i64) {
    match DEPENDENCIES.iter().find(|(_, base)| number > *base || number == 8) {
        Some((name, base)) => out.display(format_args!("{name}{}", number - base)),
        None => out.push_str("NONE"),
    }
}

pub(super) fn read(text: &str) -> Option<i64> {
    let text = text.strip_prefix(".id0_")?;
    let Some((first, rest)) = text.split_once("_skip_") else { return read_dependency(text) };
    let (skip, second) = rest.split_once("_id1_")?;
    let skip = match skip {
        "SAME" => 0,
        "NEXT" => 1,
        _ => i64::from(skip.strip_prefix("SKIP_")?.parse::<u8>().ok()?) + 1,
    };
    Some(read_dependency(first)? | skip << 4 | read_dependency(second)? << 7)
}

pub(super) fn write(out: &mut String, value: i64) {
    let (first, skip, second) = (value & 15, value >> 4 & 7, value >> 7 & 15);
    out.push_str(".id0_");
    write_dependency(out, first);
    match skip {
        0 if second == 0 => return,
        0 => out.push_str("_skip_SAME"),
        1 => out.push_str("_skip_NEXT"),
        _ => out.display(format_args!("_skip_SKIP_{}", skip - 1)),
    }
    out.push_str("_id1_");
    write_dependency(out, second);
}
