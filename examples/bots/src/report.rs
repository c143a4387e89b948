//! What is printed and written when the matches are over.

use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use test_kit::{Bot, Totals};

use crate::team::{Team, name};

/// With more bots than this, the table has a row for each match instead.
const MAX_ROWS: usize = 140;

/// The figures of one bot, or of several together.
struct Figures {
    totals: Totals,
    stalls: u64,
    bytes_up: u64,
    bytes_down: u64,
    /// `None` if the bots differ, or never began.
    checksum: Option<u64>,
}

impl Figures {
    fn of<'a>(bots: impl Iterator<Item = &'a Bot> + Clone) -> Self {
        let stats = || bots.clone().map(|bot| bot.client.stats());
        let links = || stats().filter_map(|stats| stats.link);
        let mut checksums = bots
            .clone()
            .map(|bot| bot.frame().map(|_| bot.game.state_hash()));
        let first = checksums.next().flatten();
        Self {
            totals: (bots.clone().map(Bot::totals)).fold(Totals::default(), Totals::merge),
            stalls: stats().map(|stats| stats.stalls).sum(),
            bytes_up: links().map(|link| link.bytes_sent).sum(),
            bytes_down: links().map(|link| link.bytes_received).sum(),
            checksum: first.filter(|_| checksums.all(|other| other == first)),
        }
    }

    fn checksum(&self) -> Option<String> {
        self.checksum.map(|checksum| format!("{checksum:016x}"))
    }

    fn row(&self, label: &str) -> String {
        let delay = |percent| {
            self.totals
                .delay_ms(percent)
                .map_or("-".into(), |ms| format!("{ms} ms"))
        };
        row([
            label,
            &self.totals.sent.to_string(),
            &delay(50),
            &delay(99),
            &self.stalls.to_string(),
            &format!("{} ms", self.totals.worst_gap.as_millis()),
            &self.bytes_up.to_string(),
            &self.bytes_down.to_string(),
            &self.checksum().unwrap_or("-".into()),
        ])
    }
}

fn row([label, sent, p50, p99, stalls, gap, up, down, checksum]: [&str; 9]) -> String {
    format!(
        "{label:<10}{sent:>9}{p50:>11}{p99:>11}{stalls:>8}{gap:>11}{up:>11}{down:>12}  {checksum}\n"
    )
}

fn table(teams: &[Team]) -> String {
    let mut text = row([
        "",
        "commands",
        "delay p50",
        "delay p99",
        "stalls",
        "worst gap",
        "bytes up",
        "bytes down",
        "final checksum",
    ]);
    let bots = teams.iter().flat_map(|team| &team.bots);
    let brief = teams.len() > 1 && bots.clone().count() > MAX_ROWS;
    for (index, team) in teams.iter().enumerate() {
        if brief {
            text += &Figures::of(team.bots.iter()).row(&format!("match {index}"));
            continue;
        }
        if teams.len() > 1 {
            let _ = writeln!(text, "match {index}");
        }
        text.extend(
            team.bots
                .iter()
                .map(|bot| Figures::of([bot].into_iter()).row(&name(bot))),
        );
    }
    if teams.len() > 1 {
        text += &Figures::of(bots).row("all");
    }
    text
}

fn bot_json(bot: &Bot) -> Value {
    let figures = Figures::of([bot].into_iter());
    let freeze = |(from, until): (Duration, Duration)| json!({ "from_unix_ms": from.as_millis() as u64, "until_unix_ms": until.as_millis() as u64 });
    let moves = bot
        .events()
        .iter()
        .filter(|(_, event)| matches!(event, frame_sync_client::Event::Moved { .. }));
    json!({
        "name": name(bot),
        "seat": bot.client.seat().map(|seat| seat.0),
        "commands_sent": figures.totals.sent,
        "commands_executed": bot.game.executed_count(),
        "delay_p50_ms": figures.totals.delay_ms(50),
        "delay_p99_ms": figures.totals.delay_ms(99),
        "delay_max_ms": figures.totals.delay_ms(100),
        "stalls": figures.stalls,
        "worst_gap_ms": figures.totals.worst_gap.as_millis() as u64,
        "bytes_up": figures.bytes_up,
        "bytes_down": figures.bytes_down,
        "freezes": figures.totals.freezes.iter().copied().map(freeze).collect::<Vec<_>>(),
        "carrier": bot.client.carrier().map(|carrier| carrier.name()),
        "drops": bot.drops(),
        "moves": moves.count(),
        "frame": bot.frame().map(|frame| frame.0),
        "checksum": figures.checksum(),
    })
}

fn match_json(team: &Team) -> Value {
    let verdict = |verdict: &frame_sync_proto::Verdict| {
        json!({
            "kind": format!("{:?}", verdict.kind).to_lowercase(),
            "frame": verdict.frame.0,
            "seats": verdict.seats.iter().map(|seat| seat.0).collect::<Vec<_>>(),
        })
    };
    json!({
        "match": team.params.match_id(),
        "result": team.bots.iter().find_map(Bot::outcome).map(|outcome| outcome.kind.name()),
        "verdicts": team.verdicts.iter().map(verdict).collect::<Vec<_>>(),
        "bots": team.bots.iter().map(bot_json).collect::<Vec<_>>(),
    })
}

/// Prints the results, and the problems on standard error. Gives whether there were none.
pub(crate) fn print(teams: &[Team], json: bool) -> io::Result<bool> {
    let labelled = |team: &Team| {
        let problems = team.problems().into_iter();
        problems
            .map(|problem| format!("{}{problem}", team.prefix))
            .collect::<Vec<_>>()
    };
    let problems: Vec<String> = teams.iter().flat_map(labelled).collect();
    let bots = || teams.iter().flat_map(|team| &team.bots);
    let text = if json {
        let matches: Vec<_> = teams.iter().map(match_json).collect();
        let report = json!({ "ok": problems.is_empty(), "problems": problems, "matches": matches });
        one_line(&report.to_string()) + "\n"
    } else if problems.is_empty() {
        let sent: usize = bots().map(Bot::sent_count).sum();
        format!(
            "{}ok: the bots agree, and each of {sent} commands ran exactly once\n",
            table(teams)
        )
    } else if bots().any(|bot| bot.frame().is_some()) {
        table(teams)
    } else {
        String::new()
    };
    let printed = io::stdout().write_all(text.as_bytes());
    for problem in &problems {
        let _ = writeln!(io::stderr(), "bots: {}", one_line(problem));
    }
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(problems.is_empty()),
    }
}

pub(crate) fn make_directory(directory: &Path) -> Result<(), String> {
    fs::create_dir_all(directory)
        .map_err(|error| format!("cannot make the directory {directory:?}: {error}"))
}

/// Writes `seat-N.csv` for each player.
pub(crate) fn write_commands(teams: &[Team], directory: &Path) -> Result<(), String> {
    for (index, team) in teams.iter().enumerate() {
        let directory = match teams.len() {
            1 => directory.to_owned(),
            _ => directory.join(format!("match-{index}")),
        };
        make_directory(&directory)?;
        for (seat, bot) in team
            .bots
            .iter()
            .filter_map(|bot| Some((bot.client.seat()?, bot)))
        {
            if bot.game.horizon().0 > 0 {
                return Err(format!(
                    "seat {seat} loaded a snapshot that lacks the early commands; give --out to every `bots` of the match"
                ));
            }
            let mut text = String::from("frame,player,payload_hex\n");
            for command in bot.game.executed() {
                let _ = writeln!(
                    text,
                    "{},{},{}",
                    command.frame,
                    command.seat,
                    hex::encode(command.payload)
                );
            }
            let path = directory.join(format!("seat-{seat}.csv"));
            fs::write(&path, text).map_err(|error| format!("cannot write {path:?}: {error}"))?;
        }
    }
    Ok(())
}

/// Escapes, as JSON does, whatever could begin a new line, steer a terminal or reorder text.
pub(crate) fn one_line(text: &str) -> String {
    let escape = |c: char| {
        let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c.is_control() || reorders {
            true => format!("\\u{:04x}", u32::from(c)),
            false => c.into(),
        }
    };
    text.chars().map(escape).collect()
}
