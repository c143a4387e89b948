//! A log with only the records that the view change depends on.

use frame_sync_proto::internal::{Index, Tip, Voters};
use frame_sync_proto::{Epoch, Frame, Instance, Seat, SeatSet};

pub(crate) const INSTANCE: Instance = Instance(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Record {
    Start(SeatSet),
    Epoch(Epoch),
    Joined(Seat),
    Left(Seat),
    Settled,
    Handover(u64),
    /// No two relays' are alike.
    Result(Epoch),
}

pub(crate) fn index(len: usize) -> Index {
    Index {
        next: Frame(len as u32),
        records: 0,
    }
}

/// `None` for the empty log of an app that has restarted.
pub(crate) fn tip(log: &[Record]) -> Option<Tip> {
    let &Record::Start(mut playing) = log.first()? else {
        unreachable!("a log begins with its start");
    };
    let mut tip = Tip {
        instance: INSTANCE,
        epoch: Epoch::default(),
        index: index(log.len()),
        empties: 0,
        voters: Voters {
            seats: playing,
            changing: None,
        },
        joined: playing,
        successor: None,
    };
    for record in log {
        match *record {
            Record::Epoch(epoch) => (tip.epoch, tip.successor) = (epoch, None),
            Record::Joined(seat) => playing.insert(seat),
            Record::Left(seat) => playing.remove(seat),
            Record::Settled => tip.voters = tip.voters.settled(),
            Record::Handover(token) => tip.successor = Some(token),
            Record::Start(_) | Record::Result(_) => {}
        }
        tip.joined = tip.joined.union(playing);
        tip.voters.follow(playing);
    }
    Some(tip)
}

pub(crate) fn result(log: &[Record]) -> Option<Record> {
    log.iter()
        .copied()
        .find(|record| matches!(record, Record::Result(_)))
}
