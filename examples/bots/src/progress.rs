//! What is shown while the matches run.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use frame_sync_client::State;
use test_kit::{ms, secs};

use crate::report::one_line;
use crate::team::{News, Team};

/// One line on standard error: redrawn on a terminal, and repeated now and then in a log.
pub(crate) struct Progress {
    length: Duration,
    /// Standard output is kept for the JSON.
    json: bool,
    terminal: bool,
    next: Instant,
    /// The width of the line that is on the terminal.
    drawn: usize,
}

impl Progress {
    pub(crate) fn new(length: Duration, json: bool) -> Self {
        let terminal = io::stderr().is_terminal();
        Self {
            length,
            json,
            terminal,
            next: Instant::now(),
            drawn: 0,
        }
    }

    /// A closed pipe must not end the matches, so what cannot be written is left out.
    pub(crate) fn tell(&mut self, news: News) {
        self.clear();
        let _ = match news {
            News::Verdict(line) if !self.json => writeln!(io::stdout(), "{}", one_line(&line)),
            News::Verdict(line) | News::Note(line) => writeln!(io::stderr(), "{}", one_line(&line)),
        };
    }

    pub(crate) fn show(&mut self, teams: &[Team]) {
        if Instant::now() < self.next {
            return;
        }
        let line = self.line(teams);
        let _ = if self.terminal {
            self.next = Instant::now() + ms(200);
            self.drawn = self.drawn.max(line.len());
            write!(io::stderr(), "\r{line:width$}", width = self.drawn)
        } else {
            self.next = Instant::now() + (self.length / 30).clamp(secs(1), secs(10));
            writeln!(io::stderr(), "{line}")
        };
    }

    pub(crate) fn clear(&mut self) {
        if self.drawn > 0 {
            let _ = write!(
                io::stderr(),
                "\r{:width$}\r",
                "",
                width = std::mem::take(&mut self.drawn)
            );
        }
    }

    fn line(&self, teams: &[Team]) -> String {
        let bots = || teams.iter().flat_map(|team| &team.bots);
        let count = |state| bots().filter(|bot| bot.client.state() == state).count();
        let all = bots().count();
        let Some(time) = teams.iter().filter_map(Team::match_time).min() else {
            return format!(
                "waiting for the start: {} of {all} bots in the lobby",
                count(State::Lobby)
            );
        };
        let frame = bots()
            .filter_map(|bot| bot.game.frame())
            .max()
            .unwrap_or_default();
        let sent: usize = bots().map(|bot| bot.sent_count()).sum();
        format!(
            "{:.0} of {:.0} s: frame {frame}, {} of {all} bots playing, {sent} commands sent",
            time.min(self.length).as_secs_f64(),
            self.length.as_secs_f64(),
            count(State::Playing),
        )
    }
}
