//! The events that wait for the game to poll.

use std::collections::VecDeque;

use log::info;

use crate::event::Event;

/// A game that never polls loses the oldest events beyond these.
const MAX_EVENTS: usize = 8192;
/// Unread side messages are dropped beyond these, so that other players crowd out nothing else.
const MAX_SIDE: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    events: VecDeque<Event>,
    side: usize,
    logs: bool,
}

impl Inbox {
    /// One that also logs each milestone, at the time when it happens.
    pub(crate) fn logging() -> Self {
        Self {
            logs: true,
            ..Self::default()
        }
    }

    pub(crate) fn push(&mut self, event: Event) {
        if self.logs {
            log_milestone(&event);
        }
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

fn log_milestone(event: &Event) {
    match event {
        Event::Connected { relay } => info!("connected to {relay}"),
        Event::Interrupted => info!("the connection is interrupted"),
        Event::Restored => info!("the connection is restored"),
        Event::Moved { relay } => info!("the match goes on at {relay}"),
        Event::Rewound => info!("the match went on without some frames of this client"),
        Event::Verdict(verdict) => info!("desync: {verdict}"),
        Event::Repaired { snapshot: None } => info!("repaired, by running the match again"),
        Event::Repaired { .. } => info!("repaired, from a snapshot"),
        Event::Ended { reason, .. } => info!("the match has ended: {reason}"),
        Event::Failed(error) => info!("giving up: {error}"),
        _ => {}
    }
}
