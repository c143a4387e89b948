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

fn pausing(mut client: Client) -> Fallible {
    listing!("integrating-3");
    Ok(())
}

fn checker() -> Fallible {
    use test_kit::Game;
    listing!("integrating-5");
    Ok(())
}

fn lan(mut client: Client, params: Params, button: fn(&str, &str) -> bool) -> Fallible {
    #[allow(unused_mut)]
    {
        listing!("lan-1");
    }
    listing!("lan-2");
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
