//! The values in physical registers, grouped so that each group can move to other registers alone.
//!
//! A *web* is all the writes and reads that must name the same registers: those that a value links,
//! the parts of a tuple, and tied operands. The code is numbered in layout order, with one
//! [`Point`] where an instruction reads and the next where it writes. It needs live-in lists to be
//! complete.
//!
//! Code may read bits that no live value has written: the rest of a tuple, the other half of a
//! VGPR, or lanes that were off. They mean nothing, but where they could be seen their register is
//! left alone in the whole function, so that renaming changes no bit that a check compares.
//!
//! It stays valid while instructions keep their order and the registers that they name, and
//! [`Webs::shift`] is told of each web that moves.

mod build;
mod busy;
mod operands;

use std::iter::successors;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use lanefold_target::{PhysReg, Subtarget, reg};

use crate::{Block, Inst, RegFlags, RegOperand};
use busy::Busy;

/// Operands that must name the same registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Web(u32);
entity_impl!(Web, "web");

/// A moment in the code, in layout order.
pub type Point = u32;

/// Where a register is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// In the sources of an instruction.
    Read(Inst),
    /// In its results.
    Write(Inst),
    /// In a debug instruction.
    Debug(Inst),
    /// At this position of a block's live-in list.
    LiveIn(Block, u32),
}

/// One naming of a register.
#[derive(Clone, Copy, Debug)]
pub struct Mention {
    /// Where.
    pub site: Site,
    /// The register.
    pub reg: PhysReg,
    web: u32,
    next: u32,
}

impl Mention {
    /// The instruction that reads or writes the register.
    pub fn inst(&self) -> Option<Inst> {
        if let Site::Read(inst) | Site::Write(inst) = self.site { Some(inst) } else { None }
    }

    /// Whether it stands for `operand` of its instruction.
    pub fn is(&self, subtarget: &Subtarget, operand: RegOperand) -> bool {
        operand.is_def() == matches!(self.site, Site::Write(_))
            && named(subtarget, operand) == Some(self.reg)
    }
}

/// The register that an operand means: in wave32, an implicit `$vcc` is only its low half.
fn named(subtarget: &Subtarget, operand: RegOperand) -> Option<PhysReg> {
    let register = operand.reg.phys()?.observed();
    let is_mask = operand.is(RegFlags::IMPLICIT) || operand.reg == reg::SRC_VCCZ.into();
    Some(if is_mask { subtarget.implicit_operand(register) } else { register })
}

/// The time for which one value takes up one dword, within one block.
#[derive(Clone)]
struct Span {
    dword: u16,
    points: Range<Point>,
    next: u32,
}

struct WebData {
    first_mention: u32,
    first_span: u32,
    dwords: Range<u16>,
    extent: Range<Point>,
    is_pinned: bool,
    is_local: bool,
}

const END: u32 = u32::MAX;

/// The webs of a function after register allocation.
pub struct Webs {
    webs: PrimaryMap<Web, WebData>,
    mentions: Vec<Mention>,
    spans: Vec<Span>,
    /// The point at which each instruction reads, and its mentions.
    insts: SecondaryMap<Inst, (Point, Range<u32>)>,
    blocks: SecondaryMap<Block, Range<Point>>,
    busy: Busy,
}

impl Webs {
    /// All of them, in the order in which they start.
    pub fn all(&self) -> impl Iterator<Item = Web> + use<> {
        (0..self.webs.len() as u32).map(Web)
    }

    /// The point at which `inst` reads. It writes at the next.
    pub fn point(&self, inst: Inst) -> Point {
        self.insts[inst].0
    }

    /// The points of a block.
    pub fn points(&self, block: Block) -> Range<Point> {
        self.blocks[block].clone()
    }

    /// The web of an operand of `inst`.
    pub fn at(&self, inst: Inst, operand: RegOperand) -> Option<Web> {
        let site = if operand.is_def() { Site::Write(inst) } else { Site::Read(inst) };
        let own = &self.insts[inst].1;
        let mentions = &self.mentions[own.start as usize..own.end as usize];
        let is_it = |mention: &&Mention| mention.site == site && operand.reg == mention.reg.into();
        mentions.iter().find(is_it).map(|mention| Web(mention.web))
    }

    /// Where its registers are named, in layout order.
    pub fn mentions(&self, web: Web) -> impl Iterator<Item = &Mention> + Clone {
        let at = |number: u32| self.mentions.get(number as usize);
        successors(at(self.webs[web].first_mention), move |mention| at(mention.next))
    }

    fn spans(&self, web: Web) -> impl Iterator<Item = &Span> {
        let at = |number: u32| self.spans.get(number as usize);
        successors(at(self.webs[web].first_span), move |span| at(span.next))
    }

    /// The [dwords](lanefold_target::dword) from its lowest to its highest.
    pub fn dwords(&self, web: Web) -> Range<usize> {
        self.webs[web].dwords.start.into()..self.webs[web].dwords.end.into()
    }

    /// From the first point at which it is live to the last.
    pub fn extent(&self, web: Web) -> Range<Point> {
        self.webs[web].extent.clone()
    }

    /// Whether it must stay in its registers, as an argument or an operand of inline assembly must.
    pub fn is_pinned(&self, web: Web) -> bool {
        self.webs[web].is_pinned
    }

    /// Keeps it in its registers from now on.
    pub fn pin(&mut self, web: Web) {
        self.webs[web].is_pinned = true;
    }

    /// Whether it is live into no block.
    pub fn is_local(&self, web: Web) -> bool {
        self.webs[web].is_local
    }

    /// Whether nothing is in `dword` at any of `points`.
    pub fn is_free(&self, dword: usize, points: Range<Point>) -> bool {
        self.busy.is_free(dword, points)
    }

    /// Notes that something new is in `dword` at `points`.
    pub fn take(&mut self, dword: usize, points: Range<Point>) {
        self.busy.set(dword, points, true);
    }

    /// Whether the dwords that are `distance` higher than its own are free while it needs them.
    pub fn fits(&self, web: Web, distance: isize) -> bool {
        self.spans(web).all(|span| {
            self.is_free(usize::from(span.dword).wrapping_add_signed(distance), span.points.clone())
        })
    }

    /// Makes its dwords count as taken or as free, to ask what would fit without it.
    pub fn set_present(&mut self, web: Web, is_present: bool) {
        let mut next = self.webs[web].first_span;
        while let Some(span) = self.spans.get(next as usize) {
            self.busy.set(span.dword.into(), span.points.clone(), is_present);
            next = span.next;
        }
    }

    /// Notes that it has moved to the dwords that are `distance` higher.
    pub fn shift(&mut self, web: Web, distance: isize) {
        self.set_present(web, false);
        let moved = |dword: u16| dword.wrapping_add_signed(distance as i16);
        let data = &mut self.webs[web];
        data.dwords = moved(data.dwords.start)..moved(data.dwords.end);
        let mut next = data.first_span;
        while let Some(span) = self.spans.get_mut(next as usize) {
            (span.dword, next) = (moved(span.dword), span.next);
        }
        let mut next = data.first_mention;
        while let Some(mention) = self.mentions.get_mut(next as usize) {
            (mention.reg, next) =
                (mention.reg.shifted(distance).unwrap_or(mention.reg), mention.next);
        }
        self.set_present(web, true);
    }
}
