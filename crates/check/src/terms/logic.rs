//! Conditions, as reduced ordered binary decision diagrams.
//!
//! Any term of one bit that is not a diagram's node is an *atom*, such as a comparison. Two
//! conditions that are the same function of their atoms are the same term: exec after `SI_END_CF`
//! is what it was before `SI_IF`. Newer atoms stand nearer the root, so narrowing a condition adds
//! one node. An operation that takes too many steps gives a new atom instead.

use lanefold_semantics::Op;

use super::{Kind, Term, Terms};

const STEPS: u32 = 1000;

impl Terms {
    /// The atom at the root of a condition that is no constant, and the two branches.
    #[inline]
    pub fn root(&self, condition: Term) -> [Term; 3] {
        let node = &self[condition];
        match node.kind {
            Kind::Decide => [node.sources[0], node.sources[1], node.sources[2]],
            _ => [condition, Term::TRUE, Term::FALSE],
        }
    }

    fn decision(&mut self, atom: Term, yes: Term, no: Term) -> Term {
        match (yes, no) {
            _ if yes == no => yes,
            (Term::TRUE, Term::FALSE) => atom,
            _ => self.node(Kind::Decide, 1, &[atom, yes, no]),
        }
    }

    fn try_choose(&mut self, condition: Term, yes: Term, no: Term) -> Option<Term> {
        let yes = if yes == condition { Term::TRUE } else { yes };
        let no = if no == condition { Term::FALSE } else { no };
        match (condition, yes, no) {
            (Term::TRUE, result, _)
            | (Term::FALSE, _, result)
            | (result, Term::TRUE, Term::FALSE) => {
                return Some(result);
            }
            _ if yes == no => return Some(yes),
            _ => {}
        }
        let key = [condition, yes, no];
        if let Some(&known) = self.decisions.get(&key) {
            return Some(known);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let roots = key.map(|part| self.root(part));
        let atom = roots.iter().map(|root| root[0]).max()?;
        let mut branch = |which: usize| {
            let [a, b, c] =
                [0, 1, 2].map(|n| if roots[n][0] == atom { roots[n][which] } else { key[n] });
            self.try_choose(a, b, c)
        };
        let (yes, no) = (branch(1)?, branch(2)?);
        let result = self.decision(atom, yes, no);
        self.decisions.insert(key, result);
        Some(result)
    }

    /// `yes` where `condition` holds, and `no` elsewhere; all three are conditions.
    #[inline]
    pub fn choose(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        self.fuel = STEPS;
        self.try_choose(condition, yes, no).unwrap_or_else(|| {
            let atom = self.node(Kind::Apply(Op::Select), 1, &[condition, yes, no]);
            self.decisions.insert([condition, yes, no], atom);
            atom
        })
    }

    pub fn not(&mut self, condition: Term) -> Term {
        self.choose(condition, Term::FALSE, Term::TRUE)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.choose(a.max(b), a.min(b), Term::FALSE)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.choose(a.max(b), Term::TRUE, a.min(b))
    }

    /// `a` and not `b`.
    pub fn without(&mut self, a: Term, b: Term) -> Term {
        self.choose(b, Term::FALSE, a)
    }

    pub fn xor(&mut self, a: Term, b: Term) -> Term {
        let opposite = self.not(a.min(b));
        self.choose(a.max(b), opposite, a.min(b))
    }

    /// Whether `b` holds wherever `a` does, whatever their atoms are.
    #[inline]
    pub fn implies(&mut self, a: Term, b: Term) -> bool {
        a == b || b == Term::TRUE || self.without(a, b) == Term::FALSE
    }

    /// Whether two conditions agree wherever `context` holds, whatever their atoms are.
    pub fn agree(&mut self, context: Term, a: Term, b: Term) -> bool {
        a == b || self.and(context, a) == self.and(context, b)
    }

    fn try_given(&mut self, condition: Term, atom: Term, holds: bool) -> Option<Term> {
        let [root, yes, no] = self.root(condition);
        if root <= atom {
            return Some(if root < atom {
                condition
            } else if holds {
                yes
            } else {
                no
            });
        }
        // No choice has a constant for its condition, so these keys are free.
        let key = [self.constant(holds.into(), 1), condition, atom];
        if let Some(&known) = self.decisions.get(&key) {
            return Some(known);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let (yes, no) = (self.try_given(yes, atom, holds)?, self.try_given(no, atom, holds)?);
        let result = self.decision(root, yes, no);
        self.decisions.insert(key, result);
        Some(result)
    }

    /// A condition that is `condition` wherever `atom` is `holds`, and mostly does not test it.
    pub fn given(&mut self, condition: Term, atom: Term, holds: bool) -> Term {
        self.fuel = STEPS;
        self.try_given(condition, atom, holds).unwrap_or(condition)
    }

    fn try_within(&mut self, context: Term, condition: Term) -> Option<Term> {
        if context <= Term::TRUE || condition <= Term::TRUE || context == condition {
            return Some(if context == condition { Term::TRUE } else { condition });
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let ([atom, yes, no], [other, if_yes, if_no]) = (self.root(condition), self.root(context));
        if other > atom {
            let either = self.try_choose(if_yes, Term::TRUE, if_no)?;
            return self.try_within(either, condition);
        }
        match if other == atom { [if_yes, if_no] } else { [context; 2] } {
            [Term::FALSE, if_no] => self.try_within(if_no, no),
            [if_yes, Term::FALSE] => self.try_within(if_yes, yes),
            [if_yes, if_no] => {
                let (yes, no) = (self.try_within(if_yes, yes)?, self.try_within(if_no, no)?);
                Some(self.decision(atom, yes, no))
            }
        }
    }

    /// A condition that is `condition` wherever `context` holds, and does not repeat it. A
    /// compare's result is only set in active lanes, which says nothing to a reader that runs in no
    /// others.
    pub fn within(&mut self, context: Term, condition: Term) -> Term {
        self.fuel = STEPS;
        self.try_within(context, condition).unwrap_or(condition)
    }

    /// The atoms of the first `limit` nodes of a condition, nearest the root first.
    pub fn atoms(&self, condition: Term, limit: usize) -> Vec<Term> {
        let (mut nodes, mut atoms, mut next) = (vec![condition], Vec::new(), 0);
        while let Some(&node) = nodes.get(next).filter(|_| next < limit) {
            next += 1;
            let [atom, yes, no] = self.root(node);
            if atom > Term::TRUE && !atoms.contains(&atom) {
                atoms.push(atom);
            }
            for branch in [yes, no] {
                if branch > Term::TRUE && !nodes.contains(&branch) {
                    nodes.push(branch);
                }
            }
        }
        atoms
    }
}
