//! The analyses of the control-flow graph, held against their definitions on seeded random graphs.

use lanefold_mir::analysis::{Cycles, Dominators};
use lanefold_mir::{Function, MirFile, TargetFlags};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const BLOCKS: usize = 9;

type Graph = Vec<std::collections::BTreeSet<usize>>;

/// A function with these edges, in which each block writes exec.
fn function(graph: &Graph) -> Function {
    let block = |(number, successors): (usize, &std::collections::BTreeSet<usize>)| {
        let list: Vec<_> = successors.iter().map(|successor| format!("%bb.{successor}")).collect();
        format!("  bb.{number}:\n    successors: {}\n    $exec = S_MOV_B64 0\n", list.join(", "))
    };
    let source =
        format!("name: f\nbody: |\n{}", graph.iter().enumerate().map(block).collect::<String>());
    MirFile::open(&source, &TargetFlags::default()).unwrap().read_function(0).unwrap().function
}

/// Whether a path of no or more edges leads from `from` to `to` without touching `avoided`.
fn reaches(graph: &Graph, from: usize, to: usize, avoided: Option<usize>) -> bool {
    let (mut pending, mut seen) = (vec![from], [false; BLOCKS]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut seen[block], true) {
            pending.extend(&graph[block]);
        }
    }
    seen[to]
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_dominator_is_on_every_path(graph in vec(btree_set(0..BLOCKS, 0..4), BLOCKS)) {
        let function = function(&graph);
        let dominators = Dominators::of(&function);
        for (a, first) in function.blocks().enumerate() {
            for (b, second) in function.blocks().enumerate() {
                let expected = reaches(&graph, 0, b, None) && !reaches(&graph, 0, b, Some(a));
                prop_assert_eq!(dominators.dominates(first, second), expected, "{} and {}", a, b);
            }
        }
    }

    /// A block that can run again, and leads to one that cannot get back to it, has been left for
    /// good.
    #[test]
    fn a_scalar_is_stale_after_its_cycle_and_never_without_one(graph in vec(btree_set(0..BLOCKS, 0..3), BLOCKS)) {
        let function = function(&graph);
        let cycles = Cycles::of(&function);
        for (a, inside) in function.blocks().enumerate().filter(|&(a, _)| reaches(&graph, 0, a, None)) {
            let repeats = graph[a].iter().any(|&next| reaches(&graph, next, a, None));
            for (b, later) in function.blocks().enumerate().filter(|&(b, _)| reaches(&graph, a, b, None)) {
                if !repeats || !reaches(&graph, b, a, None) {
                    prop_assert_eq!(cycles.is_stale_for_some_lane(inside, inside, later), repeats, "{} and {}", a, b);
                }
            }
        }
    }
}
