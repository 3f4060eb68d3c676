//! The logical operations on lane masks, and their forms that save exec and then write it.

use lanefold_mir::{Draft, Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Kind, Opcode, PhysReg, Subtarget, feature, op, reg};

use super::{for_wave, is_exec};

/// The truth table of an operation on two masks: bit `2 * a + b` is its result for `a` and `b`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Table(u8);

impl Table {
    pub const FIRST: Table = Table(0b1100);
    pub const AND: Table = Table(0b1000);
    pub const AND_NOT: Table = Table(0b0100);
    pub const OR: Table = Table(0b1110);
    const OR_NOT: Table = Table(0b1101);
    const XOR: Table = Table(0b0110);

    pub fn all() -> impl Iterator<Item = Table> {
        (0..16).map(Table)
    }

    pub fn at(self, a: bool, b: bool) -> bool {
        self.0 >> (2 * u8::from(a) + u8::from(b)) & 1 != 0
    }

    /// The operation on each bit of two bytes.
    pub fn on(self, [a, b]: [u8; 2]) -> u8 {
        let rows = [!a & !b, !a & b, a & !b, a & b].into_iter().enumerate();
        rows.filter(|(row, _)| self.0 >> row & 1 != 0).fold(0, |all, (_, bits)| all | bits)
    }

    pub const fn inverted(self) -> Table {
        Table(!self.0 & 0b1111)
    }

    /// The same operation with its sources exchanged.
    fn commuted(self) -> Table {
        Table(self.on([0b1010, 0b1100]) & 0b1111)
    }
}

/// One operation. Each opcode is given for wave32 and for wave64.
struct Row {
    table: Table,
    plain: [Opcode; 2],
    /// Computes `op(exec, source)`.
    exec_first: [Opcode; 2],
    /// Computes `op(source, exec)`.
    exec_second: [Opcode; 2],
}

const fn row(table: Table, plain: [Opcode; 2], saving: [Opcode; 2]) -> Row {
    Row { table, plain, exec_first: saving, exec_second: saving }
}

// `S_ANDN2_SAVEEXEC` inverts exec and not its source; the N1 forms, from gfx9 on, invert the
// source.
const ROWS: [Row; 8] = {
    use op::*;
    [
        row(Table::AND, [S_AND_B32, S_AND_B64], [S_AND_SAVEEXEC_B32, S_AND_SAVEEXEC_B64]),
        row(Table::OR, [S_OR_B32, S_OR_B64], [S_OR_SAVEEXEC_B32, S_OR_SAVEEXEC_B64]),
        row(Table::XOR, [S_XOR_B32, S_XOR_B64], [S_XOR_SAVEEXEC_B32, S_XOR_SAVEEXEC_B64]),
        row(
            Table::AND.inverted(),
            [S_NAND_B32, S_NAND_B64],
            [S_NAND_SAVEEXEC_B32, S_NAND_SAVEEXEC_B64],
        ),
        row(Table::OR.inverted(), [S_NOR_B32, S_NOR_B64], [S_NOR_SAVEEXEC_B32, S_NOR_SAVEEXEC_B64]),
        row(
            Table::XOR.inverted(),
            [S_XNOR_B32, S_XNOR_B64],
            [S_XNOR_SAVEEXEC_B32, S_XNOR_SAVEEXEC_B64],
        ),
        Row {
            table: Table::AND_NOT,
            plain: [S_ANDN2_B32, S_ANDN2_B64],
            exec_first: [S_ANDN1_SAVEEXEC_B32, S_ANDN1_SAVEEXEC_B64],
            exec_second: [S_ANDN2_SAVEEXEC_B32, S_ANDN2_SAVEEXEC_B64],
        },
        Row {
            table: Table::OR_NOT,
            plain: [S_ORN2_B32, S_ORN2_B64],
            exec_first: [S_ORN1_SAVEEXEC_B32, S_ORN1_SAVEEXEC_B64],
            exec_second: [S_ORN2_SAVEEXEC_B32, S_ORN2_SAVEEXEC_B64],
        },
    ]
};
const MOVE: [Opcode; 2] = [op::S_MOV_B32, op::S_MOV_B64];
const NOT: [Opcode; 2] = [op::S_NOT_B32, op::S_NOT_B64];

fn row_of(subtarget: &Subtarget, opcode: Opcode) -> Option<&'static Row> {
    ROWS.iter().find(|row| for_wave(subtarget, row.plain) == opcode)
}

/// Whether `opcode` is a logical operation on whole lane masks.
pub(crate) fn is_mask_operation(subtarget: &Subtarget, opcode: Opcode) -> bool {
    row_of(subtarget, opcode).is_some()
}

/// The saving form of `opcode`, where exec is its first source or else its second.
pub(crate) fn saving_form(
    subtarget: &Subtarget,
    opcode: Opcode,
    exec_is_first: bool,
) -> Option<Opcode> {
    let row = row_of(subtarget, opcode)?;
    only_if(exec_is_first || row.exec_first == row.exec_second)?;
    row.saving(subtarget, true)
}

impl Row {
    fn saving(&self, subtarget: &Subtarget, exec_is_first: bool) -> Option<Opcode> {
        let opcodes = if exec_is_first { self.exec_first } else { self.exec_second };
        let exists = opcodes == self.exec_second || subtarget.has(feature::GFX9_INSTS);
        exists.then(|| for_wave(subtarget, opcodes))
    }
}

/// A move of a whole lane mask or a logical operation on such masks, in physical registers.
#[derive(Clone, Copy)]
pub(crate) struct Logic {
    pub result: PhysReg,
    /// Where the old exec goes, if this is one of the saving forms.
    pub saved: Option<PhysReg>,
    pub table: Table,
    pub sources: [Operand; 2],
}

impl Logic {
    pub fn copy(result: PhysReg, source: Operand) -> Logic {
        Logic { result, saved: None, table: Table::FIRST, sources: [source; 2] }
    }

    #[inline]
    pub fn of(function: &Function, inst: Inst) -> Option<Logic> {
        let (subtarget, instruction) = (function.subtarget(), function.inst(inst));
        only_if(instruction.opcode.is(Kind::SOP1 | Kind::SOP2))?;
        let is = |opcodes| for_wave(subtarget, opcodes) == instruction.opcode;
        let source = |position: usize| instruction.operands[position].plain();
        let (result, exec) = (instruction.operands.first()?.phys()?, subtarget.exec());
        let saving = |table, sources| Logic { result: exec, saved: Some(result), table, sources };
        let read_exec = RegOperand::read(exec).into();
        let logic = match () {
            () if is(MOVE) => Logic::copy(result, source(1)),
            () if is(NOT) => {
                Logic { table: Table::FIRST.inverted(), ..Logic::copy(result, source(1)) }
            }
            () => ROWS.iter().find_map(|row @ &Row { table, .. }| match () {
                () if is(row.plain) => {
                    Some(Logic { result, saved: None, table, sources: [1, 2].map(source) })
                }
                () if is(row.exec_first) => Some(saving(table, [read_exec, source(1)])),
                () => is(row.exec_second).then(|| saving(table, [source(1), read_exec])),
            })?,
        };
        // A part of exec, or a flag that is read as a number, is no mask.
        let is_mask = |register: PhysReg| {
            register == exec || !register.overlaps(reg::EXEC) && register.observed() == register
        };
        let is_plain = |source: &Operand| match source.reg() {
            Some(used) => !used.is(RegFlags::UNDEF) && used.reg.phys().is_some_and(is_mask),
            None => source.imm().is_some(),
        };
        only_if(instruction.extra_implicit().is_empty() && logic.sources.iter().all(is_plain))?;
        (is_mask(result) && !result.is_constant() && logic.saved != Some(exec)).then_some(logic)
    }

    /// One instruction that does this. If SCC `is_needed`, it says whether the result is not 0.
    pub fn draft(self, function: &Function, is_needed: bool) -> Option<Draft> {
        let (subtarget, [a, b]) = (function.subtarget(), self.sources);
        let ways = [(self.table, [a, b]), (self.table.commuted(), [b, a])];
        let (opcode, sources) = ways.into_iter().find_map(|(table, [a, b])| {
            let row = ROWS.iter().find(|row| row.table == table);
            let unary =
                |opcodes, source| Some((for_wave(subtarget, opcodes), [Some(source), None]));
            match table {
                _ if self.saved.is_some() => {
                    let at = [a, b].iter().position(|&source| is_exec(function, source))?;
                    Some((row?.saving(subtarget, at == 0)?, [Some([b, a][at]), None]))
                }
                Table(0) => unary(MOVE, Operand::Imm(0)),
                Table(0b1111) => unary(MOVE, Operand::Imm(-1)),
                Table::FIRST => unary(MOVE, a),
                _ if table == Table::FIRST.inverted() => unary(NOT, a),
                _ => Some((for_wave(subtarget, row?.plain), [Some(a), Some(b)])),
            }
        })?;
        only_if(!is_needed || opcode.implicit_defs().contains(&reg::SCC))?;
        let result = RegOperand::write(self.saved.unwrap_or(self.result)).into();
        let operands = [result].into_iter().chain(sources.into_iter().flatten());
        let draft = Draft::new(subtarget, opcode, operands);
        Some(if is_needed { draft } else { draft.with_dead_scc() })
    }
}
