//! `t = x; x = y; y = t` becomes `t = x; V_SWAP x, y`, and the first move goes too if `t` is not
//! read.

use lanefold_mir::{Draft, Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Generation, SubReg, op, reg};

use crate::Rule;
use crate::editor::{Editor, Step};

/// How many instructions after the first move the last may come.
const WINDOW: usize = 16;

/// The result and source of a move between registers.
#[inline]
fn register_move(function: &Function, inst: Inst) -> Option<(RegOperand, RegOperand)> {
    let instruction = function.inst(inst);
    only_if(matches!(instruction.opcode, op::COPY | op::V_MOV_B32_e32 | op::V_MOV_B16_t16_e32))?;
    instruction.reg(0).zip(instruction.reg(1))
}

#[inline]
pub(super) fn run(editor: &mut Editor, first: Inst) -> Option<()> {
    exchange(editor, Rule::Swap, first)
}

/// The same where `x` or `y` is read before `x` changes, which stops llc.
#[inline]
pub(crate) fn swap_past_reads(editor: &mut Editor, first: Inst) -> Option<()> {
    exchange(editor, Rule::SwapPastReads, first)
}

#[inline]
fn exchange(editor: &mut Editor, rule: Rule, first: Inst) -> Option<()> {
    only_if(editor.subtarget().generation() >= Generation::Gfx9)?;
    let (t, x) = register_move(editor, first)?;
    let is_vector = |register: RegOperand| editor.bank_of(register.reg) == Some(Bank::Vector);
    // In SSA form no virtual register is written twice.
    let is_written_once = editor.environment.properties.is_ssa && x.reg.virt().is_some();
    only_if(is_vector(x) && !is_written_once && !t.overlaps(x))?;

    let (second, last, y) = editor.code_after(first).take(WINDOW).find_map(|last| {
        let (y, _) = register_move(editor, last).filter(|&(y, source)| {
            source.same_place(t)
                && !source.is(RegFlags::UNDEF)
                && is_vector(y)
                && !y.overlaps(x)
                && !y.overlaps(t)
        })?;
        Some((middle_move(editor, [first, last], [t, x, y], rule == Rule::SwapPastReads)?, last, y))
    })?;

    let bits = editor
        .bits_of(t)
        .filter(|&bits| Some(bits) == editor.bits_of(x) && Some(bits) == editor.bits_of(y))?;
    let extra: Vec<_> = editor
        .inst(second)
        .extra_implicit()
        .iter()
        .copied()
        .filter(|operand| operand.phys() != Some(reg::EXEC))
        .collect();
    only_if(extra.is_empty() || bits <= 32)?;
    let (_, y) = register_move(editor, second)?;
    let mut steps = Vec::new();
    for offset in (0..bits).step_by(32) {
        let mut swap = swap_of(editor, [x, y], bits, offset)?;
        swap.operands.extend_from_slice(&extra);
        steps.push(Step::InsertBefore(second, swap));
    }
    steps.push(Step::Remove(second));
    steps.extend(removal(editor, last));

    // A later write of one part of `t` needs an earlier one, which this move may be.
    let is_only_for_swap = t
        .reg
        .virt()
        .map(|register| &editor[register])
        .is_some_and(|data| data.use_count() == 1 && (data.def_count() == 1 || t.reads()));
    let mut kept = editor.inst(first).to_draft();
    kept.operands[1] = x.without(RegFlags::KILLED).into();
    kept.operands.retain(|operand| {
        !operand.reg().is_some_and(|used| used.is(RegFlags::KILLED) && used.overlaps(x))
    });
    steps.extend(if is_only_for_swap {
        removal(editor, first)
    } else {
        vec![Step::Replace(first, kept)]
    });
    let passed: Vec<_> = editor.code_until(first, second).collect();
    editor.commit(rule, &steps)?;
    passed.into_iter().for_each(|inst| editor.clear_kills(inst, |killed| killed.overlaps(x)));
    Some(())
}

/// Removes a move. A tuple that it claims to write must still count as written there, and keep the
/// value that the swap has put into it.
fn removal(editor: &Editor, inst: Inst) -> Vec<Step> {
    let declare = |tuple: RegOperand| {
        let mut draft = editor.draft(op::IMPLICIT_DEF, [RegOperand::write(tuple.reg).into()]);
        if tuple.reg.phys().is_some()
            && editor.inst(inst).reg(0).is_some_and(|moved| moved.overlaps(tuple))
        {
            draft.operands.push(RegOperand::read(tuple.reg).with(RegFlags::IMPLICIT).into());
        }
        Step::InsertBefore(inst, draft)
    };
    editor.inst(inst).defs().skip(1).map(declare).chain([Step::Remove(inst)]).collect()
}

/// The move `x = y` between `first` and `last`, if `y` can take its new value there and not only at
/// `last`.
fn middle_move(
    function: &Function,
    [first, last]: [Inst; 2],
    [t, x, y]: [RegOperand; 3],
    allows_early_reads: bool,
) -> Option<Inst> {
    let mut middle = None;
    for inst in function.code_until(first, last) {
        let instruction = function.inst(inst);
        let is_middle = middle.is_none()
            && register_move(function, inst)
                .is_some_and(|(to, from)| to.same_place(x) && from.same_place(y));
        // Each move is only for the lanes that are active at the time.
        let writes = [t, y, RegOperand::read(reg::EXEC)]
            .into_iter()
            .any(|place| function.writes(inst, place));
        let reads = instruction.reads_part(x) || !is_middle && instruction.reads_part(y);
        let is_harmless = allows_early_reads && middle.is_none();
        only_if(!writes && (!reads || is_harmless) && (is_middle || !function.writes(inst, x)))?;
        middle = middle.or(is_middle.then_some(inst));
    }
    let is_indexed = |inst| function.inst(inst).reads(reg::M0);
    middle.filter(|&middle| ![first, middle, last].into_iter().any(is_indexed))
}

/// The swap of the dword at `offset` of two registers of `bits` bits.
fn swap_of(editor: &Editor, registers: [RegOperand; 2], bits: u32, offset: u32) -> Option<Draft> {
    let part = if bits <= 32 { SubReg::NONE } else { SubReg::dword(offset / 32)? };
    let piece = |register: RegOperand| match register.reg.phys() {
        Some(whole) => Some(RegOperand { reg: whole.part(part)?.into(), ..register.plain() }),
        None => Some(RegOperand { sub: register.sub.then(part)?, ..register.plain() }),
    };
    let (x, y) = (piece(registers[0])?, piece(registers[1])?);
    let written = |register: RegOperand| RegOperand { flags: RegFlags::DEF, ..register };
    let opcode = if bits == 16 { op::V_SWAP_B16 } else { op::V_SWAP_B32 };
    Some(editor.draft(opcode, [written(x), written(y), y, x].map(Operand::from)))
}
