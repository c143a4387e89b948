//! A connection whose ticket is good, whether or not it has a place in the match.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Digest, Offer};
use frame_sync_proto::{Claims, RefusalKind, Seat, Secret};
use fsp::ConnectionId;

/// Clients renew an offer twice a second.
const OFFER_LIFE: Duration = Duration::from_millis(1500);
/// A connection that neither offers nor holds a place is closed after this long.
pub(super) const IDLE_LIFE: Duration = Duration::from_secs(15);

/// What the tickets of a match say of where it may be played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    OneRelay,
    SeveralRelays,
    /// This relay signed them, and gives a seat that is left before the start to the next comer.
    OpenRelay,
}

#[derive(Debug)]
pub(crate) struct Peer {
    pub(super) id: ConnectionId,
    pub(super) claims: Claims,
    /// The secret that signed the ticket. It seals the match if this peer creates it.
    pub(super) secret: Secret,
    /// What a spectator or referee with this ticket is given when it gets in. Nobody else can make it.
    pub(super) pass: Option<Digest>,
    /// It has shown that pass.
    pub(super) was_in: bool,
    /// This relay signed its ticket.
    pub(super) is_open: bool,
    pub(super) greeted: bool,
    /// It is being closed for something that it said, and is no longer listened to.
    pub(super) refused: bool,
    pub(super) came_at: Instant,
    /// When it came, last offered, or last had a place.
    pub(super) active_at: Instant,
    /// Its seals have been checked.
    pub(super) offer: Option<Box<Offer>>,
    /// What it was last declined for, so that a renewed offer does not count as another refusal.
    pub(super) declined: Option<RefusalKind>,
}

impl Peer {
    pub(super) fn new(
        id: ConnectionId,
        identity: &[u8],
        claims: Claims,
        secret: Secret,
        now: Instant,
    ) -> Self {
        // No ticket's signed part has a space, so this is no ticket's signature.
        let pass = || Digest::of(&secret.sign(&[b"frame-sync pass ", identity].concat()));
        Self {
            id,
            pass: claims.role().seat().is_none().then(pass),
            was_in: false,
            claims,
            secret,
            is_open: false,
            greeted: false,
            refused: false,
            came_at: now,
            active_at: now,
            offer: None,
            declined: None,
        }
    }

    pub(super) fn origin(&self) -> Origin {
        match self.claims.relays() {
            _ if self.is_open => Origin::OpenRelay,
            [_] => Origin::OneRelay,
            _ => Origin::SeveralRelays,
        }
    }

    pub(super) fn seat(&self) -> Option<Seat> {
        self.claims.role().seat()
    }

    /// A player's offer that has not lapsed.
    pub(super) fn live_offer(&self, now: Instant) -> Option<(Seat, &Offer)> {
        self.seat()
            .zip(self.offer.as_deref())
            .filter(|_| now < self.active_at + OFFER_LIFE)
    }
}
