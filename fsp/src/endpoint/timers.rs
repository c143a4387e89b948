//! The next deadline of every connection, and the earliest of them.

use crate::prefetch;
use crate::time::{NEVER, Nanos};

const GROUP: usize = 8;

/// Deadlines that share a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Group([Nanos; GROUP]);

impl Group {
    const IDLE: Self = Self([NEVER; GROUP]);

    fn earliest(&self) -> Nanos {
        self.0.into_iter().fold(NEVER, Nanos::min)
    }
}

/// A tournament tree. Every packet moves a deadline, and here that seldom touches more than the
/// slot's own group and the one above, where a heap would be walked from top to bottom.
#[derive(Debug)]
pub(super) struct Timers {
    /// The first level has each slot's deadline, and each further one the earliest of every group
    /// below it. The last is one group.
    levels: Vec<Vec<Group>>,
    earliest: Nanos,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            levels: vec![vec![Group::IDLE]],
            earliest: NEVER,
        }
    }
}

impl Timers {
    pub(super) fn earliest(&self) -> Nanos {
        self.earliest
    }

    /// Stops the earliest timer if it is due, and gives its slot.
    pub(super) fn take_due(&mut self, now: Nanos) -> Option<usize> {
        if self.earliest > now {
            return None;
        }
        let slot = self.levels.iter().rev().try_fold(0, |group, level| {
            let place = level[group].0.iter().position(|at| *at == self.earliest)?;
            Some(group * GROUP + place)
        })?;
        self.set(slot, NEVER);
        Some(slot)
    }

    pub(super) fn prefetch(&self, slot: usize) {
        if let Some(group) = self.levels[0].get(slot / GROUP) {
            prefetch::value(group);
        }
    }

    /// `NEVER` removes the slot's deadline.
    pub(super) fn set(&mut self, slot: usize, mut deadline: Nanos) {
        while self.levels[0].len() <= slot / GROUP {
            self.grow();
        }
        let mut index = slot;
        for level in &mut self.levels {
            let group = &mut level[index / GROUP];
            if std::mem::replace(&mut group.0[index % GROUP], deadline) == deadline {
                return;
            }
            (index, deadline) = (index / GROUP, group.earliest());
        }
        self.earliest = deadline;
    }

    /// Makes the tree the first branch of a taller one.
    fn grow(&mut self) {
        for level in &mut self.levels {
            level.resize(level.len() * GROUP, Group::IDLE);
        }
        let mut top = Group::IDLE;
        top.0[0] = self.earliest;
        self.levels.push(vec![top]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::Entropy;

    #[test]
    fn timers_come_due_earliest_first_while_the_tree_grows() {
        let mut random = Entropy::new(&[1; 32]);
        let (mut timers, mut model) = (Timers::default(), [NEVER; 1000]);
        for step in 0..10_000 {
            let slot = random.below(step / 10 + 1) as usize;
            model[slot] = if random.below(3) == 0 {
                NEVER
            } else {
                random.below(1_000)
            };
            timers.set(slot, model[slot]);
            let earliest = model.into_iter().min().unwrap();
            assert_eq!(timers.earliest(), earliest);

            let now = random.below(300);
            let due = timers.take_due(now);
            let deadline = due.map(|slot| std::mem::replace(&mut model[slot], NEVER));
            assert_eq!(deadline, Some(earliest).filter(|at| *at <= now));
        }
    }
}
