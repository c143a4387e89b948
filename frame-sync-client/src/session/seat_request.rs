//! Asking a relay for a place in a room: the checks of what a game gives, and `join_open`'s request.

use frame_sync_proto::Params;
use frame_sync_proto::internal::{
    Enter, List, MatchName, Profile, RelayName, RoomRequest, RoomSettings, Text, Way,
};

use crate::error::Error;

/// Asks an open relay for a seat in the match that the id of `params` names.
pub(super) fn request_for_seat(
    token: [u8; 16],
    (relay, player): (&str, &str),
    params: &Params,
) -> Result<RoomRequest, Error> {
    params.check().map_err(Error::Config)?;
    let (game, build) = (params.match_id(), params.build());
    Ok(RoomRequest::Enter(Enter {
        token,
        game: game.into(),
        build: build.into(),
        profile: profile((game, build), player, &[])?,
        watches: false,
        relays: List(vec![parse_relay(relay)?]),
        way: Way::Seat(RoomSettings {
            params: params.clone(),
            drop_in: true,
            locked: false,
        }),
    }))
}

/// A player's profile, once the length of each of these has been checked.
pub(crate) fn profile(
    (game, build): (&str, &str),
    label: &str,
    data: &[u8],
) -> Result<Profile, Error> {
    let lengths = [
        ("game's name", game.len(), 1, MatchName::MAX_GAME),
        ("build", build.len(), 0, 128),
        ("label", label.len(), 0, Profile::MAX_LABEL),
        ("player's data", data.len(), 0, Profile::MAX_DATA),
    ];
    match lengths
        .iter()
        .find(|(_, len, low, high)| len < low || len > high)
    {
        Some((what, len, low, high)) => Err(Error::Config(format!(
            "the {what} has {len} bytes, but must have {low} to {high}"
        ))),
        None => Ok(Profile {
            label: Text::new(label).unwrap_or_default(),
            data: data.to_vec(),
        }),
    }
}

pub(crate) fn parse_relay(text: &str) -> Result<RelayName, Error> {
    let fault = || format!("the relay {text:?} is not host:port, a URL, or the two with a space");
    RelayName::parse(text).ok_or_else(|| Error::Config(fault()))
}
