use std::path::{Path, PathBuf};

/// Why something could not be done. Each message is complete, and ready to show to a user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file's contents are wrong.
    #[error("{}: {problem}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where in the file.
        problem: String,
    },
    /// A scene or a setting cannot be rendered.
    #[error("{0}")]
    Invalid(String),
    /// The backend or adapter that was asked for is not there.
    #[error("{0}")]
    Unavailable(String),
    /// The GPU failed, or is too small for the job.
    #[error("{0}")]
    Gpu(String),
    /// A job's listener asked it to stop.
    #[error("interrupted")]
    Interrupted,
    /// A warning, where none is allowed.
    #[error("{0} (--strict makes a warning an error)")]
    Strict(String),
    /// A job ended early, and running it again will go on from its checkpoint.
    #[error("{cause}; the progress is saved in {}, and the same command goes on from there", checkpoint.display())]
    Unfinished {
        /// Why it ended.
        cause: Box<Error>,
        /// The file.
        checkpoint: PathBuf,
    },
}

impl Error {
    /// Readers report what is wrong with a file's contents as `InvalidData`.
    pub(crate) fn reading(path: &Path, cause: std::io::Error) -> Self {
        match cause.kind() {
            std::io::ErrorKind::InvalidData => Self::Malformed { path: path.into(), problem: cause.to_string() },
            _ => Self::Read { path: path.into(), cause },
        }
    }
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
