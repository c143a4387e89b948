//! A relay's rooms, and the way to the one that a client wants.

use std::collections::BTreeMap;

use frame_sync_proto::internal::{Enter, MatchName, RoomSettings, Way};
use frame_sync_proto::{Claims, Refusal, RefusalKind, RoomCode, SeatSet, Secret};

use super::gate::{Gate, Source};
use super::room::{Kind, Room, seats};
use super::signer::{Signer, bad, own_secret, verify};
use crate::core::admission::{check_capacity, check_limit, full, protocol};
use crate::core::context::Context;
use crate::core::table::MatchTable;

pub(super) struct Directory {
    pub(super) rooms: BTreeMap<u64, Room>,
    pub(super) gate: Gate,
    by_code: BTreeMap<RoomCode, u64>,
    by_game: BTreeMap<(Kind, String), u64>,
    /// Rooms that have made way for a later round of themselves. Their members must be told.
    pub(super) displaced: Vec<Room>,
}

impl Directory {
    pub(super) fn new(gate: Gate) -> Self {
        Self {
            rooms: BTreeMap::new(),
            gate,
            by_code: BTreeMap::new(),
            by_game: BTreeMap::new(),
            displaced: Vec::new(),
        }
    }

    /// Finds, makes or brings back the room. Gives its id, and the claims of the client's ticket.
    pub(super) fn find(
        &mut self,
        cx: &mut Context,
        table: &MatchTable,
        (enter, signer, source): (&Enter, &Signer, Source),
    ) -> Result<(u64, Option<Claims>), Refusal> {
        let length = enter.game.len();
        check_limit(
            "the length of the game's label",
            length,
            MatchName::MAX_GAME,
        )?;
        let (kind, settings) = match &enter.way {
            Way::Create(settings) => (Kind::Coded, settings),
            Way::Open(settings) => (Kind::Open, settings),
            Way::Seat(settings) => (Kind::Seats, settings),
            Way::Join {
                ticket: Some(ticket),
                memory,
                ..
            } => {
                let (claims, secret) = verify(cx, ticket)?;
                let settings = memory.as_ref().map(|memory| &memory.settings);
                let settings =
                    settings.filter(|it| signer.check(cx, &enter.game, &it.params).is_ok());
                let id = self.bring_back(cx, (&claims, &secret), settings, source)?;
                return Ok((id, Some(claims)));
            }
            Way::Join { code, .. } => {
                let code = code.ok_or_else(|| protocol("neither a code nor a ticket"))?;
                return Ok((self.look_up(cx, code, &enter.token, source)?, None));
            }
        };
        if kind != Kind::Coded && !cx.is_open {
            return Err(bad("this relay is not open: it needs a room's code"));
        }
        if let Some(&id) = self.by_game.get(&(kind, enter.game.clone())) {
            if kind != Kind::Seats || !has_ended(cx, table, &self.rooms[&id]) {
                return Ok((id, None));
            }
            self.remove(id);
        }
        let mut settings = settings.clone();
        settings.params = settings.params.with_build(&enter.build);
        signer.check(cx, &enter.game, &settings.params)?;
        let id = cx.random.number();
        let code = RoomCode::derive(own_secret(cx)?, id);
        let room = self.insert(cx, (id, code), (enter.game.clone(), kind, source), settings)?;
        if kind == Kind::Seats {
            room.start(cx.random.number() as u32);
        }
        Ok((id, None))
    }

    fn look_up(
        &mut self,
        cx: &Context,
        code: RoomCode,
        token: &[u8; 16],
        source: Source,
    ) -> Result<u64, Refusal> {
        let id = self.by_code.get(&code).copied();
        // A member who comes back is not guessing, whatever the neighbours do.
        if !id.is_some_and(|id| self.rooms[&id].knows(token)) {
            self.gate.check_guess(cx.now, source)?;
        }
        id.ok_or_else(|| {
            self.gate.count_wrong_guess(cx.now, source);
            let message = "no room has that code; check it, or ask whether the room is still open";
            Refusal::new(RefusalKind::NoRoom, message)
        })
    }

    /// The room of a ticket, which is made anew if it is not here, or has just come back out of date.
    fn bring_back(
        &mut self,
        cx: &mut Context,
        (claims, secret): (&Claims, &Secret),
        remembered: Option<&RoomSettings>,
        source: Source,
    ) -> Result<u64, Refusal> {
        let params = claims.params();
        let named = MatchName::parse(params.match_id()).zip(claims.starters());
        let (name, starters) = named.ok_or_else(|| bad("the ticket is not that of a room"))?;
        match self.rooms.get(&name.room) {
            // A former member can play further rounds by themselves elsewhere, so a settled room stays.
            Some(room) if room.rank().round >= name.round.into() || !room.is_recovering => {
                return Ok(name.room);
            }
            Some(_) => {
                let outdated = self.remove(name.room);
                self.displaced.extend(outdated);
            }
            None => {}
        }
        let fits = |it: &&RoomSettings| it.params.seats() == params.seats();
        let mut settings = remembered.filter(fits).cloned().unwrap_or(RoomSettings {
            params: params.clone().with_min_seats(1),
            drop_in: false,
            locked: false,
        });
        settings.params = settings.params.with_build(params.build());
        let code = RoomCode::derive(secret, name.room);
        let label = (name.game.to_owned(), Kind::Coded, source);
        let room = self.insert(cx, (name.room, code), label, settings)?;
        room.recall(name.round, params, starters);
        Ok(name.room)
    }

    fn insert(
        &mut self,
        cx: &mut Context,
        (id, code): (u64, RoomCode),
        (game, kind, owner): (String, Kind, Source),
        settings: RoomSettings,
    ) -> Result<&mut Room, Refusal> {
        check_capacity(cx)?;
        let limit = cx.limits.rooms;
        if self.rooms.len() >= limit {
            return Err(full(&format!("it has reached its limit of {limit} rooms")));
        } else if self.by_code.contains_key(&code) || self.rooms.contains_key(&id) {
            return Err(full("another room has the same code by chance; try again"));
        }
        self.gate.open_room(owner)?;
        if kind != Kind::Seats {
            self.by_code.insert(code, id);
        }
        if kind != Kind::Coded {
            self.by_game.insert((kind, game.clone()), id);
        }
        cx.stats.rooms_opened += 1;
        let ids = (id, code, cx.random.number() as u32);
        let room = Room::new(cx.now, ids, (game, kind, owner), settings);
        Ok(self.rooms.entry(id).or_insert(room))
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<Room> {
        let room = self.rooms.remove(&id)?;
        self.by_code.remove(&room.code);
        self.by_game.remove(&(room.kind, room.game.clone()));
        self.gate.close_room(room.owner);
        Some(room)
    }
}

/// Refuses a client of another game or version.
pub(super) fn check_labels(room: &Room, enter: &Enter) -> Result<(), Refusal> {
    let (theirs, ours) = (&enter.build, room.settings.params.build());
    let message = if enter.game != room.game {
        format!("the room is for another game, {:?}", room.game)
    } else if theirs != ours {
        format!(
            "the room is for build {ours:?} of the game, and this is build {theirs:?}; update the older one"
        )
    } else {
        return Ok(());
    };
    Err(Refusal::new(RefusalKind::Mismatch, message))
}

/// The seats that may be given again, since a room of [`Kind::Seats`] has nobody in them. Its
/// relay has one worker, so the match is in `table` if it is anywhere.
pub(super) fn vacant_seats(table: &MatchTable, room: &Room) -> SeatSet {
    let Some(round) = room.round().filter(|_| room.kind == Kind::Seats) else {
        return SeatSet::EMPTY;
    };
    let carried = table.get(round.params.match_id());
    let is_vacant = |&seat: &_| {
        carried.is_none_or(|it| {
            it.sequencer().gone(seat).is_none() && it.seats().is_vacant(seat, &it.log().checkpoint)
        })
    };
    seats(round.params.seats()).filter(is_vacant).collect()
}

/// Whether the match of such a room is over.
fn has_ended(cx: &Context, table: &MatchTable, room: &Room) -> bool {
    let match_id = room.round().map_or("", |round| round.params.match_id());
    match table.get(match_id) {
        Some(carried) => carried.log().checkpoint.ended.is_some(),
        None => cx.tombstones.get(match_id, cx.wall_time()).is_some(),
    }
}

/// Whether such a room must stay for its match, though it has no members.
pub(super) fn is_carried(table: &MatchTable, room: &Room) -> bool {
    let round = room.round().filter(|_| room.kind == Kind::Seats);
    round.is_some_and(|round| table.get(round.params.match_id()).is_some())
}
