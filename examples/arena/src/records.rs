//! Reads the replay of a match, and prints its result.

use std::io::Write;

use crate::logic;

#[cfg(not(target_family = "wasm"))]
pub(crate) fn read_replay(
    path: &std::path::Path,
) -> crate::error::Result<frame_sync_client::Replay> {
    let named = |error: &dyn std::fmt::Display| format!("cannot play {path:?}: {error}");
    let replay = frame_sync_client::Replay::read(path).map_err(|error| named(&error))?;
    let build = replay.params().build();
    if build != logic::BUILD {
        return Err(named(&format!(
            "it was recorded by {build:?}, and this is {:?}",
            logic::BUILD
        ))
        .into());
    }
    Ok(replay)
}

/// Prints how a match came out. Everyone who played or replays it prints the same.
pub(crate) fn report(world: &logic::World) {
    let score =
        |index: usize| format!("{:?} {}", world.ships[index].name, world.ships[index].score);
    let scores: Vec<String> = world.standings().into_iter().map(score).collect();
    let (step, checksum) = (world.step, world.checksum());
    // A closed pipe is no reason to end a game.
    let _ = writeln!(
        std::io::stdout(),
        "checksum {checksum:016x} after {step} steps: {}",
        scores.join(", ")
    );
}
