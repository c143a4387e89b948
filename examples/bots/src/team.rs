//! The bots that this process has in one match.

use std::sync::Arc;
use std::time::{Duration, Instant};

use frame_sync_client::{Client, Config, Event, State};
use frame_sync_proto::{Frame, Params, Role, Verdict, VerdictKind};
use test_kit::{Bot, Game, Rng, Script, Totals, check_and_forget, check_promise, secs};

use crate::failure::Failure;
use crate::options::Options;
use crate::plan::{Pass, Plan};

/// How long the bots wait past the script's end for a repair, and then for other players to finish.
const PATIENCE: Duration = secs(30);
/// How far back the bots keep records. Older ones are checked and dropped, this much at a time.
const MEMORY: Duration = secs(60);
/// The frames that all clients together keep, for repairs and changes of relay.
const HISTORY_BYTES: usize = 512 << 20;

/// Something to tell the user at once.
pub(crate) enum News {
    Verdict(String),
    Note(String),
}

pub(crate) struct Team {
    pub(crate) params: Params,
    pub(crate) bots: Vec<Bot>,
    /// Each verdict once, however many bots heard it.
    pub(crate) verdicts: Vec<Verdict>,
    /// What the lines about this match begin with.
    pub(crate) prefix: String,
    length: Duration,
    /// `None` stands for the random commands of `script_seed`.
    script: Option<Arc<Script>>,
    script_seed: u64,
    /// `--out` needs every record.
    forgets: bool,
    /// The first fault in the records that have been dropped.
    past_fault: Option<String>,
    desyncs: Vec<(test_kit::Seat, Frame)>,
    /// For each bot, how many of its events have been looked at, and whether it has its part.
    cursors: Vec<(usize, bool)>,
    finished: Option<Instant>,
}

impl Team {
    pub(crate) fn join(options: &Options, plan: &Plan, index: usize) -> Result<Self, Failure> {
        let fixture = &plan.fixtures[index];
        let params = fixture.params.clone();
        let mut seeds = Rng::new(Rng::new(options.seed).next_u64() ^ index as u64);
        let script_seed = seeds.next_u64();
        let mut game = Game::default().with_ballast(options.ballast as usize);
        if options.no_snapshots {
            game = game.without_snapshots();
        }
        let mut config = options
            .path
            .iter()
            .cloned()
            .fold(Config::default(), Config::path);
        config = options.dump_dir.iter().fold(config, Config::dump_dir);
        if !options.no_snapshots {
            config = config.max_history((HISTORY_BYTES / plan.bots()).clamp(1 << 20, 72 << 20));
        }
        let mut bots = Vec::new();
        for pass in &fixture.passes {
            let config = match options.link.as_deref() {
                Some([first, second @ ..]) => {
                    let config = config.clone().link(first.clone(), seeds.next_u64());
                    second.iter().cloned().fold(config, Config::second_link)
                }
                _ => config.clone(),
            };
            let client = match pass {
                Pass::Ticket(ticket) => Client::join(ticket.as_str(), config),
                Pass::Open { relay, player } => {
                    Client::join_open(relay, params.clone(), player, config)
                }
            };
            bots.push(Bot::new(client?, game.clone()));
        }
        Ok(Self {
            cursors: vec![(0, false); bots.len()],
            bots,
            verdicts: Vec::new(),
            prefix: match plan.fixtures.len() {
                1 => String::new(),
                _ => format!("match {index}: "),
            },
            length: plan.length,
            script: plan.script.clone(),
            script_seed,
            forgets: options.out.is_none(),
            past_fault: None,
            desyncs: options.desync.clone(),
            finished: None,
            params,
        })
    }

    /// `origin` is one moment, as an instant and as the time since 1970, in which the bots keep records.
    pub(crate) fn update(&mut self, origin: (Instant, Duration), tell: &mut dyn FnMut(News)) {
        for index in 0..self.bots.len() {
            self.cast(index);
            let now = Instant::now();
            self.bots[index].update(now, origin.1 + (now - origin.0));
            self.pass_on_events(index, tell);
        }
        self.forget();
        if self.finished.is_none() && self.is_through() {
            self.finished = Some(Instant::now());
            let last = self.last_frame();
            for bot in &mut self.bots {
                let result = format!("{:016x}", bot.game.result(last));
                // Spectators have no say, and a client that has failed has said why.
                let _ = bot.client.finish(result.as_bytes());
            }
        }
    }

    /// Checks and drops old records when that is due, or when a repair has changed which a bot has.
    fn forget(&mut self) {
        let (memory, last) = (self.params.frames_in(MEMORY), self.last_frame());
        let bots = self.bots.iter_mut();
        let mut bots: Vec<_> = bots
            .filter(|bot| bot.client.state() != State::Failed)
            .collect();
        let Some(slowest) = bots.iter().map(|bot| bot.game.frame()).min().flatten() else {
            return;
        };
        let due = (slowest.0.min(last.0) / memory).saturating_sub(1) * memory;
        let horizons = bots.iter().map(|bot| bot.game.horizon());
        let before = horizons.fold(Frame(if self.forgets { due } else { 0 }), Frame::max);
        if before <= slowest && bots.iter().any(|bot| bot.game.horizon() < before) {
            let fault = check_and_forget(&mut bots, before).err();
            self.past_fault = self.past_fault.take().or(fault);
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        let patience = PATIENCE + self.params.spectator_delay();
        self.bots.iter().all(Bot::is_over)
            || self.finished.is_some_and(|at| at.elapsed() > patience)
    }

    /// Says goodbye to a match that goes on without these bots.
    pub(crate) fn leave(&mut self) {
        self.bots
            .iter_mut()
            .filter(|bot| !bot.is_over())
            .for_each(|bot| bot.client.leave());
    }

    /// The time since the match began.
    pub(crate) fn match_time(&self) -> Option<Duration> {
        let now = Instant::now();
        self.bots.iter().filter_map(|bot| bot.match_time(now)).max()
    }

    /// All that keeps the match from being clean.
    pub(crate) fn problems(&self) -> Vec<String> {
        let own = self
            .bots
            .iter()
            .filter_map(|bot| Some(format!("{}: {}", name(bot), problem(bot)?)));
        let mut problems: Vec<_> = own.chain(self.past_fault.clone()).collect();
        let is_in = |bot: &Bot| bot.client.state() != State::Failed;
        if self.bots.iter().any(is_in) {
            let clients: Vec<_> = self.bots.iter().map(|bot| (bot, is_in(bot))).collect();
            problems.extend(check_promise(&clients).err());
        }
        let disputed = self
            .verdicts
            .iter()
            .any(|verdict| verdict.kind == VerdictKind::Disputed);
        if problems.is_empty() && disputed {
            problems.push("the players' states differ, and no majority says whose is right".into());
        }
        problems
    }

    /// Gives a bot its part once it knows its seat, which on an open relay takes a round trip.
    fn cast(&mut self, index: usize) {
        let (bot, (_, cast)) = (&mut self.bots[index], &mut self.cursors[index]);
        if !*cast && let Some(seat) = bot.client.seat() {
            *cast = true;
            match self.script.clone() {
                Some(script) => bot.set_cues((0..script.cues().len()).filter_map(move |index| {
                    Some(&script.cues()[index])
                        .filter(|cue| cue.seat == seat)
                        .cloned()
                })),
                None => bot.set_cues(Script::random_part(seat, self.length, self.script_seed)),
            }
            for (_, frame) in self.desyncs.iter().filter(|(named, _)| *named == seat) {
                bot.game.corrupt_at(*frame, seat.0.into());
            }
        }
    }

    fn pass_on_events(&mut self, index: usize, tell: &mut dyn FnMut(News)) {
        let (bot, (seen, _)) = (&self.bots[index], &mut self.cursors[index]);
        let new = &bot.events()[std::mem::replace(seen, bot.events().len())..];
        for (_, event) in new {
            let note = match event {
                Event::Verdict(verdict) if !self.verdicts.contains(verdict) => {
                    self.verdicts.push(*verdict);
                    tell(News::Verdict(format!("{}{verdict}", self.prefix)));
                    continue;
                }
                Event::Repaired {
                    snapshot: Some(frame),
                    ..
                } => format!("is repaired by a snapshot of frame {frame}"),
                Event::Repaired { .. } => "is repaired by replaying the match".into(),
                Event::SnapshotRejected => "rejected a snapshot".into(),
                Event::Moved { relay, .. } if index == 0 => {
                    format!("followed the match to {relay}")
                }
                _ => continue,
            };
            tell(News::Note(format!("{}{} {note}", self.prefix, name(bot))));
        }
    }

    /// The frame at which the script ends. All bots report the state of the game there.
    fn last_frame(&self) -> Frame {
        Frame(self.params.frames_in(self.length))
    }

    /// Whether the script has been played, and any desync has been found and dealt with.
    fn is_through(&self) -> bool {
        let players = self
            .bots
            .iter()
            .filter(|bot| !bot.is_over() && bot.client.role() != Some(Role::Spectator));
        let played = |bot: &Bot| bot.is_settled() && bot.game.frame() > Some(self.last_frame());
        let past_repair = self
            .verdicts
            .last()
            .is_some_and(|verdict| verdict.kind == VerdictKind::Disputed)
            || self.match_time() > Some(self.length + PATIENCE);
        let watching = || self.bots.iter().all(|bot| bot.is_over() || played(bot));
        let is_sound = |bot: &Bot| past_repair || !bot.game.is_corrupt();
        match players.clone().next() {
            Some(_) => players.clone().all(|bot| played(bot) && is_sound(bot)),
            None => watching(),
        }
    }
}

pub(crate) fn name(bot: &Bot) -> String {
    match bot.client.role() {
        Some(Role::Player(seat)) => format!("seat {seat}"),
        Some(Role::Referee) => "referee".into(),
        Some(_) => "spectator".into(),
        None => "no seat".into(),
    }
}

fn problem(bot: &Bot) -> Option<String> {
    let ending = bot.events().iter().find_map(|(_, event)| match event {
        Event::Failed(error) => Some(error.to_string()),
        Event::Ended { reason, .. } if !bot.is_settled() || bot.game.frame().is_none() => Some(
            format!("the match ended before the script did, because {reason}"),
        ),
        _ => None,
    });
    let refused = || {
        Some(format!(
            "a command of the script was not sent: {}",
            bot.refused().first()?
        ))
    };
    let Totals { sent, executed, .. } = bot.totals();
    let lost =
        || (executed < sent).then(|| format!("{} of {sent} commands were lost", sent - executed));
    let corrupt = || {
        bot.game
            .is_corrupt()
            .then(|| "it ended in another state than the rest".into())
    };
    ending.or_else(refused).or_else(lost).or_else(corrupt)
}
