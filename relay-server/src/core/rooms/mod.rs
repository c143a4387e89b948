//! Rooms, in which players meet by a code and are given ordinary tickets.
//!
//! - `Rooms`, in `router`, reads the connections that have no ticket, and sends what changes.
//! - `Directory` holds the rooms, and finds, makes or brings back the one that a client wants.
//! - `Room` has one room's members and rules, and `Signer` its tickets.
//! - `Gate` has the limits for each address.

mod directory;
mod gate;
mod room;
mod router;
mod signer;

pub(super) use router::Rooms;
