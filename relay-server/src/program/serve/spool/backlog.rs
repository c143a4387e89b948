//! The results that are not yet delivered, and what the disk has to do to match them. No I/O.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::format::{Entry, Owed, Recipient};

/// What a small file takes of most disks.
const BLOCK: usize = 4096;

struct Item {
    entry: Arc<Entry>,
    owed: Owed,
    /// What its file's name says, if it has a file.
    stored: Option<Owed>,
    /// Whether the disk is busy with it.
    is_writing: bool,
    /// Whether the disk has answered for it, one way or the other.
    tried: bool,
}

/// A change to one result's file.
pub(super) struct Change {
    pub(super) entry: Arc<Entry>,
    pub(super) from: Option<Owed>,
    pub(super) to: Owed,
}

/// How far behind the recipients and the disk are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::serve) struct Counts {
    /// The results that standard output has yet to take.
    pub(in crate::serve) output: usize,
    /// Those that the webhook has yet to take.
    pub(in crate::serve) webhook: usize,
    /// Those that are in memory only.
    pub(in crate::serve) unwritten: usize,
    /// The room that all of them take on disk.
    pub(in crate::serve) bytes: usize,
}

#[derive(Default)]
pub(super) struct Backlog {
    items: BTreeMap<String, Item>,
    /// The results that have not been tried, oldest first. They go before all else.
    fresh: BTreeSet<String>,
    /// The others whose file is not as it should be.
    stale: BTreeSet<String>,
    /// Those that the file of ended matches lacks.
    tombstones: VecDeque<Vec<u8>>,
    counts: Counts,
}

impl Backlog {
    /// Takes in a result, which has a file already if it is `stored`.
    pub(super) fn insert(&mut self, entry: Arc<Entry>, owed: Owed, stored: Option<Owed>) {
        self.put(Item {
            entry,
            owed,
            stored,
            is_writing: false,
            tried: stored.is_some(),
        });
    }

    /// Queues a tombstone. While the disk takes none, only the latest `limit` are kept.
    pub(super) fn queue_tombstone(&mut self, tombstone: Vec<u8>, limit: usize) {
        self.tombstones.push_back(tombstone);
        if self.tombstones.len() > limit {
            self.tombstones.pop_front();
        }
    }

    pub(super) fn delivered(&mut self, name: &str, recipient: Recipient) {
        self.update(name, |item| match recipient {
            Recipient::Output => item.owed.output = false,
            Recipient::Webhook => item.owed.webhook = false,
        });
    }

    /// The next changes for the disk. Each must be answered with [`changed`](Self::changed).
    pub(super) fn take_changes(&mut self, most: usize) -> Vec<Change> {
        let names: Vec<_> = self
            .fresh
            .iter()
            .chain(&self.stale)
            .take(most)
            .cloned()
            .collect();
        let mut changes = Vec::new();
        for name in names {
            self.update(&name, |item| {
                item.is_writing = true;
                let entry = Arc::clone(&item.entry);
                changes.push(Change {
                    entry,
                    from: item.stored,
                    to: item.owed,
                });
            });
        }
        changes
    }

    pub(super) fn changed(&mut self, change: &Change, succeeded: bool) {
        self.update(&change.entry.name, |item| {
            (item.is_writing, item.tried) = (false, true);
            if succeeded {
                item.stored = change.to.extension().map(|_| change.to);
            }
        });
    }

    /// None while a result waits for its first write.
    pub(super) fn take_tombstones(&mut self) -> Vec<Vec<u8>> {
        let count = if self.has_fresh() {
            0
        } else {
            self.tombstones.len()
        };
        self.tombstones.drain(..count).collect()
    }

    /// Whether the disk has yet to answer for a result.
    pub(super) fn is_untried(&self, name: &str) -> bool {
        self.items.get(name).is_some_and(|item| !item.tried)
    }

    pub(super) fn has_fresh(&self) -> bool {
        !self.fresh.is_empty()
    }

    pub(super) fn has_work(&self) -> bool {
        self.has_fresh() || !self.stale.is_empty() || !self.tombstones.is_empty()
    }

    pub(super) fn counts(&self) -> Counts {
        self.counts
    }

    pub(super) fn unwritten(&self) -> impl Iterator<Item = &Entry> {
        let items = self
            .items
            .values()
            .filter(|item| item.counts().unwritten > 0);
        items.map(|item| &*item.entry)
    }

    fn update(&mut self, name: &str, change: impl FnOnce(&mut Item)) {
        if let Some(mut item) = self.items.remove(name) {
            self.counts.apply(item.counts(), usize::saturating_sub);
            self.fresh.remove(name);
            self.stale.remove(name);
            change(&mut item);
            self.put(item);
        }
    }

    fn put(&mut self, item: Item) {
        let name = item.entry.name.clone();
        if !item.is_writing {
            match item.stored {
                None if item.owed == Owed::default() => return,
                None if !item.tried => self.fresh.insert(name.clone()),
                stored => stored != Some(item.owed) && self.stale.insert(name.clone()),
            };
        }
        self.counts.apply(item.counts(), usize::saturating_add);
        self.items.insert(name, item);
    }
}

impl Item {
    fn counts(&self) -> Counts {
        if self.owed == Owed::default() {
            return Counts::default();
        }
        Counts {
            output: self.owed.output.into(),
            webhook: self.owed.webhook.into(),
            unwritten: self.stored.is_none().into(),
            bytes: (self.entry.json.len() + self.entry.tombstone.len()).next_multiple_of(BLOCK),
        }
    }
}

impl Counts {
    fn apply(&mut self, other: Self, operation: fn(usize, usize) -> usize) {
        self.output = operation(self.output, other.output);
        self.webhook = operation(self.webhook, other.webhook);
        self.unwritten = operation(self.unwritten, other.unwritten);
        self.bytes = operation(self.bytes, other.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: Owed = Owed {
        output: true,
        webhook: true,
    };

    fn entry(number: usize) -> Arc<Entry> {
        Arc::new(Entry {
            name: number.to_string(),
            json: "{}".into(),
            ..Entry::default()
        })
    }

    #[test]
    fn whatever_fails_and_in_any_order_the_disk_ends_up_with_just_what_is_owed() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut backlog, mut owed) = (Backlog::default(), Vec::new());
            let (mut disk, mut is_writing) = (BTreeMap::new(), Vec::<Change>::new());
            for step in 0..200 {
                let healed = step >= 150;
                match rng.u8(..4) {
                    0 if !healed => {
                        backlog.insert(entry(owed.len()), BOTH, None);
                        owed.push(BOTH);
                    }
                    1 | 2 if !healed && !owed.is_empty() => {
                        let (number, to_output) = (rng.usize(..owed.len()), rng.bool());
                        let Owed { output, webhook } = &mut owed[number];
                        let (flag, recipient) = if to_output {
                            (output, Recipient::Output)
                        } else {
                            (webhook, Recipient::Webhook)
                        };
                        *flag = false;
                        backlog.delivered(&number.to_string(), recipient);
                    }
                    _ => {
                        for change in is_writing {
                            let (name, succeeded) =
                                (change.entry.name.clone(), healed || rng.bool());
                            assert_eq!(disk.get(&name).copied(), change.from);
                            if succeeded {
                                disk.insert(name, change.to);
                                disk.retain(|_, owed| *owed != Owed::default());
                            }
                            backlog.changed(&change, succeeded);
                        }
                        is_writing = backlog.take_changes(3);
                    }
                }
            }
            let names = (0..).map(|number: usize| number.to_string());
            let expected = names.zip(owed).filter(|(_, owed)| *owed != Owed::default());
            assert_eq!(disk, expected.collect(), "seed {seed}");
            let counts = Counts {
                output: disk.values().filter(|owed| owed.output).count(),
                webhook: disk.values().filter(|owed| owed.webhook).count(),
                unwritten: 0,
                bytes: disk.len() * BLOCK,
            };
            assert_eq!(
                (backlog.counts(), backlog.items.len()),
                (counts, disk.len())
            );
        }
    }

    #[test]
    fn results_that_are_delivered_past_a_hung_disk_take_no_memory() {
        let mut backlog = Backlog::default();
        for number in 0..1000 {
            backlog.insert(entry(number), BOTH, None);
            backlog.queue_tombstone(vec![], 10);
            backlog.delivered(&number.to_string(), Recipient::Output);
            backlog.delivered(&number.to_string(), Recipient::Webhook);
        }
        assert!(backlog.items.is_empty() && backlog.take_changes(1).is_empty());
        assert_eq!(backlog.take_tombstones().len(), 10);
    }
}
