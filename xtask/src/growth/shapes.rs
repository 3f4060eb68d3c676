//! MIR for gfx1100 in the shapes that make a careless pass quadratic.

/// The text of one function or of many, which grows in step with a count.
pub struct Shape {
    pub name: &'static str,
    /// What the count counts, and the count of the large input.
    pub unit: (&'static str, usize),
    pub write: fn(Stage, usize) -> String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Ssa,
    Allocated,
}

pub const SHAPES: [Shape; 5] = [
    Shape { name: "block", unit: ("instructions", 500_000), write: block },
    Shape { name: "constant", unit: ("uses", 100_000), write: constant },
    Shape { name: "blocks", unit: ("blocks", 20_000), write: blocks },
    Shape { name: "nesting", unit: ("levels", 5_000), write: nesting },
    Shape { name: "functions", unit: ("functions", 10_000), write: functions },
];

/// In a template, `#` is the number of the repeat, and `#0` to `#2` are its three blocks.
fn repeat(template: &str, numbers: impl Iterator<Item = usize>) -> String {
    let fill = |number: usize| {
        let text = template.replace("#-1", &(number - 1).to_string());
        text.replace("#0", &(3 * number - 2).to_string())
            .replace("#1", &(3 * number - 1).to_string())
            .replace("#2", &(3 * number).to_string())
            .replace('#', &number.to_string())
    };
    numbers.map(fill).collect()
}

fn function(stage: Stage, name: &str, code: &str) -> String {
    let start = match stage {
        Stage::Ssa => "%v0:vgpr_32 = COPY $vgpr0\n%to:vreg_64 = COPY $vgpr2_vgpr3\n",
        Stage::Allocated => "",
    };
    let live = "liveins: $vgpr0, $vgpr1, $vgpr2_vgpr3";
    let body = format!("bb.0:\n{live}\n{start}{code}S_ENDPGM 0\n");
    let body = body.replace("LIVE", &format!("{live}, $sgpr4")).replace('\n', "\n  ");
    format!(
        "---\nname: {name}\ntracksRegLiveness: true\nmachineFunctionInfo:\n  isEntryFunction: true\n  \
         stackPtrOffsetReg: '$sgpr32'\nbody: |\n  {body}\n...\n"
    )
}

/// Five instructions, of which each pass can improve some.
fn work(stage: Stage) -> &'static str {
    match stage {
        Stage::Ssa => {
            "%k#:sreg_32 = S_MOV_B32 #\n\
             %a#:vgpr_32 = V_LSHLREV_B32_e64 2, %v#-1, implicit $exec\n\
             %b#:vgpr_32 = V_ADD_U32_e64 %a#, %k#, 0, implicit $exec\n\
             %v#:vgpr_32 = V_XOR_B32_e64 %b#, %v0, implicit $exec\n\
             GLOBAL_STORE_DWORD %to, %v#, 0, 0, implicit $exec\n"
        }
        Stage::Allocated => {
            "$sgpr6 = V_CMP_LT_U32_e64 #, $vgpr0, implicit $exec\n\
             $vgpr4 = V_CNDMASK_B32_e64 0, 0, 0, $vgpr1, $sgpr6, implicit $exec\n\
             $vgpr5 = V_MOV_B32_e32 $vgpr4, implicit $exec\n\
             $vgpr1 = V_XOR_B32_e64 1000, $vgpr5, implicit $exec\n\
             GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr1, 0, 0, implicit $exec\n"
        }
    }
}

fn block(stage: Stage, count: usize) -> String {
    function(stage, "f1", &repeat(work(stage), 1..=count / 5))
}

fn functions(stage: Stage, count: usize) -> String {
    repeat(&function(stage, "f#", &repeat(work(stage), 1..=10)), 1..=count)
}

fn constant(stage: Stage, count: usize) -> String {
    let [start, each, end] = match stage {
        Stage::Ssa => [
            "%k:sreg_32 = S_MOV_B32 1000\n",
            "%v#:vgpr_32 = V_MUL_U32_U24_e64 %k, %v#-1, 0, implicit $exec\n",
            "GLOBAL_STORE_DWORD %to, %v#, 0, 0, implicit $exec\n",
        ],
        Stage::Allocated => [
            "",
            "$vgpr1 = V_MUL_U32_U24_e64 1000, $vgpr1, 0, implicit $exec\n",
            "GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr1, 0, 0, implicit $exec\n",
        ],
    };
    function(stage, "f1", &[start, &repeat(each, 1..=count), &repeat(end, count..=count)].concat())
}

/// The start of a divergent `if` that goes on at the block `JOIN`, and its end.
fn divergent_if(stage: Stage) -> [&'static str; 2] {
    match stage {
        Stage::Ssa => [
            "bb.#0:\n\
             %k#:sreg_32 = S_MOV_B32 #\n\
             %c#:sreg_32 = V_CMP_LT_U32_e64 %k#, %v0, implicit $exec\n\
             %m#:sreg_32 = SI_IF %c#, %bb.#2, implicit-def dead $exec, implicit-def dead $scc, implicit $exec\n\
             S_BRANCH %bb.#1\n\
             bb.#1:\n\
             %x#:vgpr_32 = V_XOR_B32_e64 %k#, %v0, implicit $exec\n\
             GLOBAL_STORE_DWORD %to, %x#, 0, 0, implicit $exec\n",
            "bb.#2:\n\
             SI_END_CF %m#, implicit-def dead $exec, implicit-def dead $scc, implicit $exec\n\
             GLOBAL_STORE_DWORD %to, %v0, 4, 0, implicit $exec\n",
        ],
        Stage::Allocated => [
            "bb.#0:\nLIVE\n\
             $sgpr6 = V_CMP_LT_U32_e64 #, $vgpr0, implicit $exec\n\
             $sgpr4 = COPY $exec_lo, implicit-def $exec_lo\n\
             $sgpr6 = S_AND_B32 $sgpr4, $sgpr6, implicit-def dead $scc\n\
             $exec_lo = S_MOV_B32_term killed $sgpr6\n\
             S_CBRANCH_EXECZ %bb.#2, implicit $exec\n\
             S_BRANCH %bb.#1\n\
             bb.#1:\nLIVE\n\
             $vgpr1 = V_XOR_B32_e64 #, $vgpr1, implicit $exec\n\
             GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr1, 0, 0, implicit $exec\n",
            "bb.#2:\nLIVE\n\
             $exec_lo = S_OR_B32 $exec_lo, $sgpr4, implicit-def dead $scc\n\
             GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr0, 4, 0, implicit $exec\n",
        ],
    }
}

fn with_branches(stage: Stage, code: &str) -> String {
    let start = if stage == Stage::Allocated { "$sgpr4 = S_MOV_B32 0\n" } else { "" };
    function(stage, "f1", &[start, code].concat())
}

fn blocks(stage: Stage, count: usize) -> String {
    with_branches(stage, &repeat(&divergent_if(stage).concat(), 1..=count / 3))
}

fn nesting(stage: Stage, count: usize) -> String {
    let [open, close] = divergent_if(stage);
    with_branches(stage, &(repeat(open, 1..=count) + &repeat(close, (1..=count).rev())))
}
