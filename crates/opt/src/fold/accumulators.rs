//! Keeping values in AGPRs, where copying them to VGPRs and back would cost an instruction a dword.

use lanefold_mir::{
    Block, Draft, Function, Inst, Operand, Reg, RegFlags, RegOperand, VReg, only_if,
};
use lanefold_target::{Bank, Name, Property, RegClass, SubReg, classes, feature, op};
use rustc_hash::FxHashMap;

use super::WINDOW;
use super::tuples::pieces;
use crate::Rule;
use crate::editor::{Editor, Step};
use crate::moves::{self, LONGEST_CHAIN, copy};

fn is_in(function: &Function, register: impl Into<Reg>, bank: Bank) -> bool {
    function.bank_of(register.into()) == Some(bank)
}

fn accumulator_class(function: &Function, like: VReg) -> Option<RegClass> {
    function.subtarget().vector_class(Bank::Accumulator, function[like].class()?.bits())
}

/// What `operand` is a copy of, if that is a virtual register that never changes.
fn copied_from(function: &Function, operand: RegOperand) -> Option<RegOperand> {
    let def = Some(function.inst(moves::definition(function, operand)?))
        .filter(|def| def.opcode == op::COPY)?;
    let source = def.reg(1).filter(|source| {
        source.reg.virt().is_some_and(|register| function[register].def_count() <= 1)
    })?;
    Some(RegOperand { sub: source.sub.then(operand.sub)?, ..source.plain() })
}

/// `%t = REG_SEQUENCE ...` and `%a:areg = COPY %t` become `%a = REG_SEQUENCE ...`, with inline
/// constants written straight to AGPRs.
pub(super) fn build_tuple_in_place(editor: &mut Editor, inst: Inst) -> Option<()> {
    let instruction = Some(editor.inst(inst)).filter(|copy| copy.opcode == op::COPY)?;
    let result = instruction
        .reg(0)
        .filter(|result| result.sub.is_none() && is_in(editor, result.reg, Bank::Accumulator))?;
    let tuple = instruction.reg(1).filter(|tuple| tuple.sub.is_none())?;
    let def = moves::definition(editor, tuple)?;
    let sequence = Some(editor.inst(def)).filter(|def| def.opcode == op::REG_SEQUENCE)?;
    let (class, tuple_class) = (editor[result.reg.virt()?].class()?, editor.class_of(tuple.reg)?);

    let inline_constant = |(piece, part): (RegOperand, SubReg)| {
        moves::constant_through_copies(editor, piece)
            .filter(|&value| part.bits() == 32 && editor.subtarget().is_inline_32(value))
    };
    let is_elsewhere = |(piece, _): (RegOperand, SubReg)| {
        let origin = std::iter::successors(Some(piece), |&piece| {
            moves::source_of(editor.inst(moves::definition(editor, piece)?))?.reg()
        });
        let origin = origin
            .take(LONGEST_CHAIN)
            .take_while(|source| source.reg.virt().is_some() && source.sub.is_none())
            .last();
        origin.is_some_and(|origin| {
            !matches!(
                editor.bank_of(origin.reg),
                Some(Bank::Accumulator | Bank::VectorOrAccumulator)
            )
        })
    };
    let pieces: Vec<_> = pieces(sequence).map(|piece| (piece, inline_constant(piece))).collect();
    only_if(pieces.iter().any(|&(piece, constant)| constant.is_some() || is_elsewhere(piece)))?;
    // A scalar piece is read here in place of where the tuple was made, which must be the same
    // moment for each lane.
    let is_near = editor.block_of(def) == editor.block_of(inst);
    let is_stable =
        |piece: RegOperand| moves::definition(editor, piece).is_some() || piece.is(RegFlags::UNDEF);
    let is_per_lane = |piece: RegOperand| {
        tuple_class.bank() == Bank::Scalar || !is_in(editor, piece.reg, Bank::Scalar)
    };
    let may_move = |&((piece, _), constant): &((RegOperand, SubReg), Option<i64>)| {
        constant.is_some() || is_stable(piece) && (is_near || is_per_lane(piece))
    };
    only_if(class.bits() == tuple_class.bits() && pieces.iter().all(may_move))?;

    let mut steps = Vec::new();
    let mut operands = vec![result.into()];
    let mut staged = FxHashMap::default();
    for &((piece, part), constant) in &pieces {
        let piece = piece.plain();
        let wanted = tuple_class.part(part)?;
        let source = if let Some(value) = constant {
            let register = editor.new_vreg(classes::AGPR_32);
            let write = editor.draft(
                op::V_ACCVGPR_WRITE_B32_e64,
                [RegOperand::write(register).into(), Operand::Imm(value)],
            );
            steps.push(Step::InsertBefore(inst, write));
            RegOperand::read(register)
        } else if editor
            .class_of(piece.reg)?
            .part(piece.sub)
            .is_some_and(|own| wanted.includes(own))
        {
            piece
        } else {
            // gfx908 writes an AGPR only from a VGPR; going through one here lets equal pieces
            // share it.
            RegOperand::read(*staged.entry((piece.reg, piece.sub)).or_insert_with(|| {
                let register = editor.new_vreg(wanted);
                steps.push(Step::InsertBefore(inst, copy(editor, register, piece)));
                register
            }))
        };
        operands.extend([source.into(), Operand::Imm(part.number())]);
    }
    steps.push(Step::Replace(inst, editor.draft(op::REG_SEQUENCE, operands)));
    editor.commit(Rule::BuildInAgprs, &steps)?;
    pieces
        .iter()
        .filter(|(_, constant)| constant.is_none())
        .for_each(|((piece, _), _)| editor.extend_life(piece.reg));
    Some(())
}

/// A VGPR tuple that is put together from AGPRs for one user becomes an AGPR tuple, from gfx90a on.
#[inline]
pub(super) fn keep_tuple(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(editor.subtarget().has(feature::GFX90A_INSTS))?;
    let tuple =
        moves::sole_result(editor, inst).filter(|&tuple| is_in(editor, tuple, Bank::Vector))?;
    let in_accumulator = |(piece, part): (RegOperand, SubReg)| {
        // A constant is as cheap to make in a VGPR.
        only_if(moves::constant_through_copies(editor, piece).is_none())?;
        let mut origins =
            std::iter::successors(Some(piece.plain()), |&piece| copied_from(editor, piece))
                .take(LONGEST_CHAIN);
        Some([
            origins.find(|origin| is_in(editor, origin.reg, Bank::Accumulator))?.into(),
            Operand::Imm(part.number()),
        ])
    };
    let sources: Vec<_> = pieces(editor.inst(inst)).map(in_accumulator).collect::<Option<_>>()?;

    let (mut carrier, mut user) = (tuple, editor[tuple].only_user()?);
    for _ in 0..LONGEST_CHAIN {
        if editor.opcode(user) == op::COPY && editor.inst(user).reg(1)?.sub.is_none() {
            carrier = moves::sole_result(editor, user)?;
            user = editor[carrier].only_user()?;
        }
    }
    let mut draft = editor.inst(user).to_draft();
    let position = draft.operands.iter().position(|operand| operand.virt() == Some(carrier))?;
    let takes_either = draft.opcode.operands().get(position)?.class(editor.subtarget())?.bank()
        == Bank::VectorOrAccumulator;
    only_if(takes_either && draft.view().reg(position)?.sub.is_none())?;

    let register = editor.new_vreg(accumulator_class(editor, carrier)?);
    draft.operands[position].reg_mut()?.reg = register.into();
    let sequence = editor.draft(
        op::REG_SEQUENCE,
        [RegOperand::write(register).into()].into_iter().chain(sources.concat()),
    );
    let mut steps = vec![Step::InsertBefore(inst, sequence), Step::Replace(user, draft)];
    steps.extend((carrier == tuple).then_some(Step::Remove(inst)));
    editor.commit(Rule::KeepTupleInAgprs, &steps)?;
    sources
        .iter()
        .filter_map(|[source, _]| source.reg())
        .for_each(|source| editor.extend_life(source.reg));
    Some(())
}

/// The AGPRs that `operand` was copied from, directly or by way of one more copy.
fn accumulator_origin(function: &Function, operand: RegOperand) -> Option<RegOperand> {
    let origins = std::iter::successors(copied_from(function, operand), |&origin| {
        copied_from(function, origin)
    });
    origins.take(2).find(|origin| is_in(function, origin.reg, Bank::Accumulator))
}

/// The step that puts `draft` as early as it can go after `def`. The lanes that meet at a PHI are
/// all active only after the `SI_END_CF` that follows it.
fn right_after(function: &Function, def: Inst, draft: Draft) -> Option<Step> {
    let prologue_end = function.inst(def).is_phi().then(|| {
        let is_phi = |&next: &Inst| function.inst(next).is_phi();
        let last_phi = function.code_after(def).take_while(is_phi).last().unwrap_or(def);
        let is_reader = |next| draft.view().defs().any(|made| function.inst(next).reads(made.reg));
        let code = function.code_after(last_phi).take(WINDOW).take_while(|&next| !is_reader(next));
        code.filter(|&next| function.opcode(next) == op::SI_END_CF).last().unwrap_or(last_phi)
    });
    (!function.opcode(def).has(Property::TERMINATOR))
        .then(|| Step::InsertAfter(prologue_end.unwrap_or(def), draft))
}

/// A VGPR PHI with a value from AGPRs becomes an AGPR PHI; its copies can then cancel against their
/// neighbours.
#[inline]
pub(super) fn keep_phi(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(editor.subtarget().has(feature::MAI_INSTS))?;
    let result =
        moves::sole_result(editor, inst).filter(|&result| is_in(editor, result, Bank::Vector))?;
    let mut phi = editor.inst(inst).to_draft();
    let origin =
        phi.view().regs().skip(1).filter_map(|value| accumulator_origin(editor, value)).last()?;
    let class =
        editor.class_of(origin.reg)?.part(origin.sub).filter(|class| class.is_allocatable())?;
    let defs: Vec<_> = phi
        .view()
        .regs()
        .skip(1)
        .map(|value| moves::definition(editor, value))
        .collect::<Option<_>>()?;

    let mut steps = Vec::new();
    let mut read_later = Vec::new();
    for (value, def) in phi.regs_mut().skip(1).zip(defs) {
        if let Some(origin) = accumulator_origin(editor, *value) {
            read_later.push(origin.reg);
            *value = origin;
            continue;
        }
        let source = value.plain();
        // On gfx908 a scalar reaches an AGPR only through a VGPR, and the write keeps that one in
        // use.
        let from_scalar = copied_from(editor, *value)
            .is_some_and(|origin| is_in(editor, origin.reg, Bank::Scalar));
        let needs_write = class.bits() == 32
            && from_scalar
            && editor.subtarget().copies_agprs_through_vgprs()
            && value.reg.virt().is_some_and(|register| editor[register].use_count() > 1);
        let register = editor.new_vreg(class);
        let opcode = if needs_write { op::V_ACCVGPR_WRITE_B32_e64 } else { op::COPY };
        steps.push(right_after(
            editor,
            def,
            editor.draft(opcode, [RegOperand::write(register).into(), source.into()]),
        )?);
        read_later.push(source.reg);
        *value = RegOperand::read(register);
    }
    let merged = editor.new_vreg(class);
    phi.operands[0] = RegOperand::write(merged).into();
    steps.extend([
        Step::Replace(inst, phi),
        right_after(editor, inst, copy(editor, result, RegOperand::read(merged)))?,
    ]);
    editor.commit(Rule::KeepPhiInAgprs, &steps)?;
    read_later.into_iter().for_each(|register| editor.extend_life(register));
    Some(())
}

/// A load whose result only goes to AGPRs, through copies and tuples, loads into AGPRs, from gfx90a
/// on.
#[inline]
pub(super) fn load_directly(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(editor.subtarget().has(feature::GFX90A_INSTS))?;
    let opcode = editor.opcode(inst);
    // What an atomic stores and what it returns have to be in the same file.
    let has_more_data = opcode.operands().iter().skip(1).any(|operand| {
        matches!(operand.name, Name::VDATA | Name::VDATA_IN | Name::VDST_IN | Name::DATA0)
            || operand.tied_to().is_some()
    });
    let loaded = moves::sole_result(editor, inst).filter(|&loaded| {
        editor[loaded].use_count() > 0 && !is_in(editor, loaded, Bank::Accumulator)
    })?;
    only_if(opcode.def_count() == 1 && !has_more_data && !is_in(editor, loaded, Bank::Scalar))?;

    let mut carriers = vec![loaded];
    let mut visited = 0;
    while let Some(&carrier) = carriers.get(visited).filter(|_| carriers.len() <= 64) {
        visited += 1;
        for user in editor.users(carrier) {
            only_if(matches!(editor.opcode(user), op::COPY | op::REG_SEQUENCE))?;
            let next = moves::sole_result(editor, user)?;
            if !is_in(editor, next, Bank::Accumulator) && !carriers.contains(&next) {
                carriers.push(next);
            }
        }
    }
    only_if(visited == carriers.len())?;
    let steps = carriers
        .into_iter()
        .map(|carrier| Some(Step::Reclassify(carrier, accumulator_class(editor, carrier)?)));
    editor.commit(Rule::LoadIntoAgprs, &steps.collect::<Option<Vec<_>>>()?)
}

/// gfx908 copies between AGPRs through a VGPR. For an AGPR that several PHIs of `block` take, that
/// is done once.
pub(super) fn share_reads_between_phis(editor: &mut Editor, block: Block) -> Option<()> {
    only_if(editor.subtarget().copies_agprs_through_vgprs())?;
    let mut groups: Vec<(RegOperand, Vec<Inst>)> = Vec::new();
    let mut group_of = FxHashMap::default();
    for phi in editor.insts(block).take_while(|&inst| editor.opcode(inst) == op::PHI) {
        let mut operands = editor.inst(phi).regs();
        let is_accumulator =
            operands.next().is_some_and(|result| is_in(editor, result.reg, Bank::Accumulator));
        for value in operands.filter(|value| is_accumulator && !value.sub.is_none()) {
            let group = *group_of.entry((value.reg, value.sub)).or_insert(groups.len());
            if group == groups.len() {
                groups.push((value.plain(), Vec::new()));
            }
            groups[group].1.push(phi);
        }
    }
    groups
        .into_iter()
        .filter(|(_, phis)| phis.len() > 1)
        .for_each(|(value, phis)| _ = share_read(editor, value, phis));
    Some(())
}

fn share_read(editor: &mut Editor, value: RegOperand, mut phis: Vec<Inst>) -> Option<()> {
    let def = moves::definition(editor, value)
        .filter(|_| value.sub.bits() == 32 && is_in(editor, value.reg, Bank::Accumulator))?;
    let (vector, accumulator) =
        (editor.new_vreg(classes::VGPR_32), editor.new_vreg(classes::AGPR_32));
    let read =
        editor.draft(op::V_ACCVGPR_READ_B32_e64, [RegOperand::write(vector).into(), value.into()]);
    // Each goes right after the definition, so the later one is listed first.
    let mut steps = vec![
        right_after(editor, def, copy(editor, accumulator, RegOperand::read(vector)))?,
        right_after(editor, def, read)?,
    ];
    phis.dedup();
    for phi in phis {
        let mut draft = editor.inst(phi).to_draft();
        draft
            .regs_mut()
            .skip(1)
            .filter(|used| used.same_place(value))
            .for_each(|used| *used = RegOperand::read(accumulator));
        steps.push(Step::Replace(phi, draft));
    }
    editor.commit(Rule::ShareAgprRead, &steps)
}
