//! Which build of the game a lobby is for. The first player to come sets it, unless more than half of
//! the seats come with another.

use std::time::Instant;

use frame_sync_proto::{Params, SeatSet};

use super::matches::Match;
use super::peer::Peer;

/// Whether `params` differ from the lobby's in their build alone, and the seats that are not in the
/// lobby could still be a majority for that.
pub(super) fn may_prevail(params: &Params, lobby: &Match) -> bool {
    let own = lobby.log().params();
    !lobby.log().has_started()
        && lobby.seats().connected().len() * 2 < own.seats()
        && params.build() != own.build()
        && params.clone().with_build(own.build()) == *own
}

/// Whether such a majority is waiting.
pub(super) fn prevails(now: Instant, params: &Params, lobby: &Match, peers: &[Peer]) -> bool {
    let alike = peers.iter().filter(|peer| peer.claims.params() == params);
    let waiting = alike.filter_map(|peer| Some(peer.live_offer(now)?.0));
    may_prevail(params, lobby) && waiting.collect::<SeatSet>().len() * 2 > params.seats()
}
