//! The name of every rule, as `--stats` and `--diff` show it. docs/rules.md is made from this list.

use std::str::FromStr;

use lanefold_target::UnknownName;

use crate::Pass;

macro_rules! rules {
    ($([$pass:ident] $(#[doc = $summary:literal] $rule:ident = $name:literal,)*)*) => {
        /// One kind of rewrite.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule {
            $($(#[doc = $summary] $rule,)*)*
        }

        impl Rule {
            /// Every rule, grouped by pass.
            pub const ALL: &[Rule] = &[$($(Rule::$rule,)*)*];

            /// Its name in reports.
            pub fn name(self) -> &'static str {
                [$($($name,)*)*][self as usize]
            }

            /// What it does, in one sentence.
            pub fn summary(self) -> &'static str {
                [$($($summary,)*)*][self as usize].trim_ascii()
            }

            /// The pass that it mainly serves.
            pub fn pass(self) -> Pass {
                match self {
                    $($(Rule::$rule)|* => Pass::$pass,)*
                }
            }
        }
    };
}

impl Rule {
    /// Whether it lowers code that cannot run as it is. Such a rule is never switched off.
    pub fn is_required(self) -> bool {
        use Rule::*;
        matches!(self, LowerIf | LowerElse | LowerBreak | LowerLoop | LowerEnd | SplitBlock)
    }
}

impl FromStr for Rule {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Rule, UnknownName> {
        let all = || Rule::ALL.iter().copied();
        let found = all().find(|rule| rule.name() == name);
        found.ok_or_else(|| UnknownName::new("rule", name, all().map(Rule::name)))
    }
}

rules! {
    [FoldOperands]
    /// A constant takes the place of the register that holds it.
    FoldConstant = "fold-constant",
    /// The address of a stack object or a global takes the place of the register that holds it.
    FoldAddress = "fold-address",
    /// The source of a copy takes the place of its result.
    FoldCopy = "fold-copy",
    /// A tuple that repeats one constant becomes that constant.
    FoldSplat = "fold-splat",
    /// A packed 16-bit constant becomes an inline one, by choosing halves or by negating an add.
    FoldPacked = "fold-packed",
    /// Two sources change places so that one of them can be folded.
    FoldCommuted = "fold-commuted",
    /// An accumulating opcode becomes its three-source form so that the addend can be folded.
    FoldUntied = "fold-untied",
    /// An opcode becomes the one with a literal built in: `s_fmaak` or `s_setreg_imm32`.
    FoldLiteralForm = "fold-literal-form",
    /// An add or subtract with a carry-out takes its 32-bit form, which has room for a literal.
    ShrinkCarry = "shrink-carry",
    /// A copy of a constant becomes a move of it.
    CopyToMove = "copy-to-move",
    /// Reading a lane of a value that all lanes share becomes a scalar move or copy.
    ReadUniformLane = "read-uniform-lane",
    /// Scalar arithmetic on a stack address that is only copied to a VGPR is done in the VGPR.
    VectorStackAddress = "vector-stack-address",
    /// A bit operation on constants becomes a move of its result.
    Evaluate = "evaluate",
    /// An AND, OR or XOR with 0 or all ones becomes a copy or a move.
    BitIdentity = "bit-identity",
    /// A select between identical values becomes a copy or a move.
    SelectSame = "select-same",
    /// A mask with 0xffff goes when the high half is already zero.
    HighHalfZero = "high-half-zero",
    /// A clamped `max(x, x)` becomes the clamp bit of the instruction that makes `x`.
    Clamp = "clamp",
    /// A multiplication by 0.5, 2 or 4 becomes the output modifier of the instruction before it.
    OutputModifier = "output-modifier",
    /// A write of the value that M0 already holds goes.
    RepeatedM0 = "repeated-m0",
    /// A move or copy whose result is no longer read goes.
    UnusedMove = "unused-move",
    /// A tuple that is copied to AGPRs is built there.
    BuildInAgprs = "build-in-agprs",
    /// A tuple of values from AGPRs stays in AGPRs when its user can read them.
    KeepTupleInAgprs = "keep-tuple-in-agprs",
    /// A PHI of values from AGPRs is made in AGPRs.
    KeepPhiInAgprs = "keep-phi-in-agprs",
    /// A load whose result only goes to AGPRs loads into them.
    LoadIntoAgprs = "load-into-agprs",
    /// On gfx908, an AGPR that feeds several PHIs is read into a VGPR once.
    ShareAgprRead = "share-agpr-read",

    [ShrinkInstructions]
    /// A 64-bit vector encoding becomes the 32-bit one.
    ShortEncoding = "short-encoding",
    /// Two sources change places, toward the order that a shorter encoding needs.
    Commute = "commute",
    /// A register gets a hint that lets its instruction shrink after allocation.
    Hint = "hint",
    /// A scalar result that nothing reads goes to the null register.
    NullResult = "null-result",
    /// A multiply-add with a literal becomes `v_madak`, `v_madmk`, `v_fmaak` or `v_fmamk`.
    LiteralMultiplyAdd = "literal-multiply-add",
    /// A scalar move, add, multiply or compare with a 16-bit constant takes its SOPK form.
    Sopk = "sopk",
    /// A move of a literal becomes a NOT or a bit reversal of an inline constant.
    CheaperLiteral = "cheaper-literal",
    /// A scalar AND, OR or XOR with a literal sets one bit, or takes the inverted inline constant.
    ScalarBits = "scalar-bits",
    /// Three moves that exchange two VGPRs become `v_swap`.
    Swap = "swap",
    /// Image addresses in consecutive registers become one tuple.
    ImageAddress = "image-address",

    [LowerControlFlow]
    /// `SI_IF` saves exec, keeps the lanes of its condition, and branches if none is left.
    LowerIf = "lower-if",
    /// `SI_ELSE` switches to the lanes that its `SI_IF` left out, and branches if there is none.
    LowerElse = "lower-else",
    /// `SI_IF_BREAK` adds the active lanes of its condition to those that have left the loop.
    LowerBreak = "lower-break",
    /// `SI_LOOP` drops the lanes that have left, and branches back while any remains.
    LowerLoop = "lower-loop",
    /// `SI_END_CF` turns the lanes of its mask on again.
    LowerEnd = "lower-end",
    /// An AND or OR of masks skips an earlier one that repeats its other source.
    CombineMasks = "combine-masks",
    /// An inner restore of exec goes when an outer one follows before exec is used.
    RedundantEnd = "redundant-end",
    /// A block is split so that a write of exec can be a terminator.
    SplitBlock = "split-block",
    /// A block that held only a redundant restore of exec goes.
    EmptyBlock = "empty-block",

    [OptimizeExecMaskingPreRa]
    /// A mask that is negated by way of a VGPR for a VCC branch is negated by `s_andn2`.
    NegatedCondition = "negated-condition",
    /// The AND with exec in an else block goes when exec has not changed since it was saved.
    ElseSavedMask = "else-saved-mask",
    /// The one reader of a copy of exec reads exec itself.
    ReadExec = "read-exec",
    /// Code with no effect goes when only the end of the program follows.
    DeadBeforeEnd = "dead-before-end",
    /// A result that nothing reads is marked `dead`.
    MarkDead = "mark-dead",

    [OptimizeExecMasking]
    /// A `_term` pseudo becomes the plain instruction.
    LowerTerminator = "lower-terminator",
    /// A copy of exec, a logical operation and a copy back become one `s_*_saveexec`.
    SaveExec = "save-exec",
    /// A logical operation whose result is only copied to exec writes exec itself.
    WriteExec = "write-exec",
    /// `s_or_saveexec` and an `s_xor` of exec become `s_andn2_saveexec`.
    ElseMask = "else-mask",
    /// A compare and `s_and_saveexec` become `v_cmpx`.
    CompareExec = "compare-exec",

    [Masks]
    /// A restore of exec that follows another becomes a move, which no longer needs the first.
    AdjacentRestore = "adjacent-restore",
    /// Mask logic just after a restore of exec reads the saved mask, so that the restore can go.
    SkipRestore = "skip-restore",
    /// A write of exec goes when nothing uses it.
    DeadRestore = "dead-restore",
    /// Exec is not saved when nothing reads the saved mask.
    DeadSave = "dead-save",
    /// Exec is not saved to a register that holds it already.
    RepeatedSave = "repeated-save",
    /// A restore reads an earlier save of the same lanes, so that its own save can go.
    ShareSave = "share-save",
    /// Mask logic goes when its result register holds the result already.
    UnchangedMask = "unchanged-mask",
    /// Mask logic whose result is one of its sources, no lane or all lanes becomes a move.
    KnownMask = "known-mask",
    /// Two operations on masks become one, if only two masks matter to the result.
    MergeLogic = "merge-logic",
    /// A mask that SCC makes all ones or 0, and the operation that reads it, become one select.
    SelectMask = "select-mask",
    /// Compares whose masks are only ANDed into exec become `v_cmpx`, on gfx9 and from gfx10.3 on.
    CompareChain = "compare-chain",
    /// The opposite compare gives the lanes of an `else` at once, so exec need not be saved.
    SplitLanes = "split-lanes",
    /// A scalar compare goes when SCC holds its answer, or the opposite one.
    ReuseScc = "reuse-scc",
    /// A move that is part of a tuple's copy stops naming the whole tuple.
    SeparateMove = "separate-move",
    /// A move goes when its result register holds the value already, in all active lanes.
    RepeatedMove = "repeated-move",
    /// A move of a copy reads what that was copied from, if it is still there.
    MoveFromOrigin = "move-from-origin",
    /// A move goes when all its readers can take its source.
    ForwardMove = "forward-move",
    /// A move goes when the instruction that makes its source can write its result.
    WriteInPlace = "write-in-place",
    /// An instruction goes when no lane needs any of its results.
    DeadResult = "dead-result",
    /// Two moves into a pair of registers become one 64-bit move, `s_bfm_b64` or `s_brev_b64`.
    PairMoves = "pair-moves",
    /// Three moves that exchange two VGPRs become `v_swap`, although one is read in between.
    SwapPastReads = "swap-past-reads",

    [Encodings]
    /// A mask or carry moves into VCC, or makes way for one that saves more there.
    MaskInVcc = "mask-in-vcc",
    /// A carry-out that nothing reads goes to VCC while that is free, for the 32-bit encoding.
    UnusedCarry = "unused-carry",
    /// A mask is inverted, so that more of its selects fit the 32-bit encoding.
    InvertMask = "invert-mask",
    /// A 64-bit encoding that is still left, as of a new `v_cmpx`, becomes the 32-bit one.
    LateShortEncoding = "late-short-encoding",
    /// Under `nnan`, a subtraction or a constant takes over a `neg` modifier.
    MoveNegation = "move-negation",
    /// A result shares its register with a source, for `v_fmac`, `s_addk`, `s_mulk` or `s_bitset`.
    InPlace = "in-place",
    /// A scalar select of a 16-bit constant becomes `s_cmovk`, its compare inverted if need be.
    ConditionalMove = "conditional-move",
    /// A scalar move of a literal becomes an operation on two inline constants.
    ComputeConstant = "compute-constant",
    /// A scalar mask, field or sum takes another opcode that needs no literal.
    ScalarWithoutLiteral = "scalar-without-literal",
    /// A literal is read from a register that already holds it.
    HeldLiteral = "held-literal",
    /// A literal that at least five instructions repeat is kept in a spare SGPR.
    SharedLiteral = "shared-literal",
    /// On gfx12, a scalar value moves to an SGPR whose writes need no `s_wait_alu`.
    UnwatchedSgpr = "unwatched-sgpr",
    /// A short-lived value leaves a VGPR that was in use just before, so it can start earlier.
    OwnRegister = "own-register",
    /// An ALU instruction goes ahead of others, to make a pair or to fill a wait.
    Reorder = "reorder",
    /// A value moves to a VGPR in another bank, so that two instructions can be a pair.
    DualBanks = "dual-banks",
    /// Two vector instructions become one `v_dual_*`.
    DualIssue = "dual-issue",

    [DeadCodeElimination]
    /// An instruction with no effect and no result that is read goes.
    DeadCode = "dead-code",

    [Combine]
    /// A 64-bit base plus a scaled 32-bit index becomes one multiply-add, where that is no slower.
    ScaledAddress = "scaled-address",
    /// A 64-bit add whose high dword nothing needs becomes a 32-bit one.
    LowDword = "low-dword",
    /// An instruction whose result has only known bits becomes a move of it.
    KnownResult = "known-result",
    /// An AND goes when the bits that it clears are known to be 0.
    NeedlessMask = "needless-mask",
    /// An AND goes when its only user does not read the bits that it clears.
    UnreadMask = "unread-mask",
    /// A multiply of factors that fit in 24 bits becomes the short, full-rate one.
    ShortMultiply = "short-multiply",
    /// Two instructions become one that does both, as a table of such pairs says.
    Fuse = "fuse",
    /// A lane mask that is turned into numbers and compared again is used as it is.
    TestMask = "test-mask",
    /// A scalar condition that is turned into a number in a VGPR and read back stays scalar.
    ScalarSelect = "scalar-select",
}
