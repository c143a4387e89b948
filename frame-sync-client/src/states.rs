//! A store of cloned states, for a game that implements [`Rollback`](crate::Rollback).

/// The copies of a game's state that [`Rollback::keep`](crate::Rollback::keep) asks for.
#[derive(Clone, Debug)]
pub struct States<T>(Vec<Option<T>>);

impl<T> Default for States<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> States<T> {
    /// Clones `state` into `slot`. It uses `clone_from`, which may keep a slot's allocations.
    pub fn keep(&mut self, slot: usize, state: &T) {
        self.0.resize(self.0.len().max(slot + 1), None);
        match &mut self.0[slot] {
            Some(kept) => kept.clone_from(state),
            empty => *empty = Some(state.clone()),
        }
    }

    /// Clones `slot` into `state`.
    ///
    /// # Panics
    ///
    /// If nothing was kept there. A client asks only for what it has had kept since the last `start`.
    #[track_caller]
    pub fn restore(&self, slot: usize, state: &mut T) {
        match self.0.get(slot) {
            Some(Some(kept)) => state.clone_from(kept),
            _ => panic!("no state was kept in slot {slot}; `load` must not replace the `States`"),
        }
    }
}
