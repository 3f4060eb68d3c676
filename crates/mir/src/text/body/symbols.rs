//! What the names and numbers in a function's text refer to.

use std::cell::OnceCell;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use lanefold_target::PhysReg;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::Cursor;
use crate::error::bail;
use crate::text::MirFile;
use crate::text::embedded_ir::{AddressSpaces, IrFunction, IrModule};
use crate::{Constraint, Error, FrameIndex, Function, Reg, Result, VReg, VRegData};

pub(crate) struct Symbols<'a, 's> {
    pub(super) ir: Option<&'a IrModule<'s>>,
    file: &'a MirFile<'s>,
    ir_function: &'s str,
    address_spaces: OnceCell<AddressSpaces<'s>>,
    /// Registers by number. Numbers from `dense_limit` on go to `sparse`, to bound the memory.
    dense: Vec<PackedOption<VReg>>,
    dense_limit: u64,
    sparse: FxHashMap<u64, VReg>,
    named: FxHashMap<Box<[u8]>, VReg>,
    first_mentions: PrimaryMap<VReg, u32>,
    /// Stack objects, by whether they are fixed and their number.
    pub frame: FxHashMap<(bool, u64), FrameIndex>,
    machine_metadata: FxHashSet<u32>,
}

impl<'a, 's> Symbols<'a, 's> {
    pub fn new(file: &'a MirFile<'s>, ir: &IrFunction<'s>, document_bytes: usize) -> Self {
        Symbols {
            ir: file.ir.as_ref(),
            file,
            ir_function: ir.text,
            address_spaces: OnceCell::new(),
            dense: Vec::with_capacity(document_bytes / 100),
            dense_limit: document_bytes as u64 / 4,
            sparse: FxHashMap::default(),
            named: FxHashMap::default(),
            first_mentions: PrimaryMap::with_capacity(document_bytes / 100),
            frame: FxHashMap::default(),
            machine_metadata: FxHashSet::default(),
        }
    }

    #[inline]
    fn create(&mut self, function: &mut Function, number: Option<u64>, at: usize) -> VReg {
        self.first_mentions.push(at as u32);
        let mut data = VRegData::new(Constraint::Unstated);
        data.number_as_read = number.and_then(|number| number.try_into().ok());
        function.add_vreg(data)
    }

    #[inline(always)]
    pub(super) fn numbered(&mut self, function: &mut Function, number: u64, at: usize) -> VReg {
        let known = self.dense.get(number as usize).and_then(|register| register.expand());
        known.unwrap_or_else(|| self.first_mention(function, number, at))
    }

    fn first_mention(&mut self, function: &mut Function, number: u64, at: usize) -> VReg {
        if number >= self.dense_limit {
            let register = *self.sparse.entry(number).or_insert(self.first_mentions.next_key());
            return if self.first_mentions.is_valid(register) {
                register
            } else {
                self.create(function, Some(number), at)
            };
        }
        let register = self.create(function, Some(number), at);
        match self.dense.get_mut(number as usize) {
            Some(slot) => *slot = register.into(),
            None => {
                self.dense.resize(number as usize, None.into());
                self.dense.push(register.into());
            }
        }
        register
    }

    /// The register whose `%` or `$` the cursor stands at.
    #[inline(always)]
    pub(super) fn register(&mut self, cursor: &mut Cursor, function: &mut Function) -> Result<Reg> {
        let (at, sigil) = (cursor.at, cursor.byte(0));
        if sigil == b'%' && cursor.byte(1).is_ascii_digit() {
            cursor.at += 1;
            return Ok(self.numbered(function, cursor.digits()?, at).into());
        }
        if sigil == b'$' {
            cursor.at += 1;
            return match PhysReg::from_name(cursor.register_name()) {
                Some(register) => Ok(register.into()),
                None => Err(Error::unknown(
                    at,
                    "register",
                    cursor.since(at + 1),
                    PhysReg::all().map(PhysReg::name),
                )),
            };
        }
        self.named_register(cursor, function)
    }

    fn named_register(&mut self, cursor: &mut Cursor, function: &mut Function) -> Result<Reg> {
        let at = cursor.at;
        if cursor.eat_word_here("_") {
            return Ok(Reg::NONE);
        }
        let name = if cursor.eat_text("%") { cursor.register_name() } else { &[] };
        if name.is_empty() {
            bail!(at, "expected a register");
        }
        if let Some(&register) = self.named.get(name) {
            return Ok(register.into());
        }
        let register = self.create(function, None, at);
        function[register].name = function.texts.add(cursor.since(at + 1));
        self.named.insert(name.into(), register);
        Ok(register.into())
    }

    /// Runs `read` on a scalar of the header that stands at `at`, and puts any error there.
    fn in_header<T>(
        text: &str,
        at: usize,
        read: impl FnOnce(&mut Cursor) -> Result<T>,
    ) -> Result<T> {
        let mut cursor = Cursor::new(text, 0);
        let value = read(&mut cursor).map_err(|error| Error::new(at, error))?;
        if cursor.at < text.len() {
            bail!(at, "unexpected `{}` at the end of this value", cursor.rest());
        }
        Ok(value)
    }

    pub fn register_in_header(
        &mut self,
        function: &mut Function,
        text: &str,
        at: usize,
    ) -> Result<Reg> {
        let known = self.first_mentions.len();
        let register = Self::in_header(text, at, |cursor| self.register(cursor, function))?;
        if self.first_mentions.len() > known {
            self.first_mentions[VReg::new(known)] = at as u32;
        }
        Ok(register)
    }

    pub fn constraint(name: &str, at: usize) -> Result<Constraint> {
        Constraint::from_name(name.as_bytes())
            .ok_or_else(|| Error::unknown(at, "register class", name, Constraint::names()))
    }

    /// Takes in one entry of the `registers` list.
    #[inline]
    pub fn declare(
        &mut self,
        function: &mut Function,
        number: u64,
        constraint: Constraint,
        at: usize,
    ) -> Result<VReg> {
        let register = self.numbered(function, number, at);
        if std::mem::replace(&mut function[register].constraint, constraint) != Constraint::Unstated
        {
            bail!(at, "`%{number}` is declared twice");
        }
        Ok(register)
    }

    /// Checks that each register has been given a class that it can have.
    pub(super) fn check_registers(&self, function: &Function) -> Result<()> {
        for (register, &at) in self.first_mentions.iter() {
            match function[register].constraint {
                Constraint::Unstated => {
                    bail!(
                        at as usize,
                        "this register has no class: give it one where it is written, as in `%0:vgpr_32`"
                    )
                }
                Constraint::Class(class) if !class.is_allocatable() => {
                    bail!(
                        at as usize,
                        "a virtual register cannot have the class {class}, which is not allocatable"
                    )
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The stack object that the cursor stands at, if it stands at one.
    pub(super) fn frame_object(
        &self,
        cursor: &mut Cursor,
        function: &Function,
    ) -> Result<Option<FrameIndex>> {
        let at = cursor.at;
        let fixed = cursor.eat_text("%fixed-stack.");
        if !fixed && !cursor.eat_text("%stack.") {
            return Ok(None);
        }
        let Some(&index) = self.frame.get(&(fixed, cursor.digits()?)) else {
            bail!(
                at,
                "`{}` is not in the function's `{}` list",
                cursor.since(at),
                if fixed { "fixedStack" } else { "stack" }
            )
        };
        if cursor.byte(0) == b'.' {
            let name = cursor.word();
            if !function.texts[function.frame[index].reference].ends_with(name) {
                bail!(at, "this stack object is not named `{}`", &name[1..]);
            }
        }
        Ok(Some(index))
    }

    pub fn frame_in_header(
        &self,
        function: &Function,
        text: &str,
        at: usize,
    ) -> Result<FrameIndex> {
        Self::in_header(text, at, |cursor| {
            self.frame_object(cursor, function)?
                .ok_or_else(|| cursor.expected("a stack object, such as `%stack.0`"))
        })
    }

    /// Takes in the `machineMetadataNodes`, which stand at `at`.
    pub fn declare_metadata<'t>(
        &mut self,
        nodes: impl Iterator<Item = &'t str>,
        at: usize,
    ) -> Result<()> {
        let mut contents = Vec::new();
        for node in nodes {
            let parts = node.strip_prefix('!').and_then(|node| node.split_once('='));
            let Some((Ok(number), content)) =
                parts.map(|(number, content)| (number.trim_ascii().parse(), content))
            else {
                bail!(at, "expected a node such as `!0 = !{{}}`, not `{node}`")
            };
            if !self.machine_metadata.insert(number) {
                bail!(at, "`!{number}` is defined twice");
            }
            contents.push(content);
        }
        let outside_strings = contents.iter().flat_map(|content| content.split('"').step_by(2));
        for reference in outside_strings.flat_map(|text| text.split('!').skip(1)) {
            if let Ok(number) = Cursor::new(reference, 0).unsigned() {
                self.metadata(number, at)?;
            }
        }
        Ok(())
    }

    /// The text of a numbered node of the IR module; empty for one of the function's own.
    pub(super) fn metadata(&self, number: u32, at: usize) -> Result<&'s str> {
        match self.ir.and_then(|ir| ir.metadata(number)) {
            Some(node) => Ok(node),
            None if self.machine_metadata.contains(&number) => Ok(""),
            None => bail!(at, "the metadata node `!{number}` is not defined"),
        }
    }

    /// The address space of a global. Without an IR module, the globals are the file's functions.
    pub(super) fn global(&self, name: &str, at: usize) -> Result<u32> {
        let found = match self.ir {
            Some(ir) => ir.global_address_space(name),
            None => self.file.has_function(name).then_some(0),
        };
        found.ok_or_else(|| Error::new(at, format_args!("the IR module has no global `@{name}`")))
    }

    pub(super) fn address_space_of_value(&self, name: &str) -> u32 {
        self.address_spaces.get_or_init(|| AddressSpaces::scan(self.ir_function)).of_value(name)
    }
}
