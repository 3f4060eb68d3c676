//! Moving a web to other registers.

use std::ops::{Deref, DerefMut, Range};

use lanefold_mir::analysis::{Mention, Site, Web, Webs};
use lanefold_mir::{Draft, Function, Inst, RegFlags, only_if};
use lanefold_target::{PhysReg, dword};
use smallvec::SmallVec;

use super::forms::long_form;
use super::spare::Spare;
use crate::Rule;
use crate::editor::{Editor, Step};

/// A function's webs, and the room that there is for them.
pub(super) struct Renamer<'a> {
    webs: Webs,
    pub spare: &'a Spare,
    aligns_vgprs: bool,
}

impl Deref for Renamer<'_> {
    type Target = Webs;

    fn deref(&self) -> &Webs {
        &self.webs
    }
}

impl DerefMut for Renamer<'_> {
    fn deref_mut(&mut self) -> &mut Webs {
        &mut self.webs
    }
}

impl<'a> Renamer<'a> {
    pub fn new(function: &Function, spare: &'a Spare) -> Self {
        let aligns_vgprs = function.subtarget().aligns_vector_tuples();
        Renamer { webs: Webs::of(function), spare, aligns_vgprs }
    }

    /// How far `web` has to move so as to start at `dword`.
    pub fn distance(&self, web: Web, dword: usize) -> isize {
        dword as isize - self.dwords(web).start as isize
    }

    /// Whether `web` could start at `dword`.
    pub fn has_room(&self, web: Web, dword: usize) -> bool {
        let dwords = dword..dword + self.dwords(web).len();
        // Tuples keep their alignment, which is at most 2 for VGPRs and 4 for SGPRs.
        let alignment = match dwords.len() {
            1 => 1,
            _ if dword >= dword::VGPRS.start => 1 + isize::from(self.aligns_vgprs),
            2 => 2,
            _ => 4,
        };
        !self.is_pinned(web)
            && self.distance(web, dword) % alignment == 0
            && dwords.into_iter().all(|dword| self.spare.has(dword))
            && self.fits(web, self.distance(web, dword))
    }

    /// The first of `dwords` at which `web` could start.
    pub fn find_room(&self, web: Web, dwords: Range<usize>) -> Option<usize> {
        (dwords.start..=dwords.end - self.dwords(web).len())
            .find(|&dword| self.has_room(web, dword))
    }

    /// Each instruction that names one of `webs`, as it would be with that web moved by its
    /// distance.
    pub fn drafts(
        &self,
        function: &Function,
        webs: &[(Web, isize)],
    ) -> Option<SmallVec<[(Inst, Draft); 4]>> {
        let mut mentions = SmallVec::<[_; 8]>::new();
        for &(web, distance) in webs {
            mentions.extend(self.mentions(web).filter_map(|mention| match mention.site {
                Site::Read(inst) | Site::Write(inst) | Site::Debug(inst) => {
                    Some((inst, mention, distance))
                }
                Site::LiveIn(..) => None,
            }));
        }
        mentions.sort_unstable_by_key(|&(inst, ..)| (self.point(inst), inst.as_u32()));
        let subtarget = function.subtarget();
        let mut drafts = SmallVec::new();
        for own in mentions.chunk_by(|a, b| a.0 == b.0) {
            let (inst, instruction) = (own[0].0, function.inst(own[0].0));
            let leaves_vcc = |&(_, mention, distance): &(_, &Mention, isize)| {
                let mut implicit = instruction.regs().filter(|used| used.is(RegFlags::IMPLICIT));
                distance != 0
                    && mention.reg == subtarget.vcc()
                    && implicit.any(|used| mention.is(subtarget, used))
            };
            let mut draft = match own.iter().any(leaves_vcc) {
                true => long_form(function, instruction)?,
                false => instruction.to_draft(),
            };
            for operand in draft.regs_mut() {
                if let Some((_, mention, distance)) =
                    own.iter().find(|(_, mention, _)| mention.is(subtarget, *operand))
                {
                    operand.reg = mention.reg.shifted(*distance)?.into();
                }
            }
            drafts.push((inst, draft));
        }
        Some(drafts)
    }

    /// Makes `web` start at `dword`, if there is room.
    pub fn rename(
        &mut self,
        editor: &mut Editor,
        rule: Rule,
        web: Web,
        dword: usize,
    ) -> Option<()> {
        self.rename_and(editor, rule, web, dword, |_, _, draft| Some(draft))
    }

    /// The same, with each instruction that names it passed through `finish`.
    pub fn rename_and(
        &mut self,
        editor: &mut Editor,
        rule: Rule,
        web: Web,
        dword: usize,
        mut finish: impl FnMut(&Function, Inst, Draft) -> Option<Draft>,
    ) -> Option<()> {
        only_if(self.has_room(web, dword))?;
        let distance = self.distance(web, dword);
        let mut steps = SmallVec::<[Step; 4]>::new();
        for (inst, draft) in self.drafts(editor, &[(web, distance)])? {
            let step = if editor.is_bundled(inst) { Step::Relocate } else { Step::Replace };
            steps.push(step(inst, finish(editor, inst, draft)?));
        }
        for mention in self.mentions(web) {
            if let Site::LiveIn(block, position) = mention.site {
                let register: PhysReg = mention.reg.shifted(distance)?;
                steps.push(Step::RenameLiveIn(block, position as usize, register));
            }
        }
        editor.commit(rule, &steps)?;
        self.shift(web, distance);
        Some(())
    }
}
