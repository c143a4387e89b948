//! What the search for the match goes by. It changes nothing.

use frame_sync_proto::internal::{Attach, Digest, Holder, Replica, Run, Status, Tip, Voter};
use frame_sync_proto::{Epoch, Instance, Role, Seat};
use web_time::Instant;

use super::links::Links;
use super::log::MatchLog;

/// Why the client is looking at the ticket's relays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// It has no primary, or one that has gone quiet.
    Stalled,
    /// Its relay asked it to move.
    Move,
    /// Its relay works, but the others may be elsewhere, or another relay may think that it has the match.
    Doubt,
}

/// Who the client is in its match.
#[derive(Clone, Copy, Debug)]
pub(super) struct Membership {
    pub(super) holder: Holder,
    /// Lets a spectator or referee back in after its ticket has expired.
    pub(super) pass: Option<Digest>,
    pub(super) voter: Voter,
    /// The epoch that told it the final outcome. An earlier one may still tick, on a fork.
    pub(super) concluded_in: Epoch,
}

#[derive(Clone, Copy)]
pub(super) struct Situation<'a> {
    pub(super) now: Instant,
    pub(super) links: &'a Links,
    pub(super) log: &'a MatchLog,
    pub(super) me: &'a Membership,
}

impl<'a> Situation<'a> {
    pub(super) fn seat(self) -> Option<Seat> {
        self.links.role().and_then(Role::seat)
    }

    /// The log that it votes with. Only a player's is sure to fit its seals.
    pub(super) fn vote(self) -> Option<&'a Replica> {
        self.log.vote().filter(|_| self.seat().is_some())
    }

    pub(super) fn tip(self) -> Option<Tip> {
        self.seat().and_then(|_| self.log.tip())
    }

    /// The relays that have answered.
    pub(super) fn statuses(self) -> impl Iterator<Item = (usize, &'a Status)> + Clone {
        let numbered = self.links.candidates().iter().enumerate();
        numbered.filter_map(|(index, candidate)| Some((index, candidate.status()?)))
    }

    pub(super) fn need(self) -> Option<Need> {
        let Some(primary) = self
            .links
            .primary()
            .filter(|_| self.links.stall_at() > Some(self.now))
        else {
            return Some(Need::Stalled);
        };
        if self.links.candidates().len() == 1 {
            None
        } else if primary.draining && self.log.ended().is_none() {
            Some(Need::Move)
        } else {
            // With an even number of voters, half could lie to a relay that knows no better.
            let is_even = |own: &Replica| own.checkpoint.voters.seats.len().is_multiple_of(2);
            let must_tell = self.links.seeks_deposed(self.now) && self.vote().is_some_and(is_even);
            (!primary.majority || !self.log.has_started() || must_tell).then_some(Need::Doubt)
        }
    }

    /// The lowest epoch of `instance` that the client may play in.
    pub(super) fn floor(self, instance: Instance) -> Epoch {
        // The log of a spectator that came in late may lack the frame that began its epoch.
        let is_own = self
            .log
            .current()
            .is_some_and(|own| own.setup.instance() == instance);
        let watched = self
            .links
            .welcomed()
            .filter(|_| is_own && self.seat().is_none());
        let voted = self.me.voter.floor(instance, self.tip());
        let concluded = if is_own {
            self.me.concluded_in
        } else {
            Epoch::default()
        };
        watched.map_or(voted, |(_, epoch)| epoch).max(concluded)
    }

    /// The relay that the primary has handed the match to, if the client has its invitation.
    pub(super) fn successor(self) -> Option<usize> {
        let token = self.tip()?.successor?;
        let mut inviting = self
            .statuses()
            .filter(|(_, status)| **status == Status::Inviting { token });
        inviting.next().map(|(index, _)| index)
    }

    /// Whether a relay says that the match has ended with other frames than this client has.
    pub(super) fn has_ended_otherwise(self) -> bool {
        let own = self.log.frames().map(|log| log.end());
        self.statuses().any(|(_, status)| matches!(status, Status::Ended { is_final: true, end, .. } if Some(*end) != own))
    }

    /// The epoch of a running match that the client should follow.
    pub(super) fn rightful_epoch(self, status: &Status, need: Need) -> Option<Epoch> {
        let &Status::Running {
            instance,
            epoch,
            joined,
            majority,
        } = status
        else {
            return None;
        };
        let follows = match self.log.current().filter(|_| self.log.has_started()) {
            // A relay that the match has left may still be ticking for nobody.
            None => !self.statuses().any(|(_, other)| {
                matches!(other, Status::Ended { instance: of, is_final: true, .. } if *of == instance)
            }),
            Some(current) => {
                let mine = self.log.vote().unwrap_or(current);
                let is_newer = self.links.welcomed().is_none_or(|(_, own)| epoch > own);
                // A few early players could recover the match from before the others joined.
                let knows_voters = mine.checkpoint.voters.seats.difference(joined).is_empty();
                if instance == mine.setup.instance() {
                    (is_newer || need == Need::Stalled) && knows_voters
                } else if instance == current.setup.instance() {
                    is_newer || need == Need::Stalled
                } else {
                    // A late spectator's log does not tell who has joined, so it goes where players are.
                    let is_worth_it = self.seat().is_some() || need == Need::Stalled || majority;
                    is_worth_it && !mine.run().displaces(Run { instance, joined })
                }
            }
        };
        (follows && epoch >= self.floor(instance)).then_some(epoch)
    }

    pub(super) fn attachment(self) -> Attach {
        let current = self.log.current();
        Attach {
            instance: current.map(|replica| replica.setup.instance()),
            holder: self.me.holder,
            position: current.map(|replica| replica.log.end()),
        }
    }
}
