//! Keeps the states of the latest checksum frames while someone may ask for them: to be dumped after
//! a verdict, or described to the relay. While nobody may, it has the game do nothing.

use std::collections::VecDeque;

use frame_sync_proto::internal::{
    Chain, DesyncDump, MAX_DESCRIPTION, MAX_SENT_DESCRIPTION, Undescribed,
};
use frame_sync_proto::{Frame, Role, Verdict, VerdictKind};

use crate::disk::Recorder;
use crate::engine::{Engine, Output};
use crate::session::Question;
use crate::source::Source;
use crate::{Config, snapshot};

/// The verdicts, and the relay's questions, that wait for their frames.
const MAX_WAITING: usize = 8;

/// The confirmed state after a frame.
#[derive(Debug)]
struct Kept {
    frame: Frame,
    /// The log's hash and the checksum, if it is a checksum frame.
    hashes: Option<(Chain, u64)>,
    state: Option<Vec<u8>>,
    description: Result<String, Undescribed>,
}

impl Kept {
    fn text(&self) -> Result<&str, Undescribed> {
        self.description.as_deref().map_err(|why| *why)
    }

    fn size(&self) -> usize {
        self.state.as_ref().map_or(0, Vec::len) + self.description.as_ref().map_or(0, String::len)
    }
}

#[derive(Debug)]
pub(crate) struct Inspector {
    dumps: bool,
    most_bytes: usize,
    watched_until: Frame,
    /// The state that the game is being asked about, and the earlier ones, oldest first.
    taking: Option<Kept>,
    kept: VecDeque<Kept>,
    /// Each with whether it has been dumped. A repair may run its frame again, to the agreed state.
    verdicts: Vec<(Verdict, bool)>,
    asked: Vec<Frame>,
    is_present_asked: bool,
    has_seen_dispute: bool,
}

impl Inspector {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            dumps: config.dump_dir.is_some(),
            most_bytes: config.max_state,
            watched_until: Frame(0),
            taking: None,
            kept: VecDeque::new(),
            verdicts: Vec::new(),
            asked: Vec::new(),
            is_present_asked: false,
            has_seen_dispute: false,
        }
    }

    /// Takes the relay's questions. Each comes before its frame, so call this after every fill.
    pub(crate) fn listen(&mut self, engine: &Engine, source: &Source) {
        while let Some(question) = source.poll_question() {
            match question {
                Question::Watched(until) => self.watched_until = until,
                Question::Present => self.is_present_asked = true,
                // A repair may have gone back before a frame that is kept. The wrong state is wanted.
                Question::After(frame)
                    if frame < engine.queue().front() || self.kept(frame).is_some() =>
                {
                    self.answer(frame, source)
                }
                Question::After(frame) => {
                    self.asked.truncate(MAX_WAITING);
                    self.asked.insert(0, frame);
                }
            }
        }
    }

    pub(crate) fn on_verdict(&mut self, verdict: Verdict, source: &Source, files: &mut Recorder) {
        if self.dumps
            && self
                .verdicts
                .iter()
                .all(|(old, _)| old.frame != verdict.frame)
        {
            self.verdicts.truncate(MAX_WAITING);
            self.verdicts.insert(0, (verdict, false));
            self.dump(verdict.frame, source, files);
        }
    }

    pub(crate) fn handle(
        &mut self,
        output: &Output,
        engine: &mut Engine,
        (source, files): (&Source, Option<&mut Recorder>),
    ) {
        let taking = self.taking.as_mut();
        match (output, taking) {
            (Output::NeedFrames | Output::Accepted(..), _) => self.listen(engine, source),
            (&Output::Stepped(frame), _) if engine.queue().front() > frame => {
                self.on_frame(frame, engine, source)
            }
            (&Output::Checksum(frame, chain, voucher), Some(it)) if it.frame == frame => {
                it.hashes = Some((chain, voucher.checksum))
            }
            (Output::Saved(frame, _, state), Some(it)) if it.frame == *frame && self.dumps => {
                it.state = Some(state.clone())
            }
            (Output::Described(Some(frame), json), Some(it)) if it.frame == *frame => {
                it.description = within_limit(json).map(str::to_owned);
                self.keep(engine.setup().params().open_checksums() as usize);
                files.and_then(|files| self.dump(*frame, source, files));
                if self.asked.extract_if(.., |asked| asked == frame).count() > 0 {
                    self.answer(*frame, source);
                }
            }
            (&Output::Finished(Frame(1..)), _) if std::mem::take(&mut self.is_present_asked) => {
                engine.describe(None)
            }
            (Output::Described(None, json), _) => {
                let frame = engine.progress().frame().unwrap_or_default();
                source.answer(None, frame, within_limit(json).and_then(compress));
            }
            _ => {}
        }
    }

    /// Has the game show its state after `frame`, which has just been confirmed, if that may be wanted.
    fn on_frame(&mut self, frame: Frame, engine: &mut Engine, source: &Source) {
        let is_checked = engine.setup().params().is_checksum_frame(frame);
        let may_differ = is_checked && (self.dumps || frame < self.watched_until);
        if is_checked && !may_differ {
            self.kept.clear();
        }
        let is_named = self
            .verdicts
            .iter()
            .any(|(it, is_dumped)| it.frame == frame && !is_dumped);
        let is_wanted = is_named || self.asked.contains(&frame);
        if (is_wanted || (may_differ && !engine.is_far_behind())) && source.is_judged() {
            if self.dumps {
                engine.save(frame);
            }
            engine.describe(Some(frame));
            self.taking = Some(Kept {
                frame,
                hashes: None,
                state: None,
                description: Err(Undescribed::NotDescribed),
            });
        }
    }

    /// Keeps the state that has been taken, as one of at most `most`.
    fn keep(&mut self, most: usize) {
        let Some(new) = self.taking.take() else {
            return;
        };
        // A match that is run again has other states.
        self.kept.retain(|old| old.frame < new.frame);
        self.kept.push_back(new);
        let mut size: usize = self.kept.iter().map(Kept::size).sum();
        while self.kept.len() > most || (size > self.most_bytes && self.kept.len() > 2) {
            size -= self.kept.pop_front().map_or(0, |oldest| oldest.size());
        }
    }

    fn kept(&self, frame: Frame) -> Option<&Kept> {
        self.kept.iter().find(|kept| kept.frame == frame)
    }

    fn answer(&self, frame: Frame, source: &Source) {
        let description = self
            .kept(frame)
            .map_or(Err(Undescribed::NotKept), Kept::text);
        source.answer(Some(frame), frame, description.and_then(compress));
    }

    /// Writes this client's side of `frame`, if it has that and a verdict on it.
    fn dump(&mut self, frame: Frame, source: &Source, files: &mut Recorder) -> Option<()> {
        let mut waiting = self.verdicts.iter_mut().filter(|(_, is_dumped)| !is_dumped);
        let (verdict, is_dumped) = waiting.find(|(verdict, _)| verdict.frame == frame)?;
        let kept = self.kept.iter().find(|kept| kept.frame == frame)?;
        let ((chain, checksum), seat) = (kept.hashes?, source.role().and_then(Role::seat));
        let (instance, match_id, bodies) = source.with_log(|setup, log| {
            let first = frame
                .next()
                .0
                .saturating_sub(setup.params().checksum_frames());
            let frames = log.frames(Frame(first)).take_while(|(it, _)| *it <= frame);
            let bodies: Vec<Vec<u8>> = frames.map(|(_, body)| body.to_vec()).collect();
            (
                setup.instance(),
                setup.params().match_id().to_owned(),
                bodies,
            )
        })?;
        *is_dumped = true;
        let side = seat.map_or("referee".into(), |seat| format!("seat{seat}"));
        let name = format!("{instance}-frame{frame}-{side}");
        // After any other verdict, the seat that is repaired writes its own state beside the agreed one.
        if verdict.kind == VerdictKind::Disputed
            && !std::mem::replace(&mut self.has_seen_dispute, true)
            && let Some(state) = &kept.state
        {
            files.dump(frame, &format!("{name}-own.state"), state);
        }
        let dump = DesyncDump {
            match_id: &match_id,
            instance,
            seat,
            frame,
            chain,
            checksum,
            bodies: bodies.iter().map(Vec::as_slice).collect(),
            state: kept.state.as_deref(),
            description: kept.text(),
        };
        files.dump(
            frame,
            &format!("{name}.{}", DesyncDump::EXTENSION),
            &dump.to_bytes(),
        );
        Some(())
    }
}

fn within_limit(json: &Option<String>) -> Result<&str, Undescribed> {
    match json {
        None => Err(Undescribed::NotDescribed),
        Some(json) if json.len() > MAX_DESCRIPTION => Err(Undescribed::TooLarge),
        Some(json) => Ok(json),
    }
}

fn compress(json: &str) -> Result<Vec<u8>, Undescribed> {
    let bytes = miniz_oxide::deflate::compress_to_vec(json.as_bytes(), snapshot::LEVEL);
    Some(bytes)
        .filter(|bytes| bytes.len() <= MAX_SENT_DESCRIPTION)
        .ok_or(Undescribed::TooLarge)
}
