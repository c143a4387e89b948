//! Snapshots: ordered from a client in the majority, and passed on to those without a sound state.
//!
//! The relay cannot read a snapshot. It vouches only for the checksum agreed at its frame, and the
//! receiver checks the state against that.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Chain, Notice, SnapshotPiece};
use frame_sync_proto::{Frame, Role};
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
    checksum: u64,
    donor: Role,
    bytes: Vec<u8>,
}

/// A member's wait for a snapshot.
#[derive(Debug)]
pub(super) struct Need {
    since: Instant,
    /// The donors that have failed it.
    passed: Vec<Role>,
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
                transfer: None,
            })
        });
    }

    fn deny_snapshot(&mut self, cx: &mut Context) {
        (self.need, self.next_need) = (None, cx.now + REST);
        cx.notify(self.id, &Notice::NoSnapshot);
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
    /// The checksum agreed at `frame`, which the judge may forget before the last piece comes.
    checksum: Option<u64>,
    bytes: Vec<u8>,
    complete: bool,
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
        self.job.as_ref().map_or(0, |job| job.bytes.len())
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
        match piece
            .gather(&mut job.bytes, cx.limits.snapshot_bytes)
            .filter(|_| in_order)
        {
            Some(complete) => {
                let earned = Duration::from_secs(1) * piece.bytes.len() as u32 / SLOWEST_DONOR;
                let latest = job.last_deadline.min(cx.now + DONOR_WAIT);
                (job.complete, job.deadline) = (complete, (job.deadline + earned).min(latest));
            }
            None => {
                let (size, limit) = (piece.total, cx.limits.snapshot_bytes);
                if size as usize > limit {
                    log::warn!(
                        "a snapshot has {size} bytes, and the limit `snapshot_bytes` is {limit}"
                    );
                }
                job.deadline = cx.now;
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

    /// Hands out the job's snapshot once its checksum is agreed, or passes over its donor.
    fn review_job(&mut self, cx: &mut Context) {
        let Some(mut job) = self.repair.job.take() else {
            return;
        };
        let (frame, (donor_id, donor)) = (job.frame, job.donor);
        if self.judge.remembers(frame) {
            job.checksum = self.judge.agreed_by(frame, donor);
        }
        let vouched = job.checksum.zip(self.replica.log.get(frame));
        if let Some((checksum, (_, chain))) =
            vouched.filter(|_| job.complete && self.has_witnesses())
        {
            let snapshot = Arc::new(Snapshot {
                frame,
                chain,
                checksum,
                donor,
                bytes: job.bytes,
            });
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
        } else if job.deadline <= cx.now
            || !self.has_member(donor_id)
            || (self.is_still() && frame >= self.end())
        {
            for need in self
                .members
                .iter_mut()
                .filter_map(|member| member.need.as_mut())
            {
                if need.would_take(donor) {
                    need.passed.push(donor);
                }
            }
        } else {
            self.repair.job = Some(job);
        }
    }

    /// No frame is coming at which a snapshot could be made.
    fn is_still(&self) -> bool {
        self.replica.checkpoint.paused || self.ended().is_some() || !self.has_started()
    }

    /// Whether a snapshot made now could be trusted. With most players waiting for one, a single
    /// diverged client would be the whole majority, so they replay the match if they can.
    fn has_witnesses(&self) -> bool {
        let present = self.present();
        let waiting = self
            .members
            .iter()
            .filter(|member| member.need.is_some())
            .filter_map(Member::seat);
        present.intersection(waiting.collect()).len() * 2 <= present.len()
            || self.stream.trimmed
            || self
                .members
                .iter()
                .any(|member| member.role == Role::Referee)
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
                self.members[index].deny_snapshot(cx);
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
                self.members[index].deny_snapshot(cx);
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
            let unproven = self.judge.agreed_by(last, member.role).is_none();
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
        cx.notify(
            donor.0,
            &Notice::Save {
                frame,
                donate: true,
            },
        );
        for member in &self.members {
            if member
                .seat()
                .is_some_and(|seat| self.judge.suspects.contains(seat))
            {
                cx.notify(
                    member.id,
                    &Notice::Save {
                        frame,
                        donate: false,
                    },
                );
            }
        }
        self.repair.job = Some(Job {
            frame,
            donor,
            deadline: closes + DONOR_WAIT,
            last_deadline: closes + LONGEST_DONATION,
            checksum: None,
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
                checksum: snapshot.checksum,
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
