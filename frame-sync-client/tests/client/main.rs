//! The client without a relay. Matches on one are in the workspace's `tests/`.

mod checker;
mod game;
mod offline;
mod recording;
mod replay;
mod saves;

use std::time::{Duration, Instant};

use frame_sync_client::{
    Client, Config, Event, OperationExecutor, Params, Progress, Replay, Seat, State,
};

use crate::game::Tally;

/// A client and its game before a 60 Hz display, in virtual time.
struct Screen<G = Tally> {
    client: Client,
    game: G,
    now: Instant,
}

impl Screen {
    fn new(client: Client) -> Self {
        Self {
            client,
            game: Tally::default(),
            now: Instant::now(),
        }
    }

    fn offline(config: Config) -> Self {
        Self::new(Client::offline(Params::new("solo", 2), config.offline_seed(1)).unwrap())
    }

    fn replay(replay: &Replay) -> Self {
        Self::new(Client::replay(replay.clone(), Config::default()).unwrap())
    }

    /// Plays for `seconds` with two seats, each sending a command a second and moving a stick.
    fn play(&mut self, seconds: u8) {
        self.client.switch_seat(Seat(1));
        self.client.ready(b"second").unwrap();
        for second in 0..seconds {
            self.run(1000);
            for seat in 0..2 {
                self.client.switch_seat(Seat(seat));
                self.client.send(&[second, seat]).unwrap();
                self.client.hold(&[second / 3]).unwrap();
            }
        }
    }

    fn finish(&mut self) {
        self.client.finish(b"won").unwrap();
        self.run(300);
        assert_eq!(self.client.state(), State::Ended);
    }
}

impl<G: OperationExecutor> Screen<G> {
    fn update(&mut self) -> Progress {
        self.now += Duration::from_secs(1) / 60;
        self.client.update_at(self.now, &mut self.game)
    }

    /// Gives the confirmed steps that ran.
    fn run(&mut self, ms: u32) -> u32 {
        (0..ms * 60 / 1000).map(|_| self.update().steps()).sum()
    }

    fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.client.poll_event()).collect()
    }
}

/// A finished offline match, and its game at the end.
fn played(seconds: u8) -> (Replay, Tally) {
    let mut screen = Screen::offline(Config::default());
    screen.play(seconds);
    screen.finish();
    (
        Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap(),
        screen.game,
    )
}

/// Nothing in a signature says so, and losing it would break programs.
#[test]
fn the_public_types_may_cross_threads() {
    fn moves<T: Send>() {}
    fn is_shared<T: Send + Sync>() {}
    moves::<(
        Client,
        frame_sync_client::ClientNode,
        fsp::Endpoint,
        fsp::Driver,
    )>();
    is_shared::<(
        Config,
        Event,
        Replay,
        frame_sync_client::Error,
        frame_sync_client::Ticket,
    )>();
    is_shared::<(
        fsp::Connection,
        fsp::Listener,
        fsp::Waker,
        fsp::OpenError,
        fsp::TransferError,
    )>();
}
