//! A game that is written as the manual's page on rollback says, with a speed, a pause and a rewind.

use std::time::Duration;

use frame_sync_client::{
    Effect, Effects, Event, Frame, Inputs, OperationExecutor, OutcomeKind, Rollback, Snapshots,
    SpeedBy, Start, States, Step,
};
use test_kit::{ClientId, Link, Role, Seat, World, secs};

/// The state: each seat's stick moves its runner, and every 30th step rings with their sum.
#[derive(Clone, Copy, Default)]
struct Race {
    distance: u64,
}

/// The step and the distance.
type Bell = (u64, u64);

#[derive(Default)]
struct Game {
    race: Race,
    states: States<Race>,
    bells: Effects<Bell>,
    has_snapshots: bool,
    is_hidden: bool,
    confirmed: Vec<Bell>,
    inputs_given: u32,
    /// How many had been confirmed when the client was rewound.
    rewound_at: Option<usize>,
}

impl OperationExecutor for Game {
    fn start(&mut self, _: &Start) {
        self.race = Race::default();
    }

    fn execute(&mut self, step: &Step<'_>) {
        let sticks = step.inputs().flat_map(|input| input.bytes());
        self.race.distance += sticks.map(|stick| u64::from(*stick)).sum::<u64>();
        if step.number().is_multiple_of(30) {
            self.bells.emit(step, (step.number(), self.race.distance));
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.race.distance)
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        self.has_snapshots.then_some(self)
    }

    fn rollback(&mut self) -> Option<&mut dyn Rollback> {
        Some(self)
    }
}

impl Rollback for Game {
    /// An analogue stick, which never rests.
    fn input(&mut self, frame: Frame, inputs: &mut Inputs) {
        self.inputs_given += 1;
        inputs.push(&[frame.0 as u8]);
    }

    fn keep(&mut self, slot: usize) {
        self.states.keep(slot, &self.race);
    }

    fn restore(&mut self, slot: usize) {
        self.states.restore(slot, &mut self.race);
    }

    fn undo(&mut self, step: u64) {
        self.bells.undo(step);
    }

    fn confirm(&mut self, step: u64) {
        self.bells.confirm(step);
    }
}

impl Snapshots for Game {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.race.distance.to_be_bytes());
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let distance = bytes.try_into().map(u64::from_be_bytes);
        distance.map(|it| self.race.distance = it).is_ok()
    }
}

struct Match {
    world: World,
    players: Vec<(ClientId, Game)>,
}

impl Match {
    fn new(seats: u8, has_snapshots: bool) -> Self {
        let mut world = World::with_players(seats.into())
            .relays(2)
            .link(Link::wifi())
            .params(|params| params.with_tick_hz(60).with_multiple(1))
            .params(|params| params.with_max_pause(secs(60)))
            .params(|params| params.with_speed_by(SpeedBy::Anyone))
            .empty();
        let join = |seat| {
            let id = world.join(Role::Player(Seat(seat)));
            world.retire_bot(id);
            let game = Game {
                has_snapshots,
                ..Game::default()
            };
            (id, game)
        };
        let players = (0..seats).map(join).collect();
        let mut this = Self { world, players };
        this.run(secs(3));
        this
    }

    /// Gives the bells that seat 0 confirmed meanwhile.
    fn run(&mut self, time: Duration) -> usize {
        let before = self.players[0].1.confirmed.len();
        for _ in 0..time.as_secs() * 60 {
            self.world.run(secs(1) / 60);
            for (id, game) in &mut self.players {
                let now = self.world.clock_of(*id).unwrap();
                let client = self.world.client(*id);
                while let Some(event) = client.poll_event() {
                    if event == Event::Rewound {
                        game.rewound_at = Some(game.confirmed.len());
                    }
                }
                if !game.is_hidden {
                    client.update_at(now, game);
                }
                while let Some(effect) = game.bells.poll() {
                    if let Effect::Confirm(bell) = effect {
                        game.confirmed.push(bell);
                    }
                }
            }
        }
        self.players[0].1.confirmed.len() - before
    }

    fn finish(&mut self) {
        for (id, _) in &self.players {
            self.world.client(*id).finish(b"done").unwrap();
        }
        self.run(secs(2));
        let results = self.world.results();
        assert!((results.iter()).any(|result| result.outcome.kind == OutcomeKind::Agreed));
    }
}

#[test]
fn a_speed_and_a_pause_hold_across_changes_of_relay_and_each_effect_is_confirmed_once() {
    let mut duel = Match::new(2, false);
    for (relay, percent) in [(0, 150), (1, 50)] {
        duel.world.client(Seat(0)).request_speed(percent).unwrap();
        duel.run(secs(2));
        duel.world.client(Seat(1)).pause().unwrap();
        duel.run(secs(1));
        match relay {
            0 => duel.world.kill_relay(0),
            _ => duel.world.drain_relay(1),
        }
        assert_eq!(duel.run(secs(3)), 0);
        duel.world.restart_relay(relay);
        duel.world.client(Seat(0)).resume().unwrap();
        duel.run(secs(2));
        let late = duel.world.client(Seat(0)).stats().late_inputs;
        assert!(duel.run(secs(4)).abs_diff(8 * percent as usize / 100) <= 1);
        let late = duel.world.client(Seat(0)).stats().late_inputs - late;
        assert!(late <= 4, "{late} late inputs at {percent}%");
    }
    duel.finish();
    let bells = &duel.players[0].1.confirmed;
    assert_eq!(*bells, duel.players[1].1.confirmed);
    assert!((bells.iter().zip(0..)).all(|((step, _), nth)| *step == nth * 30));
}

#[test]
fn after_a_rewind_only_the_matchs_effects_are_confirmed_and_none_of_a_step_that_runs_is_missed() {
    for (has_snapshots, others_pause) in [(false, false), (true, false), (true, true)] {
        let mut race = Match::new(3, has_snapshots);
        for seat in [Seat(1), Seat(2)] {
            race.world.partition(seat, 0, secs(1000));
        }
        race.world.partition(Seat(0), 1, secs(10));
        race.run(secs(2));
        if others_pause {
            race.world.client(Seat(1)).pause().unwrap();
        }
        race.run(secs(8));
        race.world.client(Seat(1)).resume().unwrap();
        race.run(secs(4));
        race.players[0].1.inputs_given = 0;
        race.run(secs(4));
        assert!(race.players[0].1.inputs_given > 230);
        race.finish();
        let (rewound, truth) = (&race.players[0].1, &race.players[1].1.confirmed);
        let since = &rewound.confirmed[rewound.rewound_at.unwrap()..];
        assert!(since.len() >= 8 && truth.ends_with(since), "{since:?}");
        if !has_snapshots {
            assert!(truth.iter().all(|bell| rewound.confirmed.contains(bell)));
        }
    }
}

#[test]
fn no_frame_of_the_match_is_confirmed_on_a_state_that_a_rewind_has_voided() {
    let mut race = Match::new(3, true);
    for seat in [Seat(1), Seat(2)] {
        race.world.partition(seat, 0, secs(1000));
    }
    // Its snapshot is then of a frame shortly after the last that it had.
    race.world.after(secs(1) / 2, |world| world.kill_relay(0));
    race.world.partition(Seat(0), 1, secs(3));
    race.run(secs(2));
    // So the match's frames have come too by the time that it tries the snapshot.
    race.players[0].1.is_hidden = true;
    race.run(secs(5));
    race.players[0].1.is_hidden = false;
    race.run(secs(3));
    let (rewound, truth) = (&race.players[0].1, &race.players[1].1.confirmed);
    let since = &rewound.confirmed[rewound.rewound_at.unwrap()..];
    let known = since.iter().filter(|bell| *bell <= truth.last().unwrap());
    assert!(since.len() >= 6, "{since:?}");
    known.for_each(|bell| assert!(truth.contains(bell), "{bell:?}"));
}
