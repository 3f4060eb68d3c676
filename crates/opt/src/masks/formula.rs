//! Lane masks as Boolean functions of unknown masks, in reduced ordered decision diagrams. Two
//! masks are equal for all inputs when their [`Formula`]s are.
//!
//! Newer unknowns lie nearer the root, so entering a region costs one node. Each operation has a
//! fixed budget, which keeps the time linear; beyond it, the result is a new unknown.

use rustc_hash::FxHashMap;

use crate::lanes::Table;

/// How many nodes one operation may visit.
const BUDGET: u32 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Formula(u32);

impl Formula {
    pub const NONE: Formula = Formula(0);
    pub const ALL: Formula = Formula(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    unknown: u32,
    /// The formula for the lanes where the unknown is 0, and where it is 1.
    cases: [Formula; 2],
}

pub(super) struct Formulas {
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, Formula>,
    selected: FxHashMap<[Formula; 3], Formula>,
    unknowns: u32,
}

impl Formulas {
    pub fn new() -> Formulas {
        let leaf = |leaf| Node { unknown: 0, cases: [leaf; 2] };
        Formulas {
            nodes: vec![leaf(Formula::NONE), leaf(Formula::ALL)],
            numbers: FxHashMap::default(),
            selected: FxHashMap::default(),
            unknowns: 0,
        }
    }

    fn node(&mut self, node: Node) -> Formula {
        if node.cases[0] == node.cases[1] {
            return node.cases[0];
        }
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Formula(self.nodes.len() as u32 - 1)
        })
    }

    pub fn unknown(&mut self) -> Formula {
        self.unknowns += 1;
        self.node(Node { unknown: self.unknowns, cases: [Formula::NONE, Formula::ALL] })
    }

    /// How many unknowns there are so far.
    pub fn age(&self) -> u32 {
        self.unknowns
    }

    fn select_within(&mut self, operands: [Formula; 3], budget: &mut u32) -> Option<Formula> {
        match operands {
            [Formula::ALL, only, _] | [Formula::NONE, _, only] => return Some(only),
            [only, Formula::ALL, Formula::NONE] => return Some(only),
            [_, yes, no] if yes == no => return Some(yes),
            _ => {}
        }
        if let Some(&known) = self.selected.get(&operands) {
            return Some(known);
        }
        *budget = budget.checked_sub(1)?;
        let [a, b, c] = operands;
        let node = |formula: Formula| self.nodes[formula.0 as usize];
        let unknown = node(a).unknown.max(node(b).unknown).max(node(c).unknown);
        let split = |formula| {
            if node(formula).unknown == unknown { node(formula).cases } else { [formula; 2] }
        };
        let (a, b, c) = (split(a), split(b), split(c));
        let given = |case: usize| [a[case], b[case], c[case]];
        let cases = [self.select_within(given(0), budget)?, self.select_within(given(1), budget)?];
        let result = self.node(Node { unknown, cases });
        self.selected.insert(operands, result);
        Some(result)
    }

    /// `yes` in the lanes of `condition` and `no` in the others, if the budget allows.
    pub fn select(&mut self, condition: Formula, yes: Formula, no: Formula) -> Option<Formula> {
        self.select_within([condition, yes, no], &mut { BUDGET })
    }

    pub fn apply(&mut self, table: Table, [a, b]: [Formula; 2]) -> Formula {
        let given = |formulas: &mut Formulas, a| {
            let leaf = |b| Formula(table.at(a, b).into());
            formulas.select(b, leaf(true), leaf(false))
        };
        let cases = given(self, true).zip(given(self, false));
        cases.and_then(|(yes, no)| self.select(a, yes, no)).unwrap_or_else(|| self.unknown())
    }

    /// Whether each lane of `part` is known to be one of `whole`.
    pub fn lies_within(&mut self, part: Formula, whole: Formula) -> bool {
        part == whole || self.select(part, whole, Formula::ALL) == Some(Formula::ALL)
    }

    /// At least the lanes of both.
    pub fn union(&mut self, a: Formula, b: Formula) -> Formula {
        self.select(a, Formula::ALL, b).unwrap_or(Formula::ALL)
    }

    /// At least the lanes that `formula` has for any values of the unknowns made since `age`.
    pub fn as_of(&mut self, mut formula: Formula, age: u32) -> Formula {
        for _ in 0..BUDGET {
            let Node { unknown, cases: [low, high] } = self.nodes[formula.0 as usize];
            if unknown <= age {
                return formula;
            }
            formula = self.union(low, high);
        }
        Formula::ALL
    }
}
