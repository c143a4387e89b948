//! The tickets of a room's matches.

use std::time::Duration;

use frame_sync_proto::internal::{Identity, MatchName, RelayName, route};
use frame_sync_proto::{Claims, Params, Refusal, RefusalKind, Role, SeatSet, Secret, Ticket};

use crate::core::admission::{check_params, check_ticket};
use crate::core::context::Context;

/// How long a member has to enter the match. One who has been in it may return later.
const TICKET_LIFE: Duration = Duration::from_secs(300);

/// One member's relays, as their tickets name them.
#[derive(Clone, Debug)]
pub(super) struct Signer(Vec<RelayName>);

impl Signer {
    /// The first of `relays` is this one. If it has a web port and the client gave no URL, that is
    /// taken to be on the host that the client dialled.
    pub(super) fn new(cx: &Context, mut relays: Vec<RelayName>) -> Self {
        if let Some((own, (scheme, port))) = relays.first_mut().zip(cx.web_port)
            && let Some((host, _)) = own.address.rsplit_once(':').filter(|_| own.url.is_none())
        {
            // No URL can have the zone of a link-local address.
            own.url = (!host.contains('%')).then(|| format!("{scheme}://{host}:{port}"));
        }
        Self(relays)
    }

    /// `starters` are the seats that the start waits for, unless it waits for all.
    pub(super) fn sign(
        &self,
        cx: &Context,
        params: &Params,
        role: Role,
        starters: Option<SeatSet>,
    ) -> Result<Ticket, Refusal> {
        let (relays, expires) = (self.0.iter(), cx.wall_time() + TICKET_LIFE);
        let addresses = relays.clone().map(|relay| &relay.address);
        let mut claims = Claims::new(params.clone(), role, addresses, expires);
        if relays.clone().any(|relay| relay.url.is_some()) {
            claims = claims.with_web(relays.map(|relay| relay.url.as_deref().unwrap_or_default()));
        }
        let claims = cx.audience.iter().fold(claims, Claims::with_audience);
        let claims = starters.into_iter().fold(claims, Claims::with_starters);
        let ticket = claims.sign(own_secret(cx)?).map_err(bad)?;
        let (len, limit) = (ticket.as_str().len(), cx.limits.ticket_bytes);
        crate::core::admission::check_limit("the ticket's length", len, limit).map(|()| ticket)
    }

    /// Finds out now whether the longest ticket for a match of `game` could be signed.
    pub(super) fn check(&self, cx: &Context, game: &str, params: &Params) -> Result<(), Refusal> {
        params.check().map_err(bad)?;
        check_params(cx, params)?;
        let (room, round, nonce) = (0, 0, 0);
        let name = MatchName {
            game,
            room,
            round,
            nonce,
        };
        let longest = params.clone().with_match_id(name.to_string());
        let longest = longest.with_min_seats(params.seats());
        let last = frame_sync_proto::Seat(params.seats() as u8 - 1);
        self.sign(
            cx,
            &longest,
            Role::Spectator,
            Some([last].into_iter().collect()),
        )
        .map(drop)
    }
}

/// The secret that signs rooms' tickets and gives their codes.
pub(super) fn own_secret(cx: &Context) -> Result<&Secret, Refusal> {
    let open = cx.secrets.last().filter(|_| cx.is_open);
    open.or(cx.secrets.first())
        .ok_or_else(|| bad("the relay has no secret"))
}

/// The claims of a ticket that a room signed on any relay with one of these secrets, and that secret.
pub(super) fn verify(cx: &Context, text: &str) -> Result<(Claims, Secret), Refusal> {
    let ticket: Ticket = text.parse().map_err(bad)?;
    let (identity, key) = ticket.credentials();
    let signed = Identity::split(identity).map_err(bad)?;
    let wanted = signed.secret(&cx.secrets).map(|secret| signed.key(secret));
    // Compared without a branch, so that the time tells nothing of the signature.
    let differs = |wanted: [u8; 32]| (wanted.iter().zip(key)).fold(0, |sum, (a, b)| sum | (a ^ b));
    if wanted.map(differs) != Some(0) {
        let message = "wrong key: the ticket was not signed with this relay's secret";
        return Err(Refusal::new(RefusalKind::WrongKey, message));
    }
    check_ticket(cx, identity, route(ticket.claims().params().match_id()))
}

pub(super) fn bad(cause: impl ToString) -> Refusal {
    Refusal::new(RefusalKind::BadTicket, cause.to_string())
}
