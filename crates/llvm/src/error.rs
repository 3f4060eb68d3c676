//! What goes wrong around LLVM, as a message for the user.

use std::fmt::{self, Display};

/// A message that names the cause and, where there is one, the cure.
#[derive(Clone, Debug)]
pub struct Error(String);

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error with this message.
    pub fn new(message: impl Display) -> Error {
        Error(message.to_string())
    }

    /// For `map_err`: says that `action` failed, and why.
    pub fn cannot<E: Display>(action: impl Display) -> impl FnOnce(E) -> Error {
        move |cause| Error(format!("cannot {action}: {cause}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
