//! The promise of lockstep, as a check: all run the same frames, and each player's commands are in
//! them exactly once and in order.

use frame_sync_client::{CommandOutcome, Event};
use frame_sync_proto::{Frame, Seat};

use crate::{Bot, Executed, Sent};

/// Checks the promise for the clients of one match, given in the order in which they joined, each
/// with whether it is still in the match. Says what is wrong.
///
/// A client that is out may have been on a history that the match has left. All that holds for it
/// is that the log has the first so many of its commands.
pub fn check_promise(clients: &[(&Bot, bool)]) -> Result<(), String> {
    let witnesses = clients
        .iter()
        .filter(|(_, is_in)| *is_in)
        .map(|(bot, _)| *bot);
    let Some(furthest) = witnesses.clone().max_by_key(|bot| bot.game.frame()) else {
        return Err("no client is left in the match".into());
    };
    for bot in witnesses {
        same_frames(bot, furthest)
            .map_err(|why| format!("{} and {} {why}", name(bot), name(furthest)))?;
    }
    let mut seats: Vec<Seat> = clients
        .iter()
        .filter_map(|(bot, _)| bot.client.seat())
        .collect();
    seats.sort_unstable();
    seats.dedup();
    for seat in seats {
        let holds = |(bot, _): &(&Bot, bool)| bot.client.seat() == Some(seat);
        let holders: Vec<_> = clients.iter().copied().filter(holds).collect();
        let from = first_known_frame(holders[0].0);
        let own = |command: &Executed<'_>| command.seat == seat && command.frame >= from;
        let log: Vec<_> = furthest.game.executed().filter(own).collect();
        exactly_once(&holders, &log).map_err(|why| format!("seat {seat}: {why}"))?;
    }
    Ok(())
}

/// What a seat gave before its first known holder, in another process, cannot be checked.
fn first_known_frame(holder: &Bot) -> Frame {
    match holder.sent().first().and_then(|sent| sent.outcome) {
        _ if holder.inherited == 0 => Frame(0),
        Some(CommandOutcome::Executed { frame, .. }) => frame,
        _ => Frame(u32::MAX),
    }
}

fn name(bot: &Bot) -> String {
    match bot.client.seat() {
        Some(seat) => format!("seat {seat}"),
        None => "an onlooker".into(),
    }
}

fn same_frames(bot: &Bot, furthest: &Bot) -> Result<(), String> {
    let (game, other) = (&bot.game, &furthest.game);
    let differ = |(a, b): (&Option<u64>, &Option<u64>)| a.zip(*b).is_some_and(|(a, b)| a != b);
    if let Some(frame) = game.trail().iter().zip(other.trail()).position(differ) {
        return Err(format!("ran different frames from frame {frame} on"));
    }
    let expected = other
        .executed()
        .take_while(|command| Some(command.frame) <= game.frame());
    if !game.executed().eq(expected) {
        return Err("executed different commands".into());
    }
    if game.has_ended() && game.trail().last() != other.trail().last() {
        return Err("ended differently".into());
    }
    Ok(())
}

/// Whether `log` is the commands of each of a seat's holders in turn.
fn exactly_once(holders: &[(&Bot, bool)], log: &[Executed<'_>]) -> Result<(), String> {
    let Some(((holder, is_in), later)) = holders.split_first() else {
        return match log.first() {
            None => Ok(()),
            Some(extra) => Err(format!(
                "{extra:?} is repeated, out of order or was never sent"
            )),
        };
    };
    let sent = holder
        .sent()
        .iter()
        .filter(|sent| sent.outcome != Some(CommandOutcome::Discarded));
    let pairs = sent.clone().zip(log);
    let common = pairs
        .clone()
        .take_while(|(sent, logged)| sent.payload == logged.payload)
        .count();
    if !is_in {
        // Payloads may repeat, so the longest match need not be where this holder stopped.
        let longest = exactly_once(later, &log[common..]);
        let shorter = || (0..common).any(|taken| exactly_once(later, &log[taken..]).is_ok());
        return if longest.is_ok() || shorter() {
            Ok(())
        } else {
            longest
        };
    }
    if let Some(lost) = sent.clone().nth(common) {
        return Err(format!(
            "the log lacks {lost:?}; in its place is {:?}",
            log.get(common)
        ));
    }
    // A command that is sent again after a rewind keeps the outcome that it had.
    let rewound = holder.time_of(|event| *event == Event::Rewound).is_some();
    let told = |(sent, logged): &(&Sent, &Executed<'_>)| match sent.outcome {
        Some(CommandOutcome::Executed { frame, .. }) => rewound || frame == logged.frame,
        outcome => outcome == Some(CommandOutcome::Unknown),
    };
    match pairs.clone().find(|pair| !told(pair)) {
        Some((sent, logged)) => Err(format!("{sent:?} ran in frame {}", logged.frame)),
        None => exactly_once(later, &log[common..]),
    }
}
