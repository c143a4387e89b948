//! The file that keeps a guest's ticket while they play, so that they can come back after a crash.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use frame_sync_client::Ticket;

/// Only a crash leaves the file behind: dropping this removes it.
pub(crate) struct SeatFile {
    path: PathBuf,
    is_written: bool,
}

impl SeatFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            is_written: false,
        }
    }

    /// The ticket that a crash left. It is given once, since its match may be over.
    pub(crate) fn take(&mut self) -> Option<Ticket> {
        let is_small =
            fs::metadata(&self.path).is_ok_and(|file| file.is_file() && file.len() < 4096);
        let text = is_small.then(|| fs::read_to_string(&self.path))?.ok()?;
        let ticket = text.parse().ok()?;
        fs::remove_file(&self.path).ok()?;
        (!std::mem::take(&mut self.is_written)).then_some(ticket)
    }

    /// Fails if some other file is in its place.
    pub(crate) fn keep(&mut self, ticket: &Ticket) -> io::Result<()> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(&self.path)?;
        self.is_written = true;
        file.write_all(ticket.as_str().as_bytes())
    }
}

impl Drop for SeatFile {
    fn drop(&mut self) {
        if self.is_written {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use relay_server::{Claims, Params, Role, Seat, Secret};

    use super::SeatFile;

    #[test]
    fn a_crash_leaves_the_ticket_for_one_return_and_no_other_file_is_touched() {
        let (params, role) = (Params::new("m", 2), Role::Player(Seat(1)));
        let claims = Claims::new(params, role, ["192.0.2.1:7777"], SystemTime::now());
        let ticket = claims
            .sign(&Secret::from_text(&"s".repeat(32)).unwrap())
            .unwrap();
        let directory = tempfile::tempdir().unwrap();
        let open = || SeatFile::new(directory.path().join("seat"));

        open().keep(&ticket).unwrap();
        assert!(open().take().is_none());

        let mut crashed = open();
        crashed.keep(&ticket).unwrap();
        std::mem::forget(crashed);
        assert_eq!(open().take().unwrap().as_str(), ticket.as_str());
        assert!(open().take().is_none());

        std::fs::write(directory.path().join("seat"), "notes").unwrap();
        assert!(open().take().is_none() && open().keep(&ticket).is_err());
        assert_eq!(
            std::fs::read(directory.path().join("seat")).unwrap(),
            b"notes"
        );
    }
}
