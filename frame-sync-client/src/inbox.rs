//! The events that wait for the game to poll.

use std::collections::VecDeque;

use crate::event::Event;

/// A game that never polls loses the oldest events beyond these.
const MAX_EVENTS: usize = 8192;
/// Unread side messages are dropped beyond these, so that other players crowd out nothing else.
const MAX_SIDE: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    events: VecDeque<Event>,
    side: usize,
}

impl Inbox {
    pub(crate) fn push(&mut self, event: Event) {
        if matches!(event, Event::Side { .. }) {
            if self.side >= MAX_SIDE {
                return;
            }
            self.side += 1;
        }
        if self.events.len() >= MAX_EVENTS {
            self.pop();
        }
        self.events.push_back(event);
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        self.side -= usize::from(matches!(event, Event::Side { .. }));
        Some(event)
    }
}
