//! Why the program stops, and the exit code for it.

use std::io::{self, Write};
use std::process::ExitCode;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// A flag, a variable or a key is wrong.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Other(String),
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    pub(crate) fn other(cause: impl ToString) -> Self {
        Self::Other(cause.to_string())
    }

    pub(crate) fn report(self) -> ExitCode {
        let code = match &self {
            // Whoever was reading, `head` for instance, has seen enough.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Usage(_) => 2,
            Self::Other(_) | Self::Output(_) => 1,
        };
        if log::log_enabled!(log::Level::Error) {
            log::error!("{self}");
        } else {
            let _ = writeln!(io::stderr(), "error: {self}");
        }
        ExitCode::from(code)
    }
}
