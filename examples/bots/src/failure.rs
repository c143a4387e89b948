//! Why a run could not be made.

pub(crate) enum Failure {
    Usage(String),
    Other(String),
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into().to_string())
    }
}
