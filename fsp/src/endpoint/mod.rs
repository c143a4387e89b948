//! Many connections behind one address.
#![allow(unused, missing_docs)]

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use crate::*;

pub const ROUTE_OFFSET: usize = 1;
pub const PROTOCOL_VERSION: u8 = 1;
pub fn route(datagram: &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes([*datagram.get(1)?, *datagram.get(2)?]))
}

#[derive(Clone, Copy, Debug)]
pub struct Peer<'a>(&'a [u8]);
impl<'a> Peer<'a> {
    pub fn identity(&self) -> Option<&'a [u8]> {
        todo!()
    }
    pub fn route(&self) -> u16 {
        todo!()
    }
    pub fn address(&self) -> SocketAddr {
        todo!()
    }
    pub fn local_ip(&self) -> Option<IpAddr> {
        todo!()
    }
}

#[derive(Debug)]
pub struct Endpoint(std::cell::Cell<u8>);

impl Endpoint {
    pub fn client(config: Config, seed: [u8; 32]) -> Result<Self, ConfigError> {
        todo!()
    }
    pub fn server(config: Config, seed: [u8; 32], keys: impl Keys) -> Result<Self, ConfigError> {
        todo!()
    }
    pub fn connect(
        &mut self,
        now: Instant,
        addresses: &[SocketAddr],
        credentials: &Credentials,
    ) -> Result<ConnectionId, ConnectError> {
        todo!()
    }
    pub fn poll_event(&mut self) -> Option<Event> {
        todo!()
    }
    pub fn peer(&self, id: ConnectionId) -> Option<Peer<'_>> {
        todo!()
    }
    pub fn accept(&mut self, id: ConnectionId) {
        todo!()
    }
    pub fn refuse(&mut self, id: ConnectionId, code: u16, reason: &str) {
        todo!()
    }
    pub fn send(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &[u8],
    ) -> Result<(), SendError> {
        todo!()
    }
    pub fn send_quiet(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &[u8],
    ) -> Result<(), SendError> {
        todo!()
    }
    pub fn recv(&mut self, id: ConnectionId, channel: Channel, message: &mut Vec<u8>) -> bool {
        todo!()
    }
    pub fn queued(&self, id: ConnectionId, channel: Channel) -> usize {
        todo!()
    }
    pub fn close(&mut self, id: ConnectionId, code: u16, reason: &str) {
        todo!()
    }
    pub fn abort(&mut self, id: ConnectionId, code: u16, reason: &str) {
        todo!()
    }
    pub fn stats(&self, id: ConnectionId) -> Option<Stats> {
        todo!()
    }
    pub fn shed_echoes(&mut self, shed: bool) {
        todo!()
    }
}

impl Node for Endpoint {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        todo!()
    }
    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        todo!()
    }
    fn next_deadline(&self) -> Option<Instant> {
        todo!()
    }
}
