//! Sockets, threads, the clock and the system's randomness: all that a core does without.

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

/// A seed for an [`Endpoint`](crate::Endpoint), from the operating system's secure generator.
pub fn random_seed() -> std::io::Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(std::io::Error::other)?;
    Ok(seed)
}

/// Gives `build` a [`random_seed`], and then wipes the stack of its copies. A server that runs for
/// long is best made so: whoever finds its seed in memory can work out its past session keys.
pub fn with_random_seed<T>(build: impl FnOnce([u8; 32]) -> T) -> std::io::Result<T> {
    #[inline(never)]
    fn in_own_frame<T>(build: impl FnOnce([u8; 32]) -> T) -> std::io::Result<T> {
        random_seed().map(build)
    }
    let built = in_own_frame(build);
    zeroize::zeroize_stack::<{ 64 << 10 }>();
    built
}
