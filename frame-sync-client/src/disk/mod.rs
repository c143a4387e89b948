//! The recording and the dumps of a desync. This side only copies bytes; `writer` has the thread
//! that encodes and writes them.

#[cfg(not(target_family = "wasm"))]
mod files;
#[cfg(target_family = "wasm")]
mod memory;
mod record;
#[cfg(not(target_family = "wasm"))]
mod writer;

use std::time::Duration;

use frame_sync_proto::internal::{Log, Position, Setup};
use frame_sync_proto::{Frame, Params, Role, SavedGame, Seat};

use crate::engine::{Engine, Output};
use crate::source::Source;
use crate::{Config, Error, Event};
#[cfg(target_family = "wasm")]
use memory::Writer;
use record::Record;
#[cfg(not(target_family = "wasm"))]
use writer::Writer;

/// The frames copied under one lock of the session.
const BATCH: usize = 1024;
/// A relay removes a seat that keeps diverging, but that is not relied on to spare the disk.
const MAX_DUMPS: u32 = 32;

pub(crate) struct Recorder {
    writer: Writer,
    recording: bool,
    snapshot_interval: Option<Duration>,
    /// How far the file has got; `None` before its header.
    written: Option<Position>,
    /// The file may hold checksums and snapshots of a state that has since been replaced.
    outdated: bool,
    /// The log has frames that the file should have and cannot get.
    incomplete: bool,
    dumps: u32,
    /// The diverged state has been dumped, and the agreed one not yet.
    half_dumped: bool,
}

impl Recorder {
    /// `None` if `config` asks for no files.
    pub(crate) fn open(config: &Config) -> Result<Option<Self>, Error> {
        if config.record.is_none() && config.dump_dir.is_none() {
            return Ok(None);
        }
        Ok(Some(Self {
            recording: config.record.is_some(),
            writer: Writer::open(config.record.clone(), config.dump_dir.clone())?,
            snapshot_interval: config.record_snapshots,
            written: None,
            outdated: false,
            incomplete: false,
            dumps: 0,
            half_dumped: false,
        }))
    }

    /// Records what the engine has returned, and asks it for the snapshots that the file needs.
    pub(crate) fn handle(&mut self, output: &Output, engine: &mut Engine, source: &Source) {
        let setup = engine.setup();
        match *output {
            Output::StateReplaced => self.outdated = true,
            Output::Finished(_) => self.follow(source),
            Output::Checksum(frame, _, voucher) => {
                self.follow(source);
                if self.is_writing() {
                    self.writer.push(Record::Checksum(frame, voucher.checksum));
                }
            }
            Output::Stepped(frame)
                if engine.queue().front() > frame && self.wants_snapshot(setup.params(), frame) =>
            {
                engine.save(frame)
            }
            Output::Saved(frame, ref contents, _) if self.wants_snapshot(setup.params(), frame) => {
                self.writer.push(Record::Snapshot(frame, contents));
            }
            Output::Dump(frame, ref state) | Output::Accepted(frame, ref state) => {
                let own = matches!(output, Output::Dump(..));
                // The agreed state is of use only beside this client's own.
                let follows_own = std::mem::replace(&mut self.half_dumped, own);
                if own || follows_own {
                    let seat = source.role().and_then(Role::seat).unwrap_or(Seat(0));
                    let side = if own { "own" } else { "agreed" };
                    let name = format!("{}-frame{frame}-seat{seat}-{side}.state", setup.instance());
                    self.dump(frame, &name, state);
                }
            }
            _ => {}
        }
    }

    /// Writes a file about the state after `frame` into the directory for dumps.
    pub(crate) fn dump(&mut self, frame: Frame, name: &str, bytes: &[u8]) {
        if self.dumps < MAX_DUMPS {
            self.dumps += 1;
            self.writer.push(Record::Dump(frame, name, bytes));
            self.writer.flush();
        }
    }

    /// Records a batch of the frames that are new.
    fn follow(&mut self, source: &Source) {
        if self.recording && !self.writer.is_behind() {
            self.copy_from(source);
            self.writer.flush();
        }
    }

    /// Hands a batch of frames to the writer, and tells whether there are more.
    fn copy_from(&mut self, source: &Source) -> bool {
        let save = source.saved_game();
        source.with_log(|setup, log| self.copy((setup, save.as_ref()), log)) == Some(true)
    }

    fn copy(&mut self, (setup, save): (&Setup, Option<&SavedGame>), log: &Log) -> bool {
        let continued = self.written.filter(|written| log.passes(*written));
        let is_whole = log.is_whole() && save.is_some() == setup.params().save().is_some();
        let restart = is_whole && (continued.is_none() || self.outdated);
        self.incomplete = !restart && continued.is_none();
        if self.incomplete || log.end().next == Frame(0) {
            return false;
        }
        if restart {
            self.writer
                .push(Record::Header(setup.clone(), save.map(SavedGame::as_bytes)));
            self.outdated = false;
        }
        let mut next = continued
            .filter(|_| !restart)
            .map_or(Frame(0), |written| written.next);
        for (frame, body) in log.frames(next).take(BATCH) {
            self.writer.push(Record::Frame(body));
            next = frame.next();
        }
        self.written = log.position(next);
        next < log.end().next
    }

    fn is_writing(&self) -> bool {
        self.recording && self.written.is_some() && !self.incomplete && !self.writer.is_behind()
    }

    /// Snapshots are of checksum frames, so that a viewer can check them.
    fn wants_snapshot(&self, params: &Params, frame: Frame) -> bool {
        self.snapshot_interval.is_some_and(|interval| {
            let checks = (params.frames_in(interval) / params.checksum_frames()).max(1);
            frame > Frame(0)
                && frame.0.is_multiple_of(checks * params.checksum_frames())
                && self.is_writing()
        })
    }

    /// Records the rest of the log and closes the file. Later calls do nothing.
    pub(crate) fn finish(&mut self, source: &Source, result: Option<&[u8]>) {
        if !std::mem::take(&mut self.recording) {
            return;
        }
        while self.copy_from(source) {}
        if self.incomplete {
            self.writer.push(Record::Incomplete);
        } else if self.written.is_some() {
            self.writer.push(Record::End(result));
        }
        self.writer.flush();
    }

    #[cfg(target_family = "wasm")]
    pub(crate) fn file(&self, path: &std::path::Path) -> Option<&[u8]> {
        self.writer.file(path)
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        self.writer.poll_event()
    }
}
