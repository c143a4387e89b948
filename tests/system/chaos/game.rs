//! The match that a seed draws, and what has been done to it.

use std::time::Duration;

use frame_sync_client::{Error, RefusalKind, SavedGame, SpeedBy, State};
use frame_sync_proto::SeatSet;
use test_kit::{ClientId, Game, Link, Rng, Scenario, Script, Seat, World, secs};

pub(super) const STORM: Duration = secs(16);
/// Longer than any fault, so that after it none is in force.
const LONGEST_FAULT: Duration = secs(20);

macro_rules! faults {
    ($($fault:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Fault { $($fault),* }

        impl Fault {
            pub(super) const ALL: &[Self] = &[$(Self::$fault),*];
        }
    };
}

faults! {
    Outage, OneWayCut, NewAddress, OneWayPartition, Partition,
    RelayFrozen, RelayDrained, RelayKilled,
    AppRestarted, AppSuspended, GameHidden, Desync, LateJoin, Spectator,
    Pause, Resume, Leave, Kick,
    SpeedChange, RelayFailsInSpeedChange, SlowMachine, Save, StartFromSave,
    RelayFailsInLobby, RelayOutOfReachInLobby, LeaveInLobby, KickInLobby,
    RelayFailsInPause, RelayFailsInRepair, RelayFailsAfterKick,
    RelayFailsAtEnd, LoserKilledAtEnd, LeaveAtEnd, Dissent,
}

pub(super) struct Chaos {
    pub(super) world: World,
    pub(super) rng: Rng,
    pub(super) relays: usize,
    /// The seats that come to the lobby, and those that have had a client.
    pub(super) founders: usize,
    pub(super) seats: usize,
    /// The seats that have asked to leave, or that an operator has asked to kick.
    pub(super) out: SeatSet,
    /// A seat for each pause that was asked for.
    pub(super) pauses: Vec<Seat>,
    /// Each request for a speed, by its client.
    pub(super) speeds: Vec<(ClientId, u32)>,
    /// What the match goes on from.
    pub(super) save: Option<SavedGame>,
    pub(super) script: Script,
    pub(super) faults: Vec<Fault>,
    /// When the last fault so far ends.
    calm_at: Duration,
}

impl Chaos {
    pub(super) fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let founders = 2 + rng.below(4) as usize;
        let seats = founders + rng.below(founders.min(3) as u64) as usize;
        let relays = if seed % 5 == 4 { 1 } else { 3 };
        let links = [
            Link::lan,
            Link::lan,
            Link::wifi,
            Link::lte,
            Link::burst,
            Link::bad,
        ];
        let link = links[rng.below(links.len() as u64) as usize]();
        let has_snapshots = rng.chance(0.7);
        let game = if has_snapshots {
            Game::default()
        } else {
            Game::default().without_snapshots()
        };
        let delay = secs(rng.below(2) * 3);
        let mut scenario = World::with_players(founders)
            .seed(seed)
            .seats(seats)
            .params(|params| {
                let params = params
                    .with_load_timeout(secs(8))
                    .with_min_seats(seats / 2 + 1);
                let params = params.with_speed_by(SpeedBy::Anyone).with_slow_down_to(50);
                params.with_max_pause(secs(3)).with_spectator_delay(delay)
            })
            .relays(relays)
            .link(link.reorder(0.01).duplicate(0.01))
            .game(game)
            .display_rate(15)
            .record();
        let save = (has_snapshots && seed.is_multiple_of(3)).then(|| saved(scenario.clone()));
        if let Some(save) = &save {
            scenario = scenario.after(save);
        }
        Self {
            world: scenario.empty(),
            rng,
            relays,
            founders,
            seats: founders,
            out: SeatSet::EMPTY,
            pauses: Vec::new(),
            speeds: Vec::new(),
            save,
            script: Script::random(seats, STORM + secs(4), seed),
            faults: Vec::new(),
            calm_at: Duration::ZERO,
        }
    }

    pub(super) fn count(&mut self, fault: Fault) {
        self.world.note(format!("* {fault:?}"));
        self.faults.push(fault);
    }

    pub(super) fn pick(&mut self, count: usize) -> usize {
        self.rng.below(count as u64) as usize
    }

    pub(super) fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.pick(items.len())]
    }

    /// Mostly about as long as the protocol's timers, and now and then past the seat's timeout.
    pub(super) fn span(&mut self) -> Duration {
        let longest = if self.rng.chance(0.1) {
            LONGEST_FAULT
        } else {
            secs(4)
        };
        let span = longest.mul_f64(self.rng.unit());
        self.keep_stormy_for(span);
        span
    }

    pub(super) fn keep_stormy_for(&mut self, span: Duration) {
        self.calm_at = self.calm_at.max(self.world.elapsed() + span);
    }

    pub(super) fn until_calm(&self) -> Duration {
        self.calm_at.saturating_sub(self.world.elapsed())
    }

    /// The seats that have had a client, and are not out.
    pub(super) fn playing(&self) -> Vec<Seat> {
        (0..self.seats as u8)
            .map(Seat)
            .filter(|seat| !self.out.contains(*seat))
            .collect()
    }

    /// Whether `seats` are a majority however far the late joins and the departures have got.
    pub(super) fn is_majority(&self, seats: &[Seat]) -> bool {
        let ayes = seats
            .iter()
            .filter(|seat| seat.index() < self.founders)
            .count();
        ayes > self.seats - seats.len()
    }

    /// Takes a seat out, by a kick at `relay` or else by its leaving. Tells whether that was asked.
    pub(super) fn take_out(&mut self, seat: Seat, relay: Option<usize>) -> bool {
        let id = self.world.params().match_id().to_owned();
        self.world.note(format!("* seat {seat} is to go"));
        match relay {
            None => self.world.client(seat).leave(),
            Some(relay) if !self.world.relay_is_running(relay) => return false,
            Some(relay)
                if self
                    .world
                    .on_relay(relay, |relay, now| relay.kick(now, &id, seat))
                    .is_err() =>
            {
                return false;
            }
            Some(_) => {}
        }
        self.out.insert(seat);
        true
    }

    /// Whether the client was turned away by relays that were silent or draining, by a lobby that
    /// nobody else came to, or for being alone. Its user then tries again.
    pub(super) fn should_try_again(&self, id: ClientId) -> bool {
        let bot = self.world.bot(id);
        let is_out = bot
            .client
            .seat()
            .is_some_and(|seat| self.out.contains(seat));
        !is_out
            && match bot.failure() {
                Some(Error::Refused(refusal)) => {
                    matches!(refusal.kind(), RefusalKind::Draining | RefusalKind::Ended)
                        && bot.frame().is_none()
                }
                Some(failure) => matches!(failure, Error::Unreachable { .. }),
                None => bot.client.state() == State::Connecting,
            }
    }

    /// Tells whether anyone did.
    pub(super) fn try_again(&mut self) -> bool {
        let mut ids = self.world.ids();
        ids.retain(|id| self.should_try_again(*id));
        ids.iter().for_each(|id| _ = self.world.restart(*id));
        !ids.is_empty()
    }
}

/// A save of an earlier match of the same founders.
fn saved(scenario: Scenario) -> SavedGame {
    let mut world = scenario.link(Link::lan()).start();
    world.send(Seat(0), b"before the save");
    world.run(secs(1));
    world.client(Seat(0)).save().unwrap();
    world.run(secs(1));
    world.bot(Seat(0)).saved_game().unwrap().clone()
}
