//! Seeds from the system's randomness.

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
