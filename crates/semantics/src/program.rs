//! A function as blocks of steps, each of which a machine can take.
//!
//! Most steps are instructions. The others say what a PHI and the control-flow pseudos become: a
//! PHI is a copy at the end of each predecessor, made for the lanes that are active there, and one
//! more at its own place.

use std::cell::OnceCell;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lanefold_mir::{Block, Function, Inst, Operand, RegFlags, RegOperand, print_register};
use lanefold_target::{Kind, Opcode, PhysReg, Property, UnitSet, op, reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cell::{Layout, Place, general_registers};
use crate::context::Context;
use crate::meaning::Meaning;
use crate::{Cell, Lanes, Machine, Word, control, opaque, pseudo};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    /// An index into the program's meanings.
    Run(u16),
    Branch,
    Finish,
    /// The operand of a PHI that this block gives it.
    GivePhi(u16),
    TakePhi,
    EnterElse,
    /// The lanes of an `SI_END_CF` come back, ahead of its own place.
    Rejoin,
}

/// An instruction, or one part of what it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The instruction.
    pub inst: Inst,
    action: Action,
}

/// Where a wave goes after a step.
#[derive(Clone, Copy)]
pub enum Flow<'m> {
    /// On to the next step, or past the last one to the block's [successor](Program::falls_to).
    Next,
    /// To `target` if `condition` holds, and else on.
    #[allow(missing_docs)]
    Branch { condition: Word<'m>, target: Block },
    /// Nowhere: the function has ended.
    End,
}

/// An instruction that cannot even be taken as opaque, such as an indirect branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsupported(pub Inst);

/// A [verified](lanefold_mir::verify) function, ready to run.
pub struct Program<'f> {
    /// The function.
    pub function: &'f Function,
    pub(crate) layout: Layout,
    meanings: Vec<Meaning>,
    steps: Vec<Step>,
    ranges: SecondaryMap<Block, Range<u32>>,
    exposed_to_calls: OnceCell<Vec<PhysReg>>,
}

impl<'f> Program<'f> {
    /// Prepares `function`.
    pub fn new(function: &'f Function) -> Program<'f> {
        let mut program = Program {
            function,
            layout: Layout::of(function),
            meanings: Vec::new(),
            steps: Vec::with_capacity(function.inst_capacity()),
            ranges: SecondaryMap::new(),
            exposed_to_calls: OnceCell::new(),
        };
        let mut given = SecondaryMap::<Block, Vec<Step>>::new();
        for inst in function.blocks().flat_map(|block| program.phis(block)) {
            for (position, operand) in function.inst(inst).operands.iter().enumerate() {
                if let Some(from) = operand.block() {
                    given[from].push(Step { inst, action: Action::GivePhi(position as u16 - 1) });
                }
            }
        }
        let mut numbers = FxHashMap::default();
        for block in function.blocks() {
            let start = program.steps.len();
            program.add_instructions(block, &mut numbers);
            program.add_early_rejoin(start);
            program.add_prologue(block, start);
            program.add_epilogue(&given[block], start);
            program.ranges[block] = start as u32..program.steps.len() as u32;
        }
        program
    }

    fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + use<'f> {
        let function = self.function;
        function.insts(block).take_while(move |&inst| function.inst(inst).is_phi())
    }

    fn is_vector_phi(&self, inst: Inst) -> bool {
        let result = self.function.inst(inst).reg(0).and_then(|result| self.layout.place(result));
        result.is_some_and(|place| place.first.is_vector())
    }

    /// Adds the steps of all but the PHIs. The branch of a pseudo follows the terminators after it,
    /// as it will when it is lowered.
    fn add_instructions(&mut self, block: Block, numbers: &mut FxHashMap<Opcode, u16>) {
        let mut pending = None;
        for inst in self.function.insts(block).skip(self.phis(block).count()) {
            let opcode = self.function.opcode(inst);
            let is_pseudo = control::masks_and_branches(opcode);
            let action = if opcode.has(Property::RETURN) {
                Action::Finish
            } else if !is_pseudo && (opcode.has(Property::BRANCH) || opcode == op::SI_BR_UNDEF) {
                Action::Branch
            } else {
                Action::Run(*numbers.entry(opcode).or_insert_with(|| {
                    self.meanings.push(Meaning::of(opcode));
                    self.meanings.len() as u16 - 1
                }))
            };
            if is_pseudo || !matches!(action, Action::Run(_)) {
                self.steps.extend(pending.take());
            }
            self.steps.push(Step { inst, action });
            pending = pending.or(is_pseudo.then_some(Step { inst, action: Action::Branch }));
        }
        self.steps.extend(pending);
    }

    /// `SI_END_CF` acts from the top of its block: the copies that passes leave above it are for
    /// all the lanes that meet there.
    fn add_early_rejoin(&mut self, start: usize) {
        let (function, steps) = (self.function, &self.steps[start..]);
        let is_copy = |step: &&Step| {
            let instruction = function.inst(step.inst);
            let is_virtual = |operand: RegOperand| {
                operand.is(RegFlags::IMPLICIT) || operand.reg.virt().is_some()
            };
            match instruction.opcode {
                op::COPY | op::REG_SEQUENCE | op::IMPLICIT_DEF => {
                    instruction.regs().all(is_virtual)
                }
                // Scalar code between them does not care.
                opcode => {
                    opcode.is(Kind::SALU)
                        && !opcode.has(Property::SIDE_EFFECTS | Property::TERMINATOR)
                        && instruction
                            .regs()
                            .all(|operand| !operand.overlaps(RegOperand::read(reg::EXEC)))
                }
            }
        };
        let copies = steps.iter().take_while(is_copy).count();
        let Some(&Step { inst, .. }) =
            steps.get(copies).filter(|step| function.opcode(step.inst) == op::SI_END_CF)
        else {
            return;
        };
        let is_mask_made = |step: &Step| {
            function.inst(inst).reg(0).is_some_and(|mask| function.writes(step.inst, mask))
        };
        if copies > 0 && !steps[..copies].iter().any(is_mask_made) {
            self.steps.insert(start, Step { inst, action: Action::Rejoin });
        }
    }

    /// Adds the PHIs of the block whose steps begin at `start`. Those of vectors are for the lanes
    /// that the block restores.
    fn add_prologue(&mut self, block: Block, start: usize) {
        let function = self.function;
        let mut restored = start;
        let is_else = |step: &Step| function.opcode(step.inst) == op::SI_ELSE;
        if let Some(place) = self.steps[start..].iter().position(is_else) {
            let inst = self.steps[start + place].inst;
            let is_mask_made = |step: &Step| {
                let mut read =
                    function.inst(inst).reg(1).into_iter().chain([RegOperand::read(reg::EXEC)]);
                read.any(|mask| function.writes(step.inst, mask))
            };
            restored +=
                self.steps[start..][..place].iter().rposition(is_mask_made).map_or(0, |at| at + 1);
            self.steps.insert(restored, Step { inst, action: Action::EnterElse });
            restored += 1;
        }
        let taken = self.phis(block).map(|inst| Step { inst, action: Action::TakePhi });
        let (vectors, scalars): (Vec<_>, Vec<_>) =
            taken.partition(|step| self.is_vector_phi(step.inst));
        if !vectors.is_empty() {
            let restores = |step: &&Step| {
                let instruction = function.inst(step.inst);
                let widens = matches!(
                    instruction.opcode,
                    op::S_OR_B32 | op::S_OR_B64 | op::S_OR_SAVEEXEC_B32 | op::S_OR_SAVEEXEC_B64
                );
                instruction.opcode == op::SI_END_CF
                    || widens
                        && instruction.reads(reg::EXEC)
                        && function.writes(step.inst, RegOperand::read(reg::EXEC))
            };
            let leading = self.steps[restored..].iter().take_while(restores).count();
            let ends = |step: &Step| function.opcode(step.inst) == op::SI_END_CF;
            let last = self.steps[restored + leading..].iter().rposition(ends).map(|at| at + 1);
            for at in last.into_iter().chain([0]).map(|at| restored + leading + at) {
                self.steps.splice(at..at, vectors.iter().copied());
            }
        }
        self.steps.splice(start..start, scalars);
    }

    /// Adds the copies for the PHIs of successors: of vectors before a terminator changes exec, and
    /// of scalars after it has made its mask.
    fn add_epilogue(&mut self, given: &[Step], start: usize) {
        let (vectors, scalars): (Vec<Step>, Vec<Step>) =
            given.iter().partition(|step| self.is_vector_phi(step.inst));
        let is_terminator = |step: &Step| {
            step.action != Action::EnterElse
                && self.function.opcode(step.inst).has(Property::TERMINATOR)
        };
        let steps = &self.steps[start..];
        let first_branch = steps.iter().position(|step| step.action == Action::Branch);
        let places = [first_branch, steps.iter().position(is_terminator)]
            .map(|at| start + at.unwrap_or(steps.len()));
        for (at, copies) in places.into_iter().zip([scalars, vectors]) {
            self.steps.splice(at..at, copies);
        }
    }

    /// Whether `opcode` is more than opaque, at least with its usual operands.
    pub fn has_semantics(opcode: Opcode) -> bool {
        opcode.has(Property::BRANCH) || !matches!(Meaning::of(opcode), Meaning::Opaque)
    }

    /// How many lanes its wave has.
    pub fn wave_size(&self) -> u32 {
        if self.function.subtarget().is_wave32() { 32 } else { 64 }
    }

    /// One more than the highest [index](Cell::index) of a cell.
    pub fn cell_count(&self) -> usize {
        self.layout.cell_count
    }

    /// The steps of a block.
    pub fn steps(&self, block: Block) -> &[Step] {
        let range = &self.ranges[block];
        &self.steps[range.start as usize..range.end as usize]
    }

    /// The block after the last step of `block`. Without one, the function ends there.
    pub fn falls_to(&self, block: Block) -> Option<Block> {
        let is_successor =
            |next: &Block| self.function[block].successor_blocks().any(|to| to == *next);
        self.function.fallthrough(block).filter(is_successor)
    }

    /// The block that `step` may branch to.
    pub fn target(&self, step: Step) -> Option<Block> {
        control::target(self.function.inst(step.inst)).filter(|_| step.action == Action::Branch)
    }

    /// Whether `step` is a branch that is taken when no lane is active.
    pub fn skips(&self, step: Step) -> bool {
        control::skips(self.function.opcode(step.inst))
    }

    /// Whether `step` is a branch that is taken while some lane is active.
    pub fn repeats(&self, step: Step) -> bool {
        control::repeats(self.function.opcode(step.inst))
    }

    /// Whether `step` is anything but the copy that a predecessor makes for a PHI.
    pub fn is_instruction(&self, step: Step) -> bool {
        !matches!(step.action, Action::GivePhi(_))
    }

    /// The cells that a call at `inst` leaves undefined, of those that the function names.
    pub(crate) fn clobbered(&self, inst: Inst) -> impl Iterator<Item = Cell> {
        let masks = self.function.inst(inst).operands.iter().filter_map(|operand| match operand {
            Operand::Mask(mask) => Some(&self.function.masks[*mask].1),
            _ => None,
        });
        masks.flat_map(|preserved| {
            let exposed = self.exposed_to_calls.get_or_init(|| {
                let operands =
                    self.function.all_insts().flat_map(|inst| self.function.inst(inst).regs());
                let named: UnitSet = operands.filter_map(|operand| operand.reg.phys()).collect();
                let reserved = &self.function.environment.reserved;
                let general = general_registers().filter(|&register| !reserved.overlaps(register));
                let all = general.chain([reg::VCC_LO, reg::VCC_HI, reg::SCC, reg::M0]);
                all.filter(|&register| named.overlaps(register)).collect()
            });
            exposed
                .iter()
                .filter(|&&register| !preserved.covers(register))
                .map(|&register| Cell::of(register))
        })
    }

    /// An implicit VCC or exec is as wide as the wave, however it is written.
    pub(crate) fn sized(&self, operand: RegOperand) -> RegOperand {
        let subtarget = self.function.subtarget();
        match operand.reg.phys().filter(|_| operand.is(RegFlags::IMPLICIT)) {
            Some(reg::VCC) => RegOperand { reg: subtarget.vcc().into(), ..operand },
            Some(reg::EXEC) => RegOperand { reg: subtarget.exec().into(), ..operand },
            _ => operand,
        }
    }

    /// The cells in which a call or a return at `inst` passes values: those that it reads, and
    /// those that it writes. The code on the other side finds them by their registers.
    pub fn passed(&self, inst: Inst) -> [Vec<Cell>; 2] {
        let instruction = self.function.inst(inst);
        let opcode = instruction.opcode;
        if !opcode.has(Property::CALL) && !control::returns(opcode) {
            return Default::default();
        }
        [false, true].map(|is_def| {
            let undeclared = instruction.operands.iter().skip(opcode.operands().len());
            let registers = undeclared.filter_map(Operand::reg).filter(|it| it.is_def() == is_def);
            let places = registers.filter_map(|register| self.layout.place(self.sized(register)));
            places.flat_map(Place::cells).collect()
        })
    }

    /// The cells that `step` may write.
    pub fn written(&self, step: Step) -> SmallVec<[Cell; 8]> {
        let instruction = self.function.inst(step.inst);
        let declared = instruction.opcode.implicit_defs().iter();
        let declared =
            declared.map(|&register| RegOperand::write(register).with(RegFlags::IMPLICIT));
        let places = instruction
            .defs()
            .chain(declared)
            .filter_map(|result| self.layout.place(self.sized(result)));
        match step.action {
            Action::GivePhi(_) => places.map(Layout::incoming).flat_map(Place::cells).collect(),
            _ => places.flat_map(Place::cells).chain(self.clobbered(step.inst)).collect(),
        }
    }

    /// A cell as the input named it, such as `$vgpr3` or `%7.sub1`.
    pub fn name_of(&self, cell: Cell) -> String {
        let Some((register, dword)) = self.layout.owner(cell) else {
            return cell.register().unwrap_or(PhysReg::NONE).to_string();
        };
        let as_read = self.function[register].number_as_read.map(|number| format!("%{number}"));
        let name = as_read.unwrap_or_else(|| print_register(self.function, register.into()));
        let is_tuple = self.function[register].class().is_some_and(|class| class.bits() > 32);
        if is_tuple { format!("{name}.sub{dword}") } else { name }
    }

    /// Takes one step on `machine`.
    pub fn take<'m>(&self, step: Step, machine: &'m dyn Machine) -> Result<Flow<'m>, Unsupported> {
        let instruction = self.function.inst(step.inst);
        let cx = Context { machine, program: self, inst: step.inst, instruction };
        let result = || cx.place(cx.operand(0)?);
        let done = match step.action {
            Action::Branch => return control::branch(cx).ok_or(Unsupported(step.inst)),
            Action::Finish => {
                return control::finish(cx).map(|()| Flow::End).ok_or(Unsupported(step.inst));
            }
            Action::Run(number) => {
                self.meanings[usize::from(number)].run(cx).or_else(|| opaque::run(cx))
            }
            Action::Rejoin => control::rejoin(cx),
            Action::EnterElse => control::enter_else(cx),
            Action::GivePhi(position) => result().and_then(|result| {
                pseudo::copy(
                    cx,
                    Layout::incoming(result),
                    cx.operand(position.into())?,
                    Lanes::Active,
                )
            }),
            Action::TakePhi => result().map(|result| {
                for (from, to) in Layout::incoming(result).cells().zip(result.cells()) {
                    machine.write(to, machine.read(from, Lanes::Active), Lanes::Active);
                }
            }),
        };
        done.map(|()| Flow::Next).ok_or(Unsupported(step.inst))
    }
}
