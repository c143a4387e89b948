//! The states that the game has kept to come back to. A state is named by the step that comes next.

/// Where a state is: in the game's own slot of this number, or in our bytes of this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Cloned(usize),
    Saved(usize),
}

#[derive(Debug, Default)]
pub(super) struct Kept {
    /// By slot: the step of the state in it, and whether that is a clone.
    slots: Vec<Option<(u64, bool)>>,
    bytes: Vec<Vec<u8>>,
}

impl Kept {
    /// Gives the lowest free slot to the state before `step`.
    pub(super) fn add(&mut self, step: u64, cloned: bool) -> Slot {
        let free = self.slots.iter().position(Option::is_none);
        let index = free.unwrap_or(self.slots.len());
        self.slots.resize(self.slots.len().max(index + 1), None);
        self.bytes.resize(self.slots.len(), Vec::new());
        self.slots[index] = Some((step, cloned));
        self.bytes[index].clear();
        Self::slot(index, cloned)
    }

    /// The latest state at or before `step`.
    pub(super) fn latest(&self, step: u64) -> Option<(u64, Slot)> {
        let numbered = self.slots.iter().enumerate();
        let states = numbered.filter_map(|(index, state)| {
            let (at, cloned) = (*state)?;
            (at <= step).then(|| (at, Self::slot(index, cloned)))
        });
        states.max_by_key(|(at, _)| *at)
    }

    pub(super) fn has(&self, step: u64) -> bool {
        self.latest(step).is_some_and(|(at, _)| at == step)
    }

    pub(super) fn retain(&mut self, wanted: impl Fn(u64) -> bool) {
        for slot in &mut self.slots {
            slot.take_if(|(step, _)| !wanted(*step));
        }
    }

    pub(super) fn bytes(&mut self, index: usize) -> &mut Vec<u8> {
        &mut self.bytes[index]
    }

    fn slot(index: usize, cloned: bool) -> Slot {
        match cloned {
            true => Slot::Cloned(index),
            false => Slot::Saved(index),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_slots_are_used_again_and_the_latest_state_is_found() {
        let mut kept = Kept::default();
        let slots = [5, 6, 9].map(|step| kept.add(step, true));
        assert_eq!(slots, [0, 1, 2].map(Slot::Cloned));
        kept.retain(|step| step > 5);
        assert_eq!(kept.add(10, false), Slot::Saved(0));
        assert_eq!(kept.latest(8), Some((6, Slot::Cloned(1))));
        assert_eq!(
            (kept.latest(5), kept.has(8), kept.has(9)),
            (None, false, true)
        );
    }
}
