//! The passes, under the names that llc gives them.

use std::fmt;
use std::str::FromStr;

use lanefold_mir::Function;
use lanefold_target::{UnknownName, op};

use crate::editor::Editor;
use crate::{Log, dead_code, exec, fold, shrink};

/// A list of rules and an order in which to walk a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Folds constants, addresses and copies into their users, in SSA form.
    FoldOperands,
    /// Chooses shorter encodings, before or after register allocation.
    ShrinkInstructions,
    /// Tightens the code that saves and changes exec, after register allocation.
    OptimizeExecMasking,
    /// Removes instructions that do nothing.
    DeadCodeElimination,
    /// Changes nothing.
    None,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Pass; 5] = [
        Pass::FoldOperands,
        Pass::ShrinkInstructions,
        Pass::OptimizeExecMasking,
        Pass::DeadCodeElimination,
        Pass::None,
    ];

    /// Its name for `-run-pass`.
    pub fn name(self) -> &'static str {
        match self {
            Pass::FoldOperands => "si-fold-operands",
            Pass::ShrinkInstructions => "si-shrink-instructions",
            Pass::OptimizeExecMasking => "si-optimize-exec-masking",
            Pass::DeadCodeElimination => "dead-mi-elimination",
            Pass::None => "none",
        }
    }

    /// The passes that suit the stage that `function` is at.
    pub fn pipeline_for(function: &Function) -> &'static [Pass] {
        let properties = function.environment.properties;
        let opcodes = || function.all_insts().map(|inst| function.opcode(inst));
        // Waits are inserted along with the hazard fixes, which any rewrite could undo.
        let is_final = || {
            opcodes().any(|opcode| {
                opcode == op::S_DELAY_ALU
                    || opcode.name().starts_with("S_WAIT") && !opcode.name().ends_with("_soft")
            })
        };
        if properties.has_generic_registers {
            &[]
        } else if properties.no_vregs {
            if is_final() { &[] } else { &[Pass::OptimizeExecMasking, Pass::ShrinkInstructions] }
        } else if properties.is_ssa {
            &[Pass::FoldOperands, Pass::DeadCodeElimination, Pass::ShrinkInstructions]
        } else {
            &[Pass::DeadCodeElimination, Pass::ShrinkInstructions]
        }
    }

    /// Runs it on a function that [`verify`](lanefold_mir::verify) accepts. As in llc, an `optnone`
    /// function is left alone.
    ///
    /// Returns whether any instruction changed.
    pub fn run(self, function: &mut Function, log: &mut Log) -> bool {
        if function.environment.optnone {
            return false;
        }
        let editor = &mut Editor::new(function, log);
        match self {
            Pass::FoldOperands => fold::run(editor),
            Pass::ShrinkInstructions => shrink::run(editor),
            Pass::OptimizeExecMasking => exec::run(editor),
            Pass::DeadCodeElimination => dead_code::run(editor),
            Pass::None => {}
        }
        editor.has_changed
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
