//! The players who stay together from match to match: a room, and what this game keeps in it.

use frame_sync_client::{Member, Params, Room, RoomEvent, Ticket};

use crate::error::Result;
use crate::logic::{Rules, SHIPS, decode, encode};

pub(crate) struct Party {
    pub(crate) room: Room,
    /// The host's go to the others as the host's data.
    pub(crate) rules: Rules,
    /// Whether this player started the match, and so owes it the rules.
    began: bool,
    /// Why the last start was not done.
    pub(crate) denial: String,
}

impl Party {
    pub(crate) fn new(room: Room, rules: Rules) -> Self {
        Self {
            room,
            rules,
            began: false,
            denial: String::new(),
        }
    }

    /// One turn of waiting for the next match, which is to have `params` if this player is the host.
    /// Gives the ticket once it has started.
    pub(crate) fn wait(&mut self, params: &Params) -> Result<Option<Ticket>> {
        while let Some(event) = self.room.poll_event() {
            match event {
                RoomEvent::Started(ticket) => return Ok(Some(*ticket)),
                RoomEvent::Denied(refusal) => {
                    (self.began, self.denial) = (false, refusal.to_string())
                }
                RoomEvent::Failed(error) => return Err(error.into()),
                _ => {}
            }
        }
        let Some(next) = self.room.params() else {
            return Ok(None);
        };
        // These fail only if the room is busy or closed, and the next turn sees to either.
        let _ = self.room.set_ready(true);
        if !self.room.is_host() {
            let theirs = self.host().and_then(|host| decode(host.data()));
            self.rules = theirs.unwrap_or(self.rules);
        } else {
            if next.save() != params.save() {
                let _ = self.room.set_params(params.clone());
            }
            let _ = self.room.set_data(&encode(&self.rules));
        }
        Ok(None)
    }

    pub(crate) fn host(&self) -> Option<Member> {
        let host = self.room.host()?;
        self.room.members().into_iter().find(|it| it.id == host)
    }

    /// The members who have a ship, each with its number.
    pub(crate) fn players(&self) -> Vec<(usize, Member)> {
        let seated = |member: Member| Some((member.seat?.index(), member));
        let players = self.room.members().into_iter().filter_map(seated);
        players.filter(|(seat, _)| *seat < SHIPS).collect()
    }

    /// How many of them are waiting for the start.
    pub(crate) fn ready(&self) -> usize {
        self.players()
            .iter()
            .filter(|(_, it)| is_waiting(it))
            .count()
    }

    pub(crate) fn start(&mut self) {
        if !self.began {
            self.denial.clear();
            self.began = self.room.start().is_ok();
        }
    }

    /// Removes those who hold up the start.
    pub(crate) fn remove_absent(&mut self) {
        for (_, absent) in self.players().iter().filter(|(_, it)| !is_waiting(it)) {
            let _ = self.room.remove(absent.id);
        }
    }

    /// The rules, once, for the player who started the match to send into it.
    pub(crate) fn take_rules(&mut self) -> Option<Rules> {
        std::mem::take(&mut self.began).then_some(self.rules)
    }
}

fn is_waiting(member: &Member) -> bool {
    member.is_ready && !member.is_away
}
