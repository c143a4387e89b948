//! The promise itself: all that anyone was told is still true at the end.

use std::collections::BTreeMap;

use frame_sync_client::{OutcomeKind, State, verify};
use relay_server::{Event, MatchResult};
use test_kit::{ClientId, Game, Seat};

use super::game::{Chaos, Fault};

pub(super) fn check(chaos: &Chaos) {
    let result = one_final_result(chaos);
    what_operators_were_told(chaos, result);
    what_clients_were_told(chaos, result);
    chaos.world.assert_promise();
    let seat = chaos
        .playing()
        .into_iter()
        .find(|seat| chaos.world.bot(*seat).game.has_ended());
    let seat = seat.expect("no player saw the end");
    pauses_were_asked_for(chaos, seat);
    the_speed_was_asked_for(chaos, seat);
    if !chaos.faults.contains(&Fault::RelayFailsAtEnd) {
        the_replay_is_whole(chaos, seat);
    }
}

fn one_final_result(chaos: &Chaos) -> &MatchResult {
    let mut results = chaos.world.results();
    results.retain(|result| result.outcome.kind != OutcomeKind::Unknown);
    let result = *results.first().expect("the backend has no final result");
    let facts = |r: &MatchResult| {
        (
            r.id(),
            r.outcome.clone(),
            r.frames,
            [r.diverged, r.left, r.removed, r.absent],
        )
    };
    assert!(
        results.iter().all(|other| facts(other) == facts(result)),
        "final results differ: {results:?}"
    );
    let is_forfeit = chaos.faults.contains(&Fault::LoserKilledAtEnd) && chaos.seats == 2;
    assert_eq!(
        result.outcome.kind,
        if is_forfeit {
            OutcomeKind::Forfeit
        } else {
            OutcomeKind::Agreed
        }
    );
    assert_eq!(result.outcome.result.as_deref(), Some(&b"done"[..]));
    assert!(
        result.removed.difference(chaos.out).is_empty(),
        "a seat was removed for nothing"
    );
    result
}

fn what_operators_were_told(chaos: &Chaos, result: &MatchResult) {
    for (_, event) in (0..chaos.relays).flat_map(|relay| chaos.world.relay_events(relay)) {
        if let Event::Kicked { seat, .. } = event {
            assert!(
                result.removed.contains(*seat),
                "the kick of seat {seat} was undone"
            );
        }
    }
}

fn what_clients_were_told(chaos: &Chaos, result: &MatchResult) {
    // Those who are told first hang up, and may leave too few to take the match to another relay.
    let may_miss_the_end = chaos.faults.contains(&Fault::RelayFailsAtEnd);
    for bot in chaos.world.bots() {
        let (state, is_out) = (
            bot.client.state(),
            bot.client
                .seat()
                .is_some_and(|seat| chaos.out.contains(seat)),
        );
        let told = bot.outcome();
        assert!(
            told.is_none_or(|told| *told == result.outcome),
            "a client was told {told:?}"
        );
        if !is_out && state != State::Left {
            assert!(
                may_miss_the_end || (state == State::Ended && told.is_some()),
                "a client was lost"
            );
            assert!(
                state != State::Ended || !bot.game.is_corrupt(),
                "a client ended in another state"
            );
        }
    }
}

/// No pause is in the log more often than it was asked for.
fn pauses_were_asked_for(chaos: &Chaos, witness: Seat) {
    for seat in (0..chaos.seats as u8).map(Seat) {
        let (paused, events) = (
            format!("Paused {{ seat: {seat:?} }}"),
            chaos.world.bot(witness).game.events(),
        );
        let logged = events.filter(|(_, event)| *event == paused).count();
        assert!(
            logged <= chaos.pauses.iter().filter(|by| **by == seat).count(),
            "seat {seat} paused too often"
        );
    }
}

/// All end at one speed. It is a client's last request, unless one who asked is no longer there.
fn the_speed_was_asked_for(chaos: &Chaos, witness: Seat) {
    let world = &chaos.world;
    let speed = world.bot(witness).client.tempo().chosen_speed;
    let mut players = world
        .bots()
        .filter(|bot| bot.game.has_ended() && bot.client.seat().is_some());
    assert!(players.all(|bot| bot.client.tempo().chosen_speed == speed));
    let last: BTreeMap<_, _> = chaos.speeds.iter().copied().collect();
    let stayed = |id: &ClientId| {
        world.ids().contains(id) && world.bot(*id).game.has_ended() && !is_out(chaos, *id)
    };
    let was_asked = match !last.is_empty() && last.keys().all(stayed) {
        true => last.values().any(|asked| *asked == speed),
        false => speed == 100 || chaos.speeds.iter().any(|(_, asked)| *asked == speed),
    };
    assert!(was_asked, "the speed is {speed}, after {:?}", chaos.speeds);
}

fn is_out(chaos: &Chaos, id: ClientId) -> bool {
    let seat = chaos.world.bot(id).client.seat();
    seat.is_some_and(|seat| chaos.out.contains(seat))
}

fn the_replay_is_whole(chaos: &Chaos, witness: Seat) {
    let (world, replay) = (&chaos.world, chaos.world.replay());
    if let Some(save) = &chaos.save {
        let mut game = Game::default().after(save);
        let _ = verify(&replay, &mut game).expect("the replay plays by itself");
        assert_eq!(game.trail().last(), world.bot(witness).game.trail().last());
    }
    let recorded: Vec<_> = replay
        .commands()
        .map(|command| (command.seat, command.payload))
        .collect();
    assert!(
        replay.flaw().is_none() && recorded == world.executed_by(witness),
        "the replay is not whole"
    );
}
