//! The input that a player is holding, and when a change of it is sent.

use web_time::Instant;

use std::time::Duration;

use crate::SendError;

/// Changes leave at most this often, which is half of what a seat may send.
const INTERVAL: Duration = Duration::from_millis(8);
/// With this many changes on their way the link is down, and only the last will matter.
const MAX_UNDER_WAY: usize = 48;
/// The same for input that is asked for once a frame: 600 ms at the highest rate.
pub(crate) const MAX_FRAMES_UNDER_WAY: usize = 144;

/// One seat's held input. Times are those of the client's last update, if it has had one.
#[derive(Debug, Default)]
pub(crate) struct HeldInput {
    /// What the player holds, once it has said.
    wanted: Option<Vec<u8>>,
    /// It has changed since it was last sent.
    unsent: bool,
    sent_at: Option<Instant>,
}

impl HeldInput {
    pub(crate) fn set(&mut self, input: &[u8]) {
        if self.wanted.as_deref() != Some(input) {
            input.clone_into(self.wanted.get_or_insert_default());
            self.unsent = true;
        }
    }

    /// Has the input sent again if the match shows another, as it does after the seat dropped.
    pub(crate) fn compare(&mut self, confirmed: &[u8]) {
        self.unsent |= self.wanted.as_ref().is_some_and(|own| own != confirmed);
    }

    pub(crate) fn is_unsent(&self) -> bool {
        self.unsent
    }

    /// Whether a change may leave `now`, with so many `under_way`.
    pub(crate) fn may_send(&self, now: Option<Instant>, under_way: usize) -> bool {
        let too_soon = self
            .sent_at
            .zip(now)
            .is_some_and(|(sent, now)| now - sent < INTERVAL);
        under_way < MAX_UNDER_WAY && !too_soon
    }

    /// Gives `send` the input, if it has changed since it was last sent.
    pub(crate) fn flush(
        &mut self,
        now: Option<Instant>,
        send: impl FnOnce(&[u8]) -> Result<(), SendError>,
    ) -> Result<(), SendError> {
        let Some(input) = self.wanted.as_ref().filter(|_| self.unsent) else {
            return Ok(());
        };
        let result = send(input);
        match result {
            Ok(()) => (self.unsent, self.sent_at) = (false, now),
            // One that this relay will never take must not stand in the way of commands.
            Err(SendError::TooLarge { .. }) => self.wanted = None,
            Err(_) => {}
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flushed(held: &mut HeldInput, now: Option<Instant>) -> Option<Vec<u8>> {
        let mut sent = None;
        let send = |input: &[u8]| {
            sent = Some(input.to_vec());
            Ok(())
        };
        held.flush(now, send).unwrap();
        sent
    }

    #[test]
    fn only_a_change_is_sent_or_what_the_match_has_lost() {
        let mut held = HeldInput::default();
        held.set(b"up");
        assert_eq!(flushed(&mut held, None).unwrap(), b"up");
        held.set(b"up");
        held.compare(b"up");
        assert_eq!(flushed(&mut held, None), None);
        held.compare(b"");
        assert_eq!(flushed(&mut held, None).unwrap(), b"up");
    }

    #[test]
    fn changes_wait_for_the_interval_and_for_a_link_that_is_down() {
        let (mut held, now) = (HeldInput::default(), Instant::now());
        held.set(b"up");
        flushed(&mut held, Some(now));
        assert!(!held.may_send(Some(now + INTERVAL / 2), 0));
        assert!(held.may_send(Some(now + INTERVAL), MAX_UNDER_WAY - 1));
        assert!(!held.may_send(Some(now + INTERVAL), MAX_UNDER_WAY));
    }

    #[test]
    fn a_refused_input_is_tried_again_unless_it_is_too_large() {
        let too_large = SendError::TooLarge { len: 2, max: 1 };
        for (error, again) in [(SendError::Full, true), (too_large, false)] {
            let mut held = HeldInput::default();
            held.set(b"up");
            assert_eq!(held.flush(None, |_| Err(error.clone())), Err(error));
            assert_eq!(flushed(&mut held, None).is_some(), again);
        }
    }
}
