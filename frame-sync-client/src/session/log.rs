//! The client's copy of the log.
//!
//! A client that is far behind, or on a fork, jumps to the relay's latest seal and fetches the
//! frames before it, newest first. Until those reach what the game has executed, it keeps its
//! earlier copy too: that is the one that it could play on from, so that is the one it votes with.

use frame_sync_proto::internal::{
    Checkpoint, Entrance, Fetch, Log, Malformed, Position, Replica, Seal, Segment, Setup, Tip,
};
use frame_sync_proto::{EndReason, Frame};

const UNWELCOME: Malformed = Malformed("a frame before the welcome");

#[derive(Debug)]
pub(super) struct MatchLog {
    current: Option<Replica>,
    earlier: Option<Replica>,
    /// The point up to which the game has been fed.
    fed: Option<Position>,
    /// The relay, or this client, has no room for older frames.
    exhausted: bool,
    /// A spectator that jumped past the last frame has no checkpoint that shows the end.
    told_end: Option<EndReason>,
    limit: usize,
}

impl MatchLog {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            current: None,
            earlier: None,
            fed: None,
            exhausted: false,
            told_end: None,
            limit,
        }
    }

    pub(super) fn current(&self) -> Option<&Replica> {
        self.current.as_ref()
    }

    pub(super) fn frames(&self) -> Option<&Log> {
        Some(&self.current()?.log)
    }

    pub(super) fn checkpoint(&self) -> Option<&Checkpoint> {
        Some(&self.current()?.checkpoint)
    }

    pub(super) fn tip(&self) -> Option<Tip> {
        self.vote()?.tip()
    }

    pub(super) fn has_started(&self) -> bool {
        self.current()
            .is_some_and(|replica| replica.log.end().next > Frame(0))
    }

    pub(super) fn ended(&self) -> Option<EndReason> {
        self.current()?.checkpoint.ended.or(self.told_end)
    }

    /// The relay has told the outcome, which it does only after the last frame.
    pub(super) fn on_outcome(&mut self, reason: EndReason) {
        self.told_end = Some(reason);
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// The next frame for the game, whether or not the log has it.
    pub(super) fn fed(&self) -> Frame {
        self.fed.map_or(Frame(0), |fed| fed.next)
    }

    /// Whether the log goes on from what the game has been fed.
    pub(super) fn is_connected(&self) -> bool {
        self.current().is_some_and(|replica| match self.fed {
            Some(fed) => replica.log.passes(fed),
            None => replica.log.is_whole(),
        })
    }

    /// Whether the log shows that the game has been fed frames of another history.
    pub(super) fn is_forked(&self) -> bool {
        let reached = |replica: &Replica| replica.log.base().next <= self.fed();
        self.current().is_some_and(reached) && !self.is_connected()
    }

    /// The copy that the client could play on from. A relay that went on from a head whose frames
    /// nobody has would strand the match.
    pub(super) fn vote(&self) -> Option<&Replica> {
        let playable = |replica: &&Replica| self.is_connected() || replica.log.is_whole();
        let vote = self.current().filter(playable).or(self.earlier.as_ref());
        vote.filter(|replica| replica.log.end().next > Frame(0))
    }

    pub(super) fn enter(&mut self, setup: Setup, entrance: Entrance) -> Result<(), Malformed> {
        let replica = match entrance {
            Entrance::Continue(at) if self.current().is_some_and(|r| r.log.end() == at) => {
                return Ok(());
            }
            Entrance::Continue(at) if at == Position::genesis(&setup) => Replica::at(setup, at),
            Entrance::Continue(_) => {
                return Err(Malformed("a welcome to another point of the log"));
            }
            Entrance::Unsealed(at) => Replica::at(setup, at),
            Entrance::Sealed(sealed) => Replica::from_sealed(setup, sealed),
        };
        if self.is_connected() || self.current().is_some_and(|r| r.log.is_whole()) {
            self.earlier = self.current.take();
        }
        self.current = Some(replica);
        (self.exhausted, self.told_end) = (false, None);
        self.splice();
        Ok(())
    }

    /// Appends a frame, and gives its number.
    pub(super) fn push(&mut self, body: &[u8], seal: Option<Seal>) -> Result<Frame, Malformed> {
        let replica = self.current.as_mut().ok_or(UNWELCOME)?;
        let frame = replica.log.end().next;
        replica.push(body)?;
        if let Some(seal) = seal {
            replica.set_seal(seal);
        }
        self.exhausted |= replica.log.trim(self.limit);
        Ok(frame)
    }

    pub(super) fn push_records(
        &mut self,
        offset: u32,
        entries: &[u8],
        seal: Seal,
    ) -> Result<(), Malformed> {
        let replica = self.current.as_mut().ok_or(UNWELCOME)?;
        replica.push_records(offset as usize, entries)?;
        replica.set_seal(seal);
        Ok(())
    }

    /// The older frames that the log still lacks.
    pub(super) fn wanted(&self) -> Option<Fetch> {
        let log = &self.current()?.log;
        let before = log.base();
        let own = self.earlier.as_ref().map(|replica| replica.log.end().next);
        let down_to = own.filter(|own| *own < before.next).unwrap_or_default();
        (!log.is_whole() && !self.exhausted).then_some(Fetch { before, down_to })
    }

    /// Takes the answer to a fetch; `None` says that the relay has nothing older.
    pub(super) fn backfill(
        &mut self,
        before: Position,
        segment: Option<Segment<'_>>,
    ) -> Result<(), Malformed> {
        let Some(replica) = self.current.as_mut().filter(|r| r.log.base() == before) else {
            return Ok(());
        };
        match segment {
            Some(segment) => replica.log.prepend(segment)?,
            None => self.exhausted = true,
        }
        self.exhausted |= replica.log.size() > self.limit;
        self.splice();
        Ok(())
    }

    fn splice(&mut self) {
        if let (Some(current), Some(earlier)) = (&mut self.current, &mut self.earlier)
            && (current.log.splice(&mut earlier.log) || current.log.is_whole())
        {
            self.earlier = None;
        }
    }

    /// Answers a relay that is filling in its own history.
    pub(super) fn serve<'a>(
        &self,
        fetch: Fetch,
        budget: usize,
        bodies: &'a mut Vec<u8>,
    ) -> Option<Segment<'a>> {
        let mut logs = self
            .current
            .iter()
            .chain(&self.earlier)
            .map(|replica| &replica.log);
        let log =
            logs.find(|log| log.base().next < fetch.before.next && log.passes(fetch.before))?;
        log.segment(fetch.before, fetch.down_to, budget, bodies)
    }

    /// The next frame for the game, and the point after it.
    pub(super) fn take_frame(&mut self) -> Option<(&[u8], Position)> {
        let frame = self.is_connected().then(|| self.fed())?;
        let (body, chain) = self.current.as_ref()?.log.get(frame)?;
        let after = Position {
            next: frame.next(),
            chain,
        };
        self.fed = Some(after);
        Some((body, after))
    }

    /// The game's state is now that of `position`, or of nothing yet.
    pub(super) fn feed_from(&mut self, position: Option<Position>) {
        self.fed = position;
    }
}
