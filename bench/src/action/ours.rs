//! A trial on real clients and a real relay.

use frame_sync_client::Config;
use test_kit::action::{Accuracy, ActionWorld, Fighter, Pads};
use test_kit::{Seat, World};

use super::trial::{Counts, TAIL, Trial};

/// How the game gives its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Rollback,
    /// `hold`, with prediction and snapshots.
    Hold,
}

pub(super) fn world(trial: &Trial, mode: Mode) -> ActionWorld {
    let game = |(pads, _): &(Pads, _)| match Fighter::new([pads.clone()]).until(trial.end) {
        game if mode == Mode::Hold => game.holding(),
        game => game,
    };
    let config = match mode {
        Mode::Rollback => Config::default(),
        Mode::Hold => Config::default().prediction(true),
    };
    let scenario = World::with_players(trial.players.len()).client_config(config);
    let games = trial.players.iter().map(game).collect();
    let mut action = ActionWorld::new(scenario, trial.seed, games);
    for (player, (_, link)) in action.players.iter().zip(&trial.players) {
        action.world.set_link(player.id, link.clone());
    }
    action
}

pub(super) fn play(trial: &Trial, mode: Mode) -> Vec<(Accuracy, Counts)> {
    let mut action = world(trial, mode);
    let mut counts_at = |step| {
        action.run_to(step);
        let ActionWorld { world, players } = &mut action;
        let counts = players[..trial.measured].iter().map(|player| {
            let (host, stats) = (world.host(player.id), world.client(player.id).stats());
            let mut tally = player.game.tally;
            // Such a game loads to run confirmed steps too, so it cannot tell a rollback itself.
            if mode == Mode::Hold {
                (tally.rollbacks, tally.undone_steps) = (stats.rollbacks, stats.undone_steps);
            }
            Counts {
                stalled: stats.stalled_updates,
                ..Counts::read(tally, world.network(), host)
            }
        });
        counts.collect::<Vec<_>>()
    };
    let (first, last) = (counts_at(Pads::FIRST), counts_at(trial.end));
    action.run_to(trial.end + TAIL);
    let figures = |seat: usize| {
        // As another player saw it.
        let witness = &action.players[(seat + 1) % trial.players.len()].game;
        let confirmed = witness.pads_of(Seat(seat as u8), 0);
        let accuracy = trial.players[seat].0.accuracy(trial.end, &confirmed);
        (accuracy, last[seat].since(first[seat]))
    };
    (0..trial.measured).map(figures).collect()
}
