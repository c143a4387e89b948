//! Each Rust listing of the manual, amid what its page takes for granted. Those that stand alone
//! are run, and the rest are compiled. The crates' own READMEs are doctests.

#![cfg(test)]
#![allow(dead_code, non_local_definitions, unused_variables, unused_assignments)]

use frame_sync_client::*;

type Fallible = Result<(), Box<dyn std::error::Error>>;

macro_rules! listing {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"))
    };
}

struct Ui;

impl Ui {
    fn warn(&self, error: SendError) {}
    fn show(&self, event: Event) {}
}

fn draw(game: &impl OperationExecutor, alpha: f32) {}

fn loops(ticket: String, mut input: Option<Vec<u8>>, ui: Ui, mut game: test_kit::Game) -> Fallible {
    listing!("README-1");
    listing!("integrating-2");
    Ok(())
}

fn paths() {
    listing!("paths-1");
}

fn logic() {
    struct Game;
    impl Game {
        fn new(seed: u64, data: &str) -> Self {
            Self
        }
        fn spawn(&mut self, seat: Seat, loadout: &[u8]) {}
        fn apply(&mut self, seat: Seat, command: &[u8]) {}
        fn advance(&mut self) {}
    }
    listing!("integrating-1");
}

fn snapshots() {
    struct Game;
    impl Game {
        fn reset(&mut self, start: &Start) {}
        fn advance(&mut self, step: &Step<'_>) {}
        fn hash(&self) -> u64 {
            0
        }
        fn encode(&self, out: &mut Vec<u8>) {
            out.push(0);
        }
        fn decode(&mut self, bytes: &[u8]) -> Fallible {
            Ok(())
        }
    }
    listing!("integrating-4");
}

fn rollback(ticket: String) -> Fallible {
    #[derive(Clone, Default)]
    struct World;
    #[derive(Clone, PartialEq)]
    enum Sound {
        Knockout { winner: u8 },
        Punch,
    }
    struct Pad;
    struct Audio;
    impl World {
        fn new(seed: u64) -> Self {
            Self
        }
        fn advance(&mut self, pads: [Pad; 2]) -> Vec<Sound> {
            Vec::new()
        }
    }
    impl Pad {
        fn decode(bytes: &[u8]) -> Self {
            Self
        }
        fn take(&mut self) -> [u8; 2] {
            [0; 2]
        }
    }
    impl Audio {
        fn play(&self, sound: Sound) {}
        fn stop(&self, sound: Sound) {}
    }
    fn poll_gamepads(pads: &mut Vec<Pad>) {
        pads.push(Pad);
    }
    listing!("rollback-1");
    // A listing is a block, so the loop cannot name that one's game.
    struct Played {
        pads: Vec<Pad>,
        sounds: Effects<Sound>,
    }
    impl OperationExecutor for Played {
        fn start(&mut self, _: &Start) {}
        fn execute(&mut self, _: &Step<'_>) {}
    }
    let (pads, sounds, audio) = (Vec::new(), Effects::default(), Audio);
    let mut game = Played { pads, sounds };
    listing!("rollback-2");
    Ok(())
}

fn pausing(mut client: Client) -> Fallible {
    listing!("integrating-3");
    Ok(())
}

fn checker() -> Fallible {
    use test_kit::Game;
    listing!("desyncs-2");
    Ok(())
}

fn description() {
    struct Game {
        world: Vec<u32>,
    }
    listing!("desyncs-1");
}

fn lan(
    mut room: Room,
    config: RoomConfig,
    params: Params,
    button: fn(&str, &str) -> bool,
) -> Fallible {
    #[allow(unused_mut)]
    {
        listing!("lan-1");
    }
    listing!("lan-2");
    Ok(())
}

fn rooms(typed_code: Option<&str>, is_ready_ticked: fn() -> bool) -> Fallible {
    fn show_lobby(code: Option<RoomCode>, members: Vec<Member>) {}
    let is_start_pressed = is_ready_ticked;
    listing!("rooms-1");
    Ok(())
}

fn saved_games(mut client: Client, ticket: String) -> Fallible {
    listing!("strategy-1");
    listing!("strategy-2");
    Ok(())
}

trait Decided: OperationExecutor {
    fn result(&self) -> Vec<u8>;
}

fn replays(path: &str, mut game: impl Decided) -> Fallible {
    listing!("replays-1");
    Ok(())
}

#[test]
fn the_world_of_the_page_on_bots_plays_to_its_end() {
    use test_kit::{Link, Script, World, secs};
    listing!("bots-1");
}
