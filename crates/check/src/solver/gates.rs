//! Logic gates and the circuits of integer arithmetic, as clauses of a SAT solver.

use std::time::Instant;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;

/// When the solver gives up.
struct Patience {
    conflicts: usize,
    deadline: Instant,
}

impl Callbacks for Patience {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if kind == ClauseKind::Learnt {
            let is_late = self.conflicts.is_multiple_of(64) && Instant::now() >= self.deadline;
            self.conflicts = if is_late { 0 } else { self.conflicts.saturating_sub(1) };
        }
    }

    fn stop(&self) -> bool {
        self.conflicts == 0
    }
}

/// A circuit in which equal gates are one.
pub(super) struct Gates {
    solver: Solver<Patience>,
    pub yes: Lit,
    choices: FxHashMap<[Lit; 3], Lit>,
    clause: Vec<Lit>,
}

impl Gates {
    pub fn new(deadline: Instant) -> Gates {
        let mut solver = Solver::new(SolverOpts::default(), Patience { conflicts: 0, deadline });
        let yes = Lit::new(solver.new_var_default(), true);
        let mut gates = Gates { solver, yes, choices: FxHashMap::default(), clause: Vec::new() };
        gates.require(&[yes]);
        gates
    }

    /// Adds the clause that one of `literals` holds.
    pub fn require(&mut self, literals: &[Lit]) {
        self.clause.clear();
        self.clause.extend_from_slice(literals);
        self.solver.add_clause_reuse(&mut self.clause);
    }

    /// Whether all clauses can hold; none if that takes more than `work`, in conflicts times gates.
    pub fn solve(&mut self, work: usize) -> Option<bool> {
        self.solver.cb_mut().conflicts = work / (self.size() + 500);
        let answer = self.solver.solve_limited(&[]);
        (answer != lbool::UNDEF).then(|| answer == lbool::TRUE)
    }

    pub fn size(&self) -> usize {
        self.choices.len()
    }

    /// The value of `bits` in the solution.
    pub fn value(&self, bits: &[Lit]) -> u64 {
        let is_set = |&bit: &Lit| self.solver.value_lit(bit) == lbool::TRUE;
        bits.iter().rev().fold(0, |high, bit| high << 1 | u64::from(is_set(bit)))
    }

    pub fn variables(&mut self, width: u32) -> Vec<Lit> {
        (0..width).map(|_| Lit::new(self.solver.new_var_default(), true)).collect()
    }

    pub fn constant(&self, value: u64, width: u32) -> Vec<Lit> {
        (0..width).map(|bit| self.yes ^ (value.unbounded_shr(bit) & 1 == 0)).collect()
    }

    /// `a` if `condition` holds, and else `b`: the one kind of gate.
    pub fn choose(&mut self, condition: Lit, a: Lit, b: Lit) -> Lit {
        let (yes, no) = (self.yes, !self.yes);
        let a = if a.var() == condition.var() { yes ^ (a != condition) } else { a };
        let b = if b.var() == condition.var() { no ^ (b != condition) } else { b };
        if condition == yes || a == b {
            return a;
        } else if condition == no {
            return b;
        } else if a.var() == yes.var() && b.var() == yes.var() {
            return condition ^ (a == no);
        }
        // Each AND, OR and XOR is brought into one form, whichever way it was asked for.
        let both = |x: Lit, y: Lit| [x.max(y), x.min(y), no];
        let (key, is_negated) = if b.var() == yes.var() {
            (both(condition, a ^ (b == yes)), b == yes)
        } else if a.var() == yes.var() {
            (both(!condition, b ^ (a == yes)), a == yes)
        } else if a == !b {
            let [x, y] = [condition, a].map(|literal| Lit::new(literal.var(), true));
            ([x.max(y), x.min(y), !x.min(y)], condition.sign() != a.sign())
        } else {
            (if condition.sign() { [condition, a, b] } else { [!condition, b, a] }, false)
        };
        let gate = self.choices.get(&key).copied().unwrap_or_else(|| {
            let ([condition, a, b], gate) = (key, Lit::new(self.solver.new_var_default(), true));
            self.require(&[!condition, !a, gate]);
            self.require(&[condition, b, !gate]);
            if b == no {
                self.require(&[a, !gate]);
            } else {
                self.require(&[!condition, a, !gate]);
                self.require(&[condition, !b, gate]);
            }
            self.choices.insert(key, gate);
            gate
        });
        gate ^ is_negated
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a, b, !self.yes)
    }

    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a, self.yes, b)
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a, !b, b)
    }

    pub fn any(&mut self, bits: &[Lit]) -> Lit {
        bits.iter().fold(!self.yes, |any, &bit| self.or(any, bit))
    }

    /// `gate` of each pair of bits.
    pub fn each(
        &mut self,
        a: &[Lit],
        b: &[Lit],
        gate: impl Fn(&mut Gates, Lit, Lit) -> Lit,
    ) -> Vec<Lit> {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn select(&mut self, condition: Lit, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        self.each(a, b, |gates, a, b| gates.choose(condition, a, b))
    }

    pub fn equal(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        let differences = self.each(a, b, Gates::xor);
        !self.any(&differences)
    }

    pub fn less(&mut self, a: &[Lit], b: &[Lit], signed: bool) -> Lit {
        (0..a.len()).fold(!self.yes, |lower, bit| {
            let differs = self.xor(a[bit], b[bit]);
            self.choose(differs, if signed && bit + 1 == a.len() { a[bit] } else { b[bit] }, lower)
        })
    }

    pub fn add(&mut self, a: &[Lit], b: &[Lit], mut carry: Lit) -> Vec<Lit> {
        let sum = a.iter().zip(b).map(|(&a, &b)| {
            let differs = self.xor(a, b);
            let bit = self.xor(differs, carry);
            carry = self.choose(differs, carry, a.min(b));
            bit
        });
        sum.collect()
    }

    pub fn multiply(&mut self, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let mut product = self.constant(0, a.len() as u32);
        for (shift, &factor) in b.iter().enumerate() {
            let row: Vec<_> =
                a[..a.len() - shift].iter().map(|&bit| self.and(bit, factor)).collect();
            let sum = self.add(&product[shift..], &row, !self.yes);
            product[shift..].copy_from_slice(&sum);
        }
        product
    }

    /// `value` shifted toward its lowest bit, with `fill` coming in.
    pub fn shift_down(&mut self, value: &[Lit], amount: &[Lit], fill: Lit) -> Vec<Lit> {
        amount.iter().enumerate().fold(value.to_vec(), |value, (power, &is_set)| {
            let moved = |bit: usize| value.get(bit + (1 << power.min(7))).copied().unwrap_or(fill);
            self.select(is_set, &(0..value.len()).map(moved).collect::<Vec<_>>(), &value)
        })
    }

    /// How many of `bits` are set, in as many bits.
    pub fn count(&mut self, bits: &[Lit]) -> Vec<Lit> {
        let zero = self.constant(0, bits.len().ilog2() + 1);
        let mut count = bits.iter().fold(zero.clone(), |count, &bit| self.add(&count, &zero, bit));
        count.resize(bits.len(), !self.yes);
        count
    }

    pub fn leading_zeros(&mut self, bits: &[Lit]) -> Vec<Lit> {
        let width = bits.len() as u32;
        (0..width).zip(bits).fold(self.constant(width.into(), width), |lower, (number, &bit)| {
            let own = self.constant((width - 1 - number).into(), width);
            self.select(bit, &own, &lower)
        })
    }
}
