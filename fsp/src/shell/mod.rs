//! Sockets, threads and the clock: all that a core does without.

mod blocking;
mod driver;
mod handle;
mod linger;
#[cfg(target_os = "linux")]
mod linux;
mod no_route;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod probe;
mod resolve;
mod socket;
mod sockets;
#[cfg(test)]
mod tests;
mod via;

pub use blocking::{Connection, Incoming, Listener, OpenError, TransferError};
pub use driver::{Driver, DriverStats, Waker};
pub use handle::Handle;
pub use no_route::NoRoute;
pub use probe::{ProbeError, ProbeReport, probe};
pub use resolve::{ResolveError, resolve};
pub use via::Via;

#[cfg(target_os = "linux")]
use linux as native;
#[cfg(not(target_os = "linux"))]
use portable as native;
