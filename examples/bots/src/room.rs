//! Getting the bots' tickets from a room.

use std::time::Duration;

use frame_sync_client::{Config, Params, RefusalKind, Room, RoomConfig, RoomEvent};

use crate::failure::Failure;
use crate::options::Options;

const POLL: Duration = Duration::from_millis(10);

/// Makes or joins the room, and waits until it starts. Gives each bot's place in it, which must be
/// kept while the match runs, and its ticket.
pub(crate) fn gather(
    options: &Options,
    code: &str,
    (params, players): (Params, usize),
) -> Result<(Vec<Room>, Vec<String>), Failure> {
    let config = |bot: usize| config(options, bot).watch(bot >= players);
    let mut rooms = vec![match code {
        "new" => Room::create(params, config(0))?,
        _ => Room::join(code, config(0))?,
    }];
    let mut tickets = vec![None; players + usize::from(options.spectators)];
    let mut is_unannounced = code == "new";
    while tickets.contains(&None) {
        std::thread::sleep(POLL);
        for (room, ticket) in rooms.iter_mut().zip(&mut tickets) {
            while let Some(event) = room.poll_event() {
                match event {
                    RoomEvent::Started(given) => *ticket = Some(given.as_str().to_owned()),
                    RoomEvent::Failed(error) if ticket.is_none() => return Err(error.into()),
                    RoomEvent::Denied(refusal) if refusal.kind() == RefusalKind::Limit => {
                        return Err(refusal.into());
                    }
                    _ => {}
                }
            }
        }
        // One comes after the other, so that they sit in their order.
        match rooms.last().and_then(Room::code) {
            Some(code) if rooms.len() < tickets.len() => {
                rooms.push(Room::join(&code.to_string(), config(rooms.len()))?);
            }
            Some(code) => {
                if std::mem::take(&mut is_unannounced) {
                    eprintln!("room {code}");
                }
                let waiting = rooms
                    .iter_mut()
                    .zip(&tickets)
                    .filter(|(_, it)| it.is_none());
                waiting.for_each(|(room, _)| start_when_full(room));
            }
            None => {}
        }
    }
    Ok((rooms, tickets.into_iter().flatten().collect()))
}

fn start_when_full(room: &mut Room) {
    let players = room
        .members()
        .iter()
        .filter_map(|member| member.seat)
        .count();
    let is_full = room
        .params()
        .is_some_and(|params| params.seats() == players);
    // A room that is closed has said why.
    let _ = room.set_ready(true);
    if is_full && room.can_start() {
        let _ = room.start();
    }
}

fn config(options: &Options, bot: usize) -> RoomConfig {
    let paths = options.path.iter().cloned();
    let config = RoomConfig::new("bots", "")
        .label(format!("bot {bot} of process {}", std::process::id()))
        .network(paths.fold(Config::default(), Config::path));
    let urls = options
        .web
        .iter()
        .map(String::as_str)
        .chain(std::iter::repeat(""));
    let relays = options.relay.iter().zip(urls);
    relays.fold(config, |config, (address, url)| {
        config.relay(format!("{address} {url}"))
    })
}
