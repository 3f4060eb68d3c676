//! Common mistakes with input, recognized once it has been refused: each has a cause and a cure.

use lanefold_target::{Opcode, PhysReg};

use crate::Error;

const MAKE_MIR: &str = "make MIR with `llc -stop-before=PASS`";
const OLD: &str = "this is MIR from an older LLVM";

impl Error {
    /// Names the mistake behind this fault in `source`, if it is a common one.
    #[cold]
    pub fn explained(self, source: &str) -> Error {
        let at = source.floor_char_boundary(self.offset());
        let line = part_around(source, at, "\n");
        let document = part_around(source, at, "\n---");
        let is_function = !document.text.trim_start().starts_with('|');
        let explain = |document: Part| {
            stray_character(line)
                .or_else(|| other_language(source))
                .or_else(|| misplaced_body(document).filter(|_| is_function))
                .or_else(|| other_target(document, &self).filter(|_| is_function))
                .or_else(|| old_register(document).filter(|_| is_function))
                .or_else(|| Some(Error::new(at, old_instruction(line.text)?)))
        };
        explain(document).unwrap_or(self)
    }
}

/// A stretch of the source.
#[derive(Clone, Copy)]
struct Part<'s> {
    start: usize,
    text: &'s str,
}

impl<'s> Part<'s> {
    /// Its lines, without comments.
    fn lines(self) -> impl Iterator<Item = Part<'s>> {
        self.text.split('\n').scan(self.start, |next, line| {
            let start = std::mem::replace(next, *next + line.len() + 1);
            Some(Part { start, text: line.split([';', '#']).next().unwrap_or_default() })
        })
    }
}

fn part_around<'s>(source: &'s str, at: usize, separator: &str) -> Part<'s> {
    let start = source[..at].rfind(separator).map_or(0, |found| found + separator.len());
    let end = source[at..].find(separator).map_or(source.len(), |length| at + length);
    Part { start, text: &source[start..end] }
}

fn stray_character(line: Part) -> Option<Error> {
    let line = line.lines().next()?;
    line.text.char_indices().find_map(|(column, character)| {
        let cause = match character {
            '\x1b' => "this line has a terminal's colour codes: save the text without colour",
            '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{3000}' => {
                "this is not a plain space, as happens in text from a web page: replace each with one"
            }
            _ => return None,
        };
        Some(Error::new(line.start + column, cause))
    })
}

fn other_language(source: &str) -> Option<Error> {
    let whole = Part { start: 0, text: source };
    if whole.lines().any(|line| line.text.trim_start().starts_with("body:")) {
        return None;
    }
    if let Some(at) = source.find("# Machine code for function") {
        let cause = format_args!("this is a debugging dump, which cannot be read back: {MAKE_MIR}");
        return Some(Error::new(at, cause));
    }
    whole.lines().find_map(|Part { start, text }| {
        let starts =
            |starts: &[&str]| starts.iter().any(|word| text.trim_start().starts_with(word));
        let cause = if text.starts_with("define ") || text.starts_with("target triple") {
            format!("this is LLVM IR, not MIR: give it to `lanefold compile`, or {MAKE_MIR}")
        } else if starts(&[".text", ".amdgcn_target", ".section", "s_", "v_"]) {
            format!("this is assembly, not MIR: {MAKE_MIR} from its IR")
        } else if starts(&["kernel ", "__kernel", "__global__", "extern \"C\" __global__"]) {
            "this is source code, not MIR: give it to `lanefold compile`".into()
        } else {
            return None;
        };
        Some(Error::new(start, cause))
    })
}

fn misplaced_body(document: Part) -> Option<Error> {
    let label = document.lines().find(|line| line.text.trim_start().starts_with("bb."))?;
    let indentation = |line: Part| line.text.len() - line.text.trim_ascii_start().len();
    let Some(key) = document.lines().find(|line| line.text.trim_start().starts_with("body:"))
    else {
        let cause = "this is a body alone: put the lines `name: f` and `body: |` above it, and \
                     indent it";
        return Some(Error::new(label.start + indentation(label), cause));
    };
    let is_code = |line: &Part| {
        let code = line.text.trim_ascii_start();
        code.starts_with(['%', '$']) || ["bb.", "S_", "V_"].iter().any(|at| code.starts_with(at))
    };
    let mut body = document.lines().filter(|line| line.start > key.start);
    let line = body.find(|line| is_code(line) && indentation(*line) <= indentation(key))?;
    let cause = "this line has lost its indentation: indent each line after `body: |`, and each \
                 nested key above it, by two spaces";
    Some(Error::new(line.start, cause))
}

/// Without an IR module there is no triple, but any AMDGPU code has some of these names.
fn other_target(document: Part, error: &Error) -> Option<Error> {
    const MARKS: [&str; 9] =
        ["sgpr", "vgpr", "agpr", "reg_", "exec", " S_", " V_", " SI_", "AMDGPU"];
    let is_foreign = error.to_string().starts_with("unknown ")
        && document.text.contains("bb.")
        && document.lines().any(|line| line.text.contains(" = "))
        && !document.lines().any(|line| MARKS.iter().any(|mark| line.text.contains(mark)));
    let cause = format_args!(
        "{error}. Nothing in this function is AMDGPU's: lanefold reads only MIR made with \
         `-mtriple=amdgcn`"
    );
    is_foreign.then(|| Error::new(error.offset(), cause))
}

/// A virtual register may be called `%vcc` too, but then it has a class.
fn old_register(document: Part) -> Option<Error> {
    let mentions = document.lines().flat_map(|line| {
        line.text.match_indices('%').map(move |(column, _)| {
            let rest = &line.text[column + 1..];
            let length = rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
            let (name, after) = rest.split_at(length.unwrap_or(rest.len()));
            (line.start + column, name, after)
        })
    });
    let physical: Vec<_> =
        mentions.filter(|(_, name, _)| PhysReg::from_name(name.as_bytes()).is_some()).collect();
    if physical.iter().any(|(.., after)| after.contains(':') && after.starts_with([':', '.'])) {
        return None;
    }
    let (at, name, _) = physical.first()?;
    let cause = format_args!("{OLD}: physical registers now start with `$`, as in `${name}`");
    Some(Error::new(*at, cause))
}

fn old_instruction(line: &str) -> Option<String> {
    let code = line.split(';').next()?.split(" :: ").next()?;
    let (results, rest) = code.split_once('=').unwrap_or(("", code));
    let rest = &rest[rest.find(|next: char| next.is_ascii_uppercase())?..];
    let (name, operands) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_explicit = |operand: &&str| !operand.is_empty() && !operand.starts_with("implicit");
    let sources = operands.split(',').map(str::trim).filter(is_explicit).count();
    let has_carry = results.contains(',') || operands.contains("implicit-def");
    let is_known = |name: &str| Opcode::from_name(name.as_bytes()).is_some();

    let is_sum = ["V_ADD_I32", "V_SUB_I32", "V_SUBREV_I32"].iter().any(|sum| name.starts_with(sum));
    let cure = if is_sum && has_carry {
        let clamp =
            if name.ends_with("_e64") && sources == 2 { ", and ends in 0 for clamp" } else { "" };
        format!("with a carry-out, {name} is now {}{clamp}", name.replace("_I32", "_CO_U32"))
    } else if name == "V_CNDMASK_B32_e64" && sources == 3 {
        format!("{name} now has modifiers: put a 0 before each of its first two sources")
    } else if name == "S_ENDPGM" && sources == 0 {
        format!("{name} is now `{name} 0`")
    } else if !is_known(name) && is_known(&format!("{name}_e64")) {
        format!("{name} is now {name}_e64")
    } else {
        return None;
    };
    Some(format!("{OLD}: {cure}"))
}
