//! Making the input of a failure smaller, for as long as the pass still fails on it.

use lanefold_mir::{Draft, Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_opt::Log;
use lanefold_target::{Bank, Name, Property, SubReg, op, reg};

use crate::campaign::{llc_rewrites, own_rewrites};
use crate::{Failure, Sample, Subject, Tally, liveness};

/// Changes a copy of the function at one instruction. The number chooses among its variants.
type Edit = fn(&mut Function, Inst, usize) -> Option<()>;

const EDITS: [Edit; 6] = [remove, drop_result, show_alone, make_input, bypass, clear_field];

fn remove(function: &mut Function, inst: Inst, variant: usize) -> Option<()> {
    only_if(variant == 0 && !function.opcode(inst).has(Property::RETURN))?;
    function.remove(inst);
    Some(())
}

fn drop_result(function: &mut Function, end: Inst, variant: usize) -> Option<()> {
    let mut draft = Some(function.inst(end).to_draft()).filter(|end| end.opcode == op::S_ENDPGM)?;
    only_if(variant + 1 < draft.operands.len())?;
    draft.operands.remove(variant + 1);
    function.replace(end, draft.view());
    Some(())
}

/// Makes the result of `inst` the function's only one.
fn show_alone(function: &mut Function, inst: Inst, variant: usize) -> Option<()> {
    let result = RegOperand::read(function.inst(inst).reg(variant).filter(|r| r.is_def())?.reg);
    let end = function.all_insts().find(|&end| function.opcode(end) == op::S_ENDPGM)?;
    let operands = [Operand::Imm(0), result.with(RegFlags::IMPLICIT).into()];
    function.replace(end, Draft::new(function.subtarget(), op::S_ENDPGM, operands).view());
    Some(())
}

/// Takes the result of `inst` from a register that the function is given.
fn make_input(function: &mut Function, inst: Inst, variant: usize) -> Option<()> {
    let result = function.inst(inst).reg(0).filter(|r| r.is_def() && r.reg.virt().is_some())?;
    let file = match function.bank_of(result.reg)? {
        Bank::Scalar => reg::SGPR0.tuple_at(16, 1)?,
        Bank::Accumulator => reg::AGPR0,
        _ => reg::VGPR0,
    };
    let bits = function.bits_of(result).filter(|_| variant < 3 && result.sub.is_none())?;
    let whole = file.tuple_at(4 * variant as u32, bits.div_ceil(32))?;
    let given = RegOperand::read(if bits == 16 { whole.part(SubReg::LO16)? } else { whole });
    let copy = Draft::new(function.subtarget(), op::COPY, [result, given].map(Operand::from));
    let entry = function.blocks().next()?;
    function.remove(inst);
    function.insert(entry, function.first_inst(entry), copy.view(), 0);
    Some(())
}

/// Lets the readers of the result of `inst` read one of its sources.
fn bypass(function: &mut Function, inst: Inst, variant: usize) -> Option<()> {
    let result = function.inst(inst).reg(0).filter(|r| r.is_def() && r.reg.virt().is_some())?;
    let sources = function.inst(inst).regs().filter(|source| source.reg.virt().is_some());
    let source =
        sources.filter(|source| !source.is_def() && source.reg != result.reg).nth(variant)?;
    only_if(function[result.reg.virt()?].def_count() == 1)?;
    let is_alike = function.bits_of(source) == function.bits_of(result)
        && (function.bank_of(source.reg) == function.bank_of(result.reg));
    function.remove(inst);
    for user in function.all_insts().filter(|_| is_alike).collect::<Vec<_>>() {
        let mut draft = function.inst(user).to_draft();
        for used in draft.regs_mut().filter(|used| used.reg == result.reg) {
            (used.reg, used.sub) = (source.reg, source.sub.then(used.sub)?);
        }
        function.replace(user, draft.view());
    }
    Some(())
}

fn clear_field(function: &mut Function, inst: Inst, variant: usize) -> Option<()> {
    let name =
        *[Name::CLAMP, Name::OMOD, Name::OFFSET].iter().chain(&Name::MODIFIERS).nth(variant)?;
    let position = function.opcode(inst).position(name)?;
    function.set_operand(inst, position, Operand::Imm(0));
    Some(())
}

/// Removes what an edit has left without a use, and the values of PHIs for edges that are gone.
fn tidy(function: &mut Function) -> Option<()> {
    liveness::connect(function);
    for inst in function.all_insts().collect::<Vec<_>>().into_iter().rev() {
        let (instruction, block) = (function.inst(inst), function.block_of(inst)?);
        let is_unread =
            |def: RegOperand| def.reg.virt().is_some_and(|r| function[r].use_count() == 0);
        if instruction.defs().next().is_some() && instruction.defs().all(is_unread) {
            function.remove(inst);
        } else if let (true, [from]) = (instruction.is_phi(), &function[block].predecessors[..]) {
            let at =
                instruction.operands.iter().position(|operand| operand.block() == Some(*from))?;
            let operands = [instruction.operands[0], instruction.operands[at - 1]];
            function.replace(inst, Draft::new(function.subtarget(), op::COPY, operands).view());
        }
    }
    Some(())
}

/// `sample` without the labels of blocks that can only be fallen into.
fn without_idle_labels(sample: &Sample) -> Sample {
    let (mut body, mut is_merged) = (String::new(), false);
    for line in sample.body.lines() {
        match line.trim().strip_suffix(':').filter(|label| label.starts_with("bb.")) {
            Some(label) => {
                let follows_branch = body.lines().last().is_some_and(|last| last.contains("%bb."));
                is_merged = !body.is_empty()
                    && !follows_branch
                    && !sample.body.contains(&format!("%{label}"));
                body.extend((!is_merged).then_some([line, "\n"]).into_iter().flatten());
            }
            None if is_merged && line.contains("liveins:") => {}
            None => body.extend([line, "\n"]),
        }
    }
    Sample { body, ..sample.clone() }
}

/// Less is simpler. A register that is given counts for less than one that is computed.
fn weight(sample: &Sample) -> usize {
    let of_line = |line: &str| match line {
        _ if line.contains("liveins:") => 0,
        _ if line.contains("COPY $") || line.contains("COPY killed $") => 8,
        _ => 10 + line.split(", ").filter(|operand| !operand.ends_with('0')).count(),
    };
    sample.body.lines().map(of_line).sum::<usize>() + sample.header.len()
}

/// The valid functions that are one step simpler than `sample`, simplest first.
fn simpler(sample: &Sample) -> Vec<Sample> {
    let Ok(function) = sample.function() else { return Vec::new() };
    let has_flags = sample.body.contains("dead ") || sample.body.contains("killed ");
    let edited = |edit: Edit, inst, variant| {
        let mut function = function.clone();
        edit(&mut function, inst, variant)?;
        tidy(&mut function)?;
        liveness::complete(&mut function, || has_flags);
        Some(sample.with_code(&function))
    };
    let places = function.all_insts().flat_map(|inst| (0..8).map(move |variant| (inst, variant)));
    let mut all: Vec<_> = places
        .flat_map(|(inst, variant)| EDITS.map(|edit| edited(edit, inst, variant)))
        .flatten()
        .collect();
    all.push(without_idle_labels(sample));
    for word in ["mode:", "stack:|{ id:", "machineFunctionInfo:|mode:|scratchRSrcReg:"] {
        let is_kept = |line: &&str| !word.split('|').any(|word| line.contains(word));
        let header = sample.header.split_inclusive('\n').filter(is_kept).collect();
        all.push(Sample { header, ..sample.clone() });
    }
    all.retain(|other| weight(other) < weight(sample));
    all.sort_by_cached_key(weight);
    all.dedup_by_key(|other| other.text());
    all
}

/// The simplest failure like `failure` that can be reached from it. One of the checker, whose
/// output came from no pass, stays as it is.
pub fn reduce(subject: Subject, mut failure: Failure) -> Failure {
    let own = |sample: &Sample| own_rewrites(sample, &mut Log::new(false)).unwrap_or_default();
    loop {
        let candidates = simpler(&failure.before);
        let rewrites: Box<dyn Iterator<Item = _>> = match subject {
            Subject::Checker => return failure,
            Subject::Passes => Box::new(candidates.iter().flat_map(own)),
            Subject::Llc => {
                Box::new(llc_rewrites(candidates.iter().flat_map(own).collect()).into_iter())
            }
        };
        let mut failures = rewrites.filter_map(|rewrite| rewrite.judge(0, &mut Tally::default()));
        let is_progress = |other: &Failure| {
            other.fault.is_like(&failure.fault) && weight(&other.before) < weight(&failure.before)
        };
        match failures.find(is_progress) {
            Some(smaller) => failure = smaller,
            None => return failure,
        }
    }
}
