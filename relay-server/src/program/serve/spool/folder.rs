//! One relay's folder in the spool. A running relay holds a lock on its own, so several can share
//! a spool, and a starting one can tell which folders were left behind.

use std::fs::{self, File};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use relay_server::Secret;

use super::backlog::Change;
use super::disk;
use super::ended::Ended;
use super::format::{Label, Owed};
use crate::settings::Settings;

const PREFIX: &str = "relay-";
const LOCK: &str = "lock";
const LABEL: &str = "label";

pub(super) struct Folder {
    path: PathBuf,
    /// `None` if it is damaged.
    label: Option<Label>,
    lock: File,
}

impl Folder {
    /// Takes the folder that this relay left, or a new one, and gathers into it what else it
    /// should deliver.
    pub(super) fn claim(settings: &Settings) -> io::Result<Self> {
        let root = &settings.spool.directory;
        disk::create_folder(root)?;
        // Starting relays take turns, or one would seem to run in a folder that it only looks into.
        let turn = disk::create().open(root.join(LOCK))?;
        turn.lock()?;
        let label = label(settings);
        let is_own = |folder: &Self| {
            folder.has(&label, |l| &l.address) || folder.has(&label, |l| &l.settings)
        };
        let idle = || Self::all(root).map(|all| all.into_iter().filter_map(Self::lock_if_idle));
        // In a spool that its operator named, a relay finds its folder from a new address too.
        let is_spare = |folder: &Self| {
            let has_moved = |old: &Label| settings.spool.chosen && old.webhook == label.webhook;
            folder.label.as_ref().is_none_or(has_moved)
        };
        let found = match idle()?.find(is_own) {
            None => idle()?.find(is_spare),
            own => own,
        };
        let mut folder = found.map_or_else(|| Self::create(root), Ok)?;
        folder.write_label(&label)?;
        disk::sync_folder(root)?;
        for other in idle()? {
            let (own, path) = (is_own(&other), other.path.clone());
            let takes_results = own || other.has(&label, |l| &l.webhook);
            if let Err(cause) = folder.inherit(other, takes_results, own) {
                log::warn!(path:% = path.display(); "a folder of the spool is left as it is: {cause}");
            }
        }
        folder.label = Some(label);
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Notes the port that the system chose, so that a relay which is given it finds the folder.
    pub(super) fn note_address(&mut self, address: SocketAddr) -> io::Result<()> {
        match self.label.take() {
            Some(label) if label.address.is_empty() => self.write_label(&Label {
                address: address.to_string(),
                ..label
            }),
            _ => Ok(()),
        }
    }

    /// The files of results, oldest first, each with its name and who is owed it.
    pub(super) fn results(&self) -> io::Result<Vec<(PathBuf, String, Owed)>> {
        let mut results = Vec::new();
        for file in self.path.read_dir()? {
            let path = file?.path();
            let parts = path
                .file_name()
                .and_then(|name| name.to_str()?.rsplit_once('.'));
            if let Some((name, extension)) = parts
                && let Some(owed) = Owed::from_extension(extension)
            {
                results.push((path.clone(), name.to_owned(), owed));
            }
        }
        results.sort_by(|one, other| one.1.cmp(&other.1));
        Ok(results)
    }

    /// Writes, renames or removes a result's file.
    pub(super) fn apply(&self, Change { entry, from, to }: &Change) -> io::Result<()> {
        let path = |owed: Owed| {
            Some(
                self.path
                    .join(format!("{}.{}", entry.name, owed.extension()?)),
            )
        };
        match (from.and_then(path), path(*to)) {
            (Some(from), Some(to)) if from.exists() => fs::rename(from, to),
            (_, Some(to)) => disk::replace(&to, &entry.encode()),
            (Some(from), None) => disk::unless_gone(fs::remove_file(from)),
            (None, None) => Ok(()),
        }
    }

    fn all(root: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for file in root.read_dir()? {
            let file = file?;
            let name = file.file_name();
            let number = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
            if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
                paths.push(file.path());
            }
        }
        paths.sort();
        Ok(paths)
    }

    fn create(root: &Path) -> io::Result<Self> {
        let mut paths = (1u32..).map(|number| root.join(format!("{PREFIX}{number}")));
        let path = paths
            .find(|path| path.symlink_metadata().is_err())
            .unwrap_or_default();
        disk::create_folder(&path)?;
        Self::lock(path)
    }

    fn lock_if_idle(path: PathBuf) -> Option<Self> {
        let report = |cause: &io::Error| {
            if cause.kind() != io::ErrorKind::WouldBlock {
                log::error!(path:% = path.display(); "a folder of the spool cannot be opened, so any results in it wait: {cause}");
            }
        };
        Self::lock(path.clone()).inspect_err(report).ok()
    }

    /// Fails if a running relay has the folder.
    fn lock(path: PathBuf) -> io::Result<Self> {
        let lock = disk::create().open(path.join(LOCK))?;
        lock.try_lock()?;
        let label = disk::read(&path.join(LABEL)).ok();
        let label = label.and_then(|bytes| Label::decode(&bytes));
        Ok(Self { path, label, lock })
    }

    /// Whether its label has that part in common with `other`.
    fn has(&self, other: &Label, part: fn(&Label) -> &String) -> bool {
        let own = self.label.as_ref().map(part);
        own.is_some_and(|own| !own.is_empty() && own == part(other))
    }

    fn write_label(&self, label: &Label) -> io::Result<()> {
        disk::replace(&self.path.join(LABEL), &label.encode())?;
        disk::sync_folder(&self.path)
    }

    /// Moves here what this relay takes of `other`, which is removed if nothing is left in it.
    fn inherit(&self, other: Self, takes_results: bool, takes_ended: bool) -> io::Result<()> {
        let results = other.results()?;
        if !takes_results && !results.is_empty() {
            let (results, path) = (results.len(), other.path.display());
            log::warn!(results, path:%; "results wait for a relay with other settings");
            return Ok(());
        }
        for (path, ..) in results {
            fs::rename(&path, self.path.join(path.file_name().unwrap_or_default()))?;
        }
        let ended = Ended::new(&other.path, usize::MAX);
        let tombstones: Vec<_> = ended.read()?.iter().map(|ended| ended.to_bytes()).collect();
        if takes_ended {
            Ended::new(&self.path, usize::MAX).append(&tombstones)?;
        }
        disk::sync_folder(&self.path)?;
        if !takes_ended && !tombstones.is_empty() {
            return Ok(());
        }
        ended.remove()?;
        drop(other.lock);
        for name in [disk::PARTIAL, LABEL, LOCK] {
            disk::unless_gone(fs::remove_file(other.path.join(name)))?;
        }
        fs::remove_dir(other.path)
    }
}

fn label(settings: &Settings) -> Label {
    // The URL may hold a password.
    let digest =
        |text: &str| BASE64_STANDARD.encode(Secret::from_key(b"spool").sign(text.as_bytes()));
    let url = settings
        .webhook
        .as_ref()
        .map(|webhook| webhook.url.to_string());
    let mut label = Label {
        webhook: url.as_deref().map(digest).unwrap_or_default(),
        ..Label::default()
    };
    if settings.listen.port() == 0 {
        let files = settings
            .spool
            .secret_files
            .iter()
            .map(|path| path.to_string_lossy());
        let files = files.collect::<Vec<_>>().join("\n");
        let webhook = if settings.spool.chosen {
            ""
        } else {
            &label.webhook
        };
        label.settings = digest(&format!("{}\n{webhook}\n{files}", settings.listen));
    } else {
        label.address = settings.listen.to_string();
    }
    label
}
