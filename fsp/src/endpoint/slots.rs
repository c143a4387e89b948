//! The table of connections, and the queues that say which of them need attention.

use std::collections::VecDeque;

use super::timers::Timers;
use crate::connection::{Connection, Signal};
use crate::prefetch::Purpose;
use crate::time::{NEVER, Nanos};
use crate::{ConnectionId, prefetch};

/// A connection's id on the wire is its slot, in 16 bits.
const MAX_SLOTS: usize = 1 << 16;
/// Fewer connections stay in the cache anyway.
const PREFETCH_FROM: usize = 64;

#[derive(Default)]
struct Slot {
    /// Empty while the slot is free, or reserved for a handshake.
    connection: Option<Box<Connection>>,
    generation: u32,
    /// Whether the owner knows of the connection, or will. It is not freed until they are done.
    is_owned: bool,
    in_ready: bool,
    in_signalled: bool,
}

#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    free: VecDeque<u32>,
    owned: usize,
    /// Those that may have a packet to send now.
    ready: VecDeque<u32>,
    /// Those that may have an event.
    signalled: VecDeque<u32>,
    timers: Timers,
}

impl Slots {
    /// How many connections the owner has.
    pub(super) fn owned(&self) -> usize {
        self.owned
    }

    pub(super) fn reserve(&mut self) -> Option<ConnectionId> {
        if self.free.is_empty() && self.slots.len() < MAX_SLOTS {
            self.free.push_back(self.slots.len() as u32);
            self.slots.push(Slot::default());
        }
        self.free.pop_front().map(|slot| self.id(slot as usize))
    }

    pub(super) fn fill(&mut self, id: ConnectionId, connection: Connection, is_owned: bool) {
        let slot = &mut self.slots[id.index()];
        slot.connection = Some(Box::new(connection));
        slot.is_owned = is_owned;
        self.owned += usize::from(is_owned);
    }

    pub(super) fn free(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        slot.connection = None;
        self.timers.set(index, NEVER);
        // A slot that has run out of generations is retired, so that no id is ever reused.
        if let Some(generation) = slot.generation.checked_add(1) {
            slot.generation = generation;
            self.free.push_back(index as u32);
        }
    }

    /// The owner has seen the connection's last event.
    pub(super) fn disown(&mut self, now: Nanos, id: ConnectionId) {
        self.slots[id.index()].is_owned = false;
        self.owned -= 1;
        self.settle(now, id.index());
    }

    fn id(&self, index: usize) -> ConnectionId {
        ConnectionId {
            slot: index as u32,
            generation: self.slots[index].generation,
        }
    }

    fn is_current(&self, id: ConnectionId) -> bool {
        self.slots
            .get(id.index())
            .is_some_and(|s| s.is_owned && s.generation == id.generation)
    }

    /// Whether the connection is still there, even if its owner is done with it.
    pub(super) fn holds(&self, id: ConnectionId) -> bool {
        let slot = &self.slots[id.index()];
        slot.generation == id.generation && slot.connection.is_some()
    }

    pub(super) fn get(&self, id: ConnectionId) -> Option<&Connection> {
        self.is_current(id)
            .then(|| self.slots[id.index()].connection.as_deref())?
    }

    pub(super) fn get_mut(&mut self, id: ConnectionId) -> Option<&mut Connection> {
        self.is_current(id).then(|| self.at(id.index()))?
    }

    pub(super) fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.slots
            .iter()
            .filter_map(|slot| slot.connection.as_deref())
    }

    pub(super) fn at(&mut self, index: usize) -> Option<&mut Connection> {
        self.slots.get_mut(index)?.connection.as_deref_mut()
    }

    /// Each pass follows the pointers that the one before has fetched.
    pub(super) fn prefetch(&self, purpose: Purpose, indices: impl Iterator<Item = usize> + Clone) {
        if self.owned < PREFETCH_FROM {
            return;
        }
        let slots = indices.clone().filter_map(|index| self.slots.get(index));
        let connections = slots.clone().filter_map(|slot| slot.connection.as_deref());
        slots.for_each(prefetch::value);
        indices.for_each(|index| self.timers.prefetch(index));
        connections.clone().for_each(prefetch::value);
        connections
            .clone()
            .for_each(|connection| connection.lanes().prefetch_channel());
        connections.for_each(|connection| connection.lanes().prefetch_queues(purpose));
    }

    /// Has the connection looked at in the next round of sending.
    pub(super) fn wake(&mut self, index: usize) {
        if !std::mem::replace(&mut self.slots[index].in_ready, true) {
            self.ready.push_back(index as u32);
        }
    }

    /// Files a connection that has changed under its next deadline and its events.
    pub(super) fn settle(&mut self, now: Nanos, index: usize) {
        let slot = &mut self.slots[index];
        let Some(connection) = &slot.connection else {
            return;
        };
        if !slot.is_owned && connection.is_spent() {
            return self.free(index);
        }
        if slot.is_owned && !slot.in_signalled && !connection.signals.is_empty() {
            slot.in_signalled = true;
            self.signalled.push_back(index as u32);
        }
        if !slot.in_ready {
            match connection.deadline() {
                deadline if deadline <= now => self.wake(index),
                deadline => self.timers.set(index, deadline),
            }
        }
    }

    /// A connection that may have work now. It must be settled afterwards.
    pub(super) fn next_due(&mut self, now: Nanos) -> Option<usize> {
        let queued = self.ready.len();
        // Timers join the queue, so that a busy connection cannot keep them waiting.
        while let Some(index) = self.timers.take_due(now) {
            self.wake(index);
        }
        if self.ready.len() > queued {
            let woken = self.ready.range(queued..).map(|index| *index as usize);
            self.prefetch(Purpose::Send, woken);
        }
        let index = self.ready.pop_front()? as usize;
        self.slots[index].in_ready = false;
        Some(index)
    }

    pub(super) fn deadline(&self, now: Nanos) -> Nanos {
        if self.ready.is_empty() {
            self.timers.earliest()
        } else {
            now
        }
    }

    /// How many connections may have an event.
    pub(super) fn signalled(&self) -> usize {
        self.signalled.len()
    }

    pub(super) fn next_signal(&mut self) -> Option<(ConnectionId, Signal)> {
        loop {
            let index = *self.signalled.front()? as usize;
            let slot = &mut self.slots[index];
            let connection = slot.connection.as_mut().filter(|_| slot.is_owned);
            if let Some(signal) = connection.and_then(|connection| connection.signals.take()) {
                return Some((self.id(index), signal));
            }
            slot.in_signalled = false;
            self.signalled.pop_front();
        }
    }
}
