//! News for the game's UI.

use frame_sync_client::{CommandOutcome, Error, Event, Frame, Outcome};

use crate::client::{FscClient, with};
use crate::kinds::{
    FscCommandOutcome, FscEndReason, FscOutcomeKind, FscRefusalKind, FscVerdictKind,
};
use crate::memory::{FscBytes, FscSeats, FscText, Loans, Out};
use crate::status::{EMPTY, FscStatus};

/// What an event is about. Skip one whose kind you do not know.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscEventKind {
    /// Nothing.
    #[default]
    Other = 0,
    /// A relay has let the client in, for the first time.
    Connected = 1,
    /// The connection has been silent for about a second.
    Interrupted = 2,
    /// The interruption is over.
    Restored = 3,
    /// The match goes on with another relay, or with the same one restarted.
    Moved = 4,
    /// The match went on without some frames that this client had, so its state is built anew.
    Rewound = 5,
    /// A command's outcome. Each command gets one, in the order of sending.
    Command = 6,
    /// The players' checksums differ. A client that is named as diverged repairs itself.
    Verdict = 7,
    /// This client's diverged state has been replaced.
    Repaired = 8,
    /// A snapshot failed the agreed checksum, and another donor is asked.
    SnapshotRejected = 9,
    /// A message outside the frames.
    Side = 10,
    /// The match allows no pause, or this seat has used up its own.
    PauseDenied = 11,
    /// A file about a desync has been written: a `.state` as the game saved it, or a `.desync`.
    Dumped = 12,
    /// The recording has stopped, or a dump was not written. The match goes on.
    WriteFailed = 13,
    /// The state differs from the one that the replay recorded. Playback goes on.
    ReplayDiverged = 14,
    /// The match is over, and all of its steps have run.
    Ended = 15,
    /// The client has given up.
    Failed = 16,
    /// The game has executed every command that its seat gave before this client took it.
    HistoryKnown = 17,
    /// This seat may not set the match's speed.
    SpeedDenied = 18,
    /// The game has been saved, as was asked.
    Saved = 19,
    /// It could not be saved, because its state is too large.
    SaveFailed = 20,
}

/// News for the game's UI. It must not steer the simulation, since each client learns it at another
/// moment. Fields that are not for its kind are zero or empty.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscEvent {
    /// Command: its id.
    pub command: u64,
    /// Verdict: the seats named. Ended: those that reported another result than the agreed one.
    pub seats: FscSeats,
    /// Side: the message. Ended: the agreed result. Saved: the contents of the saved game's file.
    pub data: FscBytes,
    /// Connected, Moved: the relay. Saved: its id. Verdict, WriteFailed, SaveFailed, Ended, Failed:
    /// a sentence in English.
    pub text: FscText,
    /// Dumped, WriteFailed: the file.
    pub path: FscText,
    /// What it is about.
    pub kind: FscEventKind,
    /// Command, if executed; Verdict; Repaired, if from a snapshot; Dumped; ReplayDiverged.
    pub frame: u32,
    /// Side: the sender, unless it is the referee.
    pub seat: u32,
    /// Command: what became of it.
    pub command_outcome: FscCommandOutcome,
    /// Verdict: the finding.
    pub verdict: FscVerdictKind,
    /// Ended: why.
    pub end_reason: FscEndReason,
    /// Ended: how far the players agree about the result.
    pub outcome: FscOutcomeKind,
    /// Failed: why.
    pub error: FscStatus,
    /// Failed: why the relay refused, if it did.
    pub refusal: FscRefusalKind,
    /// Whether `frame` is set.
    pub has_frame: bool,
    /// Whether `seat` is set.
    pub has_seat: bool,
    /// Ended: whether checksums were disputed during the match.
    pub flagged: bool,
}

impl Default for FscEvent {
    fn default() -> Self {
        Self {
            command: 0,
            seats: FscSeats::default(),
            data: FscBytes::default(),
            text: FscText::default(),
            path: FscText::default(),
            kind: FscEventKind::Other,
            frame: 0,
            seat: 0,
            command_outcome: FscCommandOutcome::Other,
            verdict: FscVerdictKind::Other,
            end_reason: FscEndReason::Other,
            outcome: FscOutcomeKind::Other,
            error: FscStatus::Ok,
            refusal: FscRefusalKind::Other,
            has_frame: false,
            has_seat: false,
            flagged: false,
        }
    }
}

impl FscEvent {
    fn of(event: &Event, loans: &mut Loans) -> Self {
        let mut out = Self {
            kind: kind_of(event),
            ..Self::default()
        };
        match event {
            Event::Connected { relay, .. } | Event::Moved { relay, .. } => {
                out.text = loans.text(relay);
            }
            Event::Command { id, outcome, .. } => out.set_command(id.0, *outcome),
            Event::Verdict(verdict) => {
                out.set_frame(Some(verdict.frame));
                (out.verdict, out.seats) = (verdict.kind.into(), verdict.seats.into());
                out.text = loans.text(&verdict.to_string());
            }
            Event::Repaired { snapshot, .. } => out.set_frame(*snapshot),
            Event::Side { from, bytes, .. } => {
                out.has_seat = from.is_some();
                out.seat = from.map_or(0, |seat| seat.0.into());
                out.data = loans.bytes(bytes);
            }
            Event::Dumped { frame, path, .. } => {
                out.set_frame(Some(*frame));
                out.path = loans.text(&path.to_string_lossy());
            }
            Event::WriteFailed { path, reason, .. } => {
                (out.path, out.text) = (loans.text(&path.to_string_lossy()), loans.text(reason));
            }
            Event::Saved(save) => {
                (out.data, out.text) = (
                    loans.bytes(save.as_bytes()),
                    loans.text(&save.id().to_string()),
                );
            }
            Event::SaveFailed(error) => out.text = loans.text(&error.to_string()),
            Event::ReplayDiverged { frame, .. } => out.set_frame(Some(*frame)),
            Event::Ended {
                reason, outcome, ..
            } => {
                (out.end_reason, out.text) = ((*reason).into(), loans.text(&reason.to_string()));
                out.set_outcome(outcome.as_ref(), loans);
            }
            Event::Failed(error) => {
                (out.error, out.text) = (FscStatus::of(error), loans.text(&error.to_string()));
                if let Error::Refused(refusal) = error {
                    out.refusal = refusal.kind().into();
                }
            }
            _ => {}
        }
        out
    }

    fn set_frame(&mut self, frame: Option<Frame>) {
        (self.has_frame, self.frame) = (frame.is_some(), frame.unwrap_or_default().0);
    }

    fn set_command(&mut self, id: u64, outcome: CommandOutcome) {
        self.command = id;
        self.command_outcome = match outcome {
            CommandOutcome::Executed { frame, .. } => {
                self.set_frame(Some(frame));
                FscCommandOutcome::Executed
            }
            CommandOutcome::Discarded => FscCommandOutcome::Discarded,
            _ => FscCommandOutcome::Unknown,
        };
    }

    fn set_outcome(&mut self, outcome: Option<&Outcome>, loans: &mut Loans) {
        let Some(outcome) = outcome else { return };
        self.outcome = outcome.kind.into();
        self.data = loans.bytes(outcome.result.as_deref().unwrap_or_default());
        (self.seats, self.flagged) = (outcome.dissenters.into(), outcome.flagged);
    }
}

fn kind_of(event: &Event) -> FscEventKind {
    match event {
        Event::Connected { .. } => FscEventKind::Connected,
        Event::Interrupted => FscEventKind::Interrupted,
        Event::Restored => FscEventKind::Restored,
        Event::Moved { .. } => FscEventKind::Moved,
        Event::Rewound => FscEventKind::Rewound,
        Event::Command { .. } => FscEventKind::Command,
        Event::Verdict(_) => FscEventKind::Verdict,
        Event::Repaired { .. } => FscEventKind::Repaired,
        Event::SnapshotRejected => FscEventKind::SnapshotRejected,
        Event::Side { .. } => FscEventKind::Side,
        Event::HistoryKnown => FscEventKind::HistoryKnown,
        Event::PauseDenied => FscEventKind::PauseDenied,
        Event::SpeedDenied => FscEventKind::SpeedDenied,
        Event::Saved(_) => FscEventKind::Saved,
        Event::SaveFailed(_) => FscEventKind::SaveFailed,
        Event::Dumped { .. } => FscEventKind::Dumped,
        Event::WriteFailed { .. } => FscEventKind::WriteFailed,
        Event::ReplayDiverged { .. } => FscEventKind::ReplayDiverged,
        Event::Ended { .. } => FscEventKind::Ended,
        Event::Failed(_) => FscEventKind::Failed,
        _ => FscEventKind::Other,
    }
}

/// Gives the next event, or returns `FSC_STATUS_EMPTY`. What it lends lasts until the next call of
/// this function. Unread events are kept up to a limit, so a game need not ask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_client_poll_event(
    client: Option<&mut FscClient>,
    out: *mut FscEvent,
    size: usize,
) -> FscStatus {
    with(client, |client| {
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        let event = client.inner.poll_event().ok_or(EMPTY)?;
        out.put(FscEvent::of(&event, client.event_loans.recall()))
    })
}
