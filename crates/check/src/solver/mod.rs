//! Questions about terms that simplification leaves open, put to an embedded SAT solver.

mod circuit;
mod cone;
mod gates;

use std::time::Instant;

use lanefold_mir::only_if;
use lanefold_semantics::{Cell, Space};
use lanefold_target::reg;

use crate::Inputs;
use crate::terms::{Kind, Term, Terms};
use circuit::Circuit;
use cone::Cone;
use gates::Gates;

/// Whether two terms are equal in each lane in which a condition holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Question {
    pub context: Term,
    pub values: [Term; 2],
}

/// How hard to try.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    depths: &'static [u32],
    terms: usize,
    gates: usize,
    work: usize,
}

impl Effort {
    /// For a guess that two values match.
    pub const GUESS: Effort =
        Effort { depths: &[0, 1, 2, 4], terms: 200, gates: 12_000, work: 2_000_000 };
    /// For a question on which the proof depends.
    pub const NEED: Effort =
        Effort { depths: &[0, 1, 2, 4, 8, 32, 1000], terms: 1500, gates: 60_000, work: 40_000_000 };
    const EXAMPLE: Effort = Effort { depths: &[], terms: 1500, gates: 40_000, work: 8_000_000 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Equal,
    /// They differ in the circuit, which may be only because it leaves something free.
    MayDiffer,
    GaveUp,
}

impl Question {
    fn circuit<'a>(
        self,
        terms: &'a Terms,
        cone: &'a Cone,
        effort: Effort,
        deadline: Instant,
        is_for_example: bool,
    ) -> Option<Circuit<'a>> {
        let gates = Gates::new(deadline);
        let mut circuit = Circuit::new(terms, cone, gates, effort.gates, is_for_example)?;
        for literal in
            [circuit.bits(self.context)[0], !circuit.equal(self.values[0], self.values[1])]
        {
            circuit.gates.require(&[literal]);
        }
        Some(circuit)
    }

    fn roots(self) -> [Term; 3] {
        [self.values[0], self.values[1], self.context]
    }

    /// Whether the two are made in a few steps from values that both functions have, so that no
    /// search for more such values would change the answer.
    pub fn is_local(self, terms: &Terms) -> bool {
        const FEW: usize = 40;
        let cone = Cone::new(terms, &self.values, 0, FEW, false);
        cone.terms.len() < FEW
            && cone.terms.iter().all(|&term| cone.is_open(term) || terms.is_shared(term))
    }

    /// Asks with ever more of what the two have in common, until the answer is clear.
    pub fn ask(self, terms: &Terms, effort: Effort, deadline: Instant) -> Answer {
        for &depth in effort.depths {
            let cone = Cone::new(terms, &self.roots(), depth, effort.terms, false);
            let circuit = (Instant::now() < deadline)
                .then(|| self.circuit(terms, &cone, effort, deadline, false));
            match circuit.flatten().and_then(|mut circuit| circuit.gates.solve(effort.work)) {
                Some(false) => return Answer::Equal,
                Some(true) if cone.can_grow => {}
                Some(true) => break,
                None => return Answer::GaveUp,
            }
        }
        Answer::MayDiffer
    }

    /// Inputs on which the two might differ, with one lane active. Only a run can tell.
    pub fn example(self, terms: &Terms, deadline: Instant) -> Option<Inputs> {
        let cone = Cone::new(terms, &self.roots(), u32::MAX, Effort::EXAMPLE.terms, true);
        only_if(cone.terms.len() < Effort::EXAMPLE.terms)?;
        let mut circuit = self.circuit(terms, &cone, Effort::EXAMPLE, deadline, true)?;
        circuit.gates.solve(Effort::EXAMPLE.work).filter(|&is_possible| is_possible)?;
        let value = |term| circuit.gates.value(circuit.bits(term));
        let mut inputs = Inputs::default();
        // What is loaded first is what memory held on entry.
        for &term in cone.terms.iter().rev().filter(|&&term| cone.is_open(term)) {
            match terms[term].kind {
                Kind::Input(cell) if cell != Cell::of(reg::EXEC_HI) => {
                    inputs.registers.insert(cell, vec![value(term) as u32]);
                }
                Kind::Load(space) => {
                    let space = if space == Space::Flat { Space::Global } else { space };
                    let bytes = &value(term).to_le_bytes()[..terms.width(term) as usize / 8];
                    inputs.set_bytes(space, value(terms[term].sources()[0]), bytes);
                }
                _ => {}
            }
        }
        inputs.set_register(reg::EXEC, &[1 << value(Term::LANE_ID)]);
        Some(inputs)
    }
}
