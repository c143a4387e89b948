//! The saved game that a match starts from, on its way to or from the relay.

use frame_sync_proto::internal::{MAX_SNAPSHOT, Request, SnapshotPiece};
use frame_sync_proto::{Frame, Params, SaveError, SaveId, SavedGame};

#[derive(Debug, Default)]
pub(super) struct SaveTransfer {
    save: Option<SavedGame>,
    arriving: Vec<u8>,
    /// Whether this client has it, as the present relay was last told.
    told: Option<bool>,
    /// How much has gone to a relay that asked for it.
    sent: Option<usize>,
}

impl SaveTransfer {
    pub(super) fn new(save: Option<SavedGame>) -> Self {
        Self {
            save,
            ..Self::default()
        }
    }

    pub(super) fn save(&self) -> Option<&SavedGame> {
        self.save.as_ref()
    }

    pub(super) fn is_missing(&self, params: &Params) -> bool {
        params.save().is_some() && self.save.is_none()
    }

    pub(super) fn on_welcome(&mut self) {
        *self = Self::new(self.save.take());
    }

    pub(super) fn on_asked(&mut self) {
        self.sent = Some(0);
    }

    /// A relay passes pieces on before it can check them, and begins again if they were wrong.
    pub(super) fn on_piece(
        &mut self,
        params: &Params,
        piece: &SnapshotPiece<'_>,
    ) -> Result<(), SaveError> {
        if self.is_missing(params) && piece.gather(&mut self.arriving, MAX_SNAPSHOT) == Some(true) {
            let file = std::mem::take(&mut self.arriving);
            if Some(SaveId::of(&file)) == params.save() {
                let save = SavedGame::from_bytes(file)?;
                save.check_fit(params)?;
                self.save = Some(save);
            }
        }
        Ok(())
    }

    /// What the relay has yet to be told.
    pub(super) fn poll_request(&mut self, params: &Params) -> Option<Request<'static>> {
        let has = params.save().map(|_| self.save.is_some())?;
        (self.told.replace(has) != Some(has)).then_some(Request::HasSave { has })
    }

    /// Offers `send` the next pieces, until it gives false.
    pub(super) fn flush(&mut self, mut send: impl FnMut(SnapshotPiece<'_>) -> bool) {
        while let Some((save, sent)) = self.save.as_ref().zip(self.sent)
            && let piece = SnapshotPiece::of(Frame(0), save.as_bytes(), sent)
            && send(piece)
        {
            self.sent = Some(piece.end()).filter(|end| *end < save.as_bytes().len());
        }
    }
}
