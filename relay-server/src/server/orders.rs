//! An operator's orders that wait for their commit.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use frame_sync_proto::Seat;

use crate::{AdminError, Event};

/// A commit takes a tick and a few round trips.
const COMMIT_WAIT: Duration = Duration::from_secs(5);

/// The match, and the seat to kick; or none, to end the match.
type Subject = (String, Option<Seat>);

#[derive(Default)]
pub(super) struct Orders(Mutex<Vec<(Weak<Subject>, Sender<bool>)>>);

pub(super) struct PendingOrder {
    _subject: Arc<Subject>,
    is_committed: Receiver<bool>,
}

impl Orders {
    pub(super) fn expect(&self, match_id: &str, seat: Option<Seat>) -> PendingOrder {
        let (subject, (answer, is_committed)) = (Arc::new((match_id.to_owned(), seat)), bounded(1));
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.retain(|(subject, _)| subject.strong_count() > 0);
        waiting.push((Arc::downgrade(&subject), answer));
        PendingOrder {
            _subject: subject,
            is_committed,
        }
    }

    pub(super) fn on_event(&self, event: &Event) {
        let (id, committed) = match event {
            Event::Kicked { match_id, seat } => (match_id, Some(Some(*seat))),
            Event::Stopped { match_id } => (match_id, Some(None)),
            Event::Closed { match_id } => (match_id, None),
            _ => return,
        };
        for (subject, answer) in &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            let is_about = |s: Arc<Subject>| s.0 == *id && committed.is_none_or(|seat| seat == s.1);
            if subject.upgrade().is_some_and(is_about) {
                let _ = answer.try_send(committed.is_some());
            }
        }
    }
}

impl PendingOrder {
    pub(super) fn wait(self) -> Result<(), AdminError> {
        match self.is_committed.recv_timeout(COMMIT_WAIT) {
            Ok(true) => Ok(()),
            _ => Err(AdminError::Uncommitted),
        }
    }
}
