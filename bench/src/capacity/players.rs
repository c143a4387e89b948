//! How many players there are, and how they are grouped.

pub(super) const SEATS: usize = 10;
pub(super) const MAX_PLAYERS: usize = 60_000;

pub(super) fn parse_players(text: &str) -> Result<usize, &'static str> {
    let players = text
        .parse()
        .ok()
        .filter(|players| (1..=MAX_PLAYERS).contains(players) && players % SEATS == 0);
    players.ok_or("give a multiple of 10, up to 60000")
}
