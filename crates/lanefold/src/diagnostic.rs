//! An error with its place in a file, ready to show.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Why a file was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The name that the file was given under.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The character within the line, counted from 1.
    pub column: usize,
    /// The text of that line.
    pub source_line: String,
    /// What is wrong.
    pub cause: String,
}

impl Diagnostic {
    /// Describes a fault at byte `offset` of `source`.
    pub fn new(file: &str, source: &str, offset: usize, cause: impl fmt::Display) -> Diagnostic {
        let (before, after) = source.split_at(source.floor_char_boundary(offset));
        let (earlier, start) = before.split_at(before.rfind('\n').map_or(0, |newline| newline + 1));
        Diagnostic {
            file: file.to_owned(),
            line: earlier.matches('\n').count() + 1,
            column: start.chars().count() + 1,
            source_line: start.to_owned() + after.split('\n').next().unwrap_or_default(),
            cause: cause.to_string(),
        }
    }

    /// Describes why the MIR text `source` was refused.
    pub fn of_mir(file: &str, source: &str, error: lanefold_mir::Error) -> Diagnostic {
        let error = error.explained(source);
        Diagnostic::new(file, source, error.offset(), error)
    }

    /// The message with the source line under it, in ANSI colours if `styled`.
    pub fn render(&self, styled: bool) -> String {
        let line = &self.source_line;
        let start = line.char_indices().nth(self.column - 1).map_or(line.len(), |(at, _)| at);
        let length = line[start..].find([' ', ',', ')']).unwrap_or(line.len() - start);
        let marked = AnnotationKind::Primary.span(start..start + length);
        let snippet = Snippet::source(line)
            .path(&self.file)
            .line_start(self.line)
            .fold(false)
            .annotation(marked);
        let renderer = if styled { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[Level::ERROR.primary_title(&self.cause).element(snippet)])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.cause)
    }
}

impl std::error::Error for Diagnostic {}

/// Where the lines of a text end, for finding those of many offsets.
pub(crate) struct Lines(Vec<usize>);

impl Lines {
    pub fn of(source: &str) -> Lines {
        Lines(source.match_indices('\n').map(|(newline, _)| newline).collect())
    }

    /// The line of the byte at `offset`, counted from 1.
    pub fn number_at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}
