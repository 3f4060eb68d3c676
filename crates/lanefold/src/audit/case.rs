//! A function from the middle of a compile, as a MIR file that stands alone.

use std::collections::BTreeSet;
use std::fmt::Write;

use lanefold_llvm::Stated;
use lanefold_mir::analysis::{DepthFirst, Liveness};
use lanefold_mir::{
    Block, Draft, Function, Operand, OtherKind, RegFlags, RegOperand, VReg, print_instruction,
};
use lanefold_target::{PhysReg, Property, Subtarget, UnitSet, op, reg};

/// The function's name in the file. Its own may not fit in YAML or IR without escapes.
pub(super) const NAME: &str = "reduced";

/// All that a reproducer says.
#[derive(Clone)]
pub(super) struct Case {
    /// Only the blocks that can be reached count. A register that nothing writes is an input.
    pub function: Function,
    pub triple: String,
    /// The items of `-mattr`.
    pub features: Vec<String>,
    /// The entries of `machineFunctionInfo`, each with its lines.
    pub info: Vec<String>,
}

impl Case {
    pub fn new(mut function: Function, stated: &Stated) -> Case {
        for inst in function.all_insts().collect::<Vec<_>>() {
            let mut draft = function.inst(inst).to_draft();
            if draft.view().is_debug() {
                function.remove(inst);
                continue;
            }
            draft
                .operands
                .retain(|operand| !matches!(operand, Operand::Other(OtherKind::Metadata, _)));
            // `killed` means nothing on a reserved register, which may not be one in the file.
            let reserved = &function.environment.reserved;
            for used in draft.regs_mut() {
                if used.reg.phys().is_some_and(|register| reserved.overlaps(register)) {
                    used.flags -= RegFlags::KILLED;
                }
            }
            function.replace(inst, draft.view());
        }

        let mut info = Vec::<String>::new();
        for line in stated.info.lines().filter(|line| line.contains(':')) {
            if !line.starts_with(' ') {
                info.push(String::new());
            }
            info.last_mut().into_iter().for_each(|entry| entry.extend(["  ", line, "\n"]));
        }
        // llc prints this entry, but cannot read it.
        info.retain(|entry| !entry.starts_with("  scavengeFI:"));
        let features = stated.features.split(',').filter(|name| Subtarget::is_feature(name));
        Case {
            function,
            triple: stated.triple.clone(),
            features: features.map(From::from).collect(),
            info,
        }
    }

    /// The blocks that count, in layout order.
    pub fn blocks(&self) -> Vec<Block> {
        let reached: BTreeSet<_> = DepthFirst::of(&self.function).preorder.into_iter().collect();
        reached.into_iter().collect()
    }

    /// llc's flags for its GPU.
    pub fn target_flags(&self) -> Vec<String> {
        let features =
            (!self.features.is_empty()).then(|| format!("-mattr={}", self.features.join(",")));
        let cpu = self.function.subtarget().cpu();
        [format!("-mtriple={}", self.triple), format!("-mcpu={cpu}")]
            .into_iter()
            .chain(features)
            .collect()
    }

    /// The virtual registers that are read and never written.
    pub fn inputs(&self) -> BTreeSet<VReg> {
        let function = &self.function;
        let read = function.all_insts().flat_map(|inst| function.inst(inst).regs());
        let read = read.filter(|used| used.reads()).filter_map(|used| used.reg.virt());
        read.filter(|&register| function[register].def_count() == 0).collect()
    }

    /// The function with its inputs copied from registers that it does not use, and its live-ins
    /// worked out again.
    fn completed(&self, blocks: &[Block]) -> Function {
        let mut function = self.function.clone();
        let named = function.all_insts().flat_map(|inst| function.inst(inst).regs());
        let mut taken: UnitSet = named.filter_map(|used| used.reg.phys()).collect();
        taken.union_with(&function.environment.reserved);
        let first = function.first_inst(blocks[0]);
        for input in self.inputs() {
            let Some(class) = function[input].class() else { continue };
            let members =
                || PhysReg::all().filter(|&register| class.contains(register)).filter(is_general);
            let free = members()
                .filter(|&register| !taken.overlaps(register))
                .min_by_key(|register| register.name().starts_with('a'));
            let Some(source) = free.or_else(|| members().next()) else { continue };
            taken.insert(source);
            let operands = [RegOperand::write(input).into(), RegOperand::read(source).into()];
            let copy = Draft::new(function.subtarget(), op::COPY, operands);
            function.insert(blocks[0], first, copy.view(), 0);
        }

        // After allocation LLVM reserves registers that the file has no way to name.
        if function.environment.properties.no_vregs {
            let reserved = &mut function.environment.reserved;
            PhysReg::all().filter(is_general).for_each(|register| reserved.remove(register));
        }
        blocks.iter().for_each(|&block| function[block].live_ins.clear());
        let liveness = Liveness::of(&function);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &block in blocks.iter().rev() {
                let live_ins = liveness.live_ins(&function, block);
                let units = |list: &[lanefold_mir::LiveIn]| {
                    list.iter().map(|live| live.reg).collect::<UnitSet>()
                };
                has_grown |= units(&live_ins) != units(&function[block].live_ins);
                function[block].live_ins = live_ins;
            }
        }
        widen_implicit_vcc(&mut function);
        function
    }

    /// The text of the file, without comments.
    pub fn to_mir(&self) -> String {
        let blocks = self.blocks();
        let function = &self.completed(&blocks);
        let operands = || function.all_insts().flat_map(|inst| function.inst(inst).operands);
        let mut out = String::new();

        let symbol = |operand: &Operand| {
            let Operand::Global(text) = *operand else { return None };
            let name = &function.texts[text][function.texts[text].find('@')?..];
            let quoted =
                name.strip_prefix("@\"").and_then(|rest| rest.find('"')).map(|end| end + 3);
            Some(&name[..quoted.or(name.find(' ')).unwrap_or(name.len())])
        };
        let symbols: BTreeSet<_> = operands().filter_map(symbol).collect();
        if !symbols.is_empty() {
            out.push_str("--- |\n");
            symbols.iter().for_each(|name| _ = writeln!(out, "  {name} = external global i8"));
            _ = writeln!(out, "  define void @{NAME}() {{ ret void }}\n...");
        }

        _ = writeln!(out, "---\nname: {NAME}\ntracksRegLiveness: true");
        if !function.environment.properties.is_ssa && !function.environment.properties.no_vregs {
            out.push_str("isSSA: false\n");
        }
        if function.all_insts().any(|inst| function.opcode(inst) == op::ADJCALLSTACKUP) {
            out.push_str("frameInfo: { adjustsStack: true }\n");
        }
        let mut list = |key: &str, entries: BTreeSet<String>| {
            if !entries.is_empty() {
                _ = writeln!(out, "{key}:\n{}", entries.into_iter().collect::<Vec<_>>().join("\n"));
            }
        };
        // A class is printed only on a result before the `=`.
        let late_results =
            function.all_insts().map(|inst| function.inst(inst)).flat_map(|instruction| {
                let is_result = |operand: &&Operand| {
                    operand.reg().is_some_and(|reg| reg.is_def()) && !operand.is_implicit()
                };
                instruction
                    .operands
                    .iter()
                    .skip_while(is_result)
                    .filter_map(Operand::reg)
                    .filter(|reg| reg.is_def())
            });
        let class = |register: VReg| {
            format!(
                "  - {{ id: {}, class: {} }}",
                register.as_u32(),
                function[register].constraint.name()
            )
        };
        list("registers", late_results.filter_map(|result| result.reg.virt()).map(class).collect());
        for (key, prefix) in [("fixedStack", "%fixed-stack."), ("stack", "%stack.")] {
            let object = |operand: &Operand| {
                let Operand::Frame(index) = *operand else { return None };
                let object = &function.frame[index];
                let (id, size) =
                    (function.texts[object.reference].strip_prefix(prefix)?, object.size.max(1));
                Some(format!("  - {{ id: {id}, size: {size}, alignment: {} }}", object.alignment))
            };
            list(key, operands().filter_map(object).collect());
        }
        if !self.info.is_empty() {
            _ = write!(out, "machineFunctionInfo:\n{}", self.info.concat());
        }
        out.push_str("body: |");
        blocks.iter().for_each(|&block| write_block(&mut out, function, block));
        out + "...\n"
    }
}

/// llc prints `implicit $vcc_lo` in wave32, and can only read `implicit $vcc`.
fn widen_implicit_vcc(function: &mut Function) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let mut draft = function.inst(inst).to_draft();
        let declared = draft.operands.len() - draft.view().extra_implicit().len();
        for used in draft.operands[..declared].iter_mut().filter_map(Operand::reg_mut) {
            if used.is(RegFlags::IMPLICIT) && used.reg == reg::VCC_LO.into() {
                used.reg = reg::VCC.into();
            }
        }
        function.replace(inst, draft.view());
    }
}

/// Whether it is an SGPR, a VGPR or an AGPR, or a tuple of them.
fn is_general(register: &PhysReg) -> bool {
    ["sgpr", "vgpr", "agpr"].iter().any(|file| {
        register.name().strip_prefix(file).is_some_and(|rest| rest.starts_with(char::is_numeric))
    })
}

fn write_block(out: &mut String, function: &Function, block: Block) {
    _ = writeln!(out, "\n  bb.{}:", block.as_u32());
    let successors: Vec<_> = function[block].successor_blocks().map(|to| to.to_string()).collect();
    let has_end =
        function.last_inst(block).is_some_and(|last| function.opcode(last).has(Property::BARRIER));
    if !successors.is_empty() || !has_end {
        _ = writeln!(out, "    successors: {}", successors.join(", "));
    }
    let live_ins: Vec<_> =
        function[block].live_ins.iter().map(|live| live.reg.to_string()).collect();
    if !live_ins.is_empty() {
        _ = writeln!(out, "    liveins: {}", live_ins.join(", "));
    }
    let follows = |inst| function.inst(inst).flags.contains(lanefold_mir::InstFlags::IN_BUNDLE);
    for inst in function.insts(block) {
        let (indent, end) = match (follows(inst), function.next_inst(inst).is_some_and(follows)) {
            (false, false) => ("", ""),
            (false, true) => ("", " {"),
            (true, true) => ("  ", ""),
            (true, false) => ("  ", "\n    }"),
        };
        _ = writeln!(out, "    {indent}{}{end}", print_instruction(function, inst));
    }
}
