//! Snapshots for the clients without a sound state: who waits for one, and who is to donate it.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Chain, DELTA_SNAPSHOT, MAX_SIGNATURE, Notice, Position, SaveOrder, SavePurpose, SnapshotPiece,
    Voucher,
};
use frame_sync_proto::{Frame, Refusal, RefusalKind, Role, SeatSet};
use fsp::ConnectionId;

use super::donation::{DONOR_WAIT, Donation};
use super::judge::Judge;
use super::sealed_log::SealedLog;
use crate::core::config::Limits;
use crate::core::effect::Effect;

/// How long a need waits for any client to show that it could donate, on top of a checksum interval.
const DONOR_SEARCH: Duration = Duration::from_secs(2);
/// How long a client that has been answered waits before it is served again.
const REST: Duration = Duration::from_secs(1);
/// The snapshot bytes handed to the transport ahead of its acknowledgements.
pub(super) const AHEAD_BYTES: usize = 384 * 1024;
/// A delta serves one client. So when more than this many wait, they share a whole snapshot.
const MOST_DELTAS: usize = 3;
/// A larger frame 0 is not worth holding up a welcome.
const LARGEST_FIRST_FRAME: usize = 16 * 1024;

/// Frame 0, for a player whose log ends at `theirs`, if it has no other way to a state of its own.
pub(super) fn first_frame(
    log: &SealedLog,
    role: Role,
    theirs: Option<Position>,
) -> Option<Vec<u8>> {
    let (body, _) = log.log.get(Frame(0))?;
    let is_of_use = theirs.is_none() && role.seat().is_some() && body.len() <= LARGEST_FIRST_FRAME;
    is_of_use.then(|| body.to_vec())
}

#[derive(Debug)]
struct Snapshot {
    frame: Frame,
    chain: Chain,
    voucher: Voucher,
    donor: Role,
    bytes: Vec<u8>,
}

/// A client's wait for a snapshot.
#[derive(Debug)]
struct Need {
    since: Instant,
    /// Of the state that the client has; empty if it wants a whole snapshot.
    signature: Vec<u8>,
    /// The snapshot that is being made is for this signature.
    awaits_delta: bool,
    /// The donors that have failed it.
    passed: Vec<Role>,
    /// Why the relay could not take a donor's snapshot, and never will.
    obstacle: Option<String>,
    /// The snapshot that it is being sent, and how much has gone; `None` before the first piece.
    transfer: Option<(Arc<Snapshot>, Option<usize>)>,
}

impl Need {
    fn would_take(&self, donor: Role) -> bool {
        self.transfer.is_none() && !self.passed.contains(&donor)
    }
}

#[derive(Debug)]
struct Client {
    id: ConnectionId,
    role: Role,
    /// The frame of its last checksum, if its game has snapshots.
    can_donate_at: Option<Frame>,
    need: Option<Box<Need>>,
    /// It is not served again before this.
    rests_until: Instant,
}

impl Client {
    fn deny(&mut self, now: Instant, cause: Option<String>) -> Effect {
        (self.need, self.rests_until) = (None, now + REST);
        let for_good = cause.map(|cause| {
            let lost = "the start of the match is past the limit `history_bytes`";
            Refusal::new(RefusalKind::Limit, format!("{lost}, and {cause}"))
        });
        Effect::Notify(self.id, Notice::NoSnapshot { for_good })
    }
}

#[derive(Debug, Default)]
pub(super) struct Repairs {
    clients: Vec<Client>,
    /// The one snapshot that is being made.
    donation: Option<Donation>,
    /// Its donor was given a signature.
    is_delta_ordered: bool,
    /// The snapshot that spectators are being sent. They share it, so that hundreds of slow ones
    /// cannot each hold their own.
    watched: Weak<Snapshot>,
}

impl Repairs {
    pub(super) fn add(&mut self, now: Instant, id: ConnectionId, role: Role) {
        self.clients.push(Client {
            id,
            role,
            can_donate_at: None,
            need: None,
            rests_until: now,
        });
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.clients.retain(|client| client.id != id);
    }

    /// The seats whose clients wait for a snapshot, and so have no state to report on.
    pub(super) fn stateless(&self) -> SeatSet {
        let waiting = self.clients.iter().filter(|client| client.need.is_some());
        waiting.filter_map(|client| client.role.seat()).collect()
    }

    pub(super) fn memory(&self) -> usize {
        let transfers = self
            .clients
            .iter()
            .filter_map(|c| c.need.as_ref()?.transfer.as_ref());
        let shares = transfers.map(|(held, _)| held.bytes.len() / Arc::strong_count(held));
        shares.sum::<usize>() + self.donation.as_ref().map_or(0, Donation::size)
    }

    /// A client has reported a checksum. `report` is given if it is a witness.
    pub(super) fn on_checksum(
        &mut self,
        id: ConnectionId,
        frame: Frame,
        can_donate: bool,
        report: Option<Voucher>,
    ) {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id) else {
            return;
        };
        client.can_donate_at = can_donate.then_some(frame);
        if let Some((donation, report)) = self.donation.as_mut().zip(report) {
            donation.note_witness(frame, client.role, report);
        }
    }

    pub(super) fn on_need(&mut self, now: Instant, id: ConnectionId, mut signature: Vec<u8>) {
        if let Some(client) = self
            .clients
            .iter_mut()
            .find(|c| c.id == id && c.need.is_none())
        {
            // Spectators share a snapshot.
            if signature.len() > MAX_SIGNATURE || client.role == Role::Spectator {
                signature = Vec::new();
            }
            client.need = Some(Box::new(Need {
                since: now.max(client.rests_until),
                signature,
                awaits_delta: false,
                passed: Vec::new(),
                obstacle: None,
                transfer: None,
            }));
        }
    }

    pub(super) fn on_loaded(&mut self, now: Instant, id: ConnectionId, good: bool) {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id) else {
            return;
        };
        if good {
            (client.need, client.rests_until) = (None, now + REST);
        } else if let Some(need) = &mut client.need
            && let Some((snapshot, _)) = need.transfer.take()
        {
            need.passed.push(snapshot.donor);
            need.since = now;
        }
    }

    /// Takes a piece of a snapshot, on a relay that has `memory_used` bytes in use.
    pub(super) fn on_piece(
        &mut self,
        now: Instant,
        (id, piece): (ConnectionId, &SnapshotPiece<'_>),
        limits: &Limits,
        memory_used: u64,
    ) {
        let Some(donation) = self.donation.as_mut().filter(|d| d.expects(id, piece)) else {
            return;
        };
        let (size, largest, memory) = (
            piece.total as usize,
            limits.snapshot_bytes,
            limits.memory_bytes,
        );
        // What waits in the transport for a receiver is memory too.
        let wanted = (size + size.min(AHEAD_BYTES)) as u64;
        let never_fits = size > largest || wanted > memory;
        if donation.has_begun() || !(never_fits || memory_used + wanted > memory) {
            return donation.take(now, piece);
        }
        let cause = format!(
            "a snapshot of {size} bytes does not fit into this relay's limits (`snapshot_bytes` is \
             {largest}, `memory_bytes` {memory})"
        );
        log::warn!("{cause}");
        self.pass_over_donor(never_fits.then_some(cause));
    }

    /// Hands out a snapshot that is ready, orders one that is needed, and denies the needs that
    /// cannot be met. `rtt` gives a connection's round trip.
    pub(super) fn review(
        &mut self,
        now: Instant,
        log: &SealedLog,
        judge: &Judge,
        rtt: impl Fn(ConnectionId) -> Option<Duration>,
    ) -> Vec<Effect> {
        self.review_donation(now, log);
        let mut effects = Vec::new();
        for index in 0..self.clients.len() {
            let client = &mut self.clients[index];
            let Some(need) = client.need.as_mut().filter(|need| need.transfer.is_none()) else {
                continue;
            };
            if let Some(shared) = self
                .watched
                .upgrade()
                .filter(|_| client.role == Role::Spectator)
            {
                if need.would_take(shared.donor) {
                    need.transfer = Some((shared, None));
                } else {
                    // Another spectator may hold on to the one that it rejected for as long as it likes.
                    effects.push(client.deny(now, None));
                }
            } else if self.donation.is_none() && need.since <= now {
                self.find_donor(now, index, (log, judge), &rtt, &mut effects);
            }
        }
        effects
    }

    /// Offers `send` the next pieces of each transfer, with the snapshot's frame, until it gives false.
    pub(super) fn flush(
        &mut self,
        mut send: impl FnMut(ConnectionId, Role, Frame, &Notice<'_>) -> bool,
    ) {
        for Client { id, role, need, .. } in &mut self.clients {
            while let Some((snapshot, sent)) = need.as_mut().and_then(|n| n.transfer.as_mut())
                && *sent != Some(snapshot.bytes.len())
            {
                let piece = SnapshotPiece::of(snapshot.frame, &snapshot.bytes, sent.unwrap_or(0));
                let notice = Notice::Snapshot {
                    chain: snapshot.chain,
                    voucher: snapshot.voucher,
                    piece,
                };
                if !send(*id, *role, snapshot.frame, &notice) {
                    break;
                }
                *sent = Some(piece.end());
            }
        }
    }

    fn review_donation(&mut self, now: Instant, log: &SealedLog) {
        let Some(donation) = &self.donation else {
            return;
        };
        let (frame, (donor_id, donor)) = (donation.frame(), donation.donor());
        let overdue = donation.is_overdue(now);
        // The referee's word decides, so it is waited for while there is time.
        let voucher = donation.voucher(self.electorate(log), self.has_referee() && !overdue);
        if let Some((voucher, (_, chain))) = voucher.zip(log.log.get(frame)) {
            let bytes = self.donation.take().map(Donation::into_bytes);
            self.hand_out(Arc::new(Snapshot {
                frame,
                chain,
                voucher,
                donor,
                bytes: bytes.unwrap_or_default(),
            }));
        } else if frame >= log.end() && (log.checkpoint.paused || log.checkpoint.ended.is_some()) {
            // Its frame is not coming, which is no fault of the donor's.
            self.donation = None;
        } else if overdue || self.clients.iter().all(|client| client.id != donor_id) {
            self.pass_over_donor(None);
        }
    }

    fn hand_out(&mut self, snapshot: Arc<Snapshot>) {
        let is_watched = self.watched.strong_count() > 0;
        // A donor that sends a delta unasked is found out by whoever gets it.
        let is_delta = self.is_delta_ordered && snapshot.bytes.first() == Some(&DELTA_SNAPSHOT);
        for Client { role, need, .. } in &mut self.clients {
            if let Some(need) = need.as_mut().filter(|need| need.would_take(snapshot.donor))
                && !(is_watched && *role == Role::Spectator)
                && (need.awaits_delta || !is_delta)
            {
                need.transfer = Some((Arc::clone(&snapshot), None));
                if *role == Role::Spectator {
                    self.watched = Arc::downgrade(&snapshot);
                }
            }
        }
    }

    fn pass_over_donor(&mut self, obstacle: Option<String>) {
        let Some((_, donor)) = self.donation.take().map(|donation| donation.donor()) else {
            return;
        };
        for need in self.clients.iter_mut().filter_map(|c| c.need.as_mut()) {
            if need.would_take(donor) {
                need.passed.push(donor);
                need.obstacle = need.obstacle.take().or_else(|| obstacle.clone());
            }
        }
    }

    /// Orders a snapshot for the client at `receiver`, or denies it one, or lets it wait.
    fn find_donor(
        &mut self,
        now: Instant,
        receiver: usize,
        (log, judge): (&SealedLog, &Judge),
        rtt: impl Fn(ConnectionId) -> Option<Duration>,
        effects: &mut Vec<Effect>,
    ) {
        let Client {
            role,
            need: Some(need),
            ..
        } = &self.clients[receiver]
        else {
            return;
        };
        let (params, electorate) = (log.params(), self.electorate(log));
        let unsound = self.stateless().union(judge.suspects());
        let witnesses = log.checkpoint.present().difference(unsound);
        let is_on = log.has_started() && log.checkpoint.ended.is_none();
        let possible = is_on && (self.has_referee() || witnesses.is_majority_of(electorate));
        // The referee; or else, of those whose last checksum was agreed, the nearest.
        let recent = params.checksum_frames()
            + params.frames_in(DONOR_WAIT * log.checkpoint.top_speed.max(100) / 100);
        let donors = self.clients.iter().filter_map(|donor| {
            // In a pause, one that came after the last checksum frame cannot show that it could.
            let last = donor
                .can_donate_at
                .filter(|at| log.end().since(*at) <= recent);
            last.map(drop).or(log.checkpoint.paused.then_some(()))?;
            let is_sound = match donor.role {
                Role::Player(seat) => !unsound.contains(seat),
                other => other == Role::Referee && donor.need.is_none(),
            };
            let unproven = last.is_none_or(|last| !judge.was_right(last, donor.role));
            let rank = (donor.role != Role::Referee, unproven, rtt(donor.id)?);
            (possible && is_sound && need.would_take(donor.role)).then_some((rank, donor))
        });
        let patience = DONOR_SEARCH + log.period() * params.checksum_frames();
        if let Some((_, donor)) = donors.min_by_key(|(rank, _)| *rank) {
            self.order(now, (donor.id, donor.role), receiver, (log, judge), effects);
        } else if !need.passed.is_empty() || !possible || need.since + patience <= now {
            let is_duel = role.seat().is_some() && electorate.len() <= 2 && !self.has_referee();
            let too_few = "a snapshot needs the word of a referee or of two other players";
            let cause = need.obstacle.clone().or(is_duel.then(|| too_few.into()));
            effects.push(self.clients[receiver].deny(now, cause));
        }
    }

    /// The orders go ahead of their frame on the same channel, so they always come in time. In a
    /// pause they are for the last frame, which no game can get past.
    fn order(
        &mut self,
        now: Instant,
        donor: (ConnectionId, Role),
        receiver: usize,
        (log, judge): (&SealedLog, &Judge),
        effects: &mut Vec<Effect>,
    ) {
        let frame = Frame(match log.checkpoint.paused {
            true => log.end().0 - 1,
            false => log.end().0.next_multiple_of(log.params().checksum_frames()),
        });
        let needs = self
            .clients
            .iter()
            .filter_map(|client| client.need.as_ref());
        let are_few = needs.filter(|need| need.transfer.is_none()).count() <= MOST_DELTAS;
        self.is_delta_ordered = false;
        for (index, client) in self.clients.iter_mut().enumerate() {
            let Some(need) = &mut client.need else {
                continue;
            };
            need.awaits_delta = index == receiver && are_few && !need.signature.is_empty();
            if need.awaits_delta {
                self.is_delta_ordered = true;
                let signature = need.signature.clone();
                effects.push(Effect::Notify(
                    donor.0,
                    Notice::Signature { frame, signature },
                ));
            }
        }
        let closes = now + log.period() * (frame.since(log.end()) + 1);
        for client in self.clients.iter().filter(|c| c.role != Role::Spectator) {
            let purpose = match client.role.seat() {
                _ if client.id == donor.0 => SavePurpose::Donate,
                Some(seat) if judge.suspects().contains(seat) => SavePurpose::Dump,
                _ => SavePurpose::Vouch,
            };
            effects.push(Effect::Notify(
                client.id,
                Notice::Save(SaveOrder { frame, purpose }),
            ));
        }
        self.donation = Some(Donation::new(frame, closes, donor));
    }

    fn has_referee(&self) -> bool {
        self.clients.iter().any(|c| c.role == Role::Referee)
    }

    /// The seats of which more than half must vouch for a snapshot. Its receivers are among them, so
    /// no player takes a state on the word of one other.
    fn electorate(&self, log: &SealedLog) -> SeatSet {
        log.checkpoint.playing().union(self.stateless())
    }
}
