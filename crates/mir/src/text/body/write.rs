//! Writing blocks and instructions as llc does.

use lanefold_target::{OperandType, PhysReg, Property, SubReg, op};

use super::blocks::implied_successors;
use super::delay_alu;
use crate::inline_asm::{self, Effects, Group};
use crate::text::Style;
use crate::text::output::{LOWER_CASE, Output, UPPER_CASE};
use crate::{
    Block, CERTAIN, Function, Inst, InstFlags, Instruction, Operand, Reg, RegFlags, RegOperand,
    Trailer, VRegData, normalize_probabilities,
};

pub(crate) fn write(out: &mut String, function: &Function, style: Style) {
    for block in function.blocks() {
        out.push_str(if block.as_bits() == 0 { "  bb." } else { "  \n  bb." });
        out.number(block.as_bits());
        out.extend([&function.texts[function[block].label], ":\n"]);
        let before_lists = out.len();
        write_successors(out, function, block, style);
        write_live_ins(out, function, block);
        if out.len() > before_lists && function.first_inst(block).is_some() {
            out.push_str("  \n");
        }

        let mut in_bundle = false;
        for inst in function.insts(block) {
            let instruction = function.inst(inst);
            let continues = instruction.flags.contains(InstFlags::IN_BUNDLE);
            match (in_bundle, continues) {
                (false, false) => out.push_str("    "),
                (true, false) => out.push_str("    }\n    "),
                (true, true) => out.push_str("      "),
                (false, true) => {
                    out.pop();
                    out.push_str(" {\n      ");
                }
            }
            in_bundle = continues;
            write_instruction(out, function, instruction, function.trailer(inst));
            out.push('\n');
        }
        if in_bundle {
            out.push_str("    }\n");
        }
    }
}

fn write_successors(out: &mut String, function: &Function, block: Block, style: Style) {
    let successors = &function[block].successors;
    let shows_probabilities = style == Style::Full || {
        let (mut actual, even) = (successors.clone(), CERTAIN / successors.len().max(1) as u32);
        normalize_probabilities(&mut actual);
        actual.iter().any(|edge| edge.probability != even)
    };
    let is_shown = !successors.is_empty() && shows_probabilities
        || !implied_successors(function, block).into_iter().eq(function[block].successor_blocks());
    if !is_shown {
        return;
    }
    out.push_str("    successors:");
    for (number, edge) in successors.iter().enumerate() {
        out.push_str(if number == 0 { " %bb." } else { ", %bb." });
        out.number(edge.block.as_bits());
        if shows_probabilities {
            out.push('(');
            out.hexadecimal::<8>(edge.probability.into(), LOWER_CASE);
            out.push(')');
        }
    }
    out.push('\n');
}

fn write_live_ins(out: &mut String, function: &Function, block: Block) {
    let live_ins = &function[block].live_ins;
    for (number, live_in) in live_ins.iter().enumerate() {
        if number == 0 {
            out.push_str("    liveins: $")
        } else {
            out.push_str(", $")
        }
        out.push_str(live_in.reg.name());
        if live_in.lanes != u64::MAX {
            out.push(':');
            out.hexadecimal::<16>(live_in.lanes, UPPER_CASE);
        }
    }
    if !live_ins.is_empty() {
        out.push('\n');
    }
}

/// One instruction of `function` as a line of MIR, without indentation or newline.
pub fn print_instruction(function: &Function, inst: Inst) -> String {
    let mut out = String::new();
    write_instruction(&mut out, function, function.inst(inst), function.trailer(inst));
    out
}

/// A register as MIR writes it, without its class.
pub fn print_register(function: &Function, register: Reg) -> String {
    let mut out = String::new();
    write_register(&mut out, function, register);
    out
}

#[inline]
pub(crate) fn write_register(out: &mut String, function: &Function, register: Reg) {
    let Some(vreg) = register.virt() else {
        out.push('$');
        return out.push_str(register.phys().unwrap_or(PhysReg::NONE).name());
    };
    out.push('%');
    match function[vreg].name {
        name if name.is_empty() => out.number(vreg.as_bits()),
        name => out.push_str(&function.texts[name]),
    }
}

#[inline]
fn write_instruction(
    out: &mut String,
    function: &Function,
    instruction: Instruction,
    trailer: Option<&Trailer>,
) {
    let is_result = |operand: &&Operand| {
        operand
            .reg()
            .is_some_and(|reg| reg.flags & (RegFlags::DEF | RegFlags::IMPLICIT) == RegFlags::DEF)
    };
    let results = instruction.operands.iter().take_while(is_result).count();
    let shows_ties = function.has_extra_ties && has_undeclared_ties(instruction);
    let mut writer = OperandWriter { out, function, instruction, results, shows_ties, typed: 0 };
    for position in 0..results {
        writer.operand(position);
        if position + 1 < results { writer.out.push_str(", ") } else { writer.out.push_str(" = ") }
    }
    let mut keywords = (instruction.flags - InstFlags::IN_BUNDLE).bits();
    while keywords != 0 {
        writer.out.extend([InstFlags::KEYWORDS[keywords.trailing_zeros() as usize], " "]);
        keywords &= keywords - 1;
    }
    writer.out.push_str(instruction.opcode.name());
    for position in results..instruction.operands.len() {
        if position == results {
            writer.out.push(' ')
        } else {
            writer.out.push_str(", ")
        }
        writer.operand(position);
    }

    let Some(trailer) = trailer else { return };
    let mut separator = if instruction.operands.len() > results { ", " } else { " " };
    for (keyword, text) in [("", trailer.annotations), ("debug-location ", trailer.location)] {
        if !text.is_empty() {
            out.extend([separator, keyword, &function.texts[text]]);
            separator = ", ";
        }
    }
    if !trailer.memory.is_empty() {
        out.extend([" :: ", &function.texts[trailer.memory]]);
    }
}

fn has_undeclared_ties(instruction: Instruction) -> bool {
    let declared = |position: usize| {
        instruction.opcode.operands().get(position).and_then(|operand| operand.tied_to())
    };
    (0..instruction.operands.len()).any(|position| {
        instruction.tied_result(position).is_some_and(|tie| Some(tie) != declared(position))
    })
}

struct OperandWriter<'a> {
    out: &'a mut String,
    function: &'a Function,
    instruction: Instruction<'a>,
    /// How many operands stand before `=`.
    results: usize,
    shows_ties: bool,
    /// The generic type numbers whose type has been shown.
    typed: u8,
}

impl OperandWriter<'_> {
    #[inline(always)]
    fn operand(&mut self, position: usize) {
        let function = self.function;
        match self.instruction.operands[position] {
            Operand::Reg(register) => self.register(register, position),
            Operand::Imm(value) => self.immediate(value, position),
            Operand::Block(block) => {
                self.out.push_str("%bb.");
                self.out.number(block.as_bits());
            }
            Operand::Frame(index) => {
                self.out.push_str(&function.texts[function.frame[index].reference])
            }
            Operand::Mask(mask) => self.out.push_str(&function.texts[function.masks[mask].0]),
            Operand::LaneMask(lanes) => self.out.display(format_args!("lanemask(0x{lanes:016X})")),
            Operand::Global(text) | Operand::Other(_, text) => {
                self.out.push_str(&function.texts[text])
            }
        }
    }

    #[inline(always)]
    fn register(&mut self, register: RegOperand, position: usize) {
        if register == RegOperand::read(lanefold_target::reg::EXEC).with(RegFlags::IMPLICIT) {
            return self.out.push_str("implicit $exec");
        }
        let is_result = position < self.results;
        let flags = if is_result { register.flags - RegFlags::DEF } else { register.flags };
        if !flags.is_empty() {
            self.flags(register, flags);
        }
        write_register(self.out, self.function, register.reg);
        let data = register.reg.virt().map(|vreg| &self.function[vreg]);
        if !register.sub.is_none() {
            self.out.push('.');
            self.out.push_str(register.sub.name());
        }
        // A named register is not listed under `registers`, so each write has to give its class.
        let shows_class = |data: &&VRegData| {
            is_result || data.def_count() == 0 || register.is_def() && !data.name.is_empty()
        };
        if let Some(data) = data.filter(shows_class) {
            self.out.push(':');
            self.out.push_str(data.constraint.name());
        }
        if self.shows_ties
            && let Some(result) = self.instruction.tied_result(position)
        {
            self.out.display(format_args!("(tied-def {result})"));
        }
        if let Some(ty) =
            data.and_then(|data| data.ty).filter(|_| self.is_first_of_its_type(position))
        {
            self.out.push('(');
            ty.write(self.out);
            self.out.push(')');
        }
    }

    #[inline(always)]
    fn flags(&mut self, register: RegOperand, flags: RegFlags) {
        match (flags.contains(RegFlags::IMPLICIT), flags.contains(RegFlags::DEF)) {
            (true, true) => self.out.push_str("implicit-def "),
            (true, false) => self.out.push_str("implicit "),
            (false, true) => self.out.push_str("def "),
            (false, false) => {}
        }
        let mut show = |flag: RegFlags, keyword: &str| {
            if flags.contains(flag) {
                self.out.push_str(keyword);
            }
        };
        show(RegFlags::INTERNAL, "internal ");
        show(RegFlags::DEAD, "dead ");
        show(RegFlags::KILLED, "killed ");
        show(RegFlags::UNDEF, "undef ");
        show(RegFlags::EARLY_CLOBBER, "early-clobber ");
        let fixed = if register.is_def() {
            Property::FIXED_RESULT_REGISTERS
        } else {
            Property::FIXED_SOURCE_REGISTERS
        };
        if register.reg.phys().is_some() && !self.instruction.opcode.has(fixed) {
            show(RegFlags::RENAMABLE, "renamable ");
        }
    }

    /// Operands of a generic opcode that must share a type show it once.
    fn is_first_of_its_type(&mut self, position: usize) -> bool {
        let opcode = self.instruction.opcode;
        match opcode.operands().get(position).map(|operand| operand.ty) {
            Some(OperandType::Generic(number)) if !opcode.has(Property::VARIADIC) => {
                let is_first = self.typed >> number & 1 == 0;
                self.typed |= 1 << number;
                is_first
            }
            _ => true,
        }
    }

    #[inline(always)]
    fn immediate(&mut self, value: i64, position: usize) {
        let names_part = match self.instruction.opcode {
            op::REG_SEQUENCE => position > 1 && position.is_multiple_of(2),
            op::EXTRACT_SUBREG => position == 2,
            op::INSERT_SUBREG | op::SUBREG_TO_REG => position == 3,
            op::S_DELAY_ALU => return delay_alu::write(self.out, value),
            op::INLINEASM | op::INLINEASM_BR => return self.inline_asm_word(value, position),
            _ => false,
        };
        if names_part {
            self.out.push_str("%subreg.");
        }
        match SubReg::from_number(value).filter(|part| names_part && !part.is_none()) {
            Some(part) => self.out.push_str(part.name()),
            None => self.out.number(value),
        }
    }

    fn inline_asm_word(&mut self, value: i64, position: usize) {
        self.out.number(value);
        let group = inline_asm::groups(self.instruction).find(|(start, _)| *start == position);
        let comment = match group {
            Some((_, group)) => describe_group(group),
            None if position == 1 => describe_effects(inline_asm::effects(self.instruction)),
            None => return,
        };
        self.out.extend([" /* ", &comment, " */"]);
    }
}

fn describe_effects(effects: Effects) -> String {
    let words = [
        (Effects::SIDE_EFFECTS, "sideeffect "),
        (Effects::MAY_LOAD, "mayload "),
        (Effects::MAY_STORE, "maystore "),
        (Effects::CONVERGENT, "isconvergent "),
        (Effects::ALIGNS_STACK, "alignstack "),
        (Effects::MAY_UNWIND, "unwind "),
    ];
    let dialect =
        if effects.contains(Effects::INTEL_DIALECT) { "inteldialect" } else { "attdialect" };
    words
        .iter()
        .filter(|(flag, _)| effects.contains(*flag))
        .map(|(_, word)| *word)
        .chain([dialect])
        .collect()
}

fn describe_group(group: Group) -> String {
    let mut text = group.kind().to_owned();
    if let Some(constraint) = group.class().map(|class| class.title()).or(group.memory_constraint())
    {
        text.extend([":", constraint]);
    }
    if let Some(tied) = group.tied_group() {
        text.display(format_args!(" tiedto:${tied}"));
    }
    if group.is_foldable() {
        text.push_str(" foldable");
    }
    text
}
