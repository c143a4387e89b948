//! Links as the command line names them.

use std::str::FromStr;

use fsp::sim::Link;

#[derive(Clone)]
pub(crate) struct NamedLink {
    /// For a trace, only its file's name.
    pub(crate) name: String,
    pub(crate) link: Link,
}

impl FromStr for NamedLink {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let link = text.parse::<Link>().map_err(|error| error.to_string())?;
        let name = text.rsplit(['/', '\\', ':']).next().unwrap_or(text).into();
        Ok(Self { name, link })
    }
}
