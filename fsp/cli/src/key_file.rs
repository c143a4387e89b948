//! Reads a shared secret from a file.

use std::fs::File;
use std::io::Read;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use fsp::Key;
use sha2::{Digest, Sha256};

use crate::error::Result;

/// Makes a key file that only its owner can read.
pub(crate) const RECIPE: &str = "(umask 077; openssl rand -hex 32 > FILE)";
const SHORTEST: usize = 32;
const LONGEST: usize = 64 << 10;

/// The SHA-256 of the file's text, without a byte-order mark or surrounding white space.
pub(crate) fn read(path: &Path) -> Result<Key> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LONGEST as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the key file {path:?}: {error}"))?;
    let secret = secret(&bytes)
        .map_err(|problem| format!("the key file {path:?} {problem}; make one with `{RECIPE}`"))?;
    #[cfg(unix)]
    if (path.metadata()).is_ok_and(|file| file.is_file() && file.mode() & 0o044 != 0) {
        log::warn!("other users can read the key file {path:?}; `chmod 600` keeps them out");
    }
    Ok(Key::from(<[u8; 32]>::from(Sha256::digest(secret))))
}

fn secret(bytes: &[u8]) -> std::result::Result<String, String> {
    if bytes.len() > LONGEST {
        return Err(format!("has over {LONGEST} bytes"));
    }
    // A byte order mark may say UTF-16, which is what Windows PowerShell writes.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err("is not UTF-8 text".into());
    }
    let secret = text.trim();
    // Line ends change between systems, and the two sides' keys would silently differ.
    if secret.contains(['\n', '\r']) {
        return Err("has more than one line".into());
    }
    if secret.len() < SHORTEST {
        return Err(format!(
            "has {} bytes of text but needs {SHORTEST}",
            secret.len()
        ));
    }
    Ok(secret.into())
}
