//! The output of `dump.cpp`, read back.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::str::{FromStr, SplitWhitespace};

#[derive(Default)]
pub struct Facts {
    pub opcodes: Vec<Opcode>,
    /// By the name of LLVM's lookup function.
    pub opcode_maps: BTreeMap<String, Vec<[usize; 2]>>,
    pub image_dimensions: Vec<[u8; 2]>,
    pub operand_flags: Vec<(String, u32)>,
    pub memory_flags: Vec<(String, u32)>,
    pub target_indices: Vec<(String, u32)>,
    pub intrinsics: Vec<String>,
    /// Entry 0 stands for "none" in this list and the next, as in LLVM.
    pub indices: Vec<SubRegIndex>,
    pub registers: Vec<Register>,
    pub classes: Vec<Class>,
    pub masks: Vec<(String, Vec<usize>)>,
    pub features: Vec<Feature>,
    pub processors: Vec<Processor>,
}

#[derive(Default)]
pub struct Opcode {
    pub name: String,
    pub defs: u8,
    pub size: u8,
    pub flags: u64,
    pub target_flags: u64,
    pub operands: Vec<Operand>,
    pub implicit_defs: Vec<u16>,
    pub implicit_uses: Vec<u16>,
    pub predicates: Vec<String>,
    pub image: Option<Vec<u16>>,
}

pub struct Operand {
    pub name: u8,
    pub kind: u8,
    pub tied_to: i8,
    pub early_clobber: u8,
    pub class_by_mode: Vec<i16>,
}

#[derive(Default)]
pub struct SubRegIndex {
    pub name: String,
    pub offset: usize,
    pub bits: usize,
    pub lanes: u64,
}

#[derive(Default)]
pub struct Register {
    pub name: String,
    pub encoding: u16,
    pub base_class: i16,
    pub constant: u8,
    pub units: Vec<usize>,
    /// Sub-register index and register.
    pub parts: Vec<[usize; 2]>,
}

#[derive(Default)]
pub struct Class {
    pub name: String,
    pub bits: u16,
    pub allocatable: u8,
    pub flags: u8,
    pub lanes: u64,
    pub members: Vec<usize>,
    pub subclasses: Vec<usize>,
    /// For each index that all members have, the class of those parts or -1.
    pub part_classes: BTreeMap<usize, i16>,
}

pub struct Feature {
    pub name: String,
    pub bit: usize,
    pub implies: Vec<usize>,
}

#[derive(Default)]
pub struct Processor {
    pub name: String,
    pub features: Vec<usize>,
    pub absent: BTreeSet<usize>,
    pub zeroes_high: BTreeSet<usize>,
    /// The pseudo opcodes whose encoding has another size than they state.
    pub real_sizes: BTreeMap<usize, u8>,
}

struct Fields<'a>(SplitWhitespace<'a>);

impl Fields<'_> {
    fn next<T: FromStr<Err: Debug>>(&mut self) -> T {
        self.0.next().expect("a field").parse().expect("a well-formed field")
    }

    fn rest<T: FromStr<Err: Debug>>(&mut self) -> Vec<T> {
        self.0.by_ref().map(|field| field.parse().expect("a well-formed field")).collect()
    }
}

fn last<T>(list: &mut [T]) -> &mut T {
    list.last_mut().expect("a detail follows the line that it belongs to")
}

impl Facts {
    pub fn parse(dump: &str) -> Facts {
        let none = Register { name: "noreg".into(), base_class: -1, ..Register::default() };
        let mut facts =
            Facts { indices: vec![Default::default()], registers: vec![none], ..Facts::default() };
        for line in dump.lines() {
            let (kind, fields) = line.split_once(' ').expect("a kind of fact");
            let fields = &mut Fields(fields.split_whitespace());
            let known = facts.add_about_opcodes(kind, fields)
                || facts.add_about_registers(kind, fields)
                || facts.add_about_processors(kind, fields);
            assert!(known, "unknown fact: {line}");
        }
        facts
    }

    fn add_about_opcodes(&mut self, kind: &str, f: &mut Fields) -> bool {
        match kind {
            "opcode" => self.opcodes.push(Opcode {
                name: f.next(),
                defs: f.next(),
                size: f.next(),
                flags: f.next(),
                target_flags: f.next(),
                ..Opcode::default()
            }),
            "operand" => last(&mut self.opcodes).operands.push(Operand {
                name: f.next(),
                kind: f.next(),
                tied_to: f.next(),
                early_clobber: f.next(),
                class_by_mode: f.rest(),
            }),
            "implicit-def" => last(&mut self.opcodes).implicit_defs.push(f.next()),
            "implicit-use" => last(&mut self.opcodes).implicit_uses.push(f.next()),
            "predicate" => last(&mut self.opcodes).predicates.push(f.next()),
            "image" => last(&mut self.opcodes).image = Some(f.rest()),
            "map" => {
                let from = self.opcodes.len() - 1;
                self.opcode_maps.entry(f.next()).or_default().push([from, f.next()]);
            }
            "dimension" => self.image_dimensions.push([f.next(), f.next()]),
            "operand-flag" => self.operand_flags.push((f.next(), f.next())),
            "memory-flag" => self.memory_flags.push((f.next(), f.next())),
            "target-index" => self.target_indices.push((f.next(), f.next())),
            "intrinsic" => self.intrinsics.push(f.next()),
            _ => return false,
        }
        true
    }

    fn add_about_registers(&mut self, kind: &str, f: &mut Fields) -> bool {
        match kind {
            "index" => self.indices.push(SubRegIndex {
                name: f.next(),
                offset: f.next(),
                bits: f.next(),
                lanes: f.next(),
            }),
            "register" => self.registers.push(Register {
                name: f.next(),
                encoding: f.next(),
                base_class: f.next(),
                constant: f.next(),
                units: f.rest(),
                parts: Vec::new(),
            }),
            "parts" => last(&mut self.registers).parts = f.rest().as_chunks().0.to_vec(),
            "class" => self.classes.push(Class {
                name: f.next(),
                bits: f.next(),
                allocatable: f.next(),
                flags: f.next(),
                lanes: f.next(),
                members: f.rest(),
                ..Class::default()
            }),
            "subclass" => last(&mut self.classes).subclasses.push(f.next()),
            "part-class" => _ = last(&mut self.classes).part_classes.insert(f.next(), f.next()),
            "mask" => self.masks.push((f.next(), f.rest())),
            _ => return false,
        }
        true
    }

    fn add_about_processors(&mut self, kind: &str, f: &mut Fields) -> bool {
        match kind {
            "feature" => {
                self.features.push(Feature { name: f.next(), bit: f.next(), implies: f.rest() });
            }
            "cpu" => self.processors.push(Processor {
                name: f.next(),
                features: f.rest(),
                ..Processor::default()
            }),
            "absent" => _ = last(&mut self.processors).absent.insert(f.next()),
            "real-size" => _ = last(&mut self.processors).real_sizes.insert(f.next(), f.next()),
            "zeroes-high" => _ = last(&mut self.processors).zeroes_high.insert(f.next()),
            _ => return false,
        }
        true
    }
}
