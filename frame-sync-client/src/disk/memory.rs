//! The writer of a browser, which has neither files nor threads. It keeps everything in memory.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use frame_sync_proto::internal::ReplayEncoder;

use super::record::{INCOMPLETE, Record};
use crate::{Error, Event};

#[derive(Default)]
pub(super) struct Writer {
    path: Option<PathBuf>,
    encoder: Option<ReplayEncoder>,
    recording: Vec<u8>,
    dump_dir: Option<PathBuf>,
    dumps: Vec<(PathBuf, Vec<u8>)>,
    events: VecDeque<Event>,
}

impl Writer {
    pub(super) fn open(path: Option<PathBuf>, dump_dir: Option<PathBuf>) -> Result<Self, Error> {
        Ok(Self {
            path,
            dump_dir,
            ..Self::default()
        })
    }

    pub(super) fn push(&mut self, record: Record<'_>) {
        match record {
            Record::Dump(frame, name, state) => {
                if let Some(path) = self.dump_dir.as_ref().map(|directory| directory.join(name)) {
                    self.dumps.push((path.clone(), state.to_vec()));
                    self.events.push_back(Event::Dumped { frame, path });
                }
            }
            Record::Incomplete => self.events.push_back(Event::WriteFailed {
                path: self.path.clone().unwrap_or_default(),
                reason: INCOMPLETE.into(),
            }),
            _ => record.encode(&mut self.encoder, &mut self.recording),
        }
    }

    pub(super) fn flush(&mut self) {}

    pub(super) fn is_behind(&self) -> bool {
        false
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub(super) fn file(&self, path: &Path) -> Option<&[u8]> {
        if self.path.as_deref() == Some(path) {
            return self.encoder.as_ref().map(|_| &self.recording[..]);
        }
        let (_, state) = self.dumps.iter().rfind(|(name, _)| name == path)?;
        Some(state)
    }
}
