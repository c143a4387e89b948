//! The bytes of every message and entry. Those of a message change only with the protocol's version.
//! Entries and tickets are stored, so their lines in `golden.txt` never change.

use std::fmt::{Debug, Write};
use std::time::{Duration, UNIX_EPOCH};

use frame_sync_proto::internal::*;
use frame_sync_proto::*;

use crate::secret;

#[derive(Default)]
struct Listing(String);

impl Listing {
    fn add<'a>(&mut self, value: &(impl Wire<'a> + Debug)) {
        let name: String = format!("{value:?}")
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect();
        let hex = hex::encode(Vec::new().put(value));
        writeln!(self.0, "{name} {hex}").unwrap();
    }
}

const SEAT: Seat = Seat(1);
const HOLDER: Holder = Holder {
    id: 0x1122,
    generation: 1,
};
const FRAME: Frame = Frame(300);

fn all_entries(epoch: Epoch) -> [Entry<'static>; 28] {
    [
        Entry::Start { seed: 5 },
        Entry::Joined {
            seat: SEAT,
            holder: HOLDER,
            data: b"kit",
        },
        Entry::Command {
            seat: SEAT,
            payload: b"go",
        },
        Entry::Held {
            seat: SEAT,
            payload: b"up",
        },
        Entry::Discarded { seat: SEAT },
        Entry::Dropped { seat: SEAT },
        Entry::Returned {
            seat: SEAT,
            holder: HOLDER,
        },
        Entry::Left { seat: Seat(0) },
        Entry::Removed {
            seat: SEAT,
            reason: RemovalReason::Kicked,
        },
        Entry::Settled { seat: SEAT },
        Entry::Paused { seat: SEAT },
        Entry::Resumed,
        Entry::Epoch { epoch },
        Entry::End {
            reason: EndReason::Finished,
            majority: true,
        },
        Entry::Reported {
            seat: SEAT,
            digest: Digest::of(b"won"),
        },
        Entry::RefereeReported {
            digest: Digest::of(b"won"),
        },
        Entry::Result { result: b"won" },
        Entry::Concluded,
        Entry::Withdrawn { seat: Seat(0) },
        Entry::Diverged {
            seat: SEAT,
            frame: FRAME,
            strikes: 2,
        },
        Entry::Disputed { frame: FRAME },
        Entry::Heartbeat,
        Entry::TakenOver,
        Entry::Leaving { seat: SEAT },
        Entry::SpeedAsked {
            seat: SEAT,
            number: 2,
        },
        Entry::Speed(Speed {
            chosen: 200,
            actual: 60,
        }),
        Entry::PauseExpired,
        Entry::Handover { successor: 9 },
    ]
}

fn withdrawals(ballot: Ballot) -> Withdrawals {
    let [left, kicked] = [0, 1].map(|seat| [Seat(seat)].into_iter().collect());
    Withdrawals {
        left,
        kicked,
        seal: ballot.seal,
    }
}

fn requests(listing: &mut Listing, head: &Head, ballot: Ballot) {
    let (position, epoch) = (head.sealed.position, ballot.epoch);
    let attach = Attach {
        instance: Some(ballot.instance),
        holder: HOLDER,
        position: Some(position),
    };
    let segment = Some(Segment {
        from: position,
        bodies: &[0, 0],
    });
    for request in [
        Request::Hello { version: VERSION },
        Request::Offer(Offer {
            rank: 2,
            willing: true,
            planned: false,
            promised: Some(ballot),
            head: Some(head.clone()),
            pass: Some(Digest([7; 16])),
        }),
        Request::Attach(attach),
        Request::Promise(Promise {
            epoch,
            attach,
            head: None,
            tail: segment,
        }),
        Request::Seated { epoch },
        Request::Ready { data: b"kit" },
        Request::Begin,
        Request::Pause { change: 3 },
        Request::Successor { token: 9 },
        Request::Withdrawals(withdrawals(ballot)),
        Request::Build { build: "1.2" },
        Request::Speed {
            number: 2,
            percent: 200,
        },
        Request::Sustains { percent: Some(60) },
        Request::HasSave { has: true },
        Request::SavePiece(SnapshotPiece::of(Frame(0), b"save", 0)),
        Request::Leave,
        Request::Finish { result: b"won" },
        Request::Progress {
            acked: Index {
                next: FRAME,
                records: 2,
            },
            executed: Frame(3),
        },
        Request::Checksum(ChecksumReport {
            frame: FRAME,
            chain: position.chain.tag(),
            voucher: Voucher {
                checksum: 6,
                state: Some(Digest([8; 16])),
            },
            can_donate: true,
        }),
        Request::Repaired,
        Request::Side {
            to: Some([Seat(0), Seat(9)].into_iter().collect()),
            bytes: b"gg",
        },
        Request::Fetch(Fetch {
            before: position,
            down_to: FRAME,
        }),
        Request::History { segment },
        Request::NeedSnapshot {
            signature: b"has".to_vec(),
        },
        Request::SnapshotLoaded { good: true },
        Request::Description {
            asked: Some(FRAME),
            piece: SnapshotPiece::of(FRAME, b"json", 0),
        },
        Request::NoDescription {
            asked: None,
            why: frame_sync_proto::internal::Undescribed::TooLarge,
        },
        Request::Snapshot(SnapshotPiece::of(FRAME, b"state", 2)),
    ] {
        listing.add(&request);
    }
    listing.add(&Order {
        kind: OrderKind::default(),
        payload: b"go",
    });
    listing.add(&Order {
        kind: OrderKind {
            held: true,
            target: Some(FRAME),
            discard_late: true,
        },
        payload: b"up",
    });
}

fn notices(listing: &mut Listing, head: &Head, ballot: Ballot) {
    let (position, epoch, seats) = (
        head.sealed.position,
        ballot.epoch,
        SeatSet::from_iter([SEAT]),
    );
    let refusal = Refusal::new(RefusalKind::Expired, "why");
    let welcome = |entrance| {
        let resume = Resume {
            forked: false,
            entrance,
        };
        let (setup, rates) = (head.setup.clone(), Rates::default());
        Notice::Welcome(Welcome {
            setup,
            epoch,
            rates,
            holder: HOLDER,
            next_command: 4,
            resume,
            pass: None,
            first_frame: None,
        })
    };
    let mut link = SeatLink::new(SEAT, SeatState::Playing);
    (link.ping, link.loss_percent, link.lag) = (Duration::from_millis(200), 5, 2);
    for notice in [
        Notice::Status(Status::Unknown),
        Notice::Status(Status::Lobby { reach: 3 }),
        Notice::Status(Status::Running {
            majority: true,
            instance: ballot.instance,
            epoch,
            joined: seats,
        }),
        Notice::Status(Status::Recovering),
        Notice::Signature {
            frame: FRAME,
            signature: b"has".to_vec(),
        },
        Notice::Describe { frame: Some(FRAME) },
        Notice::Watched { until: FRAME },
        Notice::Status(Status::Declined(refusal.clone())),
        Notice::Status(Status::Ended {
            instance: ballot.instance,
            is_final: true,
            end: position,
            refusal,
            outcome: None,
        }),
        Notice::Propose {
            ballot,
            tail_from: FRAME,
        },
        welcome(Entrance::Continue(position)),
        welcome(Entrance::Sealed(head.sealed.clone())),
        welcome(Entrance::Unsealed(position)),
        Notice::Roster(Roster {
            majority: true,
            reach: 2,
            links: Vec::new().put(&link),
        }),
        Notice::Verdict(Verdict::new(FRAME, VerdictKind::Disputed, seats)),
        Notice::Outcome(Outcome::new(
            OutcomeKind::Agreed,
            EndReason::TooLong,
            Some(b"won".to_vec()),
        )),
        Notice::Move,
        Notice::PauseDenied,
        Notice::Status(Status::Inviting { token: 9 }),
        Notice::Records {
            offset: 2,
            entries: vec![0x94],
            seal: ballot.seal,
        },
        Notice::Dismissed(Refusal::new(RefusalKind::Left, "bye")),
        Notice::Withdrawals(withdrawals(ballot)),
        Notice::SendSave,
        Notice::SavePiece(SnapshotPiece::of(Frame(0), b"save", 0)),
        Notice::Timing(frame_sync_proto::internal::Timing::new(3, -0.02)),
        Notice::Preview {
            seat: SEAT,
            frame: FRAME,
            input: b"up",
        },
        Notice::Side {
            from: Some(SEAT),
            bytes: b"gg",
        },
        Notice::Fetch(Fetch {
            before: position,
            down_to: FRAME,
        }),
        Notice::History {
            before: position,
            segment: None,
        },
        Notice::Save(SaveOrder {
            frame: FRAME,
            purpose: SavePurpose::Vouch,
        }),
        Notice::Snapshot {
            chain: position.chain,
            voucher: Voucher {
                checksum: 6,
                state: None,
            },
            piece: SnapshotPiece::of(FRAME, b"state", 0),
        },
        Notice::NoSnapshot { for_good: None },
        Notice::Ticket { ticket: "a.b.c" },
    ] {
        listing.add(&notice);
    }
    listing.add(&Down::Frame {
        seal: None,
        body: b"",
    });
    listing.add(&Down::Frame {
        seal: Some(head.sealed.seal),
        body: &[1, 2, b'g', b'o'],
    });
}

fn rooms(listing: &mut Listing) {
    use frame_sync_proto::internal::{
        Ask, Enter, List, Memory, Profile, Rank, RelayName, RoomNotice, RoomRequest, RoomSettings,
        RoomView, Text, Way,
    };
    use frame_sync_proto::{Member, MemberId, RoomCode};

    let (code, id, params) = (
        RoomCode::derive(&secret(), 1),
        MemberId(5),
        Params::new("g", 2),
    );
    let (label, data) = (Text::new("Ada").unwrap(), vec![7]);
    let (profile, text) = (Profile { label, data }, Text::new("hi").unwrap());
    let settings = RoomSettings {
        params: params.clone(),
        drop_in: true,
        locked: false,
    };
    let memory = Memory {
        settings: settings.clone(),
        was_host: true,
        was_ready: false,
        is_back: true,
    };
    listing.add(&RoomRequest::Enter(Enter {
        token: [9; 16],
        game: "g".into(),
        build: "1".into(),
        profile: profile.clone(),
        watches: false,
        relays: List(vec![RelayName::parse("r:1 http://r").unwrap()]),
        way: Way::Join {
            code: Some(code),
            ticket: Some("a.b.c".into()),
            memory: Some(memory),
        },
    }));
    for way in [Way::Create, Way::Open, Way::Seat] {
        listing.add(&way(settings.clone()));
    }
    for ask in [
        Ask::Profile(profile.clone()),
        Ask::Ready {
            round: 2,
            is_ready: true,
        },
        Ask::Seat(Some(SEAT)),
        Ask::Chat(text.clone()),
        Ask::Params(params),
        Ask::Remove(id),
        Ask::Start { round: 2 },
        Ask::Lock(true),
    ] {
        listing.add(&RoomRequest::Ask { number: 3, ask });
    }
    listing.add(&RoomRequest::Look {
        ticket: "a.b.c".into(),
    });
    let rank = Rank {
        round: 2,
        present: 1,
        tiebreak: 4,
    };
    for notice in [
        RoomNotice::View(RoomView {
            code,
            rank,
            is_playing: true,
            host: Some(id),
            awaited: SeatSet::EMPTY,
            members: List(vec![id]),
            changed: List(vec![Member::new(id, Some(SEAT), profile)]),
            settings: Some(settings),
            ticket: None,
        }),
        RoomNotice::Done {
            number: 3,
            denial: None,
        },
        RoomNotice::Chat { from: id, text },
        RoomNotice::Found(Some(rank)),
    ] {
        listing.add(&notice);
    }
}

#[test]
fn every_message_has_its_golden_bytes() {
    let setup = Setup::new(Params::new("golden", 2), Instance(0xabcd));
    let (mut listing, mut key) = (Listing::default(), SealKey::new(&secret()));
    let ballot = key.ballot(setup.instance(), Epoch::default().successor(77));
    let mut replica = Replica::at(setup.clone(), Position::genesis(&setup));
    for entry in all_entries(ballot.epoch) {
        listing.add(&entry);
        let body = Vec::new().put(&entry).clone();
        assert_eq!(Reader::new(&body).get(), Ok(entry));
        replica.push(&body).unwrap();
    }
    replica.set_seal(key.seal(&setup, replica.log.end(), &replica.checkpoint, &[]));
    let head = replica.head().unwrap();
    requests(&mut listing, &head, ballot);
    notices(&mut listing, &head, ballot);
    rooms(&mut listing);
    let claims = Claims::new(
        setup.params().clone(),
        Role::Player(SEAT),
        ["r:1"],
        UNIX_EPOCH,
    );
    let ticket = claims.sign(&secret().with_id("k")).unwrap();
    writeln!(
        listing.0,
        "JWT {}\nRoute {:04x}",
        ticket.as_str(),
        route("golden")
    )
    .unwrap();

    let golden = include_str!("golden.txt");
    assert!(
        listing.0.lines().eq(golden.lines()),
        "the bytes are now:\n{}",
        listing.0
    );
}

#[test]
fn an_unknown_tag_is_never_read_as_a_value() {
    let unknown = || Reader::new(&[200, 1, 2]);
    assert!(unknown().get::<Up<'_>>().is_err());
    assert!(unknown().get::<Down<'_>>().is_err());
    assert!(unknown().get::<frame_sync_proto::VerdictKind>().is_err());
    assert!(unknown().get::<frame_sync_proto::SeatState>().is_err());
    assert!(unknown().get::<frame_sync_proto::EndReason>().is_err());
    assert!(unknown().get::<frame_sync_proto::RemovalReason>().is_err());
    assert!(unknown().get::<frame_sync_proto::Refusal>().is_err());
}
