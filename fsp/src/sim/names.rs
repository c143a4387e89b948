//! Links by name.

use std::str::FromStr;

use super::{Link, LinkError, random_link};

impl FromStr for Link {
    type Err = LinkError;

    fn from_str(text: &str) -> Result<Self, LinkError> {
        match text {
            "perfect" => Ok(Self::perfect()),
            "lan" => Ok(Self::lan()),
            "wifi" => Ok(Self::wifi()),
            "lte" => Ok(Self::lte()),
            "bad" => Ok(Self::bad()),
            "far" => Ok(Self::far()),
            "burst" => Ok(Self::burst()),
            "narrow" => Ok(Self::narrow()),
            "spells" => Ok(Self::spells()),
            "bloated" => Ok(Self::bloated()),
            "shuffled" => Ok(Self::shuffled()),
            "policed" => Ok(Self::policed()),
            _ => match text
                .split_once(':')
                .map(|(kind, rest)| (kind, rest, rest.parse()))
            {
                Some(("trace", path, _)) => Self::trace(path),
                Some(("random", _, Ok(seed))) => Ok(random_link(seed)),
                _ => Err(LinkError(format!(
                    "no link is called {text:?}; use {}, perfect, random:SEED or trace:PATH",
                    Self::NAMES.join(", ")
                ))),
            },
        }
    }
}
