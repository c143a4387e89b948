//! A room's methods, one for one.

use frame_sync_client::{Error, Member, MemberId, Room, RoomConfig, RoomEvent, Seat};
use js_sys::Object;
use wasm_bindgen::prelude::*;

use crate::error::{Result, failed, unsent};
use crate::options::{config, params};
use crate::value::{ToJs, list, name, object};

/// What a room is entered with.
#[wasm_bindgen]
pub struct Entry(RoomConfig);

#[wasm_bindgen]
impl Entry {
    #[wasm_bindgen(constructor)]
    pub fn new(game: &str, build: &str, relays: Vec<String>, network: &Object) -> Result<Entry> {
        let config = RoomConfig::new(game, build).network(config(network)?);
        Ok(Self(relays.into_iter().fold(config, RoomConfig::relay)))
    }

    pub fn with(self, label: &str, data: Vec<u8>, watch: bool, drop_in: bool) -> Self {
        Self(self.0.label(label).data(data).watch(watch).drop_in(drop_in))
    }

    pub fn create(self, parameters: &JsValue) -> Result<CoreRoom> {
        Room::create(params(parameters)?, self.0)
            .map(CoreRoom)
            .map_err(failed)
    }

    pub fn join(self, code: &str) -> Result<CoreRoom> {
        Room::join(code, self.0).map(CoreRoom).map_err(failed)
    }

    pub fn rejoin(self, ticket: &str) -> Result<CoreRoom> {
        Room::rejoin(ticket, self.0).map(CoreRoom).map_err(failed)
    }
}

#[wasm_bindgen]
pub struct CoreRoom(Room);

#[wasm_bindgen]
impl CoreRoom {
    pub fn poll_event(&mut self) -> JsValue {
        self.0.poll_event().map(describe).to_js()
    }

    /// All that can be read of the room.
    pub fn view(&self) -> JsValue {
        let room = &self.0;
        object! {
            state: name(&room.state()),
            code: room.code().map(|code| code.to_string()),
            members: list(room.members().iter().map(member)),
            me: room.me().0,
            host: room.host().map(|host| host.0),
            params: room.params().as_ref(),
            locked: room.is_locked(),
            canStart: room.can_start(),
        }
    }

    pub fn set_label(&mut self, label: &str) -> Result {
        self.0.set_label(label).map_err(unsent)
    }

    pub fn set_data(&mut self, data: &[u8]) -> Result {
        self.0.set_data(data).map_err(unsent)
    }

    pub fn set_ready(&mut self, is_ready: bool) -> Result {
        self.0.set_ready(is_ready).map_err(unsent)
    }

    pub fn take_seat(&mut self, seat: Option<u8>) -> Result {
        self.0.take_seat(seat.map(Seat)).map_err(unsent)
    }

    pub fn chat(&mut self, line: &str) -> Result {
        self.0.chat(line).map_err(unsent)
    }

    pub fn set_params(&mut self, parameters: &JsValue) -> Result {
        self.0.set_params(params(parameters)?).map_err(unsent)
    }

    pub fn set_locked(&mut self, locked: bool) -> Result {
        self.0.set_locked(locked).map_err(unsent)
    }

    pub fn remove(&mut self, member: u32) -> Result {
        self.0.remove(MemberId(member)).map_err(unsent)
    }

    pub fn start(&mut self) -> Result {
        self.0.start().map_err(unsent)
    }
}

fn member(it: &Member) -> JsValue {
    object! {
        id: it.id.0,
        seat: it.seat,
        label: it.label(),
        data: it.data(),
        ready: it.is_ready,
        away: it.is_away,
    }
}

fn describe(event: RoomEvent) -> JsValue {
    let (kind, detail) = match event {
        RoomEvent::Entered => ("entered", JsValue::UNDEFINED),
        RoomEvent::Joined(it) => ("joined", member(&it)),
        RoomEvent::Left(it) => ("left", member(&it)),
        RoomEvent::Chat {
            from, label, text, ..
        } => ("chat", object! { from: from.0, label: label, text: text }),
        RoomEvent::Started(ticket) => ("started", object! { ticket: ticket.as_str() }),
        RoomEvent::Denied(refusal) => ("denied", failed(Error::Refused(refusal))),
        RoomEvent::Failed(error) => ("failed", failed(error)),
        _ => ("changed", object! {}),
    };
    object! { type: kind, detail: detail }
}
