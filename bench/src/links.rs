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
        let name = short_name(text).into();
        Ok(Self { name, link })
    }
}

/// `A` or `A+B`: a link for each of the client's paths.
#[derive(Clone)]
pub(crate) struct NamedPaths {
    pub(crate) name: String,
    pub(crate) links: Vec<Link>,
}

impl NamedPaths {
    pub(crate) fn random(seed: u64) -> Self {
        let (name, links) = (format!("random:{seed}"), vec![fsp::sim::random_link(seed)]);
        Self { name, links }
    }
}

impl FromStr for NamedPaths {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let links = Link::parse_paths(text).map_err(|error| error.to_string())?;
        let names: Vec<_> = text.splitn(links.len(), '+').map(short_name).collect();
        let name = names.join("+");
        Ok(Self { name, links })
    }
}

fn short_name(text: &str) -> &str {
    let name = text.strip_prefix("trace:").unwrap_or(text);
    name.rsplit(['/', '\\']).next().unwrap_or(name)
}
