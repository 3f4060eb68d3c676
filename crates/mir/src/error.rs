//! What is wrong with some MIR, and where.

use std::fmt;

use lanefold_target::UnknownName;

/// A fault in the input, or in what a pass made of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(usize, String)>);

/// The result of reading or verifying MIR.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A fault at byte `offset` of the source text.
    #[cold]
    pub fn new(offset: usize, cause: impl fmt::Display) -> Error {
        Error(Box::new((offset, cause.to_string())))
    }

    #[cold]
    pub(crate) fn unknown<'a>(
        offset: usize,
        kind: &'static str,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Error {
        Error::new(offset, UnknownName::new(kind, name, candidates))
    }

    /// The byte of the source text at which the fault lies.
    pub fn offset(&self) -> usize {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// Returns an error at `offset` with a formatted cause.
macro_rules! bail {
    ($offset:expr, $($cause:tt)*) => {
        return Err($crate::Error::new($offset, format_args!($($cause)*)))
    };
}
pub(crate) use bail;
