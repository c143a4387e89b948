//! Snapshots: ordered from a client in the majority, and passed on to those without a sound state.
//!
//! The relay cannot read a snapshot. It passes one on only with a voucher: what the referee, or more
//! than half of the seats, said of the state at its frame. The receiver checks the state against that.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Chain, Notice, SaveOrder, SavePurpose, SnapshotPiece, Voucher};
use frame_sync_proto::{Frame, Refusal, RefusalKind, Role, SeatSet};
use fsp::ConnectionId;

use super::Game;
use super::member::Member;
use crate::core::context::{Context, SNAPSHOTS};

/// How long a need waits for any client to show that it could donate, on top of a checksum interval.
const DONOR_SEARCH: Duration = Duration::from_secs(2);
/// How long a donor has for its first piece once the frame has closed, and at most for any other.
const DONOR_WAIT: Duration = Duration::from_millis(2500);
/// A donor slower than this many bytes a second is passed over.
const SLOWEST_DONOR: u32 = 8 * 1024;
/// So is one that takes longer than this, since every other repair and rejoin waits for it.
const LONGEST_DONATION: Duration = Duration::from_secs(60);
/// How long a client that has been answered waits before it is served again.
const REST: Duration = Duration::from_secs(1);
/// The snapshot bytes handed to the transport ahead of its acknowledgements.
const AHEAD: usize = 384 * 1024;

#[derive(Debug)]
struct Snapshot {
    frame: Frame,
    chain: Chain,
    voucher: Voucher,
    donor: Role,
    bytes: Vec<u8>,
}

/// A member's wait for a snapshot.
#[derive(Debug)]
pub(super) struct Need {
    since: Instant,
    /// The donors that have failed it.
    passed: Vec<Role>,
    /// The size of a snapshot that was over the relay's limits.
    oversize: Option<usize>,
    /// The snapshot that it is being sent, and how much has gone; `None` before the first piece.
    transfer: Option<(Arc<Snapshot>, Option<usize>)>,
}

impl Need {
    pub(super) fn memory(&self) -> usize {
        let share = |snapshot: &Arc<Snapshot>| snapshot.bytes.len() / Arc::strong_count(snapshot);
        self.transfer
            .as_ref()
            .map_or(0, |(snapshot, _)| share(snapshot))
    }

    fn would_take(&self, donor: Role) -> bool {
        self.transfer.is_none() && !self.passed.contains(&donor)
    }
}

impl Member {
    pub(super) fn want_snapshot(&mut self, now: Instant) {
        let since = now.max(self.next_need);
        self.need.get_or_insert_with(|| {
            Box::new(Need {
                since,
                passed: Vec::new(),
                oversize: None,
                transfer: None,
            })
        });
    }

    fn deny_snapshot(&mut self, cx: &mut Context, for_good: Option<Refusal>) {
        (self.need, self.next_need) = (None, cx.now + REST);
        cx.notify(self.id, &Notice::NoSnapshot { for_good });
    }

    pub(super) fn on_snapshot_loaded(&mut self, good: bool, now: Instant) {
        if good {
            (self.need, self.next_need) = (None, now + REST);
        } else if let Some(need) = &mut self.need
            && let Some((snapshot, _)) = need.transfer.take()
        {
            need.passed.push(snapshot.donor);
            need.since = now;
        }
    }
}

/// The one snapshot that is being made.
#[derive(Debug)]
struct Job {
    frame: Frame,
    donor: (ConnectionId, Role),
    deadline: Instant,
    /// No piece puts the deadline off beyond this.
    last_deadline: Instant,
    /// What each player, and the referee, said of the state at `frame`.
    witnesses: Vec<(Role, Voucher)>,
    /// The size that the first piece gave, for which memory is set aside.
    size: usize,
    bytes: Vec<u8>,
    complete: bool,
}

impl Job {
    /// What the donor said of its state, if the referee or more than half of `seats` said the same.
    fn voucher(&self, seats: SeatSet, has_referee: bool) -> Option<Voucher> {
        let said_by = |role| {
            let mut witnesses = self.witnesses.iter();
            witnesses.find_map(|(witness, said)| (*witness == role).then_some(*said))
        };
        let claim = said_by(self.donor.1)?;
        let confirms = |seat: &_| said_by(Role::Player(*seat)) == Some(claim);
        let vouched = match said_by(Role::Referee) {
            Some(truth) => truth == claim,
            None => !has_referee && seats.iter().filter(confirms).count() * 2 > seats.len(),
        };
        vouched.then_some(claim)
    }
}

#[derive(Debug, Default)]
pub(super) struct Repair {
    job: Option<Job>,
    /// The snapshot that spectators are being sent. They share it, so that hundreds of slow ones
    /// cannot each hold their own.
    watched: Weak<Snapshot>,
}

impl Repair {
    pub(super) fn memory(&self) -> usize {
        self.job.as_ref().map_or(0, |job| job.size)
    }

    /// Takes the first report of `role` for `frame`.
    pub(super) fn note_witness(&mut self, frame: Frame, role: Role, report: Voucher) {
        if let Some(job) = self.job.as_mut().filter(|job| job.frame == frame) {
            job.witnesses.push((role, report));
        }
    }
}

impl Game {
    pub(super) fn on_snapshot_piece(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        piece: &SnapshotPiece<'_>,
    ) {
        let ordered =
            |job: &&mut Job| job.donor.0 == id && job.frame == piece.frame && !job.complete;
        let Some(job) = self.repair.job.as_mut().filter(ordered) else {
            return;
        };
        let in_order = piece.offset as usize == job.bytes.len();
        if in_order && piece.offset == 0 {
            let size = piece.total as usize;
            // What waits in the transport for a receiver is memory too.
            let wanted = (size + size.min(AHEAD)) as u64;
            let never = size > cx.limits.snapshot_bytes || wanted > cx.limits.memory_bytes;
            if never || cx.total_load().memory_bytes + wanted > cx.limits.memory_bytes {
                log::warn!(
                    "no room for a snapshot of {size} bytes; see the limits `snapshot_bytes` and `memory_bytes`"
                );
                return self.abandon_job(never.then_some(size));
            }
            job.size = size;
            job.bytes.reserve_exact(size);
        }
        match piece.gather(&mut job.bytes, job.size).filter(|_| in_order) {
            Some(complete) => {
                let earned = Duration::from_secs(1) * piece.bytes.len() as u32 / SLOWEST_DONOR;
                let latest = job.last_deadline.min(cx.now + DONOR_WAIT);
                (job.complete, job.deadline) = (complete, (job.deadline + earned).min(latest));
            }
            None => job.deadline = cx.now,
        }
        if piece.offset == 0 {
            self.count_memory(cx);
        }
    }

    /// Passes over the job's donor, whose snapshot may have been `oversize`.
    fn abandon_job(&mut self, oversize: Option<usize>) {
        let Some(Job { donor, .. }) = self.repair.job.take() else {
            return;
        };
        for need in self.members.iter_mut().filter_map(|m| m.need.as_mut()) {
            if need.would_take(donor.1) {
                need.passed.push(donor.1);
                need.oversize = need.oversize.or(oversize);
            }
        }
    }

    pub(super) fn review_repairs(&mut self, cx: &mut Context) {
        self.review_job(cx);
        for index in 0..self.members.len() {
            if self.members[index].need.is_some() {
                self.review_need(cx, index);
                self.send_snapshot(cx, index);
            }
        }
    }

    /// Hands out the job's snapshot once it is vouched for, or passes over its donor.
    fn review_job(&mut self, cx: &mut Context) {
        let Some(job) = &self.repair.job else {
            return;
        };
        let (frame, (donor_id, donor)) = (job.frame, job.donor);
        let overdue = job.deadline <= cx.now;
        // The referee's word decides, so it is waited for while there is time.
        let voucher = job.voucher(self.electorate(), self.has_referee() && !overdue);
        let vouched = voucher.zip(self.replica.log.get(frame));
        if let Some((voucher, (_, chain))) = vouched.filter(|_| job.complete) {
            let bytes = self.repair.job.take().map(|job| job.bytes);
            self.hand_out(Snapshot {
                frame,
                chain,
                voucher,
                donor,
                bytes: bytes.unwrap_or_default(),
            });
        } else if overdue || !self.has_member(donor_id) || (self.is_still() && frame >= self.end())
        {
            self.abandon_job(None);
        }
    }

    fn hand_out(&mut self, snapshot: Snapshot) {
        let (donor, snapshot) = (snapshot.donor, Arc::new(snapshot));
        let unwatched = self.repair.watched.strong_count() == 0;
        for member in self
            .members
            .iter_mut()
            .filter(|member| unwatched || member.role != Role::Spectator)
        {
            if let Some(need) = member.need.as_mut().filter(|need| need.would_take(donor)) {
                need.transfer = Some((Arc::clone(&snapshot), None));
                if member.role == Role::Spectator {
                    self.repair.watched = Arc::downgrade(&snapshot);
                }
            }
        }
    }

    /// No frame is coming at which a snapshot could be made.
    fn is_still(&self) -> bool {
        self.replica.checkpoint.paused || self.ended().is_some() || !self.has_started()
    }

    pub(super) fn has_referee(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.role == Role::Referee)
    }

    /// The seats whose clients have no state to report on.
    pub(super) fn stateless(&self) -> SeatSet {
        let waiting = self.members.iter().filter(|member| member.need.is_some());
        waiting.filter_map(Member::seat).collect()
    }

    /// The seats of which more than half must vouch for a snapshot. Its receivers are among them, so
    /// no player takes a state on the word of one other.
    fn electorate(&self) -> SeatSet {
        self.playing().union(self.stateless())
    }

    /// Whether enough are here to vouch for a snapshot that is made now.
    fn has_witnesses(&self) -> bool {
        let unable = self.stateless().union(self.judge.suspects);
        let able = self.present().difference(unable);
        self.has_referee() || able.len() * 2 > self.electorate().len()
    }

    /// Why the member at `index` would ask again in vain, if it would.
    fn lasting_obstacle(&self, cx: &Context, index: usize) -> Option<Refusal> {
        let member = &self.members[index];
        let cause = if let Some(size) = member.need.as_ref()?.oversize {
            let (largest, memory) = (cx.limits.snapshot_bytes, cx.limits.memory_bytes);
            format!(
                "a snapshot has {size} bytes, too many for this relay's limits (`snapshot_bytes` \
                 is {largest}, `memory_bytes` {memory})"
            )
        } else if member.seat().is_some() && self.electorate().len() <= 2 && !self.has_referee() {
            "a snapshot needs the word of a referee or of two other players".into()
        } else {
            return None;
        };
        let message =
            format!("the start of the match is past the limit `history_bytes`, and {cause}");
        Some(Refusal::new(RefusalKind::Limit, message))
    }

    fn review_need(&mut self, cx: &mut Context, index: usize) {
        let role = self.members[index].role;
        let watched = self
            .repair
            .watched
            .upgrade()
            .filter(|_| role == Role::Spectator);
        let Some(need) = self.members[index]
            .need
            .as_mut()
            .filter(|need| need.transfer.is_none())
        else {
            return;
        };
        if let Some(snapshot) = watched {
            if need.would_take(snapshot.donor) {
                need.transfer = Some((snapshot, None));
            } else {
                // Another spectator may hold on to the one that it rejected for as long as it likes.
                self.members[index].deny_snapshot(cx, None);
            }
            return;
        }
        let (since, tried_any) = (need.since, !need.passed.is_empty());
        if self.repair.job.is_some() || cx.now < since {
            return;
        }
        let patience = DONOR_SEARCH + self.params().tick() * self.params().checksum_frames();
        let possible = !self.is_still() && self.has_witnesses();
        match self.best_donor(cx, index).filter(|_| possible) {
            Some(donor) => self.order_snapshot(cx, donor),
            None if tried_any || !possible || since + patience <= cx.now => {
                let for_good = self.lasting_obstacle(cx, index);
                self.members[index].deny_snapshot(cx, for_good);
            }
            None => {}
        }
    }

    /// The referee; or else, of those whose last checksum was agreed, the nearest.
    fn best_donor(&self, cx: &Context, receiver: usize) -> Option<(ConnectionId, Role)> {
        let need = self.members[receiver].need.as_ref()?;
        let recent = self.params().checksum_frames() + self.params().frames_in(DONOR_WAIT);
        let able = self.members.iter().filter_map(|member| {
            let last = member
                .can_donate_at
                .filter(|last| self.end().since(*last) <= recent)?;
            let suspect = member
                .seat()
                .is_some_and(|seat| self.judge.suspects.contains(seat));
            let sound = member.need.is_none() && !suspect && member.role != Role::Spectator;
            let unproven = !self.judge.was_right(last, member.role);
            let rank = (
                member.role != Role::Referee,
                unproven,
                cx.endpoint.stats(member.id)?.rtt,
            );
            (sound && need.would_take(member.role)).then_some((rank, member))
        });
        able.min_by_key(|(rank, _)| *rank)
            .map(|(_, member)| (member.id, member.role))
    }

    /// The order goes ahead of its frame on the same channel, so it always comes in time.
    fn order_snapshot(&mut self, cx: &mut Context, donor: (ConnectionId, Role)) {
        let frame = Frame(
            self.end()
                .0
                .next_multiple_of(self.params().checksum_frames()),
        );
        let closes = cx.now + self.params().tick() * (frame.since(self.end()) + 1);
        for member in self.members.iter().filter(|m| m.role != Role::Spectator) {
            let purpose = match member.seat() {
                _ if member.id == donor.0 => SavePurpose::Donate,
                Some(seat) if self.judge.suspects.contains(seat) => SavePurpose::Dump,
                _ => SavePurpose::Vouch,
            };
            cx.notify(member.id, &Notice::Save(SaveOrder { frame, purpose }));
        }
        self.repair.job = Some(Job {
            frame,
            donor,
            deadline: closes + DONOR_WAIT,
            last_deadline: closes + LONGEST_DONATION,
            witnesses: Vec::new(),
            size: 0,
            bytes: Vec::new(),
            complete: false,
        });
    }

    fn send_snapshot(&mut self, cx: &mut Context, index: usize) {
        let horizon = self.horizon(self.members[index].role);
        let member = &mut self.members[index];
        let Some((snapshot, sent)) = member.need.as_mut().and_then(|need| need.transfer.as_mut())
        else {
            return;
        };
        while snapshot.frame < horizon && *sent != Some(snapshot.bytes.len()) {
            let piece = SnapshotPiece::of(snapshot.frame, &snapshot.bytes, sent.unwrap_or(0));
            let notice = Notice::Snapshot {
                chain: snapshot.chain,
                voucher: snapshot.voucher,
                piece,
            };
            if cx.endpoint.queued(member.id, SNAPSHOTS) > AHEAD
                || !cx.send(member.id, SNAPSHOTS, &notice)
            {
                return;
            }
            *sent = Some(piece.end());
        }
    }
}
