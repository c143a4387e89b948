//! Relays and clients, and all that can happen to them next.
//!
//! A proposal or a promise stays in the network for ever, so it may be lost, late or repeated. An
//! acknowledgement arrives at once: one that is late or lost only commits less. A relay that has
//! crashed or is cut off is one that does nothing more, so any number may be alive at once.

use frame_sync_proto::internal::{Ballot, Proposer, Seal, Term, Tip, Voter};
use frame_sync_proto::{Epoch, Seat};

use crate::log::{INSTANCE, Record, index, result, tip};

/// How large the match is, and how often each thing may happen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) seats: usize,
    pub(crate) relays: usize,
    pub(crate) proposals: usize,
    pub(crate) relay_restarts: usize,
    pub(crate) app_restarts: usize,
    pub(crate) drains: usize,
    /// The highest seats leave, or are kicked, or join late. All seats are otherwise alike.
    pub(crate) leaves: usize,
    pub(crate) late_joins: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Relay {
    proposer: Proposer,
    /// Empty unless it carries the match.
    log: Vec<Record>,
    term: Term,
    restarts: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Client {
    voter: Voter,
    log: Vec<Record>,
    relay: Option<usize>,
    /// A restarted app asks every relay before it follows one. It is taken to learn in that way of
    /// the epoch that its predecessor had reached.
    learned: Epoch,
    is_gone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Proposal {
    relay: usize,
    epoch: Epoch,
    /// The log with which each seat has promised.
    promises: Vec<Option<Vec<Record>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct World {
    relays: Vec<Relay>,
    clients: Vec<Client>,
    proposals: Vec<Proposal>,
    /// The log with which a relay has handed the match over.
    handovers: Vec<Vec<Record>>,
    app_restarts: usize,
    /// The longest log that was committed in each epoch. It is what backends and operators were told.
    committed: Vec<(Epoch, Vec<Record>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Append {
        relay: usize,
        record: Record,
    },
    /// A seat gets its relay's log, after a welcome if need be, and acknowledges it.
    Follow {
        seat: usize,
        relay: usize,
    },
    Propose {
        relay: usize,
        floor: Epoch,
    },
    Promise {
        seat: usize,
        proposal: usize,
    },
    /// The promises of the seats in this mask arrive, with all that were made in earlier rounds.
    Win {
        proposal: usize,
        arrived: u8,
    },
    HandOver {
        from: usize,
        to: usize,
    },
    TakeOver {
        relay: usize,
        handover: usize,
    },
    RestartRelay {
        relay: usize,
    },
    RestartApp {
        seat: usize,
    },
    /// The client of a seat that has left ends for good, and says so to its relay.
    Quit {
        seat: usize,
    },
}

impl World {
    pub(crate) fn new(bounds: &Bounds) -> Self {
        let log = vec![Record::Start(
            (0..(bounds.seats - bounds.late_joins) as u8)
                .map(Seat)
                .collect(),
        )];
        let mut relays = vec![Relay::default(); bounds.relays];
        relays[0].log.clone_from(&log);
        let mut client = Client {
            log,
            relay: Some(0),
            ..Client::default()
        };
        assert!(client.voter.join(INSTANCE, Epoch::default(), None));
        Self {
            relays,
            clients: vec![client; bounds.seats],
            proposals: Vec::new(),
            handovers: Vec::new(),
            app_restarts: 0,
            committed: Vec::new(),
        }
    }

    pub(crate) fn actions(&self, bounds: &Bounds, out: &mut Vec<Action>) {
        let (seats, relays) = (0..bounds.seats, 0..bounds.relays);
        let restarts: usize = self.relays.iter().map(|relay| relay.restarts).sum();
        for (relay, state) in self.relays.iter().enumerate() {
            if self.proposals.len() < bounds.proposals {
                // A relay may know of any client's epoch, or of none.
                let floors = self
                    .clients
                    .iter()
                    .map(|c| c.voter.floor(INSTANCE, tip(&c.log)));
                let own = tip(&state.log).map(|tip| tip.epoch).unwrap_or_default();
                out.extend(floors.chain([own]).map(|floor| Action::Propose {
                    relay,
                    floor: floor.max(own),
                }));
            }
            out.extend(
                (restarts < bounds.relay_restarts).then_some(Action::RestartRelay { relay }),
            );
            out.extend(
                (0..self.handovers.len()).map(|handover| Action::TakeOver { relay, handover }),
            );
            let Some(at) = tip(&state.log) else { continue };
            out.extend(seats.clone().map(|seat| Action::Follow { seat, relay }));
            if at.successor.is_none() {
                out.extend(
                    state
                        .records(bounds, at)
                        .map(|record| Action::Append { relay, record }),
                );
                let others = relays
                    .clone()
                    .filter(|to| *to != relay && self.handovers.len() < bounds.drains);
                out.extend(others.map(|to| Action::HandOver { from: relay, to }));
            }
        }
        for proposal in 0..self.proposals.len() {
            out.extend(seats.clone().map(|seat| Action::Promise { seat, proposal }));
            let promised = self.proposals[proposal].promises.iter().rev();
            let promised = promised.fold(0, |mask, log| mask << 1 | u8::from(log.is_some()));
            let subsets = (1..=promised).filter(|arrived| arrived & !promised == 0);
            out.extend(subsets.map(|arrived| Action::Win { proposal, arrived }));
        }
        out.extend(
            (self.app_restarts < bounds.app_restarts).then_some(Action::RestartApp { seat: 0 }),
        );
        out.extend(seats.map(|seat| Action::Quit { seat }));
    }

    /// `None` if the action cannot happen now.
    pub(crate) fn after(&self, bounds: &Bounds, action: Action) -> Option<Self> {
        let mut next = self.clone();
        next.perform(bounds, action)?;
        next.note_commits();
        Some(next)
    }

    fn perform(&mut self, bounds: &Bounds, action: Action) -> Option<()> {
        match action {
            Action::Append { relay, record } => self.relays[relay].log.push(record),
            Action::Follow { seat, relay } => {
                let (client, state) = (
                    Some(&mut self.clients[seat]).filter(|c| !c.is_gone)?,
                    &mut self.relays[relay],
                );
                let (at, own) = (tip(&state.log)?, tip(&client.log));
                if client.relay != Some(relay) {
                    (at.epoch >= client.learned && client.voter.join(INSTANCE, at.epoch, own))
                        .then_some(())?;
                    if own.is_none() {
                        state
                            .term
                            .on_restart(Seat(seat as u8), index(state.log.len() - 1));
                    }
                }
                (client.relay, client.log) = (Some(relay), state.log.clone());
                state
                    .term
                    .on_ack(Seat(seat as u8), client.voter.ack(Some(at))?, at.voters);
            }
            Action::Propose { relay, floor } => {
                let state = &mut self.relays[relay];
                let epoch = state
                    .proposer
                    .propose(floor, (relay + state.restarts * bounds.relays) as u32);
                self.proposals.push(Proposal {
                    relay,
                    epoch,
                    promises: vec![None; bounds.seats],
                });
            }
            Action::Promise { seat, proposal } => {
                let (client, proposal) = (&mut self.clients[seat], &mut self.proposals[proposal]);
                let ballot = Ballot {
                    instance: INSTANCE,
                    epoch: proposal.epoch,
                    seal: Seal([0; 12]),
                };
                let is_own = client.relay == Some(proposal.relay);
                let may = !client.is_gone && proposal.epoch > client.learned;
                (may && client.voter.promise(ballot, tip(&client.log), is_own)).then_some(())?;
                client.relay = client.relay.filter(|_| is_own);
                proposal.promises[seat] = Some(client.log.clone());
            }
            Action::Win { proposal, arrived } => {
                let Proposal { relay, epoch, .. } = self.proposals[proposal];
                let own = self
                    .proposals
                    .iter()
                    .filter(|proposal| proposal.relay == relay);
                own.clone().next_back().filter(|last| last.epoch == epoch)?;
                let state = &mut self.relays[relay];
                for round in own {
                    for (seat, log) in (0..).map(Seat).zip(&round.promises) {
                        if let Some(log) = log
                            .as_ref()
                            .filter(|_| round.epoch != epoch || arrived >> seat.0 & 1 == 1)
                        {
                            state
                                .proposer
                                .on_promise(round.epoch, seat, tip(log), !log.is_empty());
                        }
                    }
                }
                let best = state.proposer.winner(tip(&state.log))?;
                state.proposer.close_round();
                // A closed round's promises can do nothing more, so they need not tell states apart.
                let promises = std::mem::replace(
                    &mut self.proposals[proposal].promises,
                    vec![None; bounds.seats],
                );
                let mut logs = [state.log.clone()]
                    .into_iter()
                    .chain(promises.into_iter().flatten());
                self.lead(relay, logs.find(|log| tip(log) == Some(best))?, epoch);
            }
            Action::HandOver { from, to } => {
                let token = self.relays[to]
                    .proposer
                    .invite(|| self.handovers.len() as u64);
                self.relays[from].log.push(Record::Handover(token));
                self.handovers.push(self.relays[from].log.clone());
            }
            Action::TakeOver { relay, handover } => {
                let (log, state) = (self.handovers[handover].clone(), &mut self.relays[relay]);
                let epoch = state.proposer.accept_handover(tip(&log)?)?;
                tip(&state.log)
                    .is_none_or(|own| own.epoch < epoch)
                    .then(|| self.lead(relay, log, epoch))?;
            }
            Action::RestartRelay { relay } => {
                let restarts = self.relays[relay].restarts + 1;
                self.relays[relay] = Relay {
                    restarts,
                    ..Relay::default()
                };
                self.disconnect(relay);
            }
            Action::RestartApp { seat } => {
                let old = std::mem::take(&mut self.clients[seat]);
                self.clients[seat].learned =
                    old.voter.floor(INSTANCE, tip(&old.log)).max(old.learned);
                self.app_restarts += 1;
            }
            Action::Quit { seat } => {
                let client = &mut self.clients[seat];
                let relay = client
                    .relay
                    .take_if(|_| client.log.contains(&Record::Left(Seat(seat as u8))))?;
                client.is_gone = true;
                self.relays[relay].term.on_gone(Seat(seat as u8));
            }
        }
        Some(())
    }

    fn lead(&mut self, relay: usize, mut log: Vec<Record>, epoch: Epoch) {
        if log != self.relays[relay].log {
            self.disconnect(relay);
        }
        let voters = tip(&log).map(|tip| tip.voters).unwrap_or_default();
        self.relays[relay].term = Term::new(index(log.len()), voters);
        log.push(Record::Epoch(epoch));
        self.relays[relay].log = log;
    }

    fn disconnect(&mut self, relay: usize) {
        for client in &mut self.clients {
            client.relay.take_if(|own| *own == relay);
        }
    }

    fn note_commits(&mut self) {
        for relay in &self.relays {
            let Some(at) = tip(&relay.log) else { continue };
            let mut lens = (2..=relay.log.len()).rev();
            if let Some(len) = lens.find(|len| relay.term.is_committed(index(*len), at.voters))
                && !self
                    .committed
                    .iter()
                    .any(|(epoch, log)| *epoch == at.epoch && log.starts_with(&relay.log[..len]))
            {
                self.committed
                    .retain(|(epoch, log)| *epoch != at.epoch || !relay.log.starts_with(log));
                let place = self
                    .committed
                    .partition_point(|(epoch, _)| *epoch < at.epoch);
                self.committed
                    .insert(place, (at.epoch, relay.log[..len].to_vec()));
            }
        }
    }

    /// What was committed, short of what every client that held it has lost by restarting.
    fn promised(&self) -> impl Iterator<Item = (Epoch, &[Record])> {
        self.committed.iter().map(|(epoch, log)| {
            let held = |len: &usize| {
                self.clients
                    .iter()
                    .any(|client| client.log.starts_with(&log[..*len]))
            };
            let len = (0..=log.len())
                .rev()
                .find(|len| self.app_restarts == 0 || held(len));
            (*epoch, &log[..len.unwrap_or(0)])
        })
    }

    /// Every relay of the same or a later epoch has what was committed.
    pub(crate) fn keeps_commits(&self) -> bool {
        let carried = self
            .relays
            .iter()
            .filter_map(|relay| Some((tip(&relay.log)?.epoch, &relay.log)));
        let logs = carried.chain(self.committed.iter().map(|(epoch, log)| (*epoch, log)));
        self.promised().all(|(since, committed)| {
            logs.clone()
                .all(|(epoch, log)| epoch < since || log.starts_with(committed))
        })
    }

    pub(crate) fn has_one_result(&self) -> bool {
        let results: Vec<_> = self.promised().filter_map(|(_, log)| result(log)).collect();
        results.windows(2).all(|pair| pair[0] == pair[1])
    }

    pub(crate) fn has_done_all(&self, bounds: &Bounds) -> bool {
        self.committed.last().is_some_and(|(_, log)| {
            let count = |test: fn(&&Record) -> bool| log.iter().filter(test).count();
            result(log).is_some()
                && count(|record| matches!(record, Record::Epoch(_)))
                    == bounds.proposals + bounds.drains
                && count(|record| **record == Record::Settled) == bounds.leaves + bounds.late_joins
        })
    }
}

impl Relay {
    /// What it may append to its log, whose tip is `at`.
    fn records(&self, bounds: &Bounds, at: Tip) -> impl Iterator<Item = Record> {
        let highest = (0..bounds.seats as u8).rev().map(Seat);
        let changes = highest.clone().take(bounds.leaves).map(Record::Left);
        let mut changes = changes.chain(highest.take(bounds.late_joins).map(Record::Joined));
        // The change that is under way began with the last record that altered the voters.
        let began = (1..=self.log.len())
            .rev()
            .take_while(|len| tip(&self.log[..*len]).is_some_and(|tip| tip.voters == at.voters));
        let may_settle = at.voters.changing.is_some()
            && began
                .last()
                .is_some_and(|len| self.term.may_settle(index(len), at.voters));
        let records = [
            result(&self.log)
                .is_none()
                .then_some(Record::Result(at.epoch)),
            changes.find(|change| !self.log.contains(change)),
            may_settle.then_some(Record::Settled),
        ];
        records.into_iter().flatten()
    }
}
