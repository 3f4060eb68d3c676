//! Other forms of a compare.

use lanefold_mir::{Draft, Function, Instruction, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Name, Opcode, OperandInfo};

/// The scalar or vector compare that holds exactly when `opcode` does not.
pub(crate) fn opposite_compare(opcode: Opcode) -> Option<Opcode> {
    let name = opcode.name();
    let (unit, rest) = name.split_once("_CMP_")?;
    let (relation, rest) = rest.split_once('_')?;
    // A float relation fails on a NaN, so its opposite is the one that holds there.
    let opposites: &[[&str; 2]] = match rest.starts_with('F') {
        true => &[
            ["LT", "NLT"],
            ["LE", "NLE"],
            ["GT", "NGT"],
            ["GE", "NGE"],
            ["EQ", "NEQ"],
            ["LG", "NLG"],
            ["O", "U"],
        ],
        false => &[["LT", "GE"], ["LE", "GT"], ["EQ", if unit == "S" { "LG" } else { "NE" }]],
    };
    let pair = opposites.iter().find(|pair| pair.contains(&relation))?;
    Opcode::from_name(format!("{unit}_CMP_{}_{rest}", pair[usize::from(pair[0] == relation)]))
}

/// The vector compare `opcode` on the sources of `compare`, if it can carry their modifiers. A
/// mask that it names goes to `result`.
pub(crate) fn recast(
    function: &Function,
    compare: Instruction,
    opcode: Opcode,
    result: Option<RegOperand>,
) -> Option<Draft> {
    let is_carried = |(declared, operand): (&OperandInfo, &Operand)| {
        operand.imm().is_none_or(|value| value == 0) || opcode.position(declared.name).is_some()
    };
    only_if(compare.opcode.operands().iter().zip(compare.operands).all(is_carried))?;
    let operands = opcode.operands().iter().map(|declared| match declared.name {
        Name::SDST => result.map(Operand::from),
        name => Some(compare.named(name).unwrap_or(Operand::Imm(0))),
    });
    let mut draft = Draft::new(function.subtarget(), opcode, operands.collect::<Option<Vec<_>>>()?);
    draft.operands.extend_from_slice(compare.extra_implicit());
    draft.regs_mut().for_each(|input| input.flags -= RegFlags::KILLED);
    Some(draft)
}
