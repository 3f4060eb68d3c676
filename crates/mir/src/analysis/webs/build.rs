//! Finds the webs in one walk, by uniting values.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use lanefold_target::{Bank, PhysReg, UnitSet, dword, op, reg};
use rustc_hash::FxHashSet;

use super::operands::{
    can_follow, crosses_lanes, exec_change, is_clause, keeps_a_half, makes_up_lanes, pins_all,
    shows_sources,
};
use super::{Busy, END, Mention, Point, Site, Span, WebData, Webs, named};
use crate::analysis::changes_exec;
use crate::{Block, Function, Inst, InstFlags, LiveIn, Operand, RegFlags, RegOperand};

/// A value is one [`Span`], and goes by its number.
struct Builder<'a> {
    function: &'a Function,
    webs: Webs,
    /// For each value, an earlier one in the same web, or itself.
    parents: Vec<u32>,
    pinned: Vec<u32>,
    /// The value in each dword.
    current: [u32; dword::COUNT],
    /// The dwords that are live into each block, and the first of their values there.
    entries: SecondaryMap<Block, (Vec<u16>, u32)>,
    /// For each edge, its target and where the values that it passes on start in `passed`.
    edges: Vec<(Block, usize)>,
    passed: Vec<u32>,
    clobbers: Vec<(Point, &'a UnitSet)>,
    point: Point,
    /// When lanes were last switched off in this block, and on.
    narrowed: Point,
    widened: Point,
    /// Whether this block has turned on lanes that no earlier mask had.
    has_made_up_lanes: bool,
    changes_exec: bool,
    /// The dwords of VGPRs that the end of the program shows, in all lanes.
    shown_at_end: Vec<usize>,
    /// The values that nothing has written, and those whose bits may be seen.
    stale: Vec<u32>,
    shown: Vec<u32>,
    /// The dwords whose stale bits may be seen.
    frozen: [bool; dword::COUNT],
}

impl Webs {
    /// The webs of `function`.
    pub fn of(function: &Function) -> Webs {
        let room = function.inst_capacity();
        let webs = Webs {
            webs: PrimaryMap::with_capacity(room),
            mentions: Vec::with_capacity(3 * room),
            spans: Vec::with_capacity(2 * room),
            insts: SecondaryMap::with_capacity(room),
            blocks: SecondaryMap::new(),
            busy: Busy::new(0),
        };
        let mut builder = Builder {
            function,
            webs,
            parents: Vec::with_capacity(2 * room),
            pinned: Vec::new(),
            current: [END; dword::COUNT],
            entries: SecondaryMap::new(),
            edges: Vec::new(),
            passed: Vec::new(),
            clobbers: Vec::new(),
            point: 0,
            narrowed: 0,
            widened: 0,
            has_made_up_lanes: false,
            changes_exec: false,
            shown_at_end: Vec::new(),
            stale: Vec::new(),
            shown: Vec::new(),
            frozen: [false; dword::COUNT],
        };
        for block in function.blocks() {
            let listed = function[block].live_ins.iter().flat_map(|&live_in| live_dwords(live_in));
            let dwords = &mut builder.entries[block].0;
            dwords.extend(listed.map(|dword| dword as u16));
            dwords.sort_unstable();
            dwords.dedup();
        }
        function.blocks().for_each(|block| builder.block(block));
        builder.finish()
    }
}

/// A lane mask has two bits for each dword.
fn live_dwords(live_in: LiveIn) -> impl Iterator<Item = usize> {
    let dwords = live_in.reg.dwords().unwrap_or_default();
    let (first, is_single) = (dwords.start, dwords.len() == 1);
    dwords.filter(move |dword| is_single || live_in.lanes >> (2 * (dword - first)) & 3 != 0)
}

impl<'a> Builder<'a> {
    fn root(&mut self, mut value: u32) -> u32 {
        while self.parents[value as usize] != value {
            let above = self.parents[self.parents[value as usize] as usize];
            (self.parents[value as usize], value) = (above, above);
        }
        value
    }

    fn unite(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b) as usize] = a.min(b);
        a.min(b)
    }

    fn begin(&mut self, dword: usize, point: Point) -> u32 {
        let value = self.parents.len() as u32;
        self.parents.push(value);
        self.webs.spans.push(Span { dword: dword as u16, points: point..point + 1, next: END });
        self.current[dword] = value;
        value
    }

    /// The value in `dword`, which is needed at `point`. It may be one that nothing has written.
    fn extend(&mut self, dword: usize, point: Point) -> u32 {
        let value = self.current[dword];
        let Some(span) = self.webs.spans.get_mut(value as usize) else {
            self.stale.push(self.parents.len() as u32);
            return self.begin(dword, point);
        };
        span.points.end = span.points.end.max(point + 1);
        value
    }

    fn mention(&mut self, site: Site, reg: PhysReg, value: u32, is_pinned: bool) {
        self.webs.mentions.push(Mention { site, reg, web: value, next: END });
        if is_pinned || reg.units().len() % 2 == 1 {
            self.pinned.push(value);
        }
    }

    /// Unites the values that `value_in` gives for `dwords`.
    fn join(
        &mut self,
        dwords: impl Iterator<Item = usize>,
        mut value_in: impl FnMut(&mut Self, usize) -> u32,
    ) -> Option<u32> {
        dwords.fold(None, |joined, dword| {
            let value = value_in(self, dword);
            Some(joined.map_or(value, |joined| self.unite(joined, value)))
        })
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        let start = self.point;
        (self.current, self.widened, self.has_made_up_lanes) = ([END; dword::COUNT], 0, false);
        // Lanes that the last block turned off are in no live-in list, unless a branch skips them.
        self.narrowed = if self.narrowed > 0 { start + 1 } else { 0 };
        self.entries[block].1 = self.parents.len() as u32;
        for number in 0..self.entries[block].0.len() {
            self.begin(self.entries[block].0[number].into(), start);
        }
        let is_entered = start == 0 || function[block].predecessors.is_empty();
        for (position, &live_in) in function[block].live_ins.iter().enumerate() {
            if let Some(value) = self.join(live_dwords(live_in), |this, dword| this.current[dword])
            {
                self.mention(Site::LiveIn(block, position as u32), live_in.reg, value, is_entered);
            }
        }
        self.point += 2;
        let mut clause = None;
        for inst in function.insts(block) {
            let first = self.webs.mentions.len() as u32;
            let point = self.point;
            let (instruction, is_bundled) = (function.inst(inst), function.is_bundled(inst));
            if is_bundled && !instruction.flags.contains(InstFlags::IN_BUNDLE) {
                clause = is_clause(function, inst).then_some(inst);
                clause.into_iter().for_each(|head| self.restate(head, false));
            }
            match instruction {
                _ if instruction.is_debug() => self.debug(inst),
                _ if instruction.opcode == op::BUNDLE => {}
                _ => self.instruction(inst, is_bundled && clause.is_none()),
            }
            self.webs.insts[inst] = (point, first..self.webs.mentions.len() as u32);
            let is_inside = |next| function.inst(next).flags.contains(InstFlags::IN_BUNDLE);
            if let Some(head) = clause.take_if(|_| !function.next_inst(inst).is_some_and(is_inside))
            {
                self.restate(head, true);
            }
        }
        for next in function[block].successor_blocks() {
            self.edges.push((next, self.passed.len()));
            for number in 0..self.entries[next].0.len() {
                let dword = usize::from(self.entries[next].0[number]);
                self.frozen[dword] |= self.has_made_up_lanes && dword::VGPRS.contains(&dword);
                let value = self.extend(dword, self.point);
                self.passed.push(value);
            }
        }
        self.point += 2;
        self.webs.blocks[block] = start..self.point;
    }

    /// The head of a bundle repeats what its members read, or what they write.
    fn restate(&mut self, head: Inst, are_written: bool) {
        let (site, point) = match are_written {
            true => (Site::Write(head), self.point - 1),
            false => (Site::Read(head), self.point),
        };
        for (_, _, register, dwords, _) in self.operands(head, are_written, true) {
            if let Some(value) = self.join(dwords, |this, dword| this.extend(dword, point)) {
                self.mention(site, register, value, false);
            }
        }
    }

    /// A debug instruction follows a value, but neither keeps it alive nor takes up a point.
    fn debug(&mut self, inst: Inst) {
        for register in self.function.inst(inst).regs().filter_map(|operand| operand.reg.phys()) {
            let value = register.dwords().map_or(END, |dwords| self.current[dwords.start]);
            if value != END {
                let site = Site::Debug(inst);
                self.webs.mentions.push(Mention { site, reg: register, web: value, next: END });
            }
        }
    }

    /// The operands of `inst` in allocated registers, each with its position and whether it pins.
    fn operands(
        &self,
        inst: Inst,
        are_written: bool,
        pins_all: bool,
    ) -> impl Iterator<Item = (usize, RegOperand, PhysReg, Range<usize>, bool)> + use<'a> {
        let (function, instruction) = (self.function, self.function.inst(inst));
        instruction.operands.iter().enumerate().filter_map(move |(position, operand)| {
            let operand = operand.reg().filter(|operand| operand.is_def() == are_written)?;
            let register = named(function.subtarget(), operand)?;
            let dwords = register.dwords()?;
            let pins = pins_all
                || operand.reg == reg::SRC_VCCZ.into()
                || operand.is(RegFlags::IMPLICIT) && !can_follow(instruction, position, operand);
            Some((position, operand, register, dwords, pins))
        })
    }

    fn instruction(&mut self, inst: Inst, is_sealed: bool) {
        let (function, point) = (self.function, self.point);
        let instruction = function.inst(inst);
        let pins_all = is_sealed || pins_all(function, instruction);
        let (is_shown, crosses_lanes) = (shows_sources(instruction), crosses_lanes(instruction));
        let mut tied = 0u64;
        for (position, operand, register, dwords, pins) in self.operands(inst, false, pins_all) {
            tied |= instruction.tied_result(position).map_or(0, |result| 1 << result.min(63));
            let matters = !operand.is(RegFlags::UNDEF) && (pins || !operand.is(RegFlags::IMPLICIT));
            let is_vector = register.bank() == Bank::Vector;
            if is_vector && instruction.opcode == op::S_ENDPGM {
                self.shown_at_end.extend(dwords.clone());
            }
            let value = self.join(dwords, |this, dword| {
                let value = this.extend(dword, point);
                let written = this.webs.spans[value as usize].points.start;
                let has_new_lanes = written % 2 == 1 && written < this.widened;
                this.frozen[dword] |= matters && is_vector && (crosses_lanes || has_new_lanes);
                this.shown.extend((matters && is_shown).then_some(value));
                value
            });
            value
                .into_iter()
                .for_each(|value| self.mention(Site::Read(inst), register, value, pins));
        }
        for operand in instruction.operands {
            if let Operand::Mask(mask) = *operand {
                self.clobber(point + 1, &function.masks[mask].1);
            }
        }
        let is_conditional =
            matches!(instruction.opcode, op::S_CMOV_B32 | op::S_CMOV_B64 | op::S_CMOVK_I32);
        let first_extra = instruction.operands.len() - instruction.extra_implicit().len();
        for (position, operand, register, dwords, pins) in self.operands(inst, true, pins_all) {
            // An added implicit result only says that a tuple counts as written.
            let is_vector = register.bank() == Bank::Vector;
            let is_half = register.units().len() % 2 == 1
                || is_vector && keeps_a_half(function.subtarget(), instruction);
            let keeps_some = tied >> position.min(63) & 1 != 0
                || is_conditional
                || position >= first_extra
                || is_half;
            let from = if operand.is(RegFlags::EARLY_CLOBBER) { point } else { point + 1 };
            let value = self.join(dwords, |this, dword| {
                let old = this.webs.spans.get(this.current[dword] as usize).map(|old| &old.points);
                // Lanes that are off keep the old value.
                let is_masked = is_vector && this.narrowed > 0;
                let goes_on =
                    old.is_some_and(|old| old.end > from || is_masked && old.start < this.narrowed);
                this.frozen[dword] |= old.is_none() && (is_half || is_masked || is_conditional);
                if !keeps_some && !goes_on {
                    this.begin(dword, from);
                }
                this.extend(dword, point + 1)
            });
            value.into_iter().for_each(|value| {
                self.mention(Site::Write(inst), register, value, pins || crosses_lanes && is_vector)
            });
        }
        if matches!(instruction.opcode, op::S_CBRANCH_EXECZ | op::S_CBRANCH_EXECNZ) {
            self.narrowed = 0;
        } else if changes_exec(function, inst) {
            let [narrows, widens] = exec_change(function.subtarget(), instruction);
            self.narrowed = if narrows { point + 2 } else { self.narrowed };
            self.has_made_up_lanes |= makes_up_lanes(instruction);
            self.changes_exec = true;
            self.widened = if widens { point + 2 } else { self.widened };
        }
        self.point += 2;
    }

    fn clobber(&mut self, point: Point, preserved: &'a UnitSet) {
        self.clobbers.push((point, preserved));
        lost_dwords(preserved).for_each(|dword| self.current[dword] = END);
    }

    fn freeze_shown_stale_values(&mut self) {
        let (stale, shown) = (std::mem::take(&mut self.stale), std::mem::take(&mut self.shown));
        let mut place = |value: u32| (self.root(value), self.webs.spans[value as usize].dword);
        let stale_places: FxHashSet<_> = stale.iter().map(|&value| place(value)).collect();
        let suspects: Vec<_> = shown
            .into_iter()
            .filter(|_| !stale.is_empty())
            .map(|value| (value, place(value)))
            .collect();
        for (value, place) in suspects.into_iter().filter(|(_, place)| stale_places.contains(place))
        {
            // One that an instruction has not begun by writing it is stale itself, or is live-in.
            let is_written = self.webs.spans[value as usize].points.start % 2 == 1
                && stale.binary_search(&value).is_err();
            self.frozen[usize::from(place.1)] |= !is_written;
        }
    }

    fn finish(mut self) -> Webs {
        for (block, start) in std::mem::take(&mut self.edges) {
            let (count, first) = (self.entries[block].0.len(), self.entries[block].1);
            for number in 0..count {
                self.unite(first + number as u32, self.passed[start + number]);
            }
        }
        self.freeze_shown_stale_values();
        let mut frozen = self.frozen;
        self.shown_at_end.iter().for_each(|&dword| frozen[dword] |= self.changes_exec);
        let Builder { function, mut webs, parents: mut numbers, pinned, clobbers, point, .. } =
            self;
        // A parent comes before its children, so it has been replaced by its web's number by then.
        for (value, span) in webs.spans.iter().enumerate() {
            numbers[value] = match numbers[value] as usize {
                parent if parent < value => numbers[parent],
                _ => webs.webs.push(WebData::starting_with(span)).as_u32(),
            };
        }
        let environment = &function.environment;
        let mut untouchable = environment.reserved.clone();
        untouchable.union_with(&environment.pristine);
        untouchable.union_with(&environment.restored);
        let mut is_untouchable = [false; dword::COUNT];
        for (dword, register) in dword::all() {
            is_untouchable[dword] = frozen[dword] || untouchable.overlaps(register);
        }
        webs.busy = Busy::new(point);
        for (value, span) in webs.spans.iter_mut().enumerate().rev() {
            let web = &mut webs.webs[EntityRef::new(numbers[value] as usize)];
            span.next = std::mem::replace(&mut web.first_span, value as u32);
            web.dwords = web.dwords.start.min(span.dword)..web.dwords.end.max(span.dword + 1);
            web.extent =
                web.extent.start.min(span.points.start)..web.extent.end.max(span.points.end);
            web.is_pinned |= is_untouchable[usize::from(span.dword)];
            webs.busy.set(span.dword.into(), span.points.clone(), true);
        }
        for (number, mention) in webs.mentions.iter_mut().enumerate().rev() {
            mention.web = numbers[mention.web as usize];
            let web = &mut webs.webs[EntityRef::new(mention.web as usize)];
            mention.next = std::mem::replace(&mut web.first_mention, number as u32);
            web.is_local &= !matches!(mention.site, Site::LiveIn(..));
        }
        pinned.iter().for_each(|&value| webs.pin(EntityRef::new(numbers[value as usize] as usize)));
        (0..dword::COUNT)
            .filter(|&dword| frozen[dword])
            .for_each(|dword| webs.take(dword, 0..point));
        for (point, preserved) in clobbers {
            lost_dwords(preserved).for_each(|dword| webs.take(dword, point..point + 1));
        }
        webs
    }
}

fn lost_dwords(preserved: &UnitSet) -> impl Iterator<Item = usize> {
    dword::all().filter(|&(_, register)| !preserved.covers(register)).map(|(dword, _)| dword)
}

impl WebData {
    fn starting_with(span: &Span) -> WebData {
        WebData {
            first_mention: END,
            first_span: END,
            dwords: span.dword..span.dword + 1,
            extent: span.points.clone(),
            is_pinned: false,
            is_local: true,
        }
    }
}
