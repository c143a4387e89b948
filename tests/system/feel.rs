//! What makes a remote match feel local: the buffer, prediction, aimed commands and held input.

use frame_sync_client::{
    Client, CommandOutcome, Config, Late, OperationExecutor, Snapshots, Start, Step,
};
use test_kit::{Frame, Link, Script, Seat, World, ms, secs};

const ME: Seat = Seat(0);
const OTHER: Seat = Seat(1);

fn next_display(world: &mut World) {
    world.run(secs(1) / 60);
}

/// The frames in which the game's present state, predicted or not, ran `payload`.
fn shown(world: &World, payload: &[u8]) -> Vec<Frame> {
    let commands = world.bot(ME).game.executed();
    commands
        .filter(|command| command.payload == payload)
        .map(|command| command.frame)
        .collect()
}

#[test]
fn with_prediction_on_far_a_command_shows_at_the_next_display_and_stays() {
    predict(Link::far().loss(0.0), 0);
    // A command whose echo is lost too comes with the repeat, 99 ms later.
    predict(Link::far(), 2);
}

fn predict(link: Link, most_frames_off: u32) {
    let mut world = World::with_players(2).link(link).start();
    world.client(ME).set_prediction(true);
    world.run(secs(5));
    let mut errors = Vec::new();
    for count in 0..100 {
        world.send(OTHER, &[1, count]);
        world.send(ME, &[0, count]);
        next_display(&mut world);
        let guessed = shown(&world, &[0, count])[0];
        for _ in 0..40 + count % 4 {
            assert_eq!(
                shown(&world, &[0, count]).len(),
                1,
                "it must neither vanish nor double"
            );
            next_display(&mut world);
        }
        errors.push(shown(&world, &[0, count])[0].0.abs_diff(guessed.0));
    }
    assert!(
        errors.iter().filter(|error| **error == 0).count() >= 95,
        "{errors:?}"
    );
    assert!(
        errors.iter().all(|error| *error <= most_frames_off),
        "{errors:?}"
    );
    let counts = [0, 1, 2].map(|off| errors.iter().filter(|error| **error == off).count());
    println!("commands shown 0, 1 and 2 frames off: {counts:?}");
    world.finish();
    assert_eq!(
        world.bot(ME).game.state_hash(),
        world.bot(OTHER).game.state_hash()
    );
    assert_eq!(world.bot(ME).verdicts().count(), 0);
    assert_eq!(world.bot(OTHER).game.loads(), 0);
}

#[test]
fn the_lead_follows_the_delay_and_ends_with_prediction() {
    let config = Config::default().prediction(true);
    let mut world = World::with_players(1)
        .link(Link::far())
        .client_config(config)
        .start();
    world.play(&Script::random(1, secs(30), 1));
    world.run(secs(10));
    assert!((ms(330)..ms(470)).contains(&world.client(ME).stats().lead));
    world.set_link(ME, Link::lan());
    world.run(secs(15));
    assert!((ms(30)..ms(110)).contains(&world.client(ME).stats().lead));
    world.client(ME).set_prediction(false);
    next_display(&mut world);
    assert_eq!(world.bot(ME).game.frame(), world.bot(ME).frame());
    world.finish();
}

#[test]
fn prediction_bridges_a_short_outage_and_is_bounded_in_a_long_one() {
    let config = Config::default().prediction(true);
    let mut world = World::with_players(2)
        .link(Link::lte())
        .client_config(config)
        .start();
    world.run(secs(3));
    let before = world.bot(ME).game.frame().unwrap();
    world.cut(ME, secs(5));
    world.run(ms(400));
    assert!((5..=7).contains(&world.bot(ME).game.frame().unwrap().since(before)));
    world.run(secs(4));
    assert!(world.client(ME).stats().lead < ms(750));
    world.send(ME, b"in the dark");
    next_display(&mut world);
    assert_eq!(shown(&world, b"in the dark").len(), 1);
    world.finish();
}

#[test]
fn a_pause_is_no_stall_and_leaves_no_delay_behind() {
    let scenario = World::with_players(2).params(|params| params.with_max_pause(secs(60)));
    let mut world = scenario.start();
    world.client(ME).set_prediction(true);
    world.run(secs(2));
    world.client(OTHER).pause().unwrap();
    world.run(secs(7));
    assert_eq!(
        world.bot(ME).game.state_hash(),
        world.bot(OTHER).game.state_hash()
    );
    assert_eq!(world.client(OTHER).relay_frame(), world.bot(OTHER).frame());
    world.client(OTHER).resume().unwrap();
    world.run(secs(2));
    let stats = world.client(OTHER).stats();
    assert!(stats.stalls == 0 && stats.mean_wait() < ms(17), "{stats:?}");
    world.finish();
}

#[test]
fn an_outage_is_one_stall_and_its_catch_up_shows_progress() {
    let mut world = World::with_players(2).start();
    world.run(secs(2));
    world.cut(ME, secs(10));
    world.run(secs(10));
    assert!(world.client(ME).progress().is_stalled());
    world.wait_for("catching up", secs(1), |world| {
        world.bot(ME).client.progress().catch_up().is_some()
    });
    world.run(secs(2));
    let stats = world.client(ME).stats();
    assert_eq!((stats.stalls, stats.queued_frames), (1, 0));
    assert_eq!(world.client(ME).progress().catch_up(), None);
}

#[test]
fn the_relays_frame_is_estimated_and_aimed_commands_hit_theirs() {
    let mut world = World::with_players(2).link(Link::far()).start();
    world.run(secs(5));
    for count in 0..40 {
        let closed = world.relay(0).matches()[0].frames - 1;
        assert!(world.client(ME).relay_frame().unwrap().0.abs_diff(closed) <= 1);
        let frame = Frame(world.client(ME).landing_frame().unwrap().0 + 2);
        world
            .client(ME)
            .send_at(frame, Late::Discard, &[count])
            .unwrap();
        world.run(ms(750));
        assert_eq!(shown(&world, &[count]), [frame]);
    }
    let (past, now) = (world.client(ME).relay_frame().unwrap(), world.elapsed());
    let id = world
        .client(ME)
        .send_at(past, Late::Discard, b"stale")
        .unwrap();
    world.bot_mut(ME).record(id, b"stale", now);
    world.client(ME).send_at(past, Late::Run, b"late").unwrap();
    world.run(secs(1));
    assert_eq!(
        world.bot(ME).sent()[0].outcome,
        Some(CommandOutcome::Discarded)
    );
    assert_eq!(
        (shown(&world, b"stale").len(), shown(&world, b"late").len()),
        (0, 1)
    );
}

/// Notes each change of what seat 0 holds.
#[derive(Default)]
struct Stick {
    changes: Vec<Vec<u8>>,
}

impl OperationExecutor for Stick {
    fn start(&mut self, _: &Start) {}

    fn execute(&mut self, step: &Step<'_>) {
        if self.changes.last().is_none_or(|last| last != step.held(ME)) {
            self.changes.push(step.held(ME).to_vec());
        }
    }
}

#[test]
fn held_input_is_neutral_while_its_seat_is_dropped_and_comes_back_by_itself() {
    let mut world = World::with_players(3).link(Link::lte()).record().start();
    world.run(secs(1));
    world.client(ME).hold(b"north").unwrap();
    world.run(secs(1));
    world.cut(ME, secs(20));
    world.run(secs(25));
    world.finish();
    let mut stick = Stick::default();
    let mut viewer = Client::replay(world.replay(), Config::default()).unwrap();
    viewer.seek(Frame(u32::MAX));
    viewer.update_at(world.network().now(), &mut stick);
    assert_eq!(stick.changes, [&b""[..], b"north", b"", b"north"]);
    assert_eq!(world.replay().commands().count(), 2);
}

#[test]
fn a_stick_moved_through_an_outage_leaves_no_long_queue() {
    let mut world = World::with_players(2).link(Link::lte()).record().start();
    world.cut(ME, secs(10));
    for count in 0..600_u16 {
        world.client(ME).hold(&count.to_be_bytes()).unwrap();
        next_display(&mut world);
    }
    world.run(secs(2));
    world.finish();
    let replay = world.replay();
    assert!(replay.commands().count() < 60);
    assert_eq!(
        replay.commands().last().unwrap().payload,
        599_u16.to_be_bytes()
    );
}

/// A game that never allocates.
struct Counter(u64);

impl OperationExecutor for Counter {
    fn start(&mut self, _: &Start) {}

    fn execute(&mut self, step: &Step<'_>) {
        self.0 += step.commands().count() as u64;
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.0)
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Counter {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.0.to_be_bytes());
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        bytes
            .try_into()
            .map(|bytes| self.0 = u64::from_be_bytes(bytes))
            .is_ok()
    }
}

#[test]
fn the_games_thread_allocates_nothing_for_each_frame() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config = Config::default().prediction(true).record(file.path());
    let mut world = World::with_players(1)
        .link(Link::lte())
        .client_config(config)
        .lobby();
    world.stop_updating(ME, secs(1000));
    let mut game = Counter(0);
    let mut play = |displays: u32| {
        let turn = |count: u32| {
            next_display(&mut world);
            let now = world.network().now();
            let client = world.client(ME);
            allocation_counter::measure(|| {
                if count.is_multiple_of(12) {
                    client.send(b"a command").unwrap();
                }
                client.hold(&[(count / 6) as u8]).unwrap();
                client.update_at(now, &mut game);
                while client.poll_event().is_some() {}
                std::hint::black_box(client.stats());
            })
            .count_total
        };
        (0..displays).map(turn).sum::<u64>()
    };
    play(3600);
    // What remains is the odd buffer that doubles, such as the store of sent commands.
    let allocations = play(3600);
    assert!(
        allocations <= 20,
        "{allocations} allocations in 3,600 updates"
    );
    println!("{allocations} allocations in 3,600 updates");
    assert!(game.0 > 590);
}
