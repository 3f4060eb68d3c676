//! What the fuzz targets share: reading an input, and changing it by lines and words.

use lanefold_mir::{Document, MirFile, TargetFlags, normalize};

const EDGES: [&str; 14] = [
    "0",
    "1",
    "-1",
    "31",
    "32",
    "64",
    "65",
    "65535",
    "1065353216",
    "-2147483648",
    "4000000000",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
];

/// The value of a flag such as `-mcpu=` in the input's `# RUN:` line, or nothing.
pub fn flag<'t>(text: &'t str, name: &str) -> &'t str {
    let mut words = text.lines().next().unwrap_or_default().split(' ');
    words.find_map(|word| word.strip_prefix(name)).unwrap_or_default()
}

/// Calls `visit` with each function of `text` that can be read, and the text that it was read from.
pub fn each_function(text: &str, mut visit: impl FnMut(Document, &MirFile, &TargetFlags, &str)) {
    let source = &*normalize(text);
    let (cpu, features) = (flag(source, "-mcpu=").into(), flag(source, "-mattr=").into());
    let flags = TargetFlags { triple: None, cpu, features };
    let file = match MirFile::open(source, &flags) {
        Ok(file) => file,
        Err(error) => return assert!(error.explained(source).offset() <= source.len()),
    };
    for number in 0..file.function_names().len() {
        match file.read_function(number) {
            Ok(document) => visit(document, &file, &flags, source),
            Err(error) => assert!(error.explained(source).offset() <= source.len()),
        }
    }
}

/// A mutator for libFuzzer. Most changes of bytes end in the parser; these reach the passes.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|text| !text.is_empty());
    let changed = text.and_then(|text| match rng.u8(..8) {
        0 | 1 => Some(move_line(text, &mut rng)),
        2..6 => change_word(text, &mut rng),
        _ => None,
    });
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(changed.as_bytes());
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn move_line(text: &str, rng: &mut fastrand::Rng) -> String {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let (from, to) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    match rng.u8(..3) {
        0 => _ = lines.remove(from),
        1 => lines.insert(to, lines[from]),
        _ => lines.swap(from, to),
    }
    lines.concat()
}

/// Replaces a word by an edge value, or by another that starts alike.
fn change_word(text: &str, rng: &mut fastrand::Rng) -> Option<String> {
    const ENDS: [char; 7] = [' ', '\n', ',', '.', ':', '(', ')'];
    let mut words: Vec<_> = text.split_inclusive(ENDS).collect();
    let place = rng.usize(..words.len());
    let word = words[place].trim_end_matches(ENDS);
    let first = word.chars().next()?;
    let new = if first.is_ascii_digit() || first == '-' {
        rng.choice(EDGES)?
    } else {
        let alike: Vec<_> = words.iter().filter(|other| other.starts_with(first)).collect();
        rng.choice(alike)?.trim_end_matches(ENDS)
    };
    let flag = rng.choice(["undef ", "killed ", "dead ", "implicit "]).filter(|_| rng.u8(..8) == 0);
    let replacement = [flag.unwrap_or_default(), new, &words[place][word.len()..]].concat();
    words[place] = &replacement;
    Some(words.concat())
}

/// Declares a fuzz target that takes text, with [`mutate`].
#[macro_export]
macro_rules! target {
    ($run:path) => {
        libfuzzer_sys::fuzz_target!(|data: &[u8]| str::from_utf8(data).map_or((), $run));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate(data, size, max_size, seed)
        });
    };
}
