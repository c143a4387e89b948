//! Files and folders that only their owner can read, and that outlast a power cut.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

/// What a file is called until it is whole.
pub(super) const PARTIAL: &str = "partial";
/// Above the largest result, which has 4 KiB from each of 128 seats, as text and in hexadecimal.
const LONGEST_FILE: u64 = 16 << 20;

pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options to write a file, which is made if need be.
pub(super) fn create() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true);
    options
}

/// Writes a file whole or not at all. Its name is safe once its folder has been synced.
pub(super) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let partial = path.with_file_name(PARTIAL);
    let written = create().truncate(true).open(&partial).and_then(|mut file| {
        file.write_all(text.as_bytes())?;
        file.sync_data()
    });
    written
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| {
            let _ = fs::remove_file(&partial);
        })
}

pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    // Windows cannot open a folder so, and journals names by itself.
    if cfg!(unix) {
        File::open(path)?.sync_all()
    } else {
        Ok(())
    }
}

/// Opens a regular file. Opening anything else, such as a FIFO, may wait for ever.
pub(super) fn open(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other(format!(
            "{} is not a file",
            path.display()
        )));
    }
    File::open(path)
}

pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(LONGEST_FILE).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Takes a file that is gone for one that has been dealt with.
pub(super) fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
