//! Hooks for the targets in `fuzz/`. None of this is in an ordinary build.

use snow::types::{Dh, Random};

use crate::wire::frame::Frames;
use crate::wire::handshake::{Introduction, Settings};

/// Runs the parsers of what is normally encrypted over any bytes.
pub fn parse_plaintext(bytes: &[u8]) {
    std::hint::black_box(Frames::new(bytes).to_string());
    std::hint::black_box(Introduction::parse(bytes));
    if let Some(settings) = Settings::parse(bytes) {
        assert!(Settings::parse(&settings.to_bytes()).is_some());
    }
}

/// A key exchange that keeps no secret. Instrumented, the real one takes nearly all of each run.
#[derive(Default)]
pub(crate) struct TrivialDh([u8; 32]);

impl Dh for TrivialDh {
    fn name(&self) -> &'static str {
        "25519"
    }

    fn pub_len(&self) -> usize {
        self.0.len()
    }

    fn priv_len(&self) -> usize {
        self.0.len()
    }

    fn set(&mut self, key: &[u8]) {
        self.0.copy_from_slice(key);
    }

    fn generate(&mut self, random: &mut dyn Random) -> Result<(), snow::Error> {
        random.try_fill_bytes(&mut self.0)
    }

    fn pubkey(&self) -> &[u8] {
        &self.0
    }

    fn privkey(&self) -> &[u8] {
        &self.0
    }

    fn dh(&self, theirs: &[u8], shared: &mut [u8]) -> Result<(), snow::Error> {
        for (byte, (ours, theirs)) in shared.iter_mut().zip(self.0.iter().zip(theirs)) {
            *byte = ours ^ theirs;
        }
        Ok(())
    }
}
