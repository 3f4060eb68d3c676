//! A wave whose registers hold terms.

use std::cell::RefCell;

use lanefold_semantics::float::{Float, FloatOp};
use lanefold_semantics::{Access, Cell, Domain, Lanes, Machine, Op, Opaque, Reach, Word};
use lanefold_target::reg;
use smallvec::SmallVec;

use super::layers::Content;
use super::run::{Label, State};
use crate::Cause;
use crate::terms::{Kind, Term, Terms};

pub(super) struct Symbolic<'a>(pub RefCell<State<'a>>);

#[inline]
fn term_of(terms: &mut Terms, word: Word) -> Term {
    word.known().map_or(Term::from_handle(word.raw()), |value| terms.constant(value, word.width()))
}

fn terms_of<'w>(
    terms: &mut Terms,
    words: impl IntoIterator<Item = &'w Word<'w>>,
) -> SmallVec<[Term; 8]> {
    words.into_iter().map(|&word| term_of(terms, word)).collect()
}

impl<'a> Symbolic<'a> {
    pub fn term(&self, word: Word) -> Term {
        term_of(self.0.borrow_mut().terms, word)
    }

    /// The term that `make` gives, as a word.
    #[inline]
    fn word(&self, make: impl FnOnce(&mut State<'a>) -> Term) -> Word<'_> {
        let state = &mut *self.0.borrow_mut();
        let term = make(state);
        let node = &state.terms[term];
        let word = match node.kind {
            Kind::Constant(value) => Word::constant(value, node.width()),
            _ => Word::new(self, term.index() as u64, node.width()),
        };
        state.terms.see(term);
        word
    }
}

impl State<'_> {
    #[inline]
    fn context(&mut self, is_per_lane: bool) -> Term {
        if is_per_lane { self.guard() } else { self.path }
    }

    /// Records an access to memory, which also depends on `data`.
    fn record_access<'w>(&mut self, label: Label, access: Access<'_, 'w>, data: Option<Word<'w>>) {
        let ordered = Word::truth(access.is_ordered);
        let values = terms_of(
            self.terms,
            [&access.address].into_iter().chain(&data).chain(access.setting).chain([&ordered]),
        );
        let guard = self.context(access.is_per_lane);
        self.record(label, guard, &values);
    }

    /// Result `number` of what `source` stands for.
    fn opaque_result(&mut self, source: Term, number: usize, width: u32, is_uniform: bool) -> Term {
        let number = self.terms.constant(number as u64, 32);
        self.terms.node(Kind::Opaque { is_uniform }, width, &[source, number])
    }
}

impl Domain for Symbolic<'_> {
    fn apply<'d>(&'d self, op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        self.word(|state| {
            let mut terms = [Term::FALSE; 4];
            terms
                .iter_mut()
                .zip(sources)
                .for_each(|(term, &source)| *term = term_of(state.terms, source));
            state.terms.apply(op, width, &terms[..sources.len()])
        })
    }
}

impl Machine for Symbolic<'_> {
    fn read(&self, cell: Cell, lanes: Lanes) -> Word<'_> {
        self.word(|state| {
            let context = state.context(cell.is_vector() && lanes == Lanes::Active);
            // A result that is left open stays so, and is compared as such.
            let chooses = state.terms.chooses;
            state.terms.chooses &= lanes != Lanes::Observed;
            let value = state.read(cell, context);
            state.terms.chooses = chooses;
            value
        })
    }

    fn write(&self, cell: Cell, value: Word, lanes: Lanes) {
        let state = &mut *self.0.borrow_mut();
        let value = term_of(state.terms, value);
        let guard = state.context(cell.is_vector() && lanes == Lanes::Active);
        let is_foreseen = state
            .open_loops
            .last()
            .is_none_or(|&cycle| state.opened[cell.index()] as usize > cycle);
        if !is_foreseen || !cell.is_vector() && !state.terms.is_uniform(value) {
            return state.give_up(Cause::Unsupported);
        }
        if cell.is_vector() {
            state.note_lanes_written(cell, guard);
        } else if reg::EXEC.units().contains(&cell.index()) {
            state.lanes = None;
        }
        state.lay(cell, guard, Content::Value(value));
    }

    fn undefined(&self) -> Word<'_> {
        self.word(|_| Term::UNDEFINED)
    }

    fn symbol(&self, name: &str) -> Word<'_> {
        self.word(|state| state.terms.named(name))
    }

    fn lane_id(&self) -> Word<'_> {
        self.word(|_| Term::LANE_ID)
    }

    fn ballot<'m>(&'m self, condition: Word<'m>) -> Word<'m> {
        self.word(|state| {
            let (condition, exec) = (term_of(state.terms, condition), state.exec());
            let condition = state.terms.and(condition, exec);
            state.terms.mask(condition)
        })
    }

    fn lane_bit<'m>(&'m self, mask: Word<'m>) -> Word<'m> {
        self.word(|state| {
            let mask = term_of(state.terms, mask);
            if !state.terms.is_uniform(mask) {
                state.give_up(Cause::Unsupported);
            }
            let (bit, exec) = (state.terms.lane_bit(mask), state.exec());
            state.terms.within(exec, bit)
        })
    }

    fn read_lane<'m>(&'m self, value: Word<'m>, lane: Word<'m>) -> Word<'m> {
        self.word(|state| {
            let [value, lane] = [value, lane].map(|word| term_of(state.terms, word));
            state.terms.read_lane(value, lane)
        })
    }

    fn any_zero<'m>(&'m self, value: Word<'m>) -> Word<'m> {
        self.word(|state| {
            let (width, value) = (value.width(), term_of(state.terms, value));
            let kind = Kind::Apply(Op::Float(FloatOp::PositiveZero, Float::of_width(width)));
            state
                .terms
                .chooses
                .then(|| state.terms.found_after(kind, width, &[value]))
                .flatten()
                .unwrap_or(value)
        })
    }

    fn load<'m>(&'m self, access: Access<'_, 'm>, width: u32) -> Word<'m> {
        self.word(|state| {
            if access.is_ordered {
                state.record_access(Label::Load(access.space, width), access, None);
            }
            let (address, setting) =
                (term_of(state.terms, access.address), terms_of(state.terms, access.setting));
            let sources = [address, state.terms.tuple(&setting), state.moment()];
            state.terms.node(Kind::Load(access.space), width, &sources)
        })
    }

    fn store<'m>(&'m self, access: Access<'_, 'm>, value: Word<'m>) {
        self.0.borrow_mut().record_access(Label::Store(access.space), access, Some(value));
    }

    fn atomic<'m>(
        &'m self,
        access: Access<'_, 'm>,
        width: u32,
        update: &dyn Fn(Word<'m>) -> Word<'m>,
    ) -> Word<'m> {
        let old = self.word(|state| {
            let moment = state.moment();
            state.opaque_result(moment, 0, width, false)
        });
        let new = update(old);
        self.0.borrow_mut().record_access(Label::Atomic(access.space), access, Some(new));
        old
    }

    fn opaque<'m>(&'m self, instruction: Opaque<'_, 'm>) -> Vec<Word<'m>> {
        let source = {
            let state = &mut *self.0.borrow_mut();
            let (name, moment) = (state.terms.named(instruction.name), state.moment());
            let mut inputs = terms_of(state.terms, instruction.inputs);
            inputs.extend(
                instruction.fields.iter().map(|&field| state.terms.constant(field as u64, 64)),
            );
            if matches!(instruction.reach, Reach::Effect | Reach::Signal) {
                let guards = [state.context(instruction.is_per_lane), state.guard()];
                state.record_for_lanes(Label::Effect(name), guards, &inputs);
                moment
            } else {
                inputs.extend(
                    [name].into_iter().chain((instruction.reach == Reach::Reads).then_some(moment)),
                );
                state.terms.tuple(&inputs)
            }
        };
        let result = |(number, &is_vector): (usize, &bool)| {
            self.word(|state| state.opaque_result(source, number, 32, !is_vector))
        };
        instruction.results.iter().enumerate().map(result).collect()
    }

    fn finish<'m>(&'m self, returns: bool, results: &[(Cell, Word<'m>)]) {
        let state = &mut *self.0.borrow_mut();
        // Where a wave just ends, it is enough that it does nothing more.
        if !results.is_empty() {
            let values = terms_of(state.terms, results.iter().map(|(_, value)| value));
            state.record(Label::End { returns }, state.path, &values);
        }
    }
}
