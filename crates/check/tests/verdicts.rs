//! The cases under `tests/check`. Each starts with `=== VERDICT CPU NAME`, and goes on with the
//! body of a function, in which lines that start with `-` or `+` are only before or only after a
//! rewrite. Lines that start with `@` go into the function's header.

use std::path::Path;

use lanefold_check::{Limits, Verdict, check};
use lanefold_mir::{Function, MirFile, TargetFlags, verify};
use libtest_mimic::{Arguments, Failed, Trial};

fn function(cpu: &str, body: &str, other_side: char) -> Result<Function, Failed> {
    let header: String =
        body.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix('@')?))).collect();
    let lines = body.lines().filter(|line| !line.starts_with([other_side, '@', '#']));
    let indented: String = lines
        .map(|line| {
            format!(
                "  {}\n",
                line.replacen(['-', '+'], " ", usize::from(line.starts_with(['-', '+'])))
            )
        })
        .collect();
    let text = format!("name: case\n{header}body: |\n{indented}");
    let flags = TargetFlags { cpu: cpu.into(), ..TargetFlags::default() };
    let function = MirFile::open(&text, &flags)?.read_function(0)?.function;
    verify(&function).map_err(|fault| fault.locate(&text))?;
    Ok(function)
}

fn run(expected: &str, cpu: &str, body: &str) -> Result<(), Failed> {
    let verdict = check(&function(cpu, body, '+')?, &function(cpu, body, '-')?, &Limits::default());
    let found = match &verdict {
        Verdict::Proved(proof) if proof.is_vacuous => "vacuous".to_owned(),
        Verdict::Proved(proof) if proof.ignores_skips => "assumed".to_owned(),
        Verdict::Proved(_) => "proved".to_owned(),
        Verdict::Differs(_) => "differs".to_owned(),
        Verdict::Undecided(obstacle) => format!("{:?}", obstacle.cause),
    };
    if found == expected {
        Ok(())
    } else {
        Err(format!("expected {expected}, not {verdict:?}").into())
    }
}

fn main() {
    let mut trials = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/check").read_dir().unwrap()
    {
        let path = entry.unwrap().path();
        for case in std::fs::read_to_string(&path).unwrap().split("=== ").skip(1) {
            let (heading, body) = case.split_once('\n').unwrap();
            let [expected, cpu, name] =
                heading.splitn(3, ' ').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap();
            let (name, body) =
                (format!("{}: {name}", path.file_stem().unwrap().display()), body.to_owned());
            trials.push(Trial::test(name, move || run(&expected, &cpu, &body)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
