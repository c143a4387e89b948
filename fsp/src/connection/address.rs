//! Where a path's packets go, and how much an unproven address may be sent (RFC 9000, 8-9).

use crate::crypto::Entropy;
use crate::lane::REPEAT;
use crate::time::{AT_ONCE, NEVER, Nanos, SECOND};
use crate::{MAX_DATAGRAM, Path};

const AMPLIFICATION: usize = 3;
/// How long a new address has to answer before the last proven one is used again.
const TRIAL: Nanos = 3 * SECOND;

/// The test of an address that the peer has not yet been shown to receive at.
#[derive(Debug)]
struct Trial {
    token: [u8; 8],
    /// The bytes that may still be sent there.
    budget: usize,
    challenge_at: Nanos,
    ends: Nanos,
    proven: Option<Path>,
}

fn is_same(a: Path, b: Path) -> bool {
    (a.remote, a.index, a.carrier) == (b.remote, b.index, b.carrier)
}

#[derive(Debug)]
pub(super) struct Address {
    current: Path,
    trial: Option<Box<Trial>>,
}

impl Address {
    pub(super) fn proven(path: Path) -> Self {
        Self {
            current: path,
            trial: None,
        }
    }

    pub(super) fn unproven(
        now: Nanos,
        path: Path,
        proven: Option<Path>,
        entropy: &mut Entropy,
    ) -> Self {
        let token = entropy.bytes();
        let trial = Trial {
            token,
            budget: 0,
            challenge_at: AT_ONCE,
            ends: now + TRIAL,
            proven,
        };
        Self {
            current: path,
            trial: Some(Box::new(trial)),
        }
    }

    pub(super) fn current(&self) -> Path {
        self.current
    }

    pub(super) fn is_proven(&self) -> bool {
        self.trial.is_none()
    }

    /// Follows the peer to where its newest packet came from.
    pub(super) fn follow(&mut self, now: Nanos, path: Path, entropy: &mut Entropy) {
        if is_same(path, self.current) {
            self.current = path;
            return;
        }
        let proven = self
            .trial
            .as_ref()
            .map_or(Some(self.current), |trial| trial.proven);
        *self = match proven {
            Some(proven) if is_same(proven, path) => Self::proven(path),
            _ => Self::unproven(now, path, proven, entropy),
        };
    }

    pub(super) fn on_received(&mut self, path: Path, len: usize) {
        if let Some(trial) = &mut self.trial
            && is_same(path, self.current)
        {
            trial.budget = trial.budget.saturating_add(AMPLIFICATION * len);
        }
    }

    /// Says whether the response proved an address on another host than the last.
    pub(super) fn on_response(&mut self, token: [u8; 8]) -> bool {
        let passed = self.trial.take_if(|trial| trial.token == token);
        let previous = passed.and_then(|trial| trial.proven);
        previous.is_some_and(|previous| previous.remote.ip() != self.current.remote.ip())
    }

    /// The size of the largest packet that may be sent.
    pub(super) fn budget(&self) -> usize {
        self.trial
            .as_ref()
            .map_or(MAX_DATAGRAM, |trial| trial.budget.min(MAX_DATAGRAM))
    }

    /// The token that every packet carries during a trial.
    pub(super) fn challenge(&self) -> Option<[u8; 8]> {
        self.trial.as_ref().map(|trial| trial.token)
    }

    pub(super) fn challenge_at(&self) -> Nanos {
        self.trial
            .as_ref()
            .map_or(NEVER, |trial| trial.challenge_at)
    }

    pub(super) fn on_sent(&mut self, now: Nanos, len: usize) {
        if let Some(trial) = &mut self.trial {
            trial.budget -= len;
            trial.challenge_at = now + REPEAT;
        }
    }

    pub(super) fn fall_back_at(&self) -> Nanos {
        self.trial
            .as_ref()
            .filter(|trial| trial.proven.is_some())
            .map_or(NEVER, |trial| trial.ends)
    }

    pub(super) fn fall_back(&mut self) {
        if let Some(proven) = self.trial.as_ref().and_then(|trial| trial.proven) {
            *self = Self::proven(proven);
        }
    }
}
