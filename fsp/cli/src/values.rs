//! Reads the addresses and times on the command line.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use crate::error::Result;

pub(crate) fn local_address(text: &str) -> Result<SocketAddr> {
    let found = text.to_socket_addrs();
    let mut found =
        found.map_err(|error| format!("{error}; write HOST:PORT, such as [::]:7000"))?;
    Ok(found.next().ok_or("the host has no address")?)
}

/// A malformed address is wrong usage. A host that cannot be found is not, and is reported later.
pub(crate) fn remote_address(text: &str) -> Result<String> {
    match fsp::resolve(text) {
        Err(error @ fsp::ResolveError::Malformed(_)) => Err(error.into()),
        _ => Ok(text.into()),
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds @ 0.01..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds from 0.01 to 86400".into()),
    }
}
