//! The spool: results that are not yet delivered, and the matches that have ended, on disk.

mod backlog;
mod disk;
mod ended;
mod folder;
mod format;

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use backlog::Backlog;
pub(super) use backlog::Counts;
use ended::Ended;
use folder::Folder;
pub(super) use format::{Entry, Owed, Recipient};
use relay_server::{MatchResult, Tombstone};

use super::logger::UNDELIVERED;
use crate::settings::Settings;
use crate::text::one_line;

/// With this much undelivered, the relay takes no new match. That is 65,536 usual results.
const FULL_BYTES: usize = 256 << 20;
/// The most changes that share one sync of the folder.
const BATCH: usize = 32;
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Spool {
    state: Mutex<State>,
    changed: Condvar,
    path: PathBuf,
    remembered_matches: usize,
    failures: AtomicU64,
    damaged: usize,
}

#[derive(Default)]
struct State {
    backlog: Backlog,
    is_writing: bool,
    /// Whether the disk refused the latest write, or is stuck in it.
    is_failing: bool,
    /// The number in the latest entry's name, which is the time in microseconds unless that is taken.
    latest: u128,
}

type Found = Vec<(Arc<Entry>, Owed)>;

/// A spool that has been read, and whose relay has yet to bind its port.
pub(super) struct Opening {
    folder: Folder,
    ended: Ended,
    found: Found,
    damaged: usize,
    remembered_matches: usize,
}

impl Opening {
    /// Also gives the matches that ended in earlier runs.
    pub(super) fn read(settings: &Settings) -> io::Result<(Self, Vec<Tombstone>)> {
        Self::try_read(settings).map_err(|cause| {
            io::Error::other(format!(
                "cannot use the spool {}: {cause}; make it writable for this user, with room to \
                 spare, or name another place with --spool DIR",
                settings.spool.directory.display()
            ))
        })
    }

    fn try_read(settings: &Settings) -> io::Result<(Self, Vec<Tombstone>)> {
        let folder = Folder::claim(settings)?;
        let (mut found, mut damaged) = (Vec::new(), 0);
        for (path, name, owed) in folder.results()? {
            match disk::read(&path)
                .ok()
                .and_then(|bytes| Entry::decode(&name, &bytes))
            {
                Some(entry) => found.push((Arc::new(entry), owed)),
                None => {
                    damaged += 1;
                    log::error!(
                        target: UNDELIVERED, path:% = path.display();
                        "a result in the spool is damaged or of another version; it is left there"
                    );
                }
            }
        }
        let remembered_matches = settings.limits.remembered_matches;
        let mut ended = Ended::new(folder.path(), remembered_matches);
        let known: HashSet<_> = ended.read()?.iter().map(Tombstone::to_bytes).collect();
        let own = found.iter().map(|(entry, _)| entry.tombstone.clone());
        ended.append(
            &own.filter(|bytes| !known.contains(bytes))
                .collect::<Vec<_>>(),
        )?;
        ended.compact()?;
        let tombstones = ended.read()?;
        let opening = Self {
            folder,
            ended,
            found,
            damaged,
            remembered_matches,
        };
        Ok((opening, tombstones))
    }

    /// Gives the spool, and the results that earlier runs left, oldest first.
    pub(super) fn start(mut self, address: SocketAddr) -> io::Result<(Arc<Spool>, Found)> {
        self.folder.note_address(address)?;
        let mut backlog = Backlog::default();
        for (entry, owed) in &self.found {
            backlog.insert(Arc::clone(entry), *owed, Some(*owed));
        }
        let path = self.folder.path().to_owned();
        log::info!(results = self.found.len(); "spool at {}", path.display());
        let spool = Arc::new(Spool {
            state: Mutex::new(State {
                backlog,
                ..State::default()
            }),
            changed: Condvar::new(),
            path,
            remembered_matches: self.remembered_matches,
            failures: 0.into(),
            damaged: self.damaged,
        });
        let shared = Arc::clone(&spool);
        let thread = thread::Builder::new().name("spool".into());
        thread.spawn(move || shared.write_for_ever(&self.folder, self.ended))?;
        Ok((spool, self.found))
    }
}

impl Spool {
    /// Has a result written, without waiting for that.
    pub(super) fn store(&self, result: &MatchResult, owed: Owed) -> Arc<Entry> {
        let json = one_line(&serde_json::to_string(result).expect("a result is plain data"));
        let (id, tombstone) = (result.id(), result.tombstone().to_bytes());
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let mut state = self.lock();
        state.latest = now.as_micros().max(state.latest + 1);
        state
            .backlog
            .queue_tombstone(tombstone.clone(), self.remembered_matches);
        let name = format!("{:017}-{id}", state.latest);
        let entry = Arc::new(Entry {
            name,
            id,
            json,
            tombstone,
        });
        state.backlog.insert(Arc::clone(&entry), owed, None);
        self.changed.notify_all();
        entry
    }

    /// Waits until the disk has taken or refused `entry`, for at most `timeout`.
    pub(super) fn wait_for_disk(&self, entry: &Entry, timeout: Duration) {
        let is_tried = |state: &State| !state.backlog.is_untried(&entry.name);
        let mut state = self.wait_until(timeout, is_tried);
        if !is_tried(&state) {
            state.is_failing = true;
            self.failures.fetch_add(1, Relaxed);
            log::error!(id = entry.id; "the spool's disk is slow or stuck, so a result is delivered from memory");
        }
    }

    pub(super) fn delivered(&self, entry: &Entry, recipient: Recipient) {
        self.lock().backlog.delivered(&entry.name, recipient);
        self.changed.notify_all();
    }

    pub(super) fn counts(&self) -> Counts {
        self.lock().backlog.counts()
    }

    /// Whether a new match's result would have no safe place: too many wait, or some already wait
    /// in memory only.
    pub(super) fn is_full(&self) -> bool {
        let state = self.lock();
        let counts = state.backlog.counts();
        counts.bytes >= FULL_BYTES || state.is_failing && counts.unwritten > 0
    }

    /// Whether the files are as they should be.
    pub(super) fn is_settled(&self) -> bool {
        let state = self.lock();
        !state.is_writing && !state.backlog.has_work()
    }

    /// The writes that failed, or took too long.
    pub(super) fn failures(&self) -> u64 {
        self.failures.load(Relaxed)
    }

    /// The files of results that could not be read at the start.
    pub(super) fn damaged(&self) -> usize {
        self.damaged
    }

    /// Says what an exit leaves undelivered, and logs each result that is not on disk either.
    pub(super) fn leftovers(&self) -> Option<String> {
        let state = self.lock();
        for entry in state.backlog.unwritten() {
            log::error!(target: UNDELIVERED, result = entry.json; "a result is neither delivered nor in the spool");
        }
        let counts = state.backlog.counts();
        let (output, webhook, unwritten) = (counts.output, counts.webhook, counts.unwritten);
        (output + webhook > 0).then(|| {
            let lost = match unwritten {
                0 => String::new(),
                _ => format!(", but for {unwritten} that are only in this log"),
            };
            format!(
                "results were not delivered: {output} to standard output, {webhook} to the \
                 webhook; they wait in {} for the next start{lost}",
                self.path.display()
            )
        })
    }

    /// The one thread that touches the spool's files while the relay runs.
    fn write_for_ever(&self, folder: &Folder, mut ended: Ended) {
        let mut failing = false;
        loop {
            let outcome = self.write_batch(folder, &mut ended);
            match (&outcome, std::mem::replace(&mut failing, outcome.is_err())) {
                (Ok(()), true) => log::info!("the spool can be written again"),
                (Err(cause), false) => log::error!(
                    path:% = self.path.display();
                    "cannot write to the spool, so results are delivered from memory: {cause}"
                ),
                _ => {}
            }
            if failing {
                self.failures.fetch_add(1, Relaxed);
                drop(self.wait_until(RETRY, |state| state.backlog.has_fresh()));
            } else if let Err(cause) = ended.compact() {
                log::warn!("cannot shorten the spool's list of ended matches: {cause}");
            }
        }
    }

    /// Results go before tombstones: a match that is refused as ended must have left its result.
    fn write_batch(&self, folder: &Folder, ended: &mut Ended) -> io::Result<()> {
        let mut state = self.wait_until(Duration::MAX, |state| state.backlog.has_work());
        let changes = state.backlog.take_changes(BATCH).into_iter();
        let tombstones = state.backlog.take_tombstones();
        state.is_writing = true;
        drop(state);

        let (removals, others): (Vec<_>, _) = changes.partition(|c| c.to == Owed::default());
        let apply = |change| (folder.apply(&change), change);
        let mut outcomes: Vec<_> = others.into_iter().map(apply).collect();
        let synced = disk::sync_folder(&self.path);
        let appended = ended.append(&tombstones);
        outcomes.extend(removals.into_iter().map(apply));

        let mut state = self.lock();
        for tombstone in tombstones.into_iter().filter(|_| appended.is_err()) {
            state
                .backlog
                .queue_tombstone(tombstone, self.remembered_matches);
        }
        let mut all = synced.and(appended);
        for (outcome, change) in outcomes {
            state.backlog.changed(&change, outcome.is_ok());
            all = all.and(outcome);
        }
        (state.is_writing, state.is_failing) = (false, all.is_err());
        self.changed.notify_all();
        all
    }

    fn wait_until(
        &self,
        timeout: Duration,
        is_ready: impl Fn(&State) -> bool,
    ) -> MutexGuard<'_, State> {
        let waited = self
            .changed
            .wait_timeout_while(self.lock(), timeout, |state| !is_ready(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
