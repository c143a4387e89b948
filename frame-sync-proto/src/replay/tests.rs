use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::codec::Put;
use crate::entry::Holder;

const LONG: &[u8] = &[0xab; 200];

fn setup() -> Setup {
    let params = Params::new("golden", 2).with_min_seats(1).with_build("1.0");
    Setup::new(params, Instance(0x0123_4567_89ab_cdef))
}

fn body(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut body = Vec::new();
    for entry in entries {
        body.put(entry);
    }
    body
}

fn frames() -> [Vec<u8>; 5] {
    let holder = Holder {
        id: 7,
        generation: 1,
    };
    let joined = |seat, data| Entry::Joined { seat, holder, data };
    let command = |seat, payload| Entry::Command { seat, payload };
    let held = |seat, payload| Entry::Held { seat, payload };
    let (start, reason) = (Entry::Start { seed: 42 }, EndReason::Finished);
    [
        body(&[start, joined(Seat(0), b"elf"), joined(Seat(1), b"orc")]),
        body(&[]),
        body(&[command(Seat(1), b"attack"), held(Seat(0), b"left")]),
        body(&[command(Seat(0), LONG)]),
        body(&[Entry::End {
            reason,
            majority: true,
        }]),
    ]
}

/// A file with every kind of record.
struct Sample {
    file: Vec<u8>,
    /// Where each record after the header begins, and how many frames come before it.
    records: Vec<(usize, u32)>,
}

impl Sample {
    fn new() -> Self {
        type Write<'a> = &'a dyn Fn(&mut ReplayEncoder, &mut Vec<u8>);
        let frames = frames();
        let writes: [Write<'_>; 9] = [
            &|encoder, out| encoder.frame(&frames[0], out),
            &|encoder, out| encoder.frame(&frames[1], out),
            &|encoder, out| encoder.checksum(Frame(0), 0xfeed, out),
            &|encoder, out| encoder.frame(&frames[2], out),
            &|encoder, out| encoder.snapshot(Frame(2), b"state", out),
            &|encoder, out| encoder.frame(&frames[3], out),
            &|encoder, out| encoder.frame(&frames[4], out),
            &|encoder, out| encoder.result(b"orc wins", out),
            &|encoder, out| encoder.finish(out),
        ];
        let (mut file, mut records) = (Vec::new(), Vec::new());
        let mut encoder = ReplayEncoder::new(&setup(), &mut file);
        for write in writes {
            records.push((file.len(), encoder.next_frame().0));
            write(&mut encoder, &mut file);
        }
        Self { file, records }
    }

    /// Checks that `bytes` read up to the record that holds byte `at`, and gives the flaw.
    fn stops_at(&self, bytes: &[u8], at: usize) -> ReplayFlaw {
        let (offset, whole) = *self.records.iter().rfind(|r| r.0 <= at).unwrap();
        let replay = Replay::from_bytes(bytes).unwrap();
        let bodies: Vec<_> = replay.bodies().map(|(_, body)| body).collect();
        assert_eq!(bodies, frames()[..whole as usize], "byte {at}");
        let flaw = replay.flaw().unwrap();
        assert_eq!((flaw.offset(), flaw.frame()), (offset, Frame(whole)));
        flaw
    }
}

#[test]
fn the_golden_file_is_what_is_written() {
    assert_eq!(Sample::new().file, include_bytes!("golden.replay"));
}

#[test]
fn the_golden_file_reads_whole() {
    let replay = Replay::from_bytes(include_bytes!("golden.replay")).unwrap();
    assert_eq!(replay.flaw(), None);
    assert_eq!(replay.setup(), &setup());
    assert_eq!(replay.frame_count(), 5);
    let commands = replay.commands();
    let commands = commands.map(|c| (c.frame.0, c.seat.0, c.payload, c.held));
    assert_eq!(
        commands.collect::<Vec<_>>(),
        [
            (2, 1, &b"attack"[..], false),
            (2, 0, b"left", true),
            (3, 0, LONG, false)
        ]
    );
    assert!(replay.checksums().eq([(Frame(0), 0xfeed)]));
    assert!(replay.snapshot_frames().eq([Frame(2)]));
    assert_eq!(replay.snapshot(Frame(2)), Some(&b"state"[..]));
    assert_eq!(replay.result(), Some(&b"orc wins"[..]));
    assert_eq!(replay.end_reason(), Some(EndReason::Finished));
}

#[test]
fn a_file_cut_at_any_byte_reads_to_its_last_whole_frame_and_says_so() {
    let sample = Sample::new();
    for len in 0..sample.file.len() {
        let cut = &sample.file[..len];
        let flaw = match Replay::from_bytes(cut) {
            Err(ReplayError::Header(flaw)) if len < sample.records[0].0 => flaw,
            _ => sample.stops_at(cut, len),
        };
        assert!(flaw.is_cut(), "{len} bytes: {flaw}");
    }
}

#[test]
fn any_flipped_bit_is_located() {
    let sample = Sample::new();
    for (at, bit) in (0..sample.file.len() * 8).map(|n| (n / 8, n % 8)) {
        let mut damaged = sample.file.clone();
        damaged[at] ^= 1 << bit;
        if at < sample.records[0].0 {
            assert!(Replay::from_bytes(damaged).is_err(), "byte {at}");
        } else {
            assert!(!sample.stops_at(&damaged, at).is_cut(), "byte {at}");
        }
    }
}

#[test]
fn a_missing_record_is_damage() {
    let sample = Sample::new();
    let (from, to) = (sample.records[1].0, sample.records[2].0);
    let spliced = [&sample.file[..from], &sample.file[to..]].concat();
    assert_eq!(
        sample.stops_at(&spliced, from).to_string(),
        format!(
            "the replay is damaged at byte {from}, before frame 1: a record fails its checksum"
        )
    );
}

#[test]
fn bytes_after_the_end_are_damage() {
    let file = Sample::new().file;
    let replay = Replay::from_bytes([&file[..], b"\n"].concat()).unwrap();
    assert_eq!(replay.frame_count(), 5);
    assert_eq!(replay.flaw().map(|flaw| flaw.offset()), Some(file.len()));
}

#[test]
fn other_files_and_later_versions_are_named() {
    let error = |bytes: &[u8]| Replay::from_bytes(bytes).unwrap_err();
    assert_eq!(error(b"frame,player\n"), ReplayError::NotAReplay);
    assert_eq!(error(b"\x89FSR\r\n\x1a\n\x02"), ReplayError::Version(2));
}

fn with_records(records: &[(u8, Vec<u8>)]) -> Replay {
    let (mut file, mut framing) = (Vec::new(), Framing::default());
    file.put(SIGNATURE).put(&VERSION);
    framing.write(kind::SETUP, &[Vec::new().put(&setup())], &mut file);
    for (kind, payload) in records {
        framing.write(*kind, &[payload], &mut file);
    }
    framing.write(kind::END, &[], &mut file);
    Replay::from_bytes(file).unwrap()
}

#[test]
fn only_optional_records_of_a_later_version_are_skipped() {
    let skipped = with_records(&[(kind::OPTIONAL, vec![1]), (kind::FRAME, vec![])]);
    assert_eq!((skipped.frame_count(), skipped.flaw()), (1, None));
    let stopped = with_records(&[(0x7f, vec![1]), (kind::FRAME, vec![])]);
    assert_eq!(stopped.frame_count(), 0);
    assert!(stopped.flaw().is_some());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn well_framed_nonsense_yields_only_what_the_match_can_have(
        records in prop::collection::vec((2_u8..6, prop::collection::vec(0_u8..4, 0..14)), 0..8)
    ) {
        let replay = with_records(&records);
        prop_assert!(replay.commands().all(|command| command.seat.0 < 2));
        prop_assert!(replay.snapshot_frames().all(|frame| replay.body(frame).is_some()));
        prop_assert!(replay.checksums().all(|(frame, _)| replay.body(frame).is_some()));
    }
}
