//! The game's errors, which are only ever shown.

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
