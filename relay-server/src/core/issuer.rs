//! Signs tickets for whoever asks, on an open relay.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Notice, Reader, Request, close_code};
use frame_sync_proto::{Claims, Params, Refusal, RefusalKind, Role, Seat, Secret, Ticket};
use fsp::ConnectionId;

use super::admission::{
    check_agreement, check_limit, check_params, check_room, check_version, full, protocol,
};
use super::context::Context;
use super::matches::Match;
use super::table::MatchTable;

/// How long a seat is kept for the holder of a ticket that has not been used.
const RESERVATION: Duration = Duration::from_secs(10);
/// How long a connection without a ticket has to ask for one.
const WAIT: Duration = Duration::from_secs(5);
const TICKET_LIFE: Duration = Duration::from_secs(300);
const MAX_NAME: usize = 100;

/// The players who asked for one room by its name, and the match that they share.
struct Room {
    params: Params,
    /// For each seat, the token of the request that it was last given to, and when.
    seats: Vec<Option<(u64, Instant)>>,
    used_at: Instant,
}

pub(super) struct TicketIssuer {
    secret: Secret,
    rooms: BTreeMap<String, Room>,
    /// Connections without a ticket, and when each must have gone.
    waiting: VecDeque<(Instant, ConnectionId)>,
}

impl TicketIssuer {
    pub(super) fn new(seed: [u8; 32]) -> Self {
        // Its name keeps it from standing in for an operator's secret.
        Self {
            secret: Secret::from_key(&seed).with_id("open"),
            rooms: BTreeMap::new(),
            waiting: VecDeque::new(),
        }
    }

    pub(super) fn secret(&self) -> &Secret {
        &self.secret
    }

    pub(super) fn admit(&mut self, now: Instant, id: ConnectionId) {
        self.waiting.push_back((now + WAIT, id));
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.waiting.front().map(|(until, _)| *until)
    }

    pub(super) fn sweep(&mut self, cx: &mut Context) {
        while let Some((_, id)) = self.waiting.pop_front_if(|(until, _)| *until <= cx.now) {
            cx.hang_up(id, close_code::DONE);
        }
    }

    pub(super) fn shut_down(&self, cx: &mut Context) {
        for (_, id) in &self.waiting {
            cx.endpoint
                .close(*id, close_code::RETRY, "the relay is shutting down");
        }
    }

    pub(super) fn take(
        &mut self,
        cx: &mut Context,
        table: &MatchTable,
        id: ConnectionId,
        message: &[u8],
    ) {
        let answered = match Reader::new(message).get().map_err(protocol) {
            Ok(Request::Hello { version }) => check_version(version),
            Ok(Request::Ticket {
                params,
                player,
                token,
                relay,
            }) => self
                .issue(cx, table, &params, (player, token), relay)
                .map(|ticket| {
                    cx.notify(
                        id,
                        &Notice::Ticket {
                            ticket: ticket.as_str(),
                        },
                    )
                }),
            other => other.map(drop),
        };
        if let Err(refusal) = answered {
            cx.refuse(id, refusal);
        }
    }

    /// A ticket for `player` in the room that the match id of `asked` names. The first to ask sets
    /// the parameters; once that match is over, the next to ask opens another. The player's name is
    /// only a label: it is the ticket that leads back to a seat.
    fn issue(
        &mut self,
        cx: &mut Context,
        table: &MatchTable,
        asked: &Params,
        (player, token): (&str, u64),
        relay: &str,
    ) -> Result<Ticket, Refusal> {
        let bad = |message: String| Refusal::new(RefusalKind::BadTicket, message);
        asked.check().map_err(bad)?;
        check_params(cx, asked)?;
        check_limit(
            "the length of the room's name",
            asked.match_id().len(),
            MAX_NAME,
        )?;
        check_limit("the length of the player's name", player.len(), MAX_NAME)?;
        self.rooms
            .retain(|_, room| match table.get(room.params.match_id()) {
                Some(carried) => carried.log().checkpoint.ended.is_none(),
                None => {
                    let ended = cx
                        .tombstones
                        .get(room.params.match_id(), cx.wall_time())
                        .is_some();
                    !ended && cx.now < room.used_at + RESERVATION
                }
            });
        if !self.rooms.contains_key(asked.match_id()) {
            check_room(cx)?;
            if self.rooms.len() >= cx.limits.matches {
                return Err(full(&format!(
                    "it has reached its limit of {} rooms",
                    cx.limits.matches
                )));
            }
        }
        let room = self
            .rooms
            .entry(asked.match_id().to_owned())
            .or_insert_with(|| {
                let match_id = format!("{}#{:08x}", asked.match_id(), cx.random.number() as u32);
                Room {
                    params: asked.clone().with_match_id(match_id),
                    seats: vec![None; asked.seats()],
                    used_at: cx.now,
                }
            });
        check_agreement(&room.params.clone().with_build(asked.build()), &room.params)?;
        let seat = room.seat_for(cx.now, token, table.get(room.params.match_id()))?;
        log::debug!("{player:?} has seat {seat} of {:?}", room.params.match_id());
        let expires = cx.wall_time() + TICKET_LIFE;
        let claims = Claims::new(room.params.clone(), Role::Player(seat), [relay], expires);
        claims
            .sign(&self.secret)
            .map_err(|error| bad(error.to_string()))
    }
}

impl Room {
    fn seat_for(
        &mut self,
        now: Instant,
        token: u64,
        carried: Option<&Match>,
    ) -> Result<Seat, Refusal> {
        let mut seats = (0..)
            .map(Seat)
            .zip(&self.seats)
            .filter(|(seat, _)| carried.is_none_or(|m| m.sequencer().gone(*seat).is_none()));
        let own = seats
            .clone()
            .find(|(_, given)| given.is_some_and(|(to, _)| to == token));
        let free = seats.find(|(seat, given)| {
            given
                .as_ref()
                .is_none_or(|(_, at)| *at + RESERVATION <= now)
                && carried.is_none_or(|m| m.seats().is_vacant(*seat, &m.log().checkpoint))
        });
        let (seat, _) = own.or(free).ok_or_else(|| {
            let message = format!(
                "the match is full: all {} seats are taken",
                self.seats.len()
            );
            Refusal::new(RefusalKind::Full, message)
        })?;
        self.seats[seat.index()] = Some((token, now));
        self.used_at = now;
        Ok(seat)
    }
}
