//! Seeded random functions that are valid by construction.
//!
//! A [`Builder`] keeps a pool of the registers that hold a value at the current point. Single
//! instructions are filled in from the target tables, with sources from the pool; `shapes` adds the
//! sequences that rules look for, with disturbances in their gaps; `control` wraps code in branches
//! and loops. Flags and live-in lists are worked out at the end.

mod catalog;
mod constants;
mod control;
mod disturb;
mod instruction;
mod registers;
mod shapes;

use fastrand::Rng;
use lanefold_mir::analysis::Liveness;
use lanefold_mir::{Block, Draft, Function, Inst, InstFlags, Operand, RegFlags, RegOperand};
use lanefold_opt::Pass;
use lanefold_target::{Bank, Feature, Generation, Opcode, Property, Subtarget, UnitSet, op, reg};

use crate::{Gpu, Sample, liveness};
pub(crate) use catalog::Catalog;

/// How far through llc's pipeline a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Ssa,
    /// Virtual registers that may be written again, with `SI_IF` and its kin.
    Unlowered,
    /// The same, with control flow as code on exec.
    Virtual,
    Physical,
}

impl Stage {
    /// The passes of `lanefold opt` for `function`, or others that suit this stage.
    fn passes(self, function: &Function, rng: &mut Rng) -> Vec<Pass> {
        use Pass::{
            DeadCodeElimination as Dead, FoldOperands as Fold, LowerControlFlow as Lower,
            OptimizeExecMasking as Exec, OptimizeExecMaskingPreRa as PreRa,
            ShrinkInstructions as Shrink,
        };
        let default = Pass::pipeline_for(function);
        let lists: &[&[Pass]] = match self {
            Stage::Ssa => &[default, default, &[Fold, Fold], &[Shrink, Pass::Combine, Fold, Lower]],
            Stage::Unlowered => &[&[Lower, PreRa], &[Lower, Dead, PreRa]],
            Stage::Virtual => &[&[PreRa, Shrink], &[Dead, Shrink, PreRa]],
            Stage::Physical => &[default, default, &[Shrink, Exec, Dead], &[Exec, Pass::Encodings]],
        };
        lists[rng.usize(..lists.len())].to_vec()
    }
}

/// The program of `seed`.
pub fn generate(seed: u64) -> Sample {
    let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..));
    let gpu = Gpu::ALL[rng.usize(..Gpu::ALL.len())];
    let stage = match rng.u8(..20) {
        0..10 => Stage::Ssa,
        10..12 => Stage::Unlowered,
        12..14 => Stage::Virtual,
        _ => Stage::Physical,
    };
    let passes = Vec::new();
    let empty =
        Sample { seed, gpu, passes, header: header(seed, stage, &mut rng), body: "".into() };
    let mut builder = Builder::new(&empty, stage, Catalog::of(gpu), rng);
    builder.program();
    builder.function.environment.properties.is_ssa = stage == Stage::Ssa;
    let passes = stage.passes(&builder.function, &mut builder.rng);
    Sample { passes, ..empty.with_code(&builder.function) }
}

fn header(seed: u64, stage: Stage, rng: &mut Rng) -> String {
    let mut text = format!("---\nname: seed_{seed}\ntracksRegLiveness: true\n");
    if matches!(stage, Stage::Unlowered | Stage::Virtual) {
        text += "isSSA: false\n";
    }
    if stage == Stage::Ssa && rng.u8(..4) == 0 {
        text += "stack:\n  - { id: 0, size: 64, alignment: 4 }\n";
        text += "  - { id: 1, size: 4096, alignment: 16 }\n";
    }
    text += "machineFunctionInfo:\n  scratchRSrcReg: '$sgpr96_sgpr97_sgpr98_sgpr99'\n";
    if stage == Stage::Physical && !seed.is_multiple_of(3) {
        text += "  isEntryFunction: true\n";
    }
    // Output modifiers work only without IEEE mode and denormal results.
    let percent_set = [0, 0, 50, 100][rng.usize(..4)];
    let bits = [
        "ieee",
        "fp32-input-denormals",
        "fp32-output-denormals",
        "fp64-fp16-input-denormals",
        "fp64-fp16-output-denormals",
    ];
    let mut cleared: Vec<_> = bits.into_iter().filter(|_| rng.u8(..100) >= percent_set).collect();
    cleared.extend((rng.u8(..5) == 0).then_some("dx10-clamp"));
    if !cleared.is_empty() {
        text += &format!("  mode: {{ {}: false }}\n", cleared.join(": false, "));
    }
    text + "body: |\n"
}

/// A register that holds a value.
#[derive(Clone, Copy)]
struct Held {
    register: RegOperand,
    /// Whether it was written in the entry block under the first exec, so for every lane.
    is_input: bool,
}

struct Builder<'c> {
    function: Function,
    subtarget: Subtarget,
    catalog: &'c Catalog,
    stage: Stage,
    rng: Rng,
    block: Block,
    /// Oldest first.
    pool: Vec<Held>,
    /// Whether SCC holds a value on every path to here.
    has_scc: bool,
    /// The changes of exec in this region that are still to be undone: the mask that each saved,
    /// and the size of the pool at the time.
    saved_execs: Vec<(RegOperand, usize)>,
    /// How many more statements the program may have.
    budget: u32,
    /// How many branches and loops lie around this point.
    depth: u32,
    /// How many physical registers have been handed out as temporaries, and to control flow.
    temporaries: u32,
    guarded: u32,
}

impl<'c> Builder<'c> {
    fn new(empty: &Sample, stage: Stage, catalog: &'c Catalog, rng: Rng) -> Builder<'c> {
        let mut function = empty.function().expect("a header is valid");
        function.environment.properties.no_vregs = stage == Stage::Physical;
        Builder {
            subtarget: *function.subtarget(),
            block: function.add_block(),
            function,
            catalog,
            stage,
            rng,
            pool: Vec::new(),
            has_scc: false,
            saved_execs: Vec::new(),
            budget: 0,
            depth: 0,
            temporaries: 0,
            guarded: 0,
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn has(&self, feature: Feature) -> bool {
        self.subtarget.has(feature)
    }

    fn is_at_least(&self, generation: Generation) -> bool {
        self.subtarget.generation() >= generation
    }

    fn wave_size(&self) -> u32 {
        if self.subtarget.is_wave32() { 32 } else { 64 }
    }

    /// The opcode for lane masks, with `#` in `name` for the wave size.
    fn for_wave(&self, name: &str) -> Opcode {
        Opcode::from_name(name.replace('#', &self.wave_size().to_string())).expect("an opcode")
    }

    fn exec(&self) -> RegOperand {
        RegOperand::read(self.subtarget.exec())
    }

    fn vcc(&self) -> RegOperand {
        RegOperand::read(self.subtarget.vcc())
    }

    /// An instruction whose first operands are its results.
    fn draft(&self, opcode: Opcode, operands: &[Operand]) -> Draft {
        let mut draft = Draft::new(&self.subtarget, opcode, operands.iter().copied());
        for result in draft.operands[..opcode.def_count()].iter_mut().filter_map(Operand::reg_mut) {
            result.flags |= RegFlags::DEF;
        }
        draft
    }

    fn push(&mut self, mut draft: Draft) -> Inst {
        let opcode = draft.opcode;
        if opcode.has(Property::MAY_RAISE_FP_EXCEPTION) && self.chance(95) {
            draft.flags |= InstFlags::NO_FP_EXCEPT;
        }
        if opcode.implicit_defs().contains(&reg::SCC) {
            // The control-flow pseudos leave nothing of use there.
            self.has_scc = !opcode.name().starts_with("SI_");
        }
        self.function.insert(self.block, None, draft.view(), 0)
    }

    fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        self.push(self.draft(opcode, operands))
    }

    fn program(&mut self) {
        self.budget = self.pick(&[1, 2, 2, 3, 4, 6, 8, 12]);
        if matches!(self.stage, Stage::Unlowered | Stage::Virtual) {
            self.budget += 2;
        }
        while self.budget > 0 {
            self.statement();
        }
        self.end();
        self.confine_vcc();
        // Rules must be right with `dead` and `killed`, and without them.
        let percent = self.pick(&[100, 100, 100, 70, 0]);
        liveness::complete(&mut self.function, || self.rng.u8(..100) < percent);
    }

    /// While there are PHIs, VCC cannot be live into a block. One that reads it gets its own.
    fn confine_vcc(&mut self) {
        if !self.function.all_insts().any(|inst| self.function.inst(inst).is_phi()) {
            return;
        }
        for block in self.function.blocks().skip(1) {
            let (function, mut needed) = (&self.function, UnitSet::default());
            let code = || function.insts_backward(block).filter(|&at| !function.inst(at).is_phi());
            code().for_each(|inst| Liveness::step_back(function, inst, &mut needed));
            if needed.overlaps(reg::VCC) {
                let (top, value) = (code().last(), Operand::Imm(self.rng.i64(-16..=64)));
                let write = self.draft(self.for_wave("S_MOV_B#"), &[self.vcc().into(), value]);
                self.function.insert(block, top, write.view(), 0);
            }
        }
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let control = match self.stage {
            _ if self.depth >= 3 => 0,
            Stage::Ssa => 12,
            Stage::Physical => 20,
            Stage::Unlowered | Stage::Virtual => 50,
        };
        if self.chance(control) {
            self.control_flow();
        } else if self.chance(45) {
            self.shape();
        } else if self.chance(10) {
            self.disturb();
        } else {
            self.any_instruction();
        }
    }

    /// Makes some values observable, by stores or as results, and ends the program.
    fn end(&mut self) {
        if self.chance(80) {
            self.restore_execs(0);
        }
        let only_stores = self.chance(if self.stage == Stage::Ssa { 3 } else { 15 });
        if only_stores {
            if self.chance(50) {
                self.store();
            }
            self.emit(op::S_ENDPGM, &[Operand::Imm(0)]);
            return;
        }
        if self.has_scc && self.chance(25) {
            self.read_scc();
        }
        let mut results = Vec::new();
        for (age, held) in self.pool.clone().into_iter().rev().enumerate() {
            let is_read =
                held.register.reg.virt().is_some_and(|r| self.function[r].use_count() > 0);
            if age == 0 || self.chance(if is_read { 8 } else { 90 }) {
                results.push(held.register);
            }
        }
        results.extend(self.chance(20).then_some(self.vcc()));
        if self.chance(30) {
            let exec = self.fresh(Bank::Scalar, self.wave_size());
            self.emit(self.for_wave("S_MOV_B#"), &[exec.into(), self.exec().into()]);
            results.push(exec);
        }
        let mut end = self.draft(op::S_ENDPGM, &[Operand::Imm(0)]);
        end.operands.extend(results.iter().map(|used| Operand::Reg(used.with(RegFlags::IMPLICIT))));
        self.push(end);
    }
}
