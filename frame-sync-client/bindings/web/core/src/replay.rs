//! Reading replays and saved games, and running a replay straight through a game.

use frame_sync_client::{Checker, Replay, Rerun, Verifier};
use wasm_bindgen::prelude::*;

use crate::error::{Result, fault};
use crate::value::{list, name, object};
use crate::{options, task};

pub(crate) fn read(bytes: Vec<u8>) -> Result<Replay> {
    Replay::from_bytes(bytes).map_err(|error| fault("replay", error))
}

#[wasm_bindgen]
pub fn read_replay(bytes: Vec<u8>) -> Result<JsValue> {
    let replay = read(bytes)?;
    let commands = replay.commands().map(|it| {
        object! { frame: it.frame, seat: it.seat, payload: it.payload, held: it.held }
    });
    let checksums = replay.checksums().map(|(frame, checksum)| {
        object! { frame: frame, checksum: JsValue::from(checksum) }
    });
    Ok(object! {
        params: replay.params(),
        frameCount: replay.frame_count(),
        commands: list(commands),
        checksums: list(checksums),
        result: replay.result(),
        endReason: replay.end_reason().map(|reason| name(&reason)),
        flaw: replay.flaw().map(|flaw| flaw.to_string()),
    })
}

#[wasm_bindgen]
pub fn read_saved_game(bytes: Vec<u8>) -> Result<JsValue> {
    let save = options::saved_game(bytes)?;
    Ok(object! {
        id: save.id().to_string(),
        params: &save.params_for(save.params().match_id()),
        steps: save.steps(),
        seats: save.seats(),
    })
}

enum Kind {
    Verify(Verifier),
    Determinism(Checker),
}

/// A check of a replay, which gives tasks as a client does.
#[wasm_bindgen]
pub struct Check(Kind);

#[wasm_bindgen]
impl Check {
    pub fn verify(replay: Vec<u8>, rollback: bool) -> Result<Check> {
        Ok(Self(Kind::Verify(Verifier::new(&read(replay)?, rollback))))
    }

    pub fn determinism(replay: Vec<u8>, snapshots: bool, rollback: bool) -> Result<Check> {
        let checker = Checker::new(&read(replay)?, snapshots, rollback);
        Ok(Self(Kind::Determinism(checker)))
    }

    fn rerun(&mut self) -> &mut dyn Rerun {
        match &mut self.0 {
            Kind::Verify(verifier) => verifier,
            Kind::Determinism(checker) => checker,
        }
    }

    /// The next task, which instance of the game it is for, and whether that must be made anew.
    pub fn next_task(&mut self) -> JsValue {
        let rerun = self.rerun();
        match rerun.advance().then(|| rerun.task()).flatten() {
            Some((it, game, is_new)) => {
                object! { task: task::describe(it), game: game, isNew: is_new }
            }
            None => JsValue::UNDEFINED,
        }
    }

    pub fn answer(&mut self, value: JsValue) -> Result {
        task::answer(self.rerun().task().map(|(task, ..)| task), value)
    }

    pub fn finding(&self) -> Result {
        match &self.0 {
            Kind::Verify(it) => it.finding().map_err(|error| fault("unverified", error)),
            Kind::Determinism(it) => it
                .finding()
                .map_err(|error| fault("nondeterministic", error)),
        }
    }
}
