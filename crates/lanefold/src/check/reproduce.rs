//! A counterexample as flags of `lanefold run`.

use lanefold_check::{Inputs, Space};
use lanefold_mir::TargetFlags;
use lanefold_target::reg;

use super::{Refutation, Version};

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

/// One value for all lanes, or those of the lanes that have one.
fn lane_values(values: &[u32]) -> String {
    let used = &values[..values.iter().rposition(|&value| value != 0).map_or(1, |last| last + 1)];
    let set = || used.iter().enumerate().filter(|(_, value)| **value != 0);
    match values {
        [all] => format!("{all:#x}"),
        _ if used.len() > 1 && used.len() <= 2 * set().count() => {
            list(used.iter().map(|value| format!("{value:#x}")))
        }
        _ => list(set().map(|(lane, value)| format!("{lane}:{value:#x}"))),
    }
}

/// The inputs besides exec that are not 0, each as a place and its values.
pub(super) fn settings(inputs: &Inputs) -> Vec<(String, String)> {
    let registers =
        inputs.registers.iter().filter(|(_, values)| values.iter().any(|&value| value != 0));
    let registers = registers.filter_map(|(cell, values)| {
        let register = cell.register().filter(|register| !register.overlaps(reg::EXEC))?;
        Some((register.name().to_owned(), lane_values(values)))
    });
    let dwords: Vec<_> =
        inputs.memory.iter().map(|(&(space, address), &value)| (space, address, value)).collect();
    let runs = dwords.chunk_by(|a, b| (a.0, a.1.wrapping_add(4)) == (b.0, b.1)).map(|run| {
        let (space, address, _): (Space, _, _) = run[0];
        (format!("{space}:{address:#x}"), list(run.iter().map(|(.., value)| format!("{value:#x}"))))
    });
    registers.chain(runs).collect()
}

pub(super) fn command(version: Version, target: &TargetFlags, refutation: &Refutation) -> String {
    let mut words = vec!["lanefold".to_owned(), "run".to_owned()];
    let flags = [
        ("mtriple", target.triple.as_deref().unwrap_or_default()),
        ("mcpu", &target.cpu),
        ("mattr", &target.features),
    ];
    words.extend(
        flags
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(flag, value)| format!("-{flag}={}", quoted(value))),
    );
    let file = version.input.file;
    words.push(quoted(&if file.starts_with('-') { format!("./{file}") } else { file.to_owned() }));
    words.push(format!("--function={}", quoted(&version.function.name)));
    words.push(format!("--exec={:#x}", refutation.exec));
    words.extend(refutation.inputs.iter().map(|(place, values)| format!("--set={place}={values}")));
    words.extend(refutation.needs_stand_ins.then(|| "--stand-ins".to_owned()));
    words.join(" ")
}

/// `text` as one word of a shell command.
pub(crate) fn quoted(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}
