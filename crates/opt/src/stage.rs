//! Which passes suit the stage that a function is at.

use lanefold_mir::Function;
use lanefold_target::{Kind, op};

use crate::Pass;

/// Waits are inserted along with the hazard fixes, which any rewrite could undo.
pub(crate) fn has_waits(function: &Function) -> bool {
    function.all_insts().map(|inst| function.opcode(inst)).any(|opcode| {
        opcode == op::S_DELAY_ALU
            || !opcode.is(Kind::VALU)
                && opcode.name().starts_with("S_WAIT")
                && !opcode.name().ends_with("_soft")
    })
}

impl Pass {
    /// The passes that suit the stage that `function` is at.
    ///
    /// The two control-flow passes are never among them. Each belongs at one point of llc's
    /// pipeline, and a function does not show that it has reached that point.
    pub fn pipeline_for(function: &Function) -> &'static [Pass] {
        use Pass::*;
        let properties = function.environment.properties;
        if properties.has_generic_registers || properties.no_vregs && has_waits(function) {
            &[]
        } else if properties.no_vregs {
            &[OptimizeExecMasking, ShrinkInstructions, Masks, Encodings]
        } else if properties.is_ssa {
            &[FoldOperands, DeadCodeElimination, Combine, ShrinkInstructions]
        } else {
            &[DeadCodeElimination, ShrinkInstructions]
        }
    }

    /// If `function` is at the wrong stage for this pass, says why, and how to get the right one.
    pub fn wrong_stage(self, function: &Function) -> Option<String> {
        use Pass::*;
        let properties = function.environment.properties;
        // A test that is written with physical registers alone is still in SSA form.
        let is_allocated = properties.no_vregs && !properties.is_ssa;
        let (needs, has) = match self {
            FoldOperands | Combine if is_allocated => ("SSA form", "is past register allocation"),
            FoldOperands | Combine if !properties.is_ssa => ("SSA form", "is not in it"),
            LowerControlFlow | OptimizeExecMaskingPreRa if is_allocated => {
                ("virtual registers", "is past register allocation")
            }
            OptimizeExecMasking | Masks | Encodings if !properties.no_vregs => {
                ("allocated registers", "still has virtual ones")
            }
            Masks | Encodings if has_waits(function) => {
                ("code without waits and hazard fixes", "has them")
            }
            _ => return Option::None,
        };
        let stop = match self {
            Combine => FoldOperands.name(),
            Masks | Encodings => "postmisched",
            _ => self.name(),
        };
        let name = &function.name;
        Some(format!(
            "{self} needs {needs}, but `{name}` {has}: make the input with \
             `llc -stop-before={stop}`, or name no pass to run those that suit it"
        ))
    }
}
