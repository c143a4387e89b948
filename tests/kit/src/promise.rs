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

/// Checks the promise for the frames before `before`, and then has the bots drop their records of
/// them, so that a long match takes level memory. All of them must have run those frames.
///
/// A repair moves a game's [horizon](crate::Game::horizon), so call this once more, with the
/// furthest one, before [`check_promise`].
pub fn check_and_forget(bots: &mut [&mut Bot], before: Frame) -> Result<(), String> {
    let horizons = bots.iter().map(|bot| bot.game.horizon());
    let horizon = horizons.max().unwrap_or_default();
    let forget = |bots: &mut [&mut Bot], before| {
        let outcomes = bots.iter_mut().map(|bot| bot.forget(before));
        outcomes.fold(Ok(()), Result::and)
    };
    let aligned = forget(bots, horizon);
    let before = before.max(horizon);
    let agreed = bots.windows(2).try_for_each(|pair| {
        let [one, other] = [&pair[0].game, &pair[1].game];
        let old = |command: &Executed<'_>| command.frame < before;
        let trails = one.trail().iter().zip(other.trail());
        let mut hashes = trails.take((before.0 - horizon.0) as usize);
        let same = hashes.all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
            && (one.executed().take_while(old)).eq(other.executed().take_while(old));
        same.then_some(()).ok_or_else(|| {
            let (one, other) = (name(pair[0]), name(pair[1]));
            format!("{one} and {other} ran different frames before frame {before}")
        })
    });
    aligned.and(agreed).and(forget(bots, before))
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
        let frame = frame + game.horizon().0 as usize;
        return Err(format!("ran different frames from frame {frame} on"));
    }
    let expected = other
        .executed()
        .take_while(|command| Some(command.frame) <= game.frame());
    if !game.executed().eq(expected) {
        return Err("executed different commands".into());
    }
    if game.has_ended() && game.frame() != other.frame() {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Link, Script, World, secs};

    const SEATS: [Seat; 3] = [Seat(0), Seat(1), Seat(2)];

    fn forget(world: &mut World, before: u32) -> Result<(), String> {
        let mut bots: Vec<_> = world.bots_mut().collect();
        check_and_forget(&mut bots, Frame(before))
    }

    #[test]
    fn bots_that_forget_hold_little_and_end_with_the_same_figures() {
        let play = |forgets: bool| {
            let mut world = World::with_players(3).link(Link::lte()).start();
            world.play(&Script::random(3, secs(60), 1));
            for round in 0..6 {
                world.run(secs(10));
                if forgets {
                    forget(&mut world, round * 150).unwrap();
                    let bot = world.bot(Seat(0));
                    assert!(bot.sent().len() < 100 && bot.game.executed().count() < 300);
                    assert!(bot.game.trail().len() < 200);
                }
            }
            world.finish();
            SEATS.map(|seat| {
                let (bot, last) = (world.bot(seat), Frame(u32::MAX));
                (
                    bot.totals(),
                    bot.game.executed_count(),
                    bot.game.result(last),
                )
            })
        };
        assert_eq!(play(true), play(false));
    }

    #[test]
    fn a_bot_that_has_forgotten_can_be_repaired() {
        let mut world = World::with_players(3).start();
        world.play(&Script::random(3, secs(25), 1));
        world.run(secs(10));
        forget(&mut world, 100).unwrap();
        world.desync(Seat(2));
        world.run(secs(10));
        assert!(!world.bot(Seat(2)).game.is_corrupt());
        forget(&mut world, 250).unwrap();
        world.finish();
    }

    #[test]
    fn a_command_that_was_never_sent_is_found_before_it_is_forgotten() {
        let mut world = World::with_players(2).start();
        world.bot_mut(Seat(0)).client.send(b"unrecorded").unwrap();
        world.run(secs(3));
        assert!(forget(&mut world, 30).unwrap_err().starts_with("seat 0"));
    }
}
