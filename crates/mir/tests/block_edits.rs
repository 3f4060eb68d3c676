//! Splitting and removing blocks: their order, their numbers and their edges.

use lanefold_mir::{Block, Document, MirFile, Style, TargetFlags, verify};

const SOURCE: &str = "\
name: f
body: |
  bb.0:
    successors: %bb.1(1), %bb.2(3)
    S_NOP 0
    S_CBRANCH_SCC1 %bb.2, implicit undef $scc
  bb.1:
  bb.2:
    S_ENDPGM 0
";

fn numbers(document: &Document) -> Vec<u32> {
    document.function.blocks().map(Block::as_u32).collect()
}

#[test]
fn blocks_keep_their_numbers() {
    let flags = TargetFlags::default();
    let mut document = MirFile::open(SOURCE, &flags).unwrap().read_function(0).unwrap();
    let [entry, empty, end] = [0, 1, 2].map(Block::from_u32);
    assert!(!document.function.has_block_edits());

    let nop = document.function.first_inst(entry).unwrap();
    let tail = document.function.split_block_after(nop);
    assert_eq!(numbers(&document), [0, 3, 1, 2]);
    assert_eq!(document.function.fallthrough(tail), Some(empty));
    assert_eq!(document.function[end].predecessors[..], [tail, empty]);

    document.function.bypass_block(empty);
    assert_eq!(numbers(&document), [0, 3, 2]);
    let function = &document.function;
    assert!(function.has_block_edits() && function.has_block(tail) && !function.has_block(empty));
    assert_eq!(function.block_capacity(), 4);
    assert_eq!(function[end].predecessors[..], [tail]);
    verify(function).unwrap();

    let mut printed = String::new();
    document.print(&mut printed, Style::Full);
    assert!(printed.contains("bb.3:\n    successors: %bb.2(0x80000000)\n"), "{printed}");
}
