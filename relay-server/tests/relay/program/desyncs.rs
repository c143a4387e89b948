//! `explain`, and what the viewer's page is given.

use std::fs;
use std::path::PathBuf;

use frame_sync_client::{Client, Config, Event, OperationExecutor, Snapshots, Start, Step};
use serde_json::{Value, json};

use super::{Home, Serving, json};
use crate::players::{secret, ticket, wait_for};

const TOKEN: &str = "a-token-for-the-admin-of-this-relay";
const SERVE: &str = "serve --secret-file secret --admin 127.0.0.1:0 --admin-token-file token";

type Describe = fn(&[u8; 12]) -> Option<String>;

const UNITS: Describe = |hp| {
    Some(json!({ "name": "<b>\u{1b}", "units": hp.map(|hp| json!({ "hp": hp })) }).to_string())
};

/// A cheater's unit 7 gains health in frame 50.
struct Units {
    hp: [u8; 12],
    is_cheat: bool,
    describe: Describe,
}

impl OperationExecutor for Units {
    fn start(&mut self, _: &Start) {
        self.hp = [10; 12];
    }

    fn execute(&mut self, step: &Step<'_>) {
        if step.frame().0 == 50 && std::mem::take(&mut self.is_cheat) {
            self.hp[7] = 99;
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.hp.iter().map(|hp| u64::from(*hp)).sum())
    }

    fn describe(&self) -> Option<String> {
        (self.describe)(&self.hp)
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }
}

impl Snapshots for Units {
    fn save(&self, out: &mut Vec<u8>) {
        out.extend(self.hp);
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        bytes.try_into().map(|hp| self.hp = hp).is_ok()
    }
}

struct Table(Vec<(Client, Units)>);

impl Table {
    /// Seat 1 cheats. All dump into the folder `dumps/ID`.
    fn new(relay: &Serving, id: &str, seats: u8, describe: Describe) -> Self {
        let player = |seat| {
            let ticket = ticket(&secret(), &[relay.address], id, seat, seats.into());
            let config = Config::default().dump_dir(relay.home.path("dumps").join(id));
            let mut client = Client::join(&ticket, config).unwrap();
            client.send(&[seat]).unwrap();
            let (hp, is_cheat) = ([0; 12], seat == 1);
            (
                client,
                Units {
                    hp,
                    is_cheat,
                    describe,
                },
            )
        };
        Self((0..seats).map(player).collect())
    }

    fn update(&mut self) {
        self.0
            .iter_mut()
            .for_each(|(client, game)| _ = client.update(game));
    }

    /// Each seat's `.desync` file.
    fn dumps(mut self) -> Vec<PathBuf> {
        let seats = 0..self.0.len();
        let mut dump = |seat: usize| {
            self.update();
            match self.0[seat].0.poll_event()? {
                Event::Dumped { path, .. } if path.extension()? == "desync" => Some(path),
                _ => None,
            }
        };
        seats.map(|seat| wait_for(|| dump(seat))).collect()
    }

    /// Plays until the viewer's `route` gives what `has` accepts.
    fn look(&mut self, relay: &Serving, route: &str, has: impl Fn(&Value) -> bool) -> Value {
        wait_for(|| {
            self.update();
            let (_, body) = relay.ask(&format!("GET /ui/{route}"), Some(TOKEN));
            Some(json(&body)).filter(&has)
        })
    }
}

fn relay() -> Serving {
    Home::new().with("token", TOKEN).serve(SERVE)
}

#[test]
fn explain_names_the_field_or_else_the_bytes() {
    let relay = relay();
    Table::new(&relay, "described", 3, UNITS).dumps();
    Table::new(&relay, "bare", 2, |_| None).dumps();
    let home = relay.kill();

    let found = json(&home.run("explain dumps --match described --json").out);
    let field = json!({ "path": "units[7].hp", "values": { "0": 10, "1": 99, "2": 10 } });
    assert_eq!(found["fields"], json!([field]));
    let frames = found["first_frame"].as_u64()..=found["frame"].as_u64();
    assert!(frames.contains(&Some(50)), "{found}");
    let text = home.run("explain dumps/described").out;
    assert!(
        text.contains("units[7].hp\n  seats 0, 2  10\n  seat 1      99\n"),
        "{text}"
    );

    let found = json(&home.run("explain dumps/bare --json").out);
    let field = json!({ "path": "bytes[7..8]", "values": { "0": "0a", "1": "63" } });
    assert_eq!(found["fields"], json!([field]));
    let both = home.run("explain dumps");
    assert!(
        both.code == 1 && both.err.contains("choose one with --match"),
        "{}",
        both.err
    );
}

#[test]
fn explain_says_what_is_wrong_with_damaged_missing_or_mismatched_dumps() {
    let relay = relay();
    let [one, other] = ["one", "other"].map(|id| Table::new(&relay, id, 2, UNITS).dumps());
    let [first, second, foreign] = [&one[0], &one[1], &other[1]].map(|it| fs::read(it).unwrap());
    let home = (relay.kill().with("empty/notes.txt", ""))
        .with("lone/a.desync", &first)
        .with("cut/a.desync", &first)
        .with("cut/b.desync", &second[..second.len() - 1])
        .with("text/a.desync", "hello")
        .with("mixed/a.desync", &first)
        .with("mixed/b.desync", &foreign)
        .with("copied/Ann/a.DESYNC", &first)
        .with("copied/Bo/a (1).desync", &second)
        .with("copied/Bo/a.desync", &second);
    for (folder, words) in [
        ("absent", "absent: No such file"),
        ("lone/a.desync", "name the folder"),
        ("empty", "has no .desync file"),
        ("lone", "add the .desync files that the other players wrote"),
        ("cut", "b.desync: it is damaged or cut short"),
        ("text", "it is not a dump of a desync"),
        ("mixed", r#"of match "other""#),
        ("copied --frame 3", "no dump is of that match and frame"),
    ] {
        let ran = home.run(&format!("explain {folder} --json"));
        assert!(
            ran.code == 1 && ran.out.is_empty() && ran.err.contains(words),
            "{}",
            ran.err
        );
    }
    assert!(home.run("explain copied").out.contains("units[7].hp"));
}

#[test]
fn the_viewer_needs_the_token_and_is_given_events_the_state_and_a_desync() {
    let relay = relay();
    let mut table = Table::new(&relay, "m", 3, UNITS);
    for route in [
        "ui",
        "ui/match?match=m",
        "ui/state?match=m",
        "ui/desync?match=m",
    ] {
        assert_eq!(relay.ask(&format!("GET /{route}"), None).0, 401);
    }
    assert_eq!(relay.ask("GET /ui", Some(TOKEN)).0, 200);
    let (status, body) = relay.ask("GET /ui/", None);
    assert!(status == 404 && body.contains("/ui and"), "{body}");
    assert_eq!(relay.ask("GET /ui/match?match=other", Some(TOKEN)).0, 404);

    let state = table.look(&relay, "state?match=m", |it| it["json"].is_string());
    assert_eq!(json(state["json"].as_str().unwrap())["units"][0]["hp"], 10);
    let desync = table.look(&relay, "desync?match=m", |it| it["is_first"] == true);
    assert_eq!(
        desync["fields"],
        json!([{ "path": "units[7].hp", "values": ["10", "99"] }])
    );
    let progress = table.look(&relay, "match?match=m&from=0", |it| {
        it["events"][3].is_object()
    });
    assert_eq!(progress["events"][3]["kind"], "desync");
    assert_eq!(progress["commands"].as_array().unwrap().len(), 3);
}

#[test]
fn the_viewer_is_told_why_a_state_cannot_be_shown() {
    let relay = relay();
    let cases: [(Describe, _); 4] = [
        (|_| None, "does not describe"),
        (|_| Some("[".repeat(1 << 20)), "deeper than the limit of 64"),
        (|_| Some(" ".repeat(9 << 20)), "over the limit of 8 MiB"),
        (|_| Some("</script>".into()), "not JSON"),
    ];
    for (id, (describe, words)) in cases.into_iter().enumerate() {
        let mut table = Table::new(&relay, &id.to_string(), 1, describe);
        let has_words = |it: &Value| it["error"].as_str().is_some_and(|it| it.contains(words));
        table.look(&relay, &format!("state?match={id}"), has_words);
    }
}

#[test]
fn the_viewer_is_told_that_equal_descriptions_leave_the_fault_out() {
    let relay = relay();
    let mut table = Table::new(&relay, "m", 2, |_| Some("{}".into()));
    let is_told = |it: &Value| it["error"] == "the descriptions leave out what differs";
    let desync = table.look(&relay, "desync?match=m", is_told);
    assert!(desync["fields"].is_null());
}
