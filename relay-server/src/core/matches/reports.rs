//! The results that players and the referee report, and the outcome that they add up to.

use frame_sync_proto::internal::{Checkpoint, Digest, Standing};
use frame_sync_proto::{EndReason, Outcome, OutcomeKind, Role, Seat, SeatSet};

use super::judge::majority;

#[derive(Debug)]
pub(super) struct Reports {
    /// By seat. One that was made to another relay is known from the log, by its digest alone.
    players: Vec<Option<(Digest, Option<Vec<u8>>)>>,
    referee: Option<Vec<u8>>,
}

impl Reports {
    pub(super) fn new(seats: usize, checkpoint: &Checkpoint) -> Self {
        let logged = |seat| Some((checkpoint.seat(Seat(seat as u8)).report?, None));
        Self {
            players: (0..seats).map(logged).collect(),
            referee: None,
        }
    }

    /// The first report of each stands. Gives a player's for the log.
    pub(super) fn take(&mut self, role: Role, result: &[u8]) -> Option<(Seat, Digest)> {
        if role == Role::Referee {
            self.referee.get_or_insert_with(|| result.to_vec());
        }
        let (seat, digest) = (role.seat()?, Digest::of(result));
        let (first, bytes) = self.players[seat.index()].get_or_insert((digest, None));
        if *first == digest {
            *bytes = Some(result.to_vec());
        }
        Some((seat, *first))
    }

    pub(super) fn has_referees(&self) -> bool {
        self.referee.is_some()
    }

    /// The seats whose reports count: those that played, and were not removed.
    pub(super) fn voters(&self, checkpoint: &Checkpoint) -> SeatSet {
        self.votes(checkpoint).map(|(seat, ..)| seat).collect()
    }

    /// Those of their results that have been given to this relay.
    pub(super) fn results(&self, checkpoint: &Checkpoint) -> impl Iterator<Item = (Seat, &[u8])> {
        let votes = self.votes(checkpoint);
        votes.filter_map(|(seat, _, result)| Some((seat, result?)))
    }

    pub(super) fn outcome(&self, checkpoint: &Checkpoint, reason: EndReason) -> Outcome {
        let digests = self.votes(checkpoint).map(|(_, digest, _)| digest);
        let electorate = checkpoint.playing().union(self.voters(checkpoint));
        let chosen = majority(digests.clone(), electorate.len());
        let agreed = self.referee.as_deref().or_else(|| {
            let mut votes = self.votes(checkpoint);
            votes.find_map(|(_, digest, result)| result.filter(|_| Some(digest) == chosen))
        });
        let mut pairs = digests.clone().zip(digests.skip(1));
        let kind = match agreed {
            Some(_) => OutcomeKind::Agreed,
            // The majority gave its result to another relay alone, which so knows better.
            None if chosen.is_some() => OutcomeKind::Unknown,
            None if pairs.any(|(one, other)| one != other) => OutcomeKind::Disputed,
            None => OutcomeKind::Abandoned,
        };
        let mut outcome = Outcome::new(kind, reason, agreed.map(<[u8]>::to_vec));
        if let Some(agreed) = agreed.map(Digest::of) {
            let dissent = self.votes(checkpoint).filter(|vote| vote.1 != agreed);
            outcome.dissenters = dissent.map(|(seat, ..)| seat).collect();
        }
        outcome
    }

    fn votes(
        &self,
        checkpoint: &Checkpoint,
    ) -> impl Iterator<Item = (Seat, Digest, Option<&[u8]>)> + Clone {
        (0..)
            .map(Seat)
            .zip(&self.players)
            .filter_map(|(seat, report)| {
                let ((digest, result), record) = (report.as_ref()?, checkpoint.seat(seat));
                let counts = record.is_playing() || record.standing == Standing::Left;
                counts.then_some((seat, *digest, result.as_deref()))
            })
    }
}
