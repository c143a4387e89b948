//! The secret of a relay that has rooms and was given none. It is kept, so that matches and rooms
//! outlast a restart.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use relay_server::Secret;

use crate::files::read_secret;
use crate::value::Parsed;

const FILE: &str = "rooms.secret";

pub(super) fn read_or_make(folder: &Path) -> Parsed<Secret> {
    let path = folder.join(FILE);
    if !path.exists() {
        let cure = "give --secret-file, or a --spool that can be written";
        let failure = |error| format!("cannot make {}: {error}; {cure}", path.display());
        make(folder, &path).map_err(failure)?;
    }
    read_secret(&path)
}

/// The file appears whole, and of relays that start together only one makes it.
fn make(folder: &Path, path: &Path) -> io::Result<()> {
    let (mut builder, mut options) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    builder.recursive(true).create(folder)?;
    let draft = path.with_extension(hex::encode(&fsp::random_seed()?[..8]));
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let linked = writeln!(file, "{}", hex::encode(fsp::random_seed()?))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::hard_link(&draft, path));
    drop(file);
    fs::remove_file(&draft)?;
    linked.or_else(|error| match error.kind() {
        ErrorKind::AlreadyExists => Ok(()),
        _ => Err(error),
    })
}
