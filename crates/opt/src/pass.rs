//! The passes, under the names that llc gives them.

use std::fmt;
use std::str::FromStr;

use lanefold_mir::{Function, Inst};
use lanefold_target::UnknownName;

use crate::disabled::DisabledRules;
use crate::editor::Editor;
use crate::stage::has_waits;
use crate::{
    Change, Log, Rule, combine, control_flow, dead_code, encodings, exec, fold, masks, pre_ra,
    shrink,
};

/// What flags change about the passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Remove an inner `SI_END_CF` that an outer one makes redundant. On by default.
    pub remove_redundant_endcf: bool,
    /// The rules that must not fire.
    pub disabled: DisabledRules,
    /// LLVM has yet to insert its waits and hazard fixes, so any wait is the program's own. Off by
    /// default: lanefold's own passes then leave allocated code with waits alone.
    pub waits_come_later: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            remove_redundant_endcf: true,
            disabled: DisabledRules::default(),
            waits_come_later: false,
        }
    }
}

/// A list of rules and an order in which to walk a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Folds constants, addresses and copies into their users, in SSA form.
    FoldOperands,
    /// Chooses shorter encodings, before or after register allocation.
    ShrinkInstructions,
    /// Turns the pseudos of divergent control flow into code on exec. It may edit blocks.
    LowerControlFlow,
    /// Tightens the code on lane masks, just before register allocation.
    OptimizeExecMaskingPreRa,
    /// Tightens the code that saves and changes exec, after register allocation.
    OptimizeExecMasking,
    /// Replaces a few instructions in SSA form by fewer or cheaper ones. llc has no such pass.
    Combine,
    /// Removes needless mask code and moves after register allocation. llc has no such pass.
    Masks,
    /// Renames allocated registers for shorter encodings and VOPD pairs. llc has no such pass.
    Encodings,
    /// Removes instructions that do nothing.
    DeadCodeElimination,
    /// Changes nothing.
    None,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Pass; 10] = [
        Pass::FoldOperands,
        Pass::ShrinkInstructions,
        Pass::LowerControlFlow,
        Pass::OptimizeExecMaskingPreRa,
        Pass::OptimizeExecMasking,
        Pass::Combine,
        Pass::Masks,
        Pass::Encodings,
        Pass::DeadCodeElimination,
        Pass::None,
    ];

    /// Its name for `-run-pass`.
    pub fn name(self) -> &'static str {
        match self {
            Pass::FoldOperands => "si-fold-operands",
            Pass::ShrinkInstructions => "si-shrink-instructions",
            Pass::LowerControlFlow => "si-lower-control-flow",
            Pass::OptimizeExecMaskingPreRa => "si-optimize-exec-masking-pre-ra",
            Pass::OptimizeExecMasking => "si-optimize-exec-masking",
            Pass::DeadCodeElimination => "dead-mi-elimination",
            Pass::Combine => "lanefold-combine",
            Pass::Masks => "lanefold-masks",
            Pass::Encodings => "lanefold-encodings",
            Pass::None => "none",
        }
    }

    /// Runs it on a function that [`verify`](lanefold_mir::verify) accepts. As in llc, an `optnone`
    /// function is left alone, except that its control flow is lowered.
    ///
    /// Returns whether any instruction changed.
    pub fn run(self, function: &mut Function, log: &mut Log) -> bool {
        self.run_with(function, log, Settings::default())
    }

    /// The same as [`run`](Self::run), with other settings.
    pub fn run_with(self, function: &mut Function, log: &mut Log, settings: Settings) -> bool {
        if function.environment.optnone && self != Pass::LowerControlFlow {
            return false;
        }
        let is_own_and_late = matches!(self, Pass::Masks | Pass::Encodings);
        if is_own_and_late && !settings.waits_come_later && has_waits(function) {
            return false;
        }
        let editor = &mut Editor::new(function, log, settings.disabled);
        match self {
            Pass::FoldOperands => fold::run(editor),
            Pass::ShrinkInstructions => shrink::run(editor),
            Pass::LowerControlFlow => control_flow::run(editor, settings),
            Pass::OptimizeExecMaskingPreRa => pre_ra::run(editor),
            Pass::OptimizeExecMasking => exec::run(editor),
            Pass::DeadCodeElimination => dead_code::run(editor),
            Pass::Combine => combine::run(editor),
            Pass::Masks => masks::run(editor),
            Pass::Encodings => encodings::run(editor),
            Pass::None => {}
        }
        editor.has_changed
    }

    /// After a run, the first instruction that it had to lower and could not.
    pub fn left_unlowered(self, function: &Function) -> Option<Inst> {
        lanefold_mir::only_if(self == Pass::LowerControlFlow)?;
        function.all_insts().find(|&inst| control_flow::is_pseudo(function.opcode(inst)))
    }

    /// The change to `function` that makes `is_wrong` true, if it is true in the end. This runs the
    /// pass again for each step of a bisection.
    pub fn first_change_where(
        self,
        function: &Function,
        settings: Settings,
        mut is_wrong: impl FnMut(&Function) -> bool,
    ) -> Option<Change> {
        let run = |number| {
            let mut log = Log::new(true);
            log.snapshot = Some((number, None));
            self.run_with(&mut function.clone(), &mut log, settings);
            log
        };
        let changes = run(usize::MAX).changes?;
        let edits: Vec<_> =
            (0..changes.len()).filter(|&number| changes[number].rule != Rule::Hint).collect();
        let first = edits.partition_point(|&number| {
            !run(number).snapshot.and_then(|(_, copy)| copy).is_some_and(|copy| is_wrong(&copy))
        });
        Some(changes[*edits.get(first)?].clone())
    }
}

impl FromStr for Pass {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Pass, UnknownName> {
        let found = Pass::ALL.into_iter().find(|pass| pass.name() == name);
        found.ok_or_else(|| UnknownName::new("pass", name, Pass::ALL.map(Pass::name)))
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
