//! What a player sends.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Order, OrderKind, Rates};
use frame_sync_proto::{Frame, Role, Seat, SeatSet};

use super::Client;
use crate::source::{Online, Wish};
use crate::{CommandId, SendError};

/// Changes of held input leave at most this often, which is half of what a seat may send.
const HELD_INTERVAL: Duration = Duration::from_millis(8);
/// With this many changes on their way the link is down, and only the last will matter.
const MAX_HELD_UNDER_WAY: usize = 48;

/// What becomes of a command that reaches the relay after the frame that it aims at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Late {
    /// It runs in the next frame.
    Run,
    /// Nobody runs it, and its outcome is [`Discarded`](crate::CommandOutcome::Discarded).
    Discard,
}

#[derive(Debug, Default)]
pub(super) struct HeldInput {
    /// What the player holds, once it has said.
    wanted: Option<Vec<u8>>,
    /// It has changed since it was last sent.
    unsent: bool,
    sent_at: Option<Instant>,
}

impl Client {
    /// Sends a command of up to 4 KiB. Every client executes it exactly once, after this seat's
    /// earlier ones, and [`Event::Command`](crate::Event::Command) reports its outcome.
    pub fn send(&mut self, payload: &[u8]) -> Result<CommandId, SendError> {
        self.send_command(OrderKind::default(), payload)
    }

    /// Sends a command that runs in `frame` and not before. The seat's later commands wait behind
    /// it. It may aim up to 2 s (a limit of the relay) past the
    /// [`landing_frame`](Self::landing_frame).
    pub fn send_at(
        &mut self,
        frame: Frame,
        late: Late,
        payload: &[u8],
    ) -> Result<CommandId, SendError> {
        let rates = self
            .source::<Online>()
            .map(|online| online.session().rates());
        let reach = self
            .engine
            .params()
            .map_or(0, |params| rates.unwrap_or_default().aim_frames(params));
        let furthest = Frame(
            self.landing_frame()
                .unwrap_or_default()
                .0
                .saturating_add(reach),
        );
        // Before its first update the client has no idea, and the relay brings the aim in.
        if frame > furthest && reach > 0 {
            return Err(SendError::TooFar { frame, furthest });
        }
        let kind = OrderKind {
            held: false,
            target: Some(frame),
            discard_late: late == Late::Discard,
        };
        self.send_command(kind, payload)
    }

    fn send_command(&mut self, kind: OrderKind, payload: &[u8]) -> Result<CommandId, SendError> {
        // A command must not overtake the input that was held before it.
        if self.held.unsent {
            self.send_held()?;
        }
        self.submit(Order { kind, payload })
    }

    fn submit(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        let id = self.engine.source.send(order)?;
        self.engine.sent(id, self.seat(), order);
        Ok(id)
    }

    /// Sets the input that the player is holding, such as a stick. Call it as often as you like:
    /// only changes are sent, and [`Step::held`](crate::Step::held) repeats the latest.
    ///
    /// A frame keeps only its last change, so [`send`](Self::send) a press that must not be missed.
    pub fn hold(&mut self, input: &[u8]) -> Result<(), SendError> {
        self.admit_player()?;
        SendError::check_size(input.len(), Rates::default().command_bytes as usize)?;
        if self.held.wanted.as_deref() != Some(input) {
            input.clone_into(self.held.wanted.get_or_insert_default());
            self.held.unsent = true;
        }
        match self.offer_held() {
            // It is tried again by the next update.
            Err(SendError::Full) => Ok(()),
            result => result,
        }
    }

    /// Answers as `send` would, for a call that may not get as far as the source.
    fn admit_player(&self) -> Result<(), SendError> {
        match self.role() {
            _ if self.left || self.state().is_final() => Err(SendError::Closed),
            None | Some(Role::Player(_)) => Ok(()),
            Some(_) => Err(SendError::NotAPlayer),
        }
    }

    fn offer_held(&mut self) -> Result<(), SendError> {
        if !self.held.unsent {
            return Ok(());
        }
        let since = self
            .held
            .sent_at
            .zip(self.engine.last_update())
            .map(|(sent, now)| now - sent);
        let crowded = self.engine.pending.held(self.seat()).count() >= MAX_HELD_UNDER_WAY;
        if crowded || since.is_some_and(|since| since < HELD_INTERVAL) {
            return Ok(());
        }
        self.send_held()
    }

    fn send_held(&mut self) -> Result<(), SendError> {
        let Some(input) = self.held.wanted.take() else {
            return Ok(());
        };
        let kind = OrderKind {
            held: true,
            ..OrderKind::default()
        };
        let sent = self
            .submit(Order {
                kind,
                payload: &input,
            })
            .map(drop);
        // One that this relay will never take must not stand in the way of commands.
        self.held.wanted = Some(input).filter(|_| !matches!(sent, Err(SendError::TooLarge { .. })));
        if sent.is_ok() {
            (self.held.unsent, self.held.sent_at) = (false, self.engine.last_update());
        }
        sent
    }

    /// Sends what was held back, and again what the match let go of when the seat dropped.
    pub(super) fn renew_held(&mut self) {
        let Some(wanted) = self.held.wanted.as_deref() else {
            return;
        };
        let seat = self.seat();
        let confirmed = seat.and_then(|seat| self.engine.held(seat));
        let settled = self.engine.pending.held(seat).next().is_none();
        self.held.unsent |= settled && confirmed.is_some_and(|confirmed| confirmed != wanted);
        // `hold` has told the game of any lasting failure.
        self.offer_held().ok();
    }

    /// Puts the held input of `from` aside, and takes up that of `to`.
    pub(super) fn switch_held(&mut self, from: Seat, to: Seat) {
        let needed = from.index().max(to.index()) + 1;
        self.parked
            .resize_with(self.parked.len().max(needed), HeldInput::default);
        std::mem::swap(&mut self.held, &mut self.parked[from.index()]);
        std::mem::swap(&mut self.held, &mut self.parked[to.index()]);
    }

    /// Sends what was held back for the other seats of a shared screen.
    pub(super) fn renew_parked(&mut self) {
        for index in 0..self.parked.len() {
            if self.parked[index].unsent
                && let Some(own) = self.seat()
            {
                self.switch_seat(Seat(index as u8));
                self.renew_held();
                self.switch_seat(own);
            }
        }
    }

    /// This client's commands that no confirmed step has run yet, oldest first. Draw from them to
    /// answer a click at once: a marker, the ghost of a building.
    pub fn unconfirmed(&self) -> impl Iterator<Item = (CommandId, &[u8])> {
        self.engine.pending.commands()
    }

    /// An estimate of the frame that the relay had closed last, at the time of the last update.
    pub fn relay_frame(&self) -> Option<Frame> {
        self.engine.relay_frame(0)
    }

    /// An estimate of the frame that a command sent just after the last update runs in. To aim
    /// safely, add a frame or two for jitter.
    pub fn landing_frame(&self) -> Option<Frame> {
        self.engine.relay_frame(1).map(Frame::next)
    }

    /// Says that the player has loaded, with its start data of up to 4 KiB. Only for a client with
    /// [`Config::manual_ready`](crate::Config::manual_ready); any other is ready at once.
    pub fn ready(&mut self, data: &[u8]) -> Result<(), SendError> {
        self.engine.source.wish(Wish::Ready(data))
    }

    /// Starts a match whose host starts it, if this is its lowest ready seat.
    pub fn begin(&mut self) -> Result<(), SendError> {
        self.admit_player()?;
        self.engine.source.wish(Wish::Begin)
    }

    /// Asks for a pause. If the match allows none, [`Event::PauseDenied`](crate::Event::PauseDenied)
    /// follows.
    pub fn pause(&mut self) -> Result<(), SendError> {
        self.engine.source.wish(Wish::Pause(true))
    }

    /// Ends a pause.
    pub fn resume(&mut self) -> Result<(), SendError> {
        self.engine.source.wish(Wish::Pause(false))
    }

    /// Sends a message outside the frames, such as chat: to the seats `to`, or with `None` to all.
    /// It arrives as [`Event::Side`](crate::Event::Side), and must not steer the simulation.
    pub fn send_side(&mut self, to: Option<SeatSet>, bytes: &[u8]) -> Result<(), SendError> {
        self.engine.source.wish(Wish::Side(to, bytes))
    }

    /// Reports the match's result, which must be worked out from confirmed steps alone. Keep
    /// updating until the state is [`Ended`](crate::State::Ended). The first report stands.
    pub fn finish(&mut self, result: &[u8]) -> Result<(), SendError> {
        self.engine.source.wish(Wish::Finish(result))
    }

    /// Gives up the seat for good, after the commands already sent. The state becomes
    /// [`Left`](crate::State::Left) once the relay knows; dropping the client before that waits
    /// for it.
    pub fn leave(&mut self) {
        self.held = HeldInput::default();
        self.parked.clear();
        self.left = true;
        // It fails only if the match is over, and then there is no seat to give up.
        self.engine.source.wish(Wish::Leave).ok();
    }
}
