//! The file of a desync.

use frame_sync_proto::internal::{DesyncDump, DumpError, Reader, Undescribed};
use frame_sync_proto::{Frame, Instance, Seat};

/// Version 1. It is never regenerated.
const GOLDEN: &[u8] = include_bytes!("golden.desync");

fn sample() -> DesyncDump<'static> {
    DesyncDump {
        match_id: "m1",
        instance: Instance(7),
        seat: Some(Seat(1)),
        frame: Frame(105),
        chain: Reader::new(&[9; 16]).get().unwrap(),
        checksum: 0x0102_0304_0506_0708,
        bodies: vec![b"", b"\x01\x02go"],
        state: Some(b"state"),
        description: Ok(r#"{"hp":3}"#),
    }
}

#[test]
fn the_golden_dump_opens_whole() {
    let dump = DesyncDump::from_bytes(GOLDEN).unwrap();
    assert_eq!(dump, sample());
    assert!(dump.frames().map(|(frame, _)| frame.0).eq(104..=105));
    let bare = DesyncDump {
        seat: None,
        state: None,
        description: Err(Undescribed::TooLarge),
        ..dump
    };
    assert_eq!(DesyncDump::from_bytes(&bare.to_bytes()), Ok(bare));
}

#[test]
fn any_cut_or_changed_byte_is_found() {
    for index in 0..GOLDEN.len() {
        assert_eq!(
            DesyncDump::from_bytes(&GOLDEN[..index]),
            Err(DumpError::Damaged)
        );
        let mut changed = GOLDEN.to_vec();
        changed[index] ^= 2;
        assert!(DesyncDump::from_bytes(&changed).is_err());
    }
}
