//! The small text files that people write: settings and secrets.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use relay_server::Secret;

use crate::value::Parsed;

const LONGEST: u64 = 1 << 20;

/// Reads UTF-8, or UTF-16 behind a byte order mark, which is what Windows PowerShell writes.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let invalid = |cause| Err(io::Error::new(ErrorKind::InvalidData, cause));
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == LONGEST {
        return invalid("it is 1 MiB or larger; is it the right file?");
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => invalid("it is not UTF-8 text; save it as UTF-8"),
    }
}

/// A file that holds a secret, and the `kid` by which tickets pick that secret.
#[derive(Clone, Debug)]
pub(crate) struct SecretFile {
    pub(crate) id: Option<String>,
    pub(crate) path: PathBuf,
}

impl SecretFile {
    /// Reads `PATH` or `KID=PATH`, with a relative path starting at `base`.
    pub(crate) fn parse(text: &str, base: &Path) -> Self {
        let named = text.split_once('=');
        let named = named
            .map(|(id, path)| (id.trim(), path.trim()))
            .filter(|(id, path)| {
                !id.is_empty() && !id.contains(['/', '\\']) && !path.trim_matches('=').is_empty()
            });
        Self {
            id: named.map(|(id, _)| id.to_owned()),
            path: base.join(named.map_or(text, |(_, path)| path)),
        }
    }

    pub(crate) fn read(&self) -> Parsed<Secret> {
        let secret = read_secret(&self.path)?;
        Ok(match &self.id {
            Some(id) => secret.with_id(id),
            None => secret,
        })
    }
}

pub(crate) fn read_secret(path: &Path) -> Parsed<Secret> {
    let failure = |cause: String| format!("the secret file {}: {cause}", path.display());
    let text = read_text(path).map_err(|error| {
        if may_be_a_secret(path) && !path.exists() {
            "the file does not exist, and its name is not shown since it looks like the secret \
             itself; save the secret in a file, and give that file's path"
                .into()
        } else {
            failure(error.to_string())
        }
    })?;
    // Line breaks inside would be part of the key, and differ from one system to the next.
    if text.trim().contains(['\n', '\r']) {
        let cure = "it has several lines; keep only the secret, on one line";
        return Err(failure(cure.into()));
    }
    Secret::from_text(&text).map_err(|error| failure(error.to_string()))
}

/// Whether the path holds a run of hex or base64, as when the secret was given in its place.
fn may_be_a_secret(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    text.len() >= 32 && (text.ends_with('=') || runs.any(|run| run.len() >= 20))
}
