//! Why a relay turns a client away.

use crate::codec::{Malformed, Put, Reader, Wire};

/// Close codes that refuse nothing. Those of a [`Refusal`] start at 16.
#[allow(missing_docs)]
pub mod close_code {
    /// The connection has done its job.
    pub const DONE: u16 = 0;
    /// From a client: it now plays this match on another relay.
    pub const MOVED: u16 = 1;
    /// From a relay: look for the match again.
    pub const RETRY: u16 = 2;
    /// From a client: it is coming back on another connection, so its seat should not drop yet.
    pub const SWITCHING: u16 = 3;
    /// From a client, to the relay that serves it: it has ended, and will never vote again.
    pub const GONE: u16 = 4;
}

macro_rules! refusal_kinds {
    ($($(#[$doc:meta])* $code:literal $kind:ident $name:literal,)*) => {
        /// The cause of a [`Refusal`], for a program to act on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum RefusalKind {
            $($(#[$doc])* $kind,)*
        }

        impl RefusalKind {
            /// A name that never changes, for logs and metrics.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }

            /// The number that stands for it on the wire.
            pub fn code(self) -> u16 {
                match self {
                    $(Self::$kind => $code,)*
                }
            }

            #[doc(hidden)]
            pub fn from_code(code: u16) -> Option<Self> {
                match code {
                    $($code => Some(Self::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

refusal_kinds! {
    /// The ticket's claims are missing or out of range.
    16 BadTicket "bad_ticket",
    /// The ticket was not signed with a secret of this relay.
    17 WrongKey "wrong_key",
    /// The ticket has expired.
    18 Expired "expired",
    /// The ticket's `nbf` has not come yet.
    19 NotYetValid "not_yet_valid",
    /// The ticket disagrees with the others of its match, about `build` for instance.
    20 Mismatch "mismatch",
    /// Client and relay have no protocol version in common.
    21 Version "version",
    /// The relay, or the match, has no room.
    22 Full "full",
    /// The relay is shutting down and takes no new match.
    23 Draining "draining",
    /// The match has ended.
    24 Ended "ended",
    /// Another client has taken the seat with the same ticket.
    25 Replaced "replaced",
    /// The seat was removed from the match.
    26 Removed "removed",
    /// The seat has left the match.
    27 Left "left",
    /// A limit of the relay was passed.
    28 Limit "limit",
    /// The client sent something that the protocol does not allow.
    29 Protocol "protocol",
    /// The log that the client offered does not carry a seal of this relay's secrets.
    30 Forged "forged",
    /// No room has that code, or the room has closed.
    31 NoRoom "no_room",
    /// The room's match has started, so a newcomer can only watch.
    32 Started "started",
    /// The room does not allow it: it is locked, or only its host may, or not everybody is ready.
    33 Denied "denied",
}

/// A relay's reason for turning a client away. Its `Display` form can be shown to the player.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    kind: RefusalKind,
    message: String,
}

impl Refusal {
    /// The text may be a peer's, so it is cut short and control characters are taken out.
    #[doc(hidden)]
    pub fn new(kind: RefusalKind, message: impl AsRef<str>) -> Self {
        let printable = message
            .as_ref()
            .chars()
            .map(|c| if c.is_control() { ' ' } else { c });
        Self {
            kind,
            message: printable.take(400).collect(),
        }
    }

    /// The cause.
    pub fn kind(&self) -> RefusalKind {
        self.kind
    }

    /// The cause in English, with the cure where there is one.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Wire<'_> for Refusal {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&u32::from(self.kind.code())).put(&self.message);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let kind = reader
            .get::<u32>()?
            .try_into()
            .ok()
            .and_then(RefusalKind::from_code);
        let kind = kind.ok_or(Malformed("unknown refusal"))?;
        Ok(Self::new(kind, reader.get::<&str>()?))
    }
}
