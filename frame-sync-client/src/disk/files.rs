//! Makes the files of recordings and dumps: for their owner alone, and never over an earlier one.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

fn owner_only() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true);
    options
}

/// Makes `directory` and its parents, if need be.
pub(super) fn make_directory(directory: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(directory)
}

/// Opens `path` for writing, and leaves what it holds alone.
pub(super) fn open(path: &Path) -> io::Result<File> {
    owner_only().create(true).truncate(false).open(path)
}

/// Begins the file `path` with `bytes`. An earlier file of that name gets a number.
pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<File> {
    loop {
        let mut file = open(path)?;
        if !file.metadata()?.is_file() {
            // A pipe or a device.
            return file.write_all(bytes).map(|()| file);
        }
        // Two clients must not both find the file empty. Some file systems have no locks or modes.
        file.lock().ok();
        if file.metadata()?.len() == 0 {
            #[cfg(unix)]
            file.set_permissions(fs::Permissions::from_mode(0o600)).ok();
            file.write_all(bytes)?;
            file.unlock().ok();
            return Ok(file);
        }
        let numbered = reserve_numbered(path)?;
        if let Err(error) = fs::rename(path, &numbered) {
            fs::remove_file(numbered)?;
            // If it is gone, another client has moved it.
            if error.kind() != ErrorKind::NotFound {
                return Err(error);
            }
        }
    }
}

/// For `last.replay`, makes the first of `last.1.replay`, `last.2.replay` and so on that is free.
fn reserve_numbered(path: &Path) -> io::Result<PathBuf> {
    let mut number = 0_u64;
    loop {
        number += 1;
        let mut numbered = path.with_extension(number.to_string());
        numbered.add_extension(path.extension().unwrap_or_default());
        match owner_only().create_new(true).open(&numbered) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|_| numbered),
        }
    }
}
