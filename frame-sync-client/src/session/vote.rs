//! The client's part in a change of relay: when it promises an epoch, and what that binds it to.

use frame_sync_proto::internal::{Ballot, Promise, Request, Standing};
use frame_sync_proto::{Epoch, Frame, Instance, Role};
use fsp::ConnectionId;

use super::Session;
use super::search::Need;

/// The frames that a promise brings along, at most.
const TAIL_BYTES: usize = 16 * 1024;

impl Session {
    /// Whether the client would promise an epoch to the relay behind the inquiry `id`.
    pub(super) fn is_willing(&self, id: ConnectionId, need: Need) -> bool {
        // A client that is being served gives that up only once the log shows that it plays among a
        // minority. So one seat of a duel cannot move the match by falling silent for a moment.
        let served = need == Need::Doubt
            && self.history.current().is_some_and(|replica| {
                let present = replica
                    .checkpoint
                    .seats_where(|record| record.standing == Standing::Present);
                replica.checkpoint.is_quorum(present)
            });
        self.seat().is_some()
            && !served
            && !self.awaits_answers(need)
            && self.search.awaited.is_none_or(|awaited| awaited.id == id)
    }

    /// The lowest epoch of `instance` that the client may play in.
    pub(super) fn floor(&self, instance: Instance) -> Epoch {
        let promised = self.promised.filter(|ballot| ballot.instance == instance);
        let logged = match self.role() {
            // What cannot be proved cannot make a relay raise its epoch, so it must not bind.
            Some(Role::Player(_)) => self.history.vote().and_then(|replica| {
                Some((replica.setup.instance(), replica.sealed()?.checkpoint.epoch))
            }),
            // The log of one that came in late may lack the frame that began its epoch.
            _ => self
                .history
                .current()
                .zip(self.welcomed)
                .map(|(replica, (_, epoch))| (replica.setup.instance(), epoch)),
        };
        let logged = logged
            .filter(|(of, _)| *of == instance)
            .map(|(_, epoch)| epoch);
        promised
            .map(|ballot| ballot.epoch)
            .max(logged)
            .unwrap_or_default()
    }

    /// Promises the epoch, if the proposal comes from the primary or the client is still in need.
    pub(super) fn on_propose(&mut self, id: ConnectionId, ballot: Ballot, tail_from: Frame) {
        let other_run = self
            .history
            .vote()
            .is_some_and(|r| r.setup.instance() != ballot.instance);

        let from_primary = self
            .primary
            .as_ref()
            .is_some_and(|primary| primary.id == id);
        if ballot.epoch <= self.floor(ballot.instance) {
            return;
        }
        // The primary's frames all go into its next epoch, so they need not stop.
        if !from_primary {
            let index = self
                .candidates
                .iter()
                .position(|candidate| candidate.id() == Some(id));
            let need = self.need().filter(|need| self.is_willing(id, *need));
            let Some((index, need)) = index.zip(need) else {
                return;
            };
            // For a run that displaces its own, the client is as one without a log.
            if other_run && self.lacks_answers(need) {
                self.search.proposal = Some((id, ballot, tail_from));
                return;
            }
            self.commit_to(index, Some(ballot));
        }
        self.promised = Some(ballot);
        let mut bodies = Vec::new();
        let vote = self.history.vote().filter(|_| !other_run);
        let tail = vote.and_then(|replica| {
            replica.log.segment(
                replica.sealed()?.position,
                tail_from,
                TAIL_BYTES,
                &mut bodies,
            )
        });
        let head = vote.and_then(|replica| replica.head());
        let promise = Promise {
            epoch: ballot.epoch,
            attach: self.attachment(),
            head,
            tail,
        };
        self.net.request(self.now, id, &Request::Promise(promise));
    }
}
