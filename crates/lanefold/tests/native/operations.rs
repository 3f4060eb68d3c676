//! The arithmetic of the random programs. Each operation has exactly one right result: none is
//! poison, and the bits of a NaN never reach an integer or memory.

use crate::program::{Builder, Value};
use crate::types::{Type, int};

/// Expressions in prefix form. `x` is any value, `a` and `b` the same two each time, `k` a
/// constant, `s` a constant shift, `n` any shift, and `if` a select on a random condition.
const INTEGER: &str = "add x x; sub x x; sub k x; mul x x; and x x; or x x; xor x x; shl x n; \
lshr x n; ashr x n; shl x s; lshr x s; ashr x s; smin x x; smax x x; umin x x; umax x x; \
sadd.sat x x; uadd.sat x x; ssub.sat x x; usub.sat x x; sshl.sat x n; ushl.sat x n; abs x; \
ctpop x; ctlz x; cttz x; bitreverse x; fshl x x x; fshr x x x; fshl a a s; if x x; if k k; \
udiv x x; urem x x; sdiv x x; srem x x; udiv x k; sdiv x k; add add x x x; add mul x x x; \
add shl x s x; add shl x 2 x; shl add x x n; or shl x n x; or or x x x; xor xor x x x; \
or and x x x; add xor x x x; xor xor x x -1; xor and x x -1; xor or x x -1; and x xor x -1; \
or x xor x -1; xor x -1; or and a x and xor a -1 x; and lshr x s 15; ashr shl x s s; \
and lshr x n sub shl 1 n 1; shl sub shl 1 n 1 n; add ctpop x x; sub umax a b umin a b; \
add sub umax a b umin a b x; smin smin x x x; smax smax x x x; umin umin x x x; umax umax x x x; \
smin smax x x x; umax umin x x x; smin smax x -5 17; umin umax x 3 100; abs sub x x; \
smax smin a b smin smax a b x; mul narrow x narrow x; add mul narrow x narrow x x; \
add mul signed x signed x x; mul signed x signed x; high x x; high narrow x narrow x; \
add part x part x; sub part x x; and part x x; or shl part x 8 part x; mul part x part x; \
smax part x part x; or x shl 1 n; and x xor shl 1 n -1; add x if 1 0; sub x if 1 0; \
uadd.with.overflow x x; sadd.with.overflow x x; usub.with.overflow x x; ssub.with.overflow x x; \
umul.with.overflow x x; smul.with.overflow x x; bswap x";

const FLOAT: &str = "fadd x x; fsub x x; fsub k x; fmul x x; fdiv x x; fdiv 1.0 x; sqrt x; \
fma x x x; fma x k x; fma x x k; fma fneg x x fabs x; fadd fneg fabs x x; fmul fneg x fabs x; \
fadd fmul x x x; fmul fadd x x 2.0; floor x; ceil x; trunc x; roundeven x; round x; fneg x; \
fabs x; copysign x x; minimum x x; maximum x x; minimumnum x x; maximumnum x x; \
minimumnum minimumnum x x x; maximumnum maximumnum x x x; minimumnum maximumnum x x x; \
maximum maximum x x x; minimum maximum x x x; minimumnum maximumnum quiet x 2.0 4.0; \
ldexp x; frexp x; if x x; if fneg x fabs x; fma half x half x x; fma half x x half x";

impl Builder {
    pub fn call(&mut self, name: &str, result: impl ToString, sources: &[&Value]) -> String {
        let sources: Vec<_> = sources.iter().map(|source| source.to_string()).collect();
        self.emit(format!("call {} @llvm.{name}({})", result.to_string(), sources.join(", ")))
    }

    pub fn binary(&mut self, name: &str, a: &Value, b: &str) -> Value {
        Value::new(a.ty, self.emit(format!("{name} {a}, {b}")))
    }

    pub fn cast(&mut self, name: &str, value: &Value, ty: Type) -> Value {
        Value::new(ty, self.emit(format!("{name} {value} to {ty}")))
    }

    fn resize(&mut self, value: &Value, bits: u32, is_signed: bool) -> Value {
        let name = match (bits.cmp(&value.ty.bits), value.ty.is_float) {
            (std::cmp::Ordering::Equal, _) => return value.clone(),
            (std::cmp::Ordering::Less, is_float) => ["trunc", "fptrunc"][usize::from(is_float)],
            (_, true) => "fpext",
            _ => ["zext", "sext"][usize::from(is_signed)],
        };
        self.cast(name, value, Type { bits, ..value.ty })
    }

    fn select(&mut self, condition: &str, yes: &Value, no: &str) -> Value {
        let (ty, bools) = (yes.ty, yes.ty.as_ints(1));
        Value::new(ty, self.emit(format!("select {bools} {condition}, {yes}, {ty} {no}")))
    }

    /// `value` with a number in place of a NaN.
    pub fn without_nan(&mut self, value: &Value) -> Value {
        if !value.ty.is_float {
            return value.clone();
        }
        let is_number = self.emit(format!("fcmp ord {value}, {}", value.name));
        self.select(&is_number, value, &value.ty.splat("-123.0"))
    }

    fn one_of(&mut self, words: &'static str) -> &'static str {
        let words: Vec<_> = words.split(' ').collect();
        words[self.rng.usize(..words.len())]
    }

    /// `count` random bools.
    pub fn condition(&mut self, count: u32) -> Value {
        let (bools, is_float) = (Type { count, ..int(1) }, self.rng.u8(..5) < 2);
        if count == 1 && self.rng.u8(..5) == 0 {
            let (a, b, name) = (self.pick(bools), self.condition(1), self.one_of("and or xor"));
            return self.binary(name, &a, &b.name);
        }
        let ty = Type { count, ..Type::random(&mut self.rng, is_float) };
        let (a, b) = (self.pick(ty), self.operand(ty));
        let name = match (is_float, self.rng.u8(..6)) {
            // A conversion may or may not quiet a NaN, so the two kinds go together.
            (true, 0) => {
                let classes = (self.rng.u32(1..256) << 2) | (self.rng.u32(..2) * 3);
                self.call("is.fpclass", bools, &[&a, &Value::new(int(32), classes)])
            }
            (true, _) => {
                let test = self.one_of("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno");
                self.emit(format!("fcmp {test} {a}, {}", b.name))
            }
            (false, 0) => {
                let bit = 1u64 << self.rng.u32(..ty.bits);
                let masked = self.binary("and", &a, &ty.splat(bit));
                self.emit(format!("icmp eq {masked}, zeroinitializer"))
            }
            (false, _) => {
                let test = self.one_of("eq ne ugt uge ult ule sgt sge slt sle");
                self.emit(format!("icmp {test} {a}, {}", b.name))
            }
        };
        Value::new(bools, name)
    }

    pub fn arithmetic(&mut self, ty: Type) -> Value {
        let forms: Vec<_> = if ty.is_float { FLOAT } else { INTEGER }.split("; ").collect();
        let (form, same) = (forms[self.rng.usize(..forms.len())], [self.pick(ty), self.pick(ty)]);
        self.expression(&mut form.split(' '), &same)
    }

    fn expression(&mut self, words: &mut std::str::Split<char>, same: &[Value; 2]) -> Value {
        let (word, ty) = (words.next().unwrap(), same[0].ty);
        let count = match word {
            "x" => return self.operand(ty),
            "a" | "b" => return same[usize::from(word == "b")].clone(),
            "k" => return Value::new(ty, ty.random_constant(&mut self.rng)),
            "s" => return Value::new(ty, ty.splat(self.rng.u32(1..ty.bits))),
            "n" => {
                let any = self.pick(ty);
                return self.binary("and", &any, &ty.splat(ty.bits - 1));
            }
            "8" if ty.bits == 8 => return Value::new(ty, ty.splat(4)),
            _ if word.parse::<f64>().is_ok() => return Value::new(ty, ty.splat(word)),
            "fma" | "fshl" | "fshr" => 3,
            "abs" | "ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap" | "narrow" | "signed"
            | "part" | "sqrt" | "floor" | "ceil" | "trunc" | "roundeven" | "round" | "fneg"
            | "fabs" | "quiet" | "ldexp" | "frexp" | "half" => 1,
            _ => 2,
        };
        let sources: Vec<_> = (0..count).map(|_| self.expression(words, same)).collect();
        let (a, b) = (&sources[0], &sources[count.min(2) - 1]);
        match word {
            "add" | "sub" | "mul" | "and" | "or" | "xor" | "shl" | "lshr" | "ashr" | "fadd"
            | "fsub" | "fmul" | "fdiv" => self.binary(word, a, &b.name),
            "if" => {
                let condition = self.condition(ty.count);
                self.select(&condition.name, a, &b.name)
            }
            _ if ty.is_float => self.float_operation(word, &sources),
            _ => self.integer_operation(word, &sources),
        }
    }

    fn integer_operation(&mut self, word: &str, sources: &[Value]) -> Value {
        let (a, b, ty) = (&sources[0], &sources[sources.len() - 1], sources[0].ty);
        let is_signed = word == "signed" || word != "narrow" && self.rng.bool();
        match word {
            "udiv" | "urem" | "sdiv" | "srem" => {
                let next = self.binary("add", b, &ty.splat(1));
                let is_safe = self.emit(format!("icmp ugt {next}, {}", ty.splat(1)));
                let divisor = self.select(&is_safe, b, &ty.splat(7));
                self.binary(word, a, &divisor.name)
            }
            "narrow" | "signed" => {
                let low = self.resize(a, if ty.bits == 32 { 24 } else { ty.bits / 2 }, false);
                self.resize(&low, ty.bits, is_signed)
            }
            "part" => {
                let bits = (8 << self.rng.u32(..2)).min(ty.bits / 2);
                let offset = bits * self.rng.u32(..ty.bits / bits);
                let shifted = self.binary("lshr", a, &ty.splat(offset));
                let part = self.resize(&shifted, bits, false);
                self.resize(&part, ty.bits, is_signed)
            }
            "high" => {
                let [a, b] = [a, b].map(|source| self.resize(source, 2 * ty.bits, is_signed));
                let product = self.binary("mul", &a, &b.name);
                let high = self.binary("lshr", &product, &a.ty.splat(ty.bits));
                self.resize(&high, ty.bits, false)
            }
            "abs" | "ctlz" | "cttz" => {
                Value::new(ty, self.call(word, ty, &[a, &Value::new(int(1), "false")]))
            }
            "bswap" if ty.bits == 8 => a.clone(),
            _ if word.ends_with("overflow") => {
                let pair = format!("{{{ty}, {}}}", ty.as_ints(1));
                let both = self.call(word, &pair, &[a, b]);
                let [value, overflows] =
                    [0, 1].map(|n| self.emit(format!("extractvalue {pair} {both}, {n}")));
                let other = self.pick(ty);
                self.select(&overflows, &other, &value)
            }
            _ => Value::new(ty, self.call(word, ty, &sources.iter().collect::<Vec<_>>())),
        }
    }

    fn float_operation(&mut self, word: &str, sources: &[Value]) -> Value {
        let (a, ty) = (&sources[0], sources[0].ty);
        let name = match word {
            "fneg" => self.emit(format!("fneg {a}")),
            "quiet" => self.without_nan(a).name,
            "copysign" => {
                let sign = self.without_nan(&sources[1]);
                self.call(word, ty, &[a, &sign])
            }
            "ldexp" => {
                let small = self.pick(ty.as_ints(8));
                let exponent = self.resize(&small, 32, true);
                self.call(word, ty, &[a, &exponent])
            }
            "frexp" => {
                let pair = format!("{{{ty}, {}}}", ty.as_ints(32));
                let both = self.call(word, &pair, &[a]);
                self.emit(format!("extractvalue {pair} {both}, 0"))
            }
            "half" => {
                let half = self.pick(Type { bits: 16, ..ty });
                self.resize(&half, ty.bits, false).name
            }
            _ => self.call(word, ty, &sources.iter().collect::<Vec<_>>()),
        };
        Value::new(ty, name)
    }

    /// A value of another type, as a `ty`.
    pub fn conversion(&mut self, ty: Type) -> Value {
        let (is_float, is_signed) = (self.rng.bool(), self.rng.bool());
        let from = Type { count: ty.count, ..Type::random(&mut self.rng, is_float) };
        let source = if self.rng.bool() { self.pick(from) } else { self.arithmetic(from) };
        let sign = if is_signed { "s" } else { "u" };
        match (from.is_float, ty.is_float) {
            (true, false) => Value::new(ty, self.call(&format!("fpto{sign}i.sat"), ty, &[&source])),
            (false, true) => self.cast(&format!("{sign}itofp"), &source, ty),
            _ => self.resize(&source, ty.bits, is_signed),
        }
    }

    /// A `ty` from the elements or the bits of other values.
    pub fn rearrangement(&mut self, ty: Type) -> Value {
        let vector =
            Type { count: if ty.count > 1 { ty.count } else { 2 << self.rng.u32(..3) }, ..ty };
        let (a, any) = (self.pick(vector), self.operand(int(32)));
        let index = self.binary("and", &any, &(vector.count - 1).to_string());
        let name = match (ty.count, self.rng.u8(..3)) {
            (_, 0) => {
                let bits = (8 << self.rng.u32(..4)).min(8 * ty.bytes());
                let is_float = bits > 8 && self.rng.bool();
                let source = self.pick(Type { is_float, bits, count: 8 * ty.bytes() / bits });
                let source = self.without_nan(&source);
                return self.cast("bitcast", &source, ty);
            }
            (1, _) => self.emit(format!("extractelement {a}, {index}")),
            (_, 1) => {
                let element = self.operand(ty.element());
                self.emit(format!("insertelement {a}, {element}, {index}"))
            }
            (count, _) => {
                let b = self.pick(ty);
                let picks: Vec<_> =
                    (0..count).map(|_| format!("i32 {}", self.rng.u32(..2 * count))).collect();
                self.emit(format!(
                    "shufflevector {a}, {b}, {} <{}>",
                    ty.as_ints(32),
                    picks.join(", ")
                ))
            }
        };
        Value::new(ty, name)
    }
}
