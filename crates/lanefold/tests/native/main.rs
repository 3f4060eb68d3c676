//! Holds the semantics to something that this project did not write: the same LLVM IR is compiled
//! for the host and for the GPU, one runs natively and the other in the interpreter, and their
//! memory must agree.
//!
//! `LANEFOLD_SEEDS=100..600` picks other random programs. The files of a failure are kept.

mod operations;
mod program;
mod types;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use lanefold::checker::Space;
use lanefold::run::{Argument, Launch, RunOptions, TracedStep};

const OUTPUT_BYTES: usize = 65 * 1024;
const INPUT: u64 = 0x10_ffff_f000;
/// Both buffers lie across a multiple of 4 GiB, so that a lost carry shows.
const OUTPUT: u64 = 0x20_ffff_8000;
const GROUP: u32 = 3;

/// Each GPU, with the features that it is compiled with for even and for odd seeds.
const GPUS: [(&str, [&str; 2]); 5] = [
    ("gfx900", ["", "+enable-flat-scratch"]),
    ("gfx942", ["", ""]),
    ("gfx1030", ["", "+wavefrontsize64"]),
    ("gfx1100", ["", "-real-true16"]),
    ("gfx1201", ["", "+real-true16"]),
];
/// SSA, after register allocation, and the very end. Whole-wave code has no meaning in SSA, so
/// only the last stage sums the lanes of an atomic with DPP.
const STAGES: [&[&str]; 3] = [
    &["-stop-before=si-fold-operands"],
    &["-stop-before=si-optimize-exec-masking"],
    &["-stop-after=branch-relaxation", "-amdgpu-atomic-optimizer-strategy=DPP"],
];

/// A kernel `test(input, output, i32)`.
struct Case {
    name: String,
    ir: String,
    items: u32,
    seed: u64,
}

/// A case with its inputs, and the folder for its files.
struct Trial {
    case: Case,
    input: Vec<u8>,
    scalar: u32,
    folder: PathBuf,
}

fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!("{command:?}: {}", errors.lines().take(3).collect::<String>())),
    }
}

/// The same IR without what only a GPU has.
fn for_host(ir: &str) -> String {
    let is_kept = |line: &&str| !line.starts_with("target ");
    let mut ir = ir.lines().filter(is_kept).collect::<Vec<_>>().join("\n");
    for space in [1, 3, 4, 5] {
        ir = ir
            .replace(&format!(", addrspace({space})"), "")
            .replace(&format!(" addrspace({space})"), "");
    }
    ir.replace("addrspacecast", "bitcast")
        .replace("amdgpu_kernel ", "")
        .replace("@llvm.amdgcn.", "@host.")
}

impl Trial {
    fn new(case: Case) -> Trial {
        let mut rng = fastrand::Rng::with_seed(!case.seed);
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("native").join(&case.name);
        let trial = Trial { input: program::input(&mut rng), scalar: rng.u32(..), case, folder };
        fs::create_dir_all(&trial.folder).unwrap();
        fs::write(trial.folder.join("gpu.ll"), &trial.case.ir).unwrap();
        fs::write(trial.folder.join("host.ll"), for_host(&trial.case.ir)).unwrap();
        fs::write(trial.folder.join("input"), &trial.input).unwrap();
        trial
    }

    fn on_host(&self) -> Result<Vec<u8>, String> {
        let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/native/driver.c");
        let flags = ["-w", "-O0", "-pthread", "host.ll", driver, "-lm", "-o", "host"];
        output_of(Command::new("clang-22").current_dir(&self.folder).args(flags))?;
        let numbers = [self.case.items, GROUP, self.scalar, OUTPUT_BYTES as u32];
        let input = File::open(self.folder.join("input")).unwrap();
        output_of(
            Command::new(self.folder.join("host"))
                .args(numbers.map(|n| n.to_string()))
                .stdin(input),
        )
    }

    /// Runs the waves of the group one after the other, and compares the output with `expected`.
    fn interpret(
        &self,
        mir: &str,
        expected: &[u8],
        opcodes: &mut BTreeSet<String>,
    ) -> Result<(), String> {
        let arguments =
            [&INPUT.to_le_bytes()[..], &OUTPUT.to_le_bytes(), &self.scalar.to_le_bytes()];
        let mut launch = Launch {
            arguments: arguments.map(|bytes| Argument::Value(bytes.into())).into(),
            group_size: Some([self.case.items, 1, 1]),
            group: [GROUP, 0, 0],
            ..Launch::default()
        };
        let mut options = RunOptions { function: Some("test".into()), ..RunOptions::default() };
        options.settings.step_limit = 1_000_000;
        options.setup.inputs.set_bytes(Space::Global, INPUT, &self.input);
        // Each byte, unless it is undefined, with the line that stored it.
        let mut output = vec![(Some(0), 0); OUTPUT_BYTES];
        let mut note_opcode = |step: TracedStep| {
            let mut words = step.instruction.split(' ');
            let opcode = words.find(|word| word.starts_with(char::is_uppercase));
            opcodes.extend(opcode.filter(|_| step.exec != 0).map(str::to_owned));
        };
        loop {
            options.setup.launch = Some(launch.clone());
            let execution = lanefold::run("mir", mir, &options, Some(&mut note_opcode));
            let execution = execution.map_err(|error| error.to_string())?;
            if let Some(stop) = &execution.stop {
                return Err(stop.diagnostic().to_string());
            }
            for store in
                execution.stores.iter().filter(|store| store.address.space == Space::Global)
            {
                let bytes = &store.bits.value.to_le_bytes()[..store.width as usize / 8];
                options.setup.inputs.set_bytes(Space::Global, store.address.byte, bytes);
                for (at, &byte) in bytes.iter().enumerate() {
                    let offset = store.address.byte.wrapping_sub(OUTPUT) as usize + at;
                    let slot =
                        output.get_mut(offset).ok_or(format!("a stray store: {store:x?}"))?;
                    *slot =
                        ((store.bits.unknown.to_le_bytes()[at] == 0).then_some(byte), store.line);
                }
            }
            launch.wave += 1;
            if Some(launch.wave) == execution.waves {
                break;
            }
        }
        let wrong = (0..OUTPUT_BYTES).filter(|&at| output[at].0 != Some(expected[at]));
        let Some(at) = wrong.min_by_key(|at| at % 1024) else { return Ok(()) };
        let (line, around) = (output[at].1, at & !7..(at & !7) + 8);
        let ours: Vec<_> = output[around.clone()].iter().map(|(byte, _)| *byte).collect();
        let (row, column, theirs) = (at / 1024, at % 1024, &expected[around]);
        Err(format!(
            "row {row} byte {column}, from line {line}: {ours:x?}, but natively {theirs:x?}"
        ))
    }

    fn check(&self, findings: &mut Findings) {
        let expected = self.on_host().unwrap();
        assert!(expected.iter().any(|&byte| byte != 0), "{} stores nothing", self.case.name);
        let earlier = findings.failures.len() + findings.refusals.len();
        for (cpu, features) in GPUS {
            let features = features[self.case.seed as usize % 2];
            for (number, stage) in STAGES.iter().enumerate() {
                let file = self.folder.join(format!("{cpu}.{number}.mir"));
                let mut llc = Command::new("llc-22");
                llc.args([
                    "-mtriple=amdgcn-amd-amdhsa",
                    &format!("-mcpu={cpu}"),
                    &format!("-mattr={features}"),
                ]);
                if let Err(refusal) =
                    output_of(llc.args(*stage).arg(self.folder.join("gpu.ll")).arg("-o").arg(&file))
                {
                    findings.refusals.push(refusal);
                    continue;
                }
                findings.runs += 1;
                let mir = fs::read_to_string(&file).unwrap();
                if let Err(cause) = self.interpret(&mir, &expected, &mut findings.opcodes) {
                    let failure = format!("{}: {cause}", file.display());
                    eprintln!("{failure}");
                    findings.failures.push(failure);
                }
            }
        }
        if findings.failures.len() + findings.refusals.len() == earlier {
            fs::remove_dir_all(&self.folder).unwrap();
        }
    }
}

#[derive(Default)]
struct Findings {
    runs: usize,
    /// The opcodes that ran with an active lane.
    opcodes: BTreeSet<String>,
    failures: Vec<String>,
    /// Where llc itself gave up or crashed.
    refusals: Vec<String>,
}

/// Checks `cases` on all cores, and gives the number of distinct opcodes that ran.
fn check_all(cases: impl Iterator<Item = Case> + Send) -> usize {
    let (cases, all) = (Mutex::new(cases), Mutex::new(Findings::default()));
    let next = || cases.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                let mut own = Findings::default();
                std::iter::from_fn(next).for_each(|case| Trial::new(case).check(&mut own));
                let all = &mut *all.lock().unwrap();
                all.runs += own.runs;
                all.opcodes.extend(own.opcodes);
                all.failures.extend(own.failures);
                all.refusals.extend(own.refusals);
            });
        }
    });
    let Findings { runs, opcodes, failures, refusals } = all.into_inner().unwrap();
    println!("{runs} runs, {} opcodes; llc failed on {refusals:#?}", opcodes.len());
    assert!(failures.is_empty(), "{} of {runs} runs differ", failures.len());
    assert!(refusals.len() * 20 <= runs, "llc fails too often");
    opcodes.len()
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_programs_agree_with_the_host() {
    let seeds = std::env::var("LANEFOLD_SEEDS").ok().map(|range| {
        let (start, end) = range.split_once("..").expect("a range such as 100..600");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let opcodes = check_all(seeds.clone().unwrap_or(0..16).map(program::random));
    assert!(seeds.is_some() || opcodes >= 900, "only {opcodes} opcodes ran");
}

#[test]
#[ignore = "needs LLVM 22"]
fn real_kernels_agree_with_the_host() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kernels");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    let opcodes = check_all(files.into_iter().zip(0..).map(|(file, seed)| {
        let flags = "--target=amdgcn-amd-amdhsa -cl-std=CL2.0 -nogpulib -O2 -S -emit-llvm -o - \
            -cl-fp32-correctly-rounded-divide-sqrt";
        let ir = output_of(Command::new("clang-22").args(flags.split(' ')).arg(&file)).unwrap();
        let name = file.file_stem().unwrap().display().to_string();
        // A barrier only works within one wave.
        Case { name, ir: String::from_utf8(ir).unwrap(), items: 32, seed }
    }));
    assert!(opcodes >= 300, "only {opcodes} opcodes ran");
}
