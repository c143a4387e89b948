//! Links as the command line names them.

use std::str::FromStr;

use fsp::sim::Link;

#[derive(Clone)]
pub(crate) struct NamedLink {
    /// For a trace, only its file's name.
    pub(crate) name: String,
    pub(crate) link: Link,
}

impl NamedLink {
    pub(crate) fn random(seed: u64) -> Self {
        let (name, link) = (format!("random:{seed}"), Link::random(seed));
        Self { name, link }
    }
}

impl FromStr for NamedLink {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let link = text.parse::<Link>().map_err(|error| error.to_string())?;
        let name = text.strip_prefix("trace:").unwrap_or(text);
        let name = name.rsplit(['/', '\\']).next().unwrap_or(name).into();
        Ok(Self { name, link })
    }
}
