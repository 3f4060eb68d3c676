//! Random kernels in LLVM IR: their control flow and their memory.
//!
//! Each work-item stores what it computes in its own row of the output, and has its own part of
//! LDS. Only atomics whose order does not matter reach the last row, which all share.

use std::fmt::{self, Write};

use fastrand::Rng;

use crate::types::{Type, int};
use crate::{Case, OUTPUT_BYTES};

const ITEMS: u32 = 64;
const ROW_BYTES: u32 = OUTPUT_BYTES as u32 / (ITEMS + 1);
const STATEMENTS: u32 = 40;
/// The input has a table of this size for each element type.
const TABLE_BYTES: u32 = 2048;
const TABLES: [(bool, u32); 7] =
    [(false, 8), (false, 16), (false, 32), (false, 64), (true, 16), (true, 32), (true, 64)];
/// The size of a work-item's array in LDS and in scratch.
const ARRAY_BYTES: u32 = 64;

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

impl Value {
    pub fn new(ty: Type, name: impl ToString) -> Value {
        Value { ty, name: name.to_string() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

pub struct Builder {
    pub rng: Rng,
    text: String,
    names: u32,
    block: String,
    /// The values in scope, each with whether it is likely to be the same in all lanes.
    values: Vec<(Value, bool)>,
    /// Whether the current statement keeps to such values, and so to the scalar unit.
    is_uniform: bool,
    stored_bytes: u32,
    statements: u32,
}

impl Builder {
    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.text, "  {text}");
    }

    pub fn emit(&mut self, text: String) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name} = {text}"));
        name
    }

    fn start(&mut self, block: &str) {
        _ = writeln!(self.text, "{block}:");
        self.block = block.to_owned();
    }

    /// A value in scope, or a new one from the input.
    pub fn pick(&mut self, ty: Type) -> Value {
        let fits = |(value, is_uniform): &&(Value, bool)| {
            value.ty == ty && (*is_uniform || !self.is_uniform)
        };
        let known: Vec<_> = self.values.iter().filter(fits).collect();
        if let Some((value, _)) = known.get(self.rng.usize(..known.len() + 2)) {
            return value.clone();
        }
        let is_uniform = self.is_uniform || self.rng.u8(..5) == 0;
        let value = if ty.bits == 1 { self.condition(1) } else { self.input(ty, is_uniform) };
        self.values.push((value.clone(), is_uniform));
        value
    }

    /// The same, or a constant.
    pub fn operand(&mut self, ty: Type) -> Value {
        match self.rng.u8(..7) {
            0 => Value::new(ty, ty.random_constant(&mut self.rng)),
            _ => self.pick(ty),
        }
    }

    fn input(&mut self, ty: Type, is_uniform: bool) -> Value {
        let table = TABLES.iter().position(|&own| own == (ty.is_float, ty.bits)).unwrap() as u32;
        let size = ty.bits / 8;
        let start = table * TABLE_BYTES + size * self.rng.u32(..128);
        let index = if is_uniform { "%small" } else { "%item" };
        let base =
            self.emit(format!("getelementptr {}, ptr addrspace(1) %in, i32 {index}", ty.element()));
        let at = self.emit(format!("getelementptr i8, ptr addrspace(1) {base}, i32 {start}"));
        Value::new(ty, self.emit(format!("load {ty}, ptr addrspace(1) {at}, align {size}")))
    }

    /// The next `bytes` of the work-item's row.
    fn slot(&mut self, bytes: u32) -> String {
        let start = self.stored_bytes.next_multiple_of(bytes);
        self.stored_bytes = start + bytes;
        assert!(self.stored_bytes <= ROW_BYTES);
        format!(
            "ptr addrspace(1) {}",
            self.emit(format!("getelementptr i8, ptr addrspace(1) %row, i32 {start}"))
        )
    }

    fn keep(&mut self, value: Value) {
        let shown = match value.ty.bits {
            1 => self.cast("zext", &value, int(8)),
            _ => self.without_nan(&value),
        };
        let slot = self.slot(shown.ty.bytes());
        self.line(format!("store {shown}, {slot}"));
        self.values.push((value, self.is_uniform));
    }

    fn any_type(&mut self) -> Type {
        let is_float = self.rng.u8(..5) < 2;
        Type::random(&mut self.rng, is_float)
    }

    /// A place for `bytes` in one of the work-item's arrays, sometimes as a flat pointer.
    fn place(&mut self, bytes: u32, with_scratch: bool) -> String {
        let arrays = [(1, "%global"), (3, "%local"), (5, "%private")];
        let (space, array) = arrays[self.rng.usize(..2 + usize::from(with_scratch))];
        let any = self.operand(int(32));
        let offset = self.binary("and", &any, &(ARRAY_BYTES - bytes).to_string());
        let pointer = format!("ptr addrspace({space})");
        let at = self.emit(format!("getelementptr inbounds i8, {pointer} {array}, {offset}"));
        if self.rng.u8(..4) > 0 {
            return format!("{pointer} {at}");
        }
        let flat = self.emit(format!("addrspacecast {pointer} {at} to ptr"));
        let other = self.emit("addrspacecast ptr addrspace(1) %global to ptr".into());
        let condition = self.condition(1);
        format!("ptr {}", self.emit(format!("select {condition}, ptr {flat}, ptr {other}")))
    }

    fn array_access(&mut self) -> Value {
        let [stored, loaded] = [(); 2].map(|()| self.any_type());
        let (value, to) = (self.pick(stored), self.place(stored.bytes(), true));
        let value = self.without_nan(&value);
        self.line(format!("store {value}, {to}"));
        let from = self.place(loaded.bytes(), true);
        let value = Value::new(loaded, self.emit(format!("load {loaded}, {from}")));
        match (loaded.is_float || loaded.bits > 16, self.rng.u8(..3)) {
            (true, _) | (_, 0) => value,
            (_, kind) => {
                self.cast(if kind == 1 { "sext" } else { "zext" }, &value, loaded.as_ints(32))
            }
        }
    }

    fn atomic(&mut self) -> Value {
        const COMMUTING: [&str; 9] =
            ["add", "sub", "and", "or", "xor", "min", "max", "umin", "umax"];
        const OTHERS: [&str; 4] = ["xchg", "nand", "uinc_wrap", "udec_wrap"];
        let ty = int([16, 32, 32, 32, 64][self.rng.usize(..5)]);
        let (value, number) = (self.pick(ty), self.rng.usize(..COMMUTING.len() + OTHERS.len() + 2));
        let order = "syncscope(\"agent\") monotonic";
        let local = ", !amdgpu.no.fine.grained.memory !{}";
        if number < COMMUTING.len() && self.rng.bool() {
            let offset = ITEMS * ROW_BYTES + 8 * self.statements;
            let at = self.emit(format!("getelementptr i8, ptr addrspace(1) %out, i32 {offset}"));
            self.emit(format!(
                "atomicrmw {} ptr addrspace(1) {at}, {value} {order}{local}",
                COMMUTING[number]
            ));
            return value;
        }
        let at = self.place(ty.bytes(), false);
        let old = match COMMUTING.iter().chain(&OTHERS).nth(number) {
            Some(name) => self.emit(format!("atomicrmw {name} {at}, {value} {order}{local}")),
            None => {
                let (now, mask) = (Value::new(ty, self.emit(format!("load {ty}, {at}"))), "-2");
                let expected = self.binary("and", &now, mask);
                let both =
                    self.emit(format!("cmpxchg {at}, {expected}, {value} {order} monotonic"));
                self.emit(format!("extractvalue {{{ty}, i1}} {both}, 0"))
            }
        };
        self.keep(Value::new(ty, old));
        Value::new(ty, self.emit(format!("load {ty}, {at}")))
    }

    fn joined_type(&mut self) -> Type {
        if self.rng.u8(..5) == 0 { int(1) } else { self.any_type() }
    }

    fn branch(&mut self, depth: u32) -> Value {
        let (condition, ty) = (self.condition(1), self.joined_type());
        let [yes, no, join] = ["then", "else", "join"].map(|name| self.fresh(name));
        self.line(format!("br {condition}, label %{yes}, label %{no}"));
        let incoming = [(yes, 1), (no, 0)].map(|(block, least)| {
            let scope = self.values.len();
            self.start(&block);
            (0..self.rng.u32(least..4)).for_each(|_| self.statement(depth + 1));
            let value = self.pick(ty);
            self.values.truncate(scope);
            self.line(format!("br label %{join}"));
            format!("[{}, %{}]", value.name, self.block)
        });
        self.start(&join);
        Value::new(ty, self.emit(format!("phi {ty} {}", incoming.join(", "))))
    }

    /// A loop of one to four rounds, with a second way out. Its values are used after it.
    fn repeat(&mut self, depth: u32) -> Value {
        let (any, ty, is_uniform) = (self.pick(int(32)), self.joined_type(), self.is_uniform);
        let (last, first) = (self.binary("and", &any, "3"), self.pick(ty));
        let [head, latch, exit] = ["loop", "latch", "exit"].map(|name| self.fresh(name));
        let entry = self.block.clone();
        self.line(format!("br label %{head}"));
        self.start(&head);
        let round = self.emit(format!("phi i32 [0, %{entry}], [%{latch}.round, %{latch}]"));
        let carried =
            self.emit(format!("phi {ty} [{}, %{entry}], [%{latch}.value, %{latch}]", first.name));
        let round = Value::new(int(32), round);
        self.values.extend([(round.clone(), true), (Value::new(ty, &carried), false)]);
        (0..self.rng.u32(1..4)).for_each(|_| self.statement(depth + 1));

        self.is_uniform = is_uniform;
        let step = self.pick(ty);
        let next = self.binary(if ty.is_float { "fadd" } else { "xor" }, &step, &carried);
        let goes_on = if self.rng.bool() { self.condition(1) } else { Value::new(int(1), "true") };
        self.line(format!("br {goes_on}, label %{latch}, label %{exit}"));
        self.start(&latch);
        self.line(format!("%{latch}.value = bitcast {next} to {ty}"));
        self.line(format!("%{latch}.round = add {round}, 1"));
        let repeats = self.emit(format!("icmp ult {round}, {}", last.name));
        self.line(format!("br i1 {repeats}, label %{head}, label %{exit}"));
        self.start(&exit);
        next
    }

    fn statement(&mut self, depth: u32) {
        self.statements += 1;
        self.is_uniform = self.rng.u8(..4) == 0;
        let ty = self.any_type();
        let value = match self.rng.u8(..32) {
            0 | 1 if depth < 3 => self.branch(depth),
            2 if depth < 2 => self.repeat(depth),
            3 | 4 => self.array_access(),
            5 => self.atomic(),
            6..10 => self.conversion(ty),
            10 | 11 => self.rearrangement(ty),
            12 | 13 => self.condition(1),
            _ => self.arithmetic(ty),
        };
        self.keep(value);
    }
}

/// Tables of each element type.
pub fn input(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (is_float, bits) in TABLES {
        for _ in 0..TABLE_BYTES * 8 / bits {
            let value = Type { is_float, ..int(bits) }.random_bits(rng);
            bytes.extend(&value.to_le_bytes()[..bits as usize / 8]);
        }
    }
    bytes
}

pub fn random(seed: u64) -> Case {
    let mut builder = Builder {
        rng: Rng::with_seed(seed),
        text: String::new(),
        names: 0,
        block: "entry".into(),
        values: vec![(Value::new(int(32), "%item"), false), (Value::new(int(32), "%scalar"), true)],
        is_uniform: false,
        stored_bytes: ARRAY_BYTES,
        statements: 0,
    };
    let words = Type { count: ARRAY_BYTES / 4, ..int(32) };
    for array in ["addrspace(1) %global", "addrspace(3) %local", "addrspace(5) %private"] {
        let value = builder.input(words, false);
        builder.line(format!("store {value}, ptr {array}, align 16"));
    }
    while builder.statements < STATEMENTS {
        builder.statement(0);
    }
    // So few registers that some are spilled.
    let limits =
        if seed % 4 == 3 { r#""amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="40""# } else { "" };
    let (body, lds_bytes) = (&builder.text, ITEMS * ARRAY_BYTES);
    let ir = format!(
        "@lds = internal addrspace(3) global [{lds_bytes} x i8] poison, align 16
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @test(ptr addrspace(1) noalias readonly %in, \
ptr addrspace(1) noalias %out, i32 %scalar) nounwind {limits} {{
entry:
  %private = alloca [{ARRAY_BYTES} x i8], align 16, addrspace(5)
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %small = and i32 %scalar, 63
  %row = getelementptr [{ROW_BYTES} x i8], ptr addrspace(1) %out, i32 %item
  %global = getelementptr i8, ptr addrspace(1) %row, i32 0
  %local = getelementptr [{ARRAY_BYTES} x i8], ptr addrspace(3) @lds, i32 %item
{body}  ret void
}}
"
    );
    Case { name: format!("random-{seed}"), ir, items: ITEMS, seed }
}
