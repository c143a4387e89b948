//! Matches and replays without a window.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use frame_sync_client::{Client, Event, State, Ticket, verify};

use crate::error::Result;
use crate::logic::{
    Brain, Command, Game, Gamepad, Rules, SHARED_SEATS, SHIPS, Stick, encode, think,
};
use crate::options::Options;
use crate::party::Party;
use crate::session::Session;

const UPDATE_INTERVAL: Duration = Duration::from_millis(16);
/// How much longer than the match a run may take.
const PATIENCE: Duration = Duration::from_secs(60);

/// A bot with a client of its own, which plays as a person would.
struct Player {
    game: Game,
    client: Client,
    /// One for each player on its machine.
    brains: Vec<Brain>,
    party: Party,
    finished: bool,
}

impl Player {
    fn new(client: Client, party: Party, seed: u64, two: bool) -> Self {
        let seeds = [seed, !seed].into_iter().take(1 + usize::from(two));
        Self {
            game: Game::default(),
            client,
            brains: seeds.map(Brain::new).collect(),
            party,
            finished: false,
        }
    }

    fn update(&mut self) -> Result<()> {
        let steps = self.client.update(&mut self.game).steps();
        self.game.take_cues();
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Failed(error) => return Err(error.into()),
                Event::Verdict(verdict) => return Err(format!("desync: {verdict}").into()),
                _ => {}
            }
        }
        match (self.client.state(), self.game.result) {
            (State::Playing, Some(result)) if !self.finished => {
                self.client.finish(&result.to_be_bytes())?;
                self.finished = true;
            }
            (State::Playing, None) if steps > 0 => self.steer()?,
            _ => {}
        }
        Ok(())
    }

    fn steer(&mut self) -> Result<()> {
        if let Some(rules) = self.party.take_rules() {
            self.client.send(&encode(&Command::Rules(rules)))?;
        }
        match self.client.seat().filter(|seat| seat.index() < SHIPS) {
            Some(seat) if self.game.has_rollback() => {
                steer_gamepads(&mut self.game, &mut self.brains, seat.index());
                Ok(())
            }
            Some(seat) => steer(
                &mut self.client,
                &mut self.brains[0],
                &self.game,
                seat.index(),
            ),
            None => Err("the relay's match has more seats than the game has ships".into()),
        }
    }
}

/// Sends what `brain` would do with ship `index`.
pub(crate) fn steer(
    client: &mut Client,
    brain: &mut Brain,
    game: &Game,
    index: usize,
) -> Result<()> {
    let gamepad = gamepad_of(brain, game, index);
    client.hold(&encode(&gamepad.stick))?;
    for command in gamepad.presses() {
        client.send(&encode(&command))?;
    }
    Ok(())
}

/// The same in a match with rollback, for each player of `seat`.
pub(crate) fn steer_gamepads(game: &mut Game, brains: &mut [Brain], seat: usize) {
    for (player, brain) in brains.iter_mut().enumerate() {
        let gamepad = gamepad_of(brain, game, (seat + player * SHARED_SEATS) % SHIPS);
        game.set_gamepad(player, gamepad);
    }
}

fn gamepad_of(brain: &mut Brain, game: &Game, index: usize) -> Gamepad {
    let (stick, dash) = think(brain, &game.world, index);
    let pulse = game.world.step % 32 < 16;
    Gamepad {
        stick: Stick { pulse, ..stick },
        dash,
        tap: false,
    }
}

/// Has bots play one match, and fails unless all end in the same state.
pub(crate) fn play(session: &Session, options: &Options) -> Result<()> {
    let (count, seconds) = (options.bots.unwrap_or(4), options.seconds.unwrap_or(10));
    let rules = Rules {
        seconds,
        drill: true,
        ..Rules::default()
    };
    let mut players = Vec::new();
    for (number, (party, ticket)) in (1..).zip(gather(session, count.into(), rules)?) {
        let name = format!("Bot {number}");
        // Half of them predict, so that a run also shows that prediction changes no outcome.
        let mut config = session.config(&name, number).prediction(number % 2 == 0);
        if let Some(path) = options.record.as_ref().filter(|_| number == 1) {
            config = config.record(path);
        }
        let client = Client::join(ticket.as_str(), config)?;
        players.push(Player::new(client, party, number, session.two));
    }
    log::info!("{count} bots play through {}", session.address);
    let started = Instant::now();
    while !players
        .iter()
        .all(|player| player.client.state().is_final())
    {
        players.iter_mut().try_for_each(Player::update)?;
        let length = Duration::from_secs(players[0].game.world.rules.seconds.into());
        if started.elapsed() > length * 7 / 6 + PATIENCE {
            return Err(format!("the match has not ended after {:.0?}", started.elapsed()).into());
        }
        thread::sleep(UPDATE_INTERVAL);
    }
    let results: Vec<Option<u64>> = players.iter().map(|player| player.game.result).collect();
    agree(&results)?;
    crate::records::report(&players[0].game.world);
    log::info!("all {count} agree");
    Ok(())
}

/// Has the bots enter the room, one after the other, and waits for its start.
fn gather(session: &Session, count: usize, rules: Rules) -> Result<Vec<(Party, Ticket)>> {
    let (mut bots, deadline) = (Vec::<(Party, _)>::new(), Instant::now() + PATIENCE);
    while bots.len() < count || bots.iter().any(|(_, ticket)| Option::is_none(ticket)) {
        let code = bots.last().and_then(|(last, _)| last.room.code());
        if bots.is_empty() || (code.is_some() && bots.len() < count) {
            let room = session.enter(&format!("Bot {}", bots.len() + 1), code)?;
            bots.push((Party::new(room, rules), None));
        }
        for (party, ticket) in bots.iter_mut().filter(|(_, ticket)| ticket.is_none()) {
            *ticket = party.wait(&session.params())?;
            if ticket.is_none() && party.ready() >= count && party.room.can_start() {
                party.start();
            }
        }
        if Instant::now() > deadline {
            return Err(format!("the match has not started after {PATIENCE:?}").into());
        }
        thread::sleep(UPDATE_INTERVAL);
    }
    let started = |(party, ticket): (_, Option<_>)| Some((party, ticket?));
    Ok(bots.into_iter().filter_map(started).collect())
}

fn agree(results: &[Option<u64>]) -> Result<()> {
    if results.contains(&None) {
        Err("the match was cut short".into())
    } else if results.windows(2).any(|pair| pair[0] != pair[1]) {
        Err(format!(
            "the bots' checksums differ: {:016x?}",
            Vec::from_iter(results.iter().flatten())
        )
        .into())
    } else {
        Ok(())
    }
}

/// Runs a replay at full speed, and fails unless it comes to the recorded checksums.
pub(crate) fn replay(path: &Path) -> Result<()> {
    let (replay, mut game) = (crate::records::read_replay(path)?, Game::default());
    let verified = verify(&replay, &mut game)?;
    if replay.result().is_some() {
        verified.check_result(&game.world.checksum().to_be_bytes())?;
    }
    crate::records::report(&game.world);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::agree;

    #[test]
    fn a_run_passes_only_if_every_bot_ends_on_one_checksum() {
        assert!(agree(&[Some(1), Some(1), Some(1)]).is_ok());
        assert!(agree(&[Some(1), Some(1), Some(2)]).is_err());
        assert!(agree(&[None, None]).is_err());
    }
}
