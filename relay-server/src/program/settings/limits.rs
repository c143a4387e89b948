//! The relay's limits as settings.

use relay_server::Limits;

use crate::value::{self, Parsed};

pub(super) struct Limit {
    pub(super) name: &'static str,
    pub(super) set: fn(&mut Limits, &str) -> Parsed<()>,
    show: fn(&Limits) -> String,
}

macro_rules! limits {
    ($($field:ident: $parse:ident,)*) => {
        &[$(Limit {
            name: stringify!($field),
            set: |limits, text| value::$parse(text).map(|value| limits.$field = value),
            show: |limits| show::$parse(limits.$field),
        }),*]
    };
}

pub(super) const ALL: &[Limit] = limits! {
    matches: count,
    connections: count,
    memory_bytes: bytes,
    remembered_matches: count,
    seats: count,
    spectators: count,
    ticket_bytes: bytes,
    shortest_tick: duration,
    longest_tick: duration,
    command_bytes: bytes,
    commands_per_second: count,
    bytes_per_second: bytes,
    frame_bytes: bytes,
    aim: duration,
    side_bytes_per_second: bytes,
    snapshot_bytes: bytes,
    repairs: count,
    history_bytes: bytes,
    silence: duration,
    empty_timeout: duration,
    longest_match: duration,
    rooms: count,
    rooms_per_address: count,
    guesses_per_minute: count,
    room_idle: duration,
};

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|limit| limit.name)
}

pub(super) fn help() -> String {
    let defaults = Limits::default();
    let line = |limit: &Limit| format!("  {:<24}{}\n", limit.name, (limit.show)(&defaults));
    ALL.iter().map(line).collect()
}

/// Writes values as the functions of the same names in [`value`](crate::value) read them.
mod show {
    use std::time::Duration;

    use bytesize::ByteSize;

    pub(super) fn count(count: impl ToString) -> String {
        count.to_string()
    }

    pub(super) fn duration(duration: Duration) -> String {
        humantime::format_duration(duration).to_string()
    }

    pub(super) fn bytes(bytes: impl TryInto<u64>) -> String {
        match bytes.try_into().unwrap_or(u64::MAX) {
            bytes if bytes % 1024 == 0 => format!("{:.0}", ByteSize(bytes)).replace(' ', ""),
            bytes => bytes.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_limit_is_a_setting_whose_default_reads_back() {
        let mut limits = Limits::default();
        for limit in ALL {
            (limit.set)(&mut limits, &(limit.show)(&Limits::default())).unwrap();
        }
        assert_eq!(limits, Limits::default());
        assert_eq!(format!("{limits:?}").matches(':').count(), ALL.len());
    }
}
