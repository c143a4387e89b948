//! Sounds and other effects of steps that may be run again, each reported once.

use std::collections::VecDeque;

use crate::Step;

/// What to do about an effect. Each `Play` is followed by one `Confirm` or one `Cancel`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect<E> {
    /// It has happened, as far as is known: play it now.
    Play(E),
    /// It did not happen after all: stop it, if it is still playing.
    Cancel(E),
    /// It has happened for every player. Act on what cannot be taken back, such as a win.
    Confirm(E),
}

/// An effect that has been played, and neither confirmed nor cancelled.
#[derive(Clone, Debug)]
struct Open<E> {
    step: u64,
    effect: E,
    /// Its step was undone, and no step has emitted it again.
    undone: bool,
}

/// Turns what steps emit into one [`Effect::Play`] for each thing that happens, however often its
/// step is run.
///
/// Keep it outside the state that is kept and restored, and outside what `start` resets. Pass
/// [`Rollback::undo`](crate::Rollback::undo) and [`confirm`](crate::Rollback::confirm) on to it, and
/// [`poll`](Self::poll) it dry after each update.
///
/// An equal effect that a rollback moves to another step counts as the same one. So let `E` say who
/// did what, and leave out what a rollback changes slightly, such as a position.
#[derive(Clone, Debug)]
pub struct Effects<E> {
    open: Vec<Open<E>>,
    news: VecDeque<Effect<E>>,
}

impl<E> Default for Effects<E> {
    fn default() -> Self {
        Self {
            open: Vec::new(),
            news: VecDeque::new(),
        }
    }
}

impl<E: Clone + PartialEq> Effects<E> {
    /// Says that `effect` happens in `step`. Call it from `execute`, whether or not that is predicted.
    pub fn emit(&mut self, step: &Step<'_>, effect: E) {
        if step.is_repeated() {
            return;
        }
        let mut open = self.open.iter_mut();
        match open.find(|open| open.undone && open.effect == effect) {
            Some(open) => (open.step, open.effect, open.undone) = (step.number(), effect, false),
            None => {
                self.news.push_back(Effect::Play(effect.clone()));
                self.open.push(Open {
                    step: step.number(),
                    effect,
                    undone: false,
                });
            }
        }
    }

    /// The steps from `step` on have been undone.
    pub fn undo(&mut self, step: u64) {
        for open in &mut self.open {
            open.undone |= open.step >= step;
        }
    }

    /// The steps up to `step` are final.
    pub fn confirm(&mut self, step: u64) {
        let is_final = |open: &mut Open<E>| !open.undone && open.step <= step;
        let confirmed = self.open.extract_if(.., is_final);
        self.news
            .extend(confirmed.map(|open| Effect::Confirm(open.effect)));
    }

    /// The next thing to do. Call it between updates: what is still undone then is cancelled.
    pub fn poll(&mut self) -> Option<Effect<E>> {
        self.news.pop_front().or_else(|| {
            let index = self.open.iter().position(|open| open.undone)?;
            Some(Effect::Cancel(self.open.remove(index).effect))
        })
    }
}

#[cfg(test)]
mod tests {
    use Effect::{Cancel, Confirm, Play};

    use super::*;
    use crate::seats::Seats;

    fn emit(effects: &mut Effects<char>, number: u64, effect: char) {
        effects.emit(&Step::confirmed(number, 1, &[], &Seats::default()), effect);
    }

    fn news(effects: &mut Effects<char>) -> Vec<Effect<char>> {
        std::iter::from_fn(|| effects.poll()).collect()
    }

    #[test]
    fn an_effect_that_a_rollback_keeps_or_moves_plays_once_and_one_that_it_drops_is_cancelled() {
        let mut effects = Effects::default();
        for (step, effect) in [(1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')] {
            emit(&mut effects, step, effect);
        }
        assert_eq!(news(&mut effects), ['a', 'b', 'c', 'd'].map(Play));
        effects.undo(2);
        emit(&mut effects, 2, 'b');
        effects.confirm(3);
        emit(&mut effects, 4, 'c');
        emit(&mut effects, 4, 'c');
        let expected = [Confirm('a'), Confirm('b'), Play('c'), Cancel('d')];
        assert_eq!(news(&mut effects), expected);
        effects.confirm(4);
        assert_eq!(news(&mut effects), [Confirm('c'), Confirm('c')]);
    }
}
