//! The protocol, as real endpoints play it over the simulated network in virtual time.

mod carriers;
mod closing;
mod devices;
mod flow_control;
mod handshake;
mod hostile;
mod memory;
mod migration;
mod paths;
mod privacy;
mod properties;
mod raw_client;
mod urgent;
mod wire;
mod world;
