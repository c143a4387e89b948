//! One run of a match on this relay.

mod backfill;
mod ending;
mod judge;
mod member;
mod recording;
mod repair;
mod roster;
mod seating;
mod side;
mod stream;

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::internal::{
    Digest, Head, MAX_NOTE, Notice, Order, Position, Replica, Request, Run, SealKey, Sequencer,
    Setup, Standing, Voucher, close_code,
};
use frame_sync_proto::{
    Claims, EndReason, Epoch, Frame, Instance, Params, Refusal, RefusalKind, Seat, SeatSet,
};
use fsp::ConnectionId;

use super::admission::{check_limit, protocol};
use super::context::Context;
use super::election::Mandate;
use super::event::Event;
use super::tombstones::ended;
use backfill::Backfill;
use ending::Ending;
use judge::Judge;
use member::Member;
use recording::Recording;
use repair::Repair;
pub(super) use seating::too_many_spectators;
use stream::Stream;

/// A relay that is further behind than this was frozen. It goes on from now, and does not flood
/// its clients with the frames that it missed.
const MAX_CATCH_UP: Duration = Duration::from_secs(1);
const CHORES: Duration = Duration::from_secs(1);

/// What the game knows of a seat beyond the log.
#[derive(Clone, Copy, Debug, Default)]
struct SeatNotes {
    /// It has no connection but one is expected; it drops at this time.
    grace: Option<Instant>,
    /// Whether it was playing when last seen unsettled, and the end of the log at that time.
    unsettled_at: Option<(bool, Frame)>,
    /// It said that it now plays on another relay.
    moved: bool,
    begin: bool,
}

pub(super) struct Game {
    replica: Replica,
    sequencer: Sequencer,
    key: SealKey,
    epoch: Epoch,
    several_relays: bool,
    members: Vec<Member>,
    seats: Vec<SeatNotes>,
    /// Those of the spectators and referees that have been in.
    passes: BTreeSet<Digest>,
    stream: Stream,
    backfill: Backfill,
    judge: Judge,
    repair: Repair,
    ending: Ending,
    recording: Option<Recording>,
    opened_at: Instant,
    load_deadline: Instant,
    next_tick: Instant,
    chores_at: Instant,
    pause_ends: Option<Instant>,
    /// The latest `exp` of the tickets seen.
    expires: SystemTime,
    /// What it last counted towards the relay's memory.
    memory: u64,
    /// Reused for each frame's body, each roster and each side message.
    scratch: Vec<u8>,
}

impl Game {
    /// A lobby for the match of the first player to come.
    pub(super) fn open(cx: &mut Context, claims: &Claims, key: SealKey) -> Self {
        let instance = Run::new_instance(cx.wall_time(), cx.dice.number() as u32);
        let setup = Setup::new(claims.params().clone(), instance);
        let genesis = Position::genesis(&setup);
        cx.emit(Event::Opened {
            match_id: claims.params().match_id().to_owned(),
        });
        Self::new(
            cx,
            Replica::at(setup, genesis),
            key,
            claims.relays().len() > 1,
        )
    }

    /// Goes on from a head that a client brought.
    pub(super) fn recover(
        cx: &mut Context,
        head: &Head,
        mandate: &Mandate,
        several_relays: bool,
    ) -> Self {
        let mut replica = Replica::from_sealed(head.setup.clone(), head.sealed.clone());
        for tail in mandate.tails() {
            let _ = replica.log.prepend(tail);
        }
        for _ in 0..head.empties {
            let _ = replica.push(&[]);
        }
        // Whatever ended here under this id was not the match, which may move on and be asked for.
        cx.tombstones.remove(head.setup.params().match_id());
        cx.stats.failovers += 1;
        cx.emit(Event::Recovered {
            match_id: head.setup.params().match_id().to_owned(),
            instance: head.setup.instance(),
            epoch: mandate.epoch,
        });
        let mut game = Self::new(cx, replica, mandate.key.clone(), several_relays);
        for seat in game.present().iter() {
            game.seats[seat.index()].grace = Some(cx.now + cx.limits.silence);
        }
        game
    }

    fn new(cx: &mut Context, replica: Replica, key: SealKey, several_relays: bool) -> Self {
        let params = replica.setup.params();
        cx.load.matches += 1;
        Self {
            sequencer: Sequencer::resume(
                params,
                cx.limits.rates(),
                replica.checkpoint.clone(),
                replica.log.end().next,
            ),
            key,
            epoch: replica.checkpoint.epoch,
            several_relays,
            members: Vec::new(),
            seats: vec![SeatNotes::default(); params.seats()],
            passes: BTreeSet::new(),
            stream: Stream::new(&replica, cx.now),
            backfill: Backfill::default(),
            judge: Judge::new(params),
            repair: Repair::default(),
            ending: Ending::new(params),
            recording: cx.record.then(Recording::default),
            opened_at: cx.now,
            load_deadline: cx.now + params.load_timeout(),
            next_tick: cx.first_tick(params.tick()),
            chores_at: cx.now,
            pause_ends: replica
                .checkpoint
                .paused
                .then(|| cx.now + params.max_pause()),
            expires: cx.wall_time(),
            memory: 0,
            scratch: Vec::new(),
            replica,
        }
    }

    fn params(&self) -> &Params {
        self.replica.setup.params()
    }

    fn match_id(&self) -> String {
        self.params().match_id().to_owned()
    }

    /// The next frame to close.
    fn end(&self) -> Frame {
        self.replica.log.end().next
    }

    pub(super) fn instance(&self) -> Instance {
        self.replica.setup.instance()
    }

    pub(super) fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub(super) fn key(&self) -> &SealKey {
        &self.key
    }

    pub(super) fn head(&self) -> Option<Head> {
        self.replica.head()
    }

    pub(super) fn next_tick(&self) -> Instant {
        self.next_tick
    }

    pub(super) fn has_started(&self) -> bool {
        self.end() > Frame(0)
    }

    pub(super) fn ended(&self) -> Option<EndReason> {
        self.replica.checkpoint.ended
    }

    pub(super) fn run(&self) -> Run {
        self.replica.run()
    }

    /// The seats that the log shows as present.
    fn present(&self) -> SeatSet {
        self.replica
            .checkpoint
            .seats_where(|record| record.standing == Standing::Present)
    }

    /// The seats that have a connection.
    pub(super) fn connected(&self) -> SeatSet {
        self.members.iter().filter_map(Member::seat).collect()
    }

    pub(super) fn onlookers(&self) -> usize {
        self.members.len() - self.connected().len()
    }

    pub(super) fn has_member(&self, id: ConnectionId) -> bool {
        self.index_of(id).is_some()
    }

    fn index_of(&self, id: ConnectionId) -> Option<usize> {
        self.members.iter().position(|member| member.id == id)
    }

    fn notify_all(&self, cx: &mut Context, notice: &Notice<'_>) {
        for member in &self.members {
            cx.notify(member.id, notice);
        }
    }

    /// Begins an epoch that this relay has won. Its first frame does not wait for the tick.
    pub(super) fn enter(&mut self, cx: &mut Context, epoch: Epoch) {
        self.epoch = epoch;
        self.sequencer.enter(epoch);
        if self.members.is_empty() {
            self.close_frame(cx);
        }
    }

    /// Asks the clients to move, if their tickets name another relay.
    pub(super) fn drain(&mut self, cx: &mut Context) {
        if self.several_relays && self.has_started() {
            self.notify_all(cx, &Notice::Move);
        } else if self.several_relays {
            self.ending.done = true;
        }
    }

    /// Does a period's work, if its time has come.
    pub(super) fn tick(&mut self, cx: &mut Context) {
        let Some(lateness) = cx.now.checked_duration_since(self.next_tick) else {
            return;
        };
        cx.stats.count_tick(lateness);
        cx.endpoint
            .prefetch_connections(self.members.iter().map(|member| member.id));
        let period = self.params().tick();
        let missed = if lateness > MAX_CATCH_UP {
            self.params().frames_in(lateness)
        } else {
            0
        };
        self.next_tick += period * missed.saturating_add(1);

        if self.pause_ends.take_if(|end| *end <= cx.now).is_some() {
            self.sequencer.unpause();
        }
        if !self.ending.done {
            self.review_seats(cx);
        }
        self.review_ending(cx);
        if self.ending.done {
            return;
        }
        self.close_frame(cx);
        self.review_checksums(cx);
        self.review_repairs(cx);
        self.review_backfill(cx);
        self.resume_side(cx);
        if self.chores_at <= cx.now {
            self.chores_at = cx.now + CHORES;
            self.send_roster(cx);
            self.record(cx, recording::BATCH_BYTES);
            self.count_memory(cx);
        }
    }

    /// Has the next tick tell everyone of a change among the seats.
    fn refresh_roster(&mut self, now: Instant) {
        self.chores_at = now;
    }

    fn count_memory(&mut self, cx: &mut Context) {
        let members: usize = self.members.iter().map(|member| member.memory(cx)).sum();
        let memory = (self.replica.log.size() + self.repair.memory() + members) as u64;
        cx.load.memory_bytes = cx.load.memory_bytes - self.memory + memory;
        self.memory = memory;
    }

    pub(super) fn on_order(
        &mut self,
        cx: &Context,
        id: ConnectionId,
        order: Order<'_>,
    ) -> Result<(), Refusal> {
        let Some(member) = self
            .members
            .iter()
            .find(|member| member.id == id && member.is_seated())
        else {
            return Ok(());
        };
        let seat = member
            .seat()
            .ok_or_else(|| protocol("only a player may send commands"))?;
        check_limit(
            "a command's length",
            order.payload.len(),
            cx.limits.command_bytes,
        )?;
        self.sequencer.submit(seat, order).map_err(|_| {
            let (commands, bytes) = (cx.limits.commands_per_second, cx.limits.bytes_per_second);
            let message = format!(
                "over 2 s of commands are waiting; this relay's limits are {commands} commands and {bytes} bytes a second"
            );
            Refusal::new(RefusalKind::Limit, message)
        })
    }

    pub(super) fn on_request(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        request: Request<'_>,
    ) -> Result<(), Refusal> {
        let Some(index) = self.index_of(id) else {
            return Ok(());
        };
        let end = self.end();
        let member = &mut self.members[index];
        match (request, member.seat()) {
            (Request::Seated { epoch }, _) => member.take_seat(epoch),
            // It was meant for a game that this one has displaced.
            _ if !member.is_seated() => {}
            (Request::Progress { received, executed }, _) => {
                (member.received, member.lag) = (received, end.since(executed));
            }
            (Request::Fetch(fetch), _) => {
                member.fetch = Some(fetch);
                self.serve_history(cx, index);
            }
            (Request::History { segment }, _) => self.on_history(cx, index, segment),
            (
                Request::Checksum {
                    frame,
                    chain,
                    value,
                    can_donate,
                    state,
                },
                _,
            ) => {
                member.can_donate_at = can_donate.then_some(frame);
                self.on_checksum(
                    cx,
                    index,
                    frame,
                    chain,
                    Voucher {
                        checksum: value,
                        state,
                    },
                );
            }
            (Request::NeedSnapshot, _) => member.want_snapshot(cx.now),
            (Request::SnapshotLoaded { good }, _) => member.on_snapshot_loaded(good, cx.now),
            (Request::Snapshot(piece), _) => self.on_snapshot_piece(cx, id, &piece),
            (Request::Finish { result }, _) => {
                check_limit("a result's length", result.len(), MAX_NOTE)?;
                let role = member.role;
                self.on_report(role, result);
            }
            (request, Some(seat)) => return self.on_seat_request(cx, index, seat, &request),
            (_, None) => {}
        }
        Ok(())
    }

    fn on_seat_request(
        &mut self,
        cx: &mut Context,
        index: usize,
        seat: Seat,
        request: &Request<'_>,
    ) -> Result<(), Refusal> {
        match *request {
            Request::Ready { data } => {
                check_limit(
                    "the length of the start data",
                    data.len(),
                    cx.limits.command_bytes,
                )?;
                let before = self.sequencer.ready_seats();
                let _ = self.sequencer.ready(seat, data);
                if self.sequencer.ready_seats() != before {
                    self.refresh_roster(cx.now);
                }
            }
            Request::Begin => self.seats[seat.index()].begin = true,
            Request::Pause { paused } => self.on_pause(cx, index, seat, paused),
            Request::Leave => self.on_leave(index, seat),
            Request::Repaired => self.judge.acquit(seat),
            _ => {}
        }
        Ok(())
    }

    fn on_pause(&mut self, cx: &mut Context, index: usize, seat: Seat, paused: bool) {
        let (record, longest) = (
            self.replica.checkpoint.seat(seat),
            self.params().max_pause(),
        );
        if !record.is_playing()
            || (paused && (longest.is_zero() || record.pauses >= self.params().pauses()))
        {
            cx.notify(self.members[index].id, &Notice::PauseDenied);
        } else if !paused {
            self.pause_ends = None;
            self.sequencer.unpause();
        } else if self.pause_ends.is_none() && !self.replica.checkpoint.paused {
            self.pause_ends = Some(cx.now + longest);
            self.sequencer.pause(seat);
        }
    }

    /// Takes the game off the relay. Its clients look for the match again, but for `kept`.
    pub(super) fn dissolve(mut self, cx: &mut Context, kept: &[ConnectionId]) {
        self.finish_recording(cx);
        let lobby_ended = self.ending.outcome().filter(|_| !self.has_started());
        for member in self
            .members
            .iter()
            .filter(|member| !kept.contains(&member.id))
        {
            match lobby_ended {
                Some(outcome) => cx.refuse(member.id, ended(outcome.reason)),
                None => {
                    cx.endpoint
                        .close(member.id, close_code::RETRY, "the match is no longer here")
                }
            }
        }
        cx.load.matches -= 1;
        cx.load.memory_bytes -= self.memory;
        cx.emit(Event::Closed {
            match_id: self.match_id(),
        });
    }
}
