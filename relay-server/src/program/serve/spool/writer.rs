//! The one thread that touches the spool's files while the relay runs.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, io};

use super::Spool;
use super::backlog::Change;
use super::disk;
use super::ended::Ended;
use super::format::Owed;

/// The most changes that share one sync of the folder.
const BATCH: usize = 32;
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Writer {
    folder: PathBuf,
    ended: Ended,
}

impl Writer {
    pub(super) fn new(folder: PathBuf, ended: Ended) -> Self {
        Self { folder, ended }
    }

    pub(super) fn run(mut self, spool: &Spool) {
        let mut failing = false;
        loop {
            let outcome = self.write_batch(spool);
            match (&outcome, std::mem::replace(&mut failing, outcome.is_err())) {
                (Ok(()), true) => log::info!("the spool can be written again"),
                (Err(cause), false) => log::error!(
                    path:% = self.folder.display();
                    "cannot write to the spool, so results are delivered from memory: {cause}"
                ),
                _ => {}
            }
            if failing {
                spool.failures.fetch_add(1, Relaxed);
                drop(spool.wait_until(RETRY, |state| state.backlog.has_fresh()));
            } else if let Err(cause) = self.ended.compact() {
                log::warn!("cannot shorten the spool's list of ended matches: {cause}");
            }
        }
    }

    /// Results go before tombstones: a match that is refused as ended must have left its result.
    fn write_batch(&mut self, spool: &Spool) -> io::Result<()> {
        let mut state = spool.wait_until(Duration::MAX, |state| state.backlog.has_work());
        let changes = state.backlog.take_changes(BATCH);
        let tombstones = if state.backlog.has_fresh() {
            Vec::new()
        } else {
            state.backlog.take_tombstones()
        };
        state.is_writing = true;
        drop(state);

        let (removals, others): (Vec<_>, _) = changes
            .into_iter()
            .partition(|change| change.to == Owed::default());
        let mut outcomes: Vec<_> = others
            .into_iter()
            .map(|change| (self.apply(&change), change))
            .collect();
        let synced = disk::sync_folder(&self.folder);
        let appended = self.ended.append(&tombstones);
        outcomes.extend(
            removals
                .into_iter()
                .map(|change| (self.apply(&change), change)),
        );

        let mut state = spool.lock();
        if appended.is_err() {
            for tombstone in tombstones {
                state.backlog.bury(tombstone, spool.remembered_matches);
            }
        }
        let mut all = synced.and(appended);
        for (outcome, change) in outcomes {
            state.backlog.changed(&change, outcome.is_ok());
            all = all.and(outcome);
        }
        state.is_writing = false;
        spool.changed.notify_all();
        all
    }

    fn apply(&self, Change { entry, from, to }: &Change) -> io::Result<()> {
        let path = |owed: Owed| {
            Some(
                self.folder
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
}
