//! One of the ticket's relays, and what the client knows of it.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use frame_sync_proto::Refusal;
use frame_sync_proto::internal::Status;
use fsp::ConnectionId;
use web_time::Instant;

/// A name is looked up again after this long, since a restarted relay may have a new address.
const LOOKUP_LIFE: Duration = Duration::from_secs(2);
const FAILED_LOOKUP_LIFE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lookup {
    Literal,
    Wanted,
    Running,
    GoodUntil(Instant),
}

/// A connection that looks for the match and holds no seat.
#[derive(Debug)]
pub(crate) struct Inquiry {
    pub(crate) id: ConnectionId,
    pub(crate) dialled_at: Instant,
    pub(crate) connected: bool,
    /// When the last offer went, and whether it was willing.
    pub(crate) offered: Option<(Instant, bool)>,
    pub(crate) status: Option<Status>,
    /// How many seats can reach its lobby, as it last said.
    pub(crate) reach: u8,
    /// The token with which it would succeed a draining relay, and when that came.
    pub(crate) invitation: Option<(u64, Instant)>,
    /// The token that has been passed on to that relay.
    pub(crate) passed_on: Option<u64>,
    /// An attach or a promise went, so a welcome may come.
    pub(crate) asked: bool,
}

impl Inquiry {
    pub(crate) fn new(id: ConnectionId, now: Instant) -> Self {
        Self {
            id,
            dialled_at: now,
            connected: false,
            offered: None,
            status: None,
            reach: 0,
            invitation: None,
            passed_on: None,
            asked: false,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Candidate {
    pub(crate) name: String,
    pub(crate) addresses: Vec<SocketAddr>,
    pub(crate) inquiry: Option<Inquiry>,
    pub(crate) dial_at: Instant,
    /// Why it last turned the client away, until it says something else.
    pub(crate) refusal: Option<Refusal>,
    /// Why it could last not be reached.
    pub(crate) trouble: Option<String>,
    /// When its addresses first became known.
    found_at: Option<Instant>,
    lookup: Lookup,
}

impl Candidate {
    pub(crate) fn new(name: &str, now: Instant) -> Self {
        let literal = name.parse::<SocketAddr>().ok();
        Self {
            name: name.to_owned(),
            addresses: literal.into_iter().collect(),
            inquiry: None,
            dial_at: now,
            refusal: None,
            trouble: None,
            found_at: literal.map(|_| now),
            // Apple's resolver translates an IPv4 address for a network that has only IPv6.
            lookup: if literal.is_some_and(|it| it.is_ipv6() || !cfg!(target_vendor = "apple")) {
                Lookup::Literal
            } else {
                Lookup::Wanted
            },
        }
    }

    pub(crate) fn id(&self) -> Option<ConnectionId> {
        Some(self.inquiry.as_ref()?.id)
    }

    pub(crate) fn status(&self) -> Option<&Status> {
        self.inquiry.as_ref()?.status.as_ref()
    }

    pub(crate) fn on_status(&mut self, now: Instant, status: Status) {
        let Some(inquiry) = &mut self.inquiry else {
            return;
        };
        self.refusal = None;
        match &status {
            Status::Declined(refusal) | Status::Ended { refusal, .. } => {
                self.refusal = Some(refusal.clone())
            }
            Status::Lobby { reach } => inquiry.reach = *reach,
            Status::Inviting { token }
                if inquiry.invitation.is_none_or(|(known, _)| known != *token) =>
            {
                inquiry.invitation = Some((*token, now));
            }
            _ => {}
        }
        inquiry.status = Some(status);
    }

    /// Asks for a new lookup if the last is old and has led to no connection.
    pub(crate) fn refresh_lookup(&mut self, now: Instant) {
        let connected = self
            .inquiry
            .as_ref()
            .is_some_and(|inquiry| inquiry.connected);
        if matches!(self.lookup, Lookup::GoodUntil(end) if end <= now) && !connected {
            self.lookup = Lookup::Wanted;
        }
    }

    pub(crate) fn take_lookup(&mut self) -> Option<String> {
        (self.lookup == Lookup::Wanted).then(|| {
            self.lookup = Lookup::Running;
            self.name.clone()
        })
    }

    /// Says whether there is a new address. A failed lookup leaves those of the last good one.
    pub(crate) fn resolved(
        &mut self,
        now: Instant,
        addresses: io::Result<Vec<SocketAddr>>,
    ) -> bool {
        self.lookup = Lookup::GoodUntil(now + FAILED_LOOKUP_LIFE);
        match addresses {
            Ok(addresses) if addresses.is_empty() => {
                self.trouble = Some("its name has no address".into())
            }
            Ok(addresses) => {
                self.lookup = Lookup::GoodUntil(now + LOOKUP_LIFE);
                self.found_at.get_or_insert(now);
                self.trouble = None;
                let known = std::mem::replace(&mut self.addresses, addresses);
                return self
                    .addresses
                    .iter()
                    .any(|address| !known.contains(address));
            }
            Err(error) => self.trouble = Some(format!("its name could not be looked up: {error}")),
        }
        false
    }

    fn awaits_first_lookup(&self) -> bool {
        self.found_at.is_none() && self.trouble.is_none()
    }

    /// Whether the lookup of its name has left it less than `patience` to answer.
    pub(crate) fn is_untried(&self, now: Instant, patience: Duration) -> bool {
        self.awaits_first_lookup() || self.found_at.is_some_and(|at| now < at + patience)
    }

    /// What became of the relay, for an error message.
    pub(crate) fn describe(&self) -> String {
        let what = match (&self.refusal, self.status(), &self.trouble) {
            (Some(refusal), ..) => refusal.message(),
            (_, Some(Status::Running { .. }), _) => {
                "it carries an older or another run of the match"
            }
            (_, Some(_), _) => "it answers, but too few of the players came to it",
            (.., Some(trouble)) => trouble,
            _ if cfg!(target_family = "wasm") => "no answer",
            _ if self.awaits_first_lookup() => {
                "the lookup of its name hangs; check the network's DNS server"
            }
            _ if self.lookup == Lookup::Literal
                && self.addresses.iter().all(SocketAddr::is_ipv4) =>
            {
                "no answer; check the address and that UDP is not blocked (on an IPv6-only \
                 network, tickets must carry host names)"
            }
            _ => "no answer; check the address and that UDP is not blocked",
        };
        format!("{}: {what}", self.name)
    }
}
