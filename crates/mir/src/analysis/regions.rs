//! How the control-flow pseudos nest, before they are lowered.
//!
//! A region is the code that one mask restores exec from: `SI_IF` and `SI_ELSE` open one, and so
//! does the header of an `SI_LOOP`. One walk in reverse postorder gives each block the region that
//! it starts in. An `SI_END_CF` is *balanced* if it closes the very region that it stands in. Exec
//! then returns to what it was before that region, and has held no other lanes in between.
//!
//! Any other write of exec, and any meeting of paths from different regions, leads to a region
//! about which nothing is known. Only a restore from a copy of exec leads out of that again.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use lanefold_target::op;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{DepthFirst, changes_exec, shared_defs};
use crate::{Block, Function, Inst, Operand, VReg};

/// How many copies a mask is followed through.
const COPIES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Region(u32);
entity_impl!(Region);

struct RegionData {
    /// The region that exec returns to.
    parent: Option<Region>,
    /// The mask that closes it; none if exec was changed in another way.
    mask: Option<VReg>,
    /// For the region of an `SI_ELSE`, that of its `SI_IF`.
    first_half: Option<Region>,
    /// Whether a loop in it comes round with other lanes than it started with.
    is_disturbed: bool,
}

/// The nesting of a function's divergent control flow.
pub struct Regions {
    reached: EntitySet<Block>,
    balanced: Vec<Inst>,
    is_balanced: EntitySet<Inst>,
}

impl Regions {
    /// Follows exec through `function`.
    pub fn of(function: &Function) -> Regions {
        let mut walk = Walk {
            function,
            regions: PrimaryMap::new(),
            entries: SecondaryMap::new(),
            reached: EntitySet::new(),
            copies_of_exec: FxHashMap::default(),
            closings: Vec::new(),
            shared_defs: None,
        };
        for block in DepthFirst::of(function).reverse_postorder() {
            walk.visit(block);
        }
        let Walk { mut regions, reached, closings, .. } = walk;
        for region in regions.keys().rev() {
            if let RegionData { parent: Some(parent), is_disturbed: true, .. } = regions[region] {
                regions[parent].is_disturbed = true;
            }
        }
        let sound = closings.into_iter().filter(|&(_, region)| {
            let mut halves = [region].into_iter().chain(regions[region].first_half);
            !halves.any(|half| regions[half].is_disturbed)
        });
        let balanced: Vec<_> = sound.map(|(end, _)| end).collect();
        let mut is_balanced = EntitySet::new();
        is_balanced.extend(balanced.iter().copied());
        Regions { reached, balanced, is_balanced }
    }

    /// Whether control can get to `block`.
    pub fn is_reached(&self, block: Block) -> bool {
        self.reached.contains(block)
    }

    /// Whether `inst` is a balanced `SI_END_CF`.
    pub fn is_balanced(&self, inst: Inst) -> bool {
        self.is_balanced.contains(inst)
    }

    /// The balanced `SI_END_CF`s, each before those of the regions around its own.
    pub fn balanced_ends(&self) -> &[Inst] {
        &self.balanced
    }
}

struct Walk<'a> {
    function: &'a Function,
    regions: PrimaryMap<Region, RegionData>,
    entries: SecondaryMap<Block, Option<Region>>,
    reached: EntitySet<Block>,
    /// The registers that hold the lanes of a region.
    copies_of_exec: FxHashMap<VReg, Region>,
    closings: Vec<(Inst, Region)>,
    /// The writers of each register that has several, as a PHI leaves behind.
    shared_defs: Option<FxHashMap<VReg, SmallVec<[Inst; 2]>>>,
}

fn whole(operand: &Operand) -> Option<VReg> {
    operand.reg().filter(|register| register.sub.is_none())?.reg.virt()
}

/// The source of a copy or a move of a lane mask.
fn moved(function: &Function, inst: Inst) -> Option<&Operand> {
    let instruction = function.inst(inst);
    let is_move = matches!(
        instruction.opcode,
        op::COPY | op::S_MOV_B32 | op::S_MOV_B64 | op::S_MOV_B32_term | op::S_MOV_B64_term
    );
    instruction.operands.get(1).filter(|_| is_move)
}

/// The mask of the `SI_LOOP` that branches to `header`, if there is one.
fn loop_mask(function: &Function, header: Block) -> Option<Operand> {
    let terminators =
        function[header].predecessors.iter().flat_map(|&from| function.terminators(from));
    let mut loops =
        terminators.map(|inst| function.inst(inst)).filter(|end| end.opcode == op::SI_LOOP);
    loops.find(|pseudo| pseudo.operands[1].block() == Some(header)).map(|pseudo| pseudo.operands[0])
}

impl Walk<'_> {
    fn open(&mut self, parent: Option<Region>, mask: Option<VReg>) -> Region {
        self.regions.push(RegionData { parent, mask, first_half: None, is_disturbed: false })
    }

    /// The register with one writer that `operand` is, or is a copy of.
    fn origin(&self, operand: &Operand) -> Option<VReg> {
        let mut register = whole(operand)?;
        for _ in 0..COPIES {
            let def = self.function[register].only_def()?;
            let source = match self.function.inst(def).operands {
                [_, only, _] if self.function.inst(def).is_phi() => Some(only),
                _ => moved(self.function, def),
            };
            match source.and_then(whole) {
                Some(source) => register = source,
                None => return Some(register),
            }
        }
        None
    }

    fn is_closed_by(&self, region: Region, mask: &Operand) -> bool {
        self.regions[region].mask.is_some_and(|own| self.origin(mask) == Some(own))
    }

    fn visit(&mut self, block: Block) {
        let function = self.function;
        let mut region = self.entries[block].unwrap_or_else(|| self.open(None, None));
        if let Some(left) = loop_mask(function, block) {
            let mask = self.origin(&left).filter(|&mask| self.gathers_lanes(mask));
            region = self.open(Some(region), mask);
        }
        self.entries[block] = Some(region);
        self.reached.insert(block);
        let mut waterfall = None;
        for inst in function.insts(block) {
            if function.opcode(inst) == op::SI_WATERFALL_LOOP {
                waterfall = function.inst(inst).operands[0].block();
            }
            region = self.step(region, inst);
        }
        // Such a loop works through the lanes of its region, and the code after it restores them.
        let waterfall = waterfall.filter(|&header| {
            self.reached.contains(header) && self.entries[header] == self.regions[region].parent
        });
        for successor in function[block].successor_blocks().filter(|&to| Some(to) != waterfall) {
            match self.entries[successor] {
                None => self.entries[successor] = Some(region),
                Some(known) if known == region => {}
                Some(known) if self.reached.contains(successor) => {
                    self.regions[known].is_disturbed = true
                }
                Some(_) => self.entries[successor] = Some(self.open(None, None)),
            }
        }
    }

    /// The region after `inst`.
    #[inline]
    fn step(&mut self, region: Region, inst: Inst) -> Region {
        let function = self.function;
        let operands = function.inst(inst).operands;
        let is_exec = |operand: &Operand| operand.phys() == Some(function.subtarget().exec());
        let parent = self.regions[region].parent;
        match function.opcode(inst) {
            op::SI_IF => self.open(Some(region), whole(&operands[0])),
            op::SI_ELSE if self.is_closed_by(region, &operands[1]) => {
                let other_half = self.open(parent, whole(&operands[0]));
                self.regions[other_half].first_half = Some(region);
                other_half
            }
            op::SI_LOOP if self.is_closed_by(region, &operands[0]) => region,
            op::SI_END_CF if self.is_closed_by(region, &operands[0]) => {
                self.closings.push((inst, region));
                parent.unwrap_or(region)
            }
            _ if changes_exec(function, inst) => {
                let source = moved(function, inst).filter(|_| is_exec(&operands[0]));
                let saved =
                    source.and_then(|source| self.copies_of_exec.get(&self.origin(source)?));
                let is_unknown = self.regions[region].mask.is_none();
                match saved {
                    Some(&saved) if saved == region || is_unknown && Some(saved) == parent => saved,
                    _ if is_unknown && parent.is_some() => self.open(parent, None),
                    _ => self.open(Some(region), None),
                }
            }
            _ => {
                if moved(function, inst).is_some_and(is_exec) {
                    self.copies_of_exec.extend(whole(&operands[0]).map(|copy| (copy, region)));
                }
                region
            }
        }
    }

    /// Whether `mask` holds all lanes that have left its loop and no others: it starts as 0, and
    /// `SI_IF_BREAK` adds to its value from the last round.
    fn gathers_lanes(&mut self, mask: VReg) -> bool {
        let function = self.function;
        let def = function[mask].only_def().map(|def| function.inst(def));
        let Some(gather) = def.filter(|def| def.opcode == op::SI_IF_BREAK) else { return false };
        let mut pending: SmallVec<[Operand; 4]> = smallvec![gather.operands[2]];
        let mut comes_round = false;
        for _ in 0..COPIES {
            let Some(source) = pending.pop() else { return comes_round };
            match whole(&source) {
                Some(register) if register == mask => comes_round = true,
                Some(register) => {
                    for def in self.defs(register) {
                        let instruction = function.inst(def);
                        match moved(function, def) {
                            _ if whole(&instruction.operands[0]).is_none() => return false,
                            Some(source) => pending.push(*source),
                            None if instruction.is_phi() => {
                                pending.extend(instruction.operands[1..].iter().step_by(2).copied())
                            }
                            None => return false,
                        }
                    }
                }
                None if source == Operand::Imm(0) => {}
                None => return false,
            }
        }
        false
    }

    fn defs(&mut self, register: VReg) -> SmallVec<[Inst; 2]> {
        let function = self.function;
        if let Some(only) = function[register].only_def() {
            return smallvec![only];
        }
        self.shared_defs
            .get_or_insert_with(|| shared_defs(function))
            .get(&register)
            .cloned()
            .unwrap_or_default()
    }
}
