//! Matches end while the webhook is down and relays are killed or stopped. Then every ticket is
//! tried again. A backend that acts once on each id pays each match once, as its players were told.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Client, Event, OperationExecutor, Start, State, Step};
use relay_server::{Claims, Outcome, Params, Role, Seat};
use serde_json::Value;

use super::backend::{Request, WEBHOOK_SECRET, backend};
use super::{Home, Serving, json};
use crate::players::{PATIENCE, secret, wait_for};

/// The matches that end around one signal.
const WAVE: usize = 5;
/// The matches that are tried again at once.
const RETRIED_AT_ONCE: usize = 50;

struct Idle;

impl OperationExecutor for Idle {
    fn start(&mut self, _: &Start) {}
    fn execute(&mut self, _: &Step<'_>) {}
}

struct Player {
    client: Client,
    match_id: String,
    /// What it reports.
    result: String,
    reports_at: Option<Instant>,
    told: Option<Outcome>,
    is_over: bool,
}

impl Player {
    fn join((match_id, ticket): &(String, String), result: String) -> Self {
        Self {
            client: Client::join(ticket, Default::default()).unwrap(),
            match_id: match_id.clone(),
            result,
            reports_at: None,
            told: None,
            is_over: false,
        }
    }

    fn update(&mut self) -> &Self {
        self.client.update(&mut Idle);
        if self.client.state() == State::Playing
            && self
                .reports_at
                .take_if(|at| *at <= Instant::now())
                .is_some()
        {
            self.client.finish(self.result.as_bytes()).unwrap();
        }
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Ended { outcome, .. } => (self.told, self.is_over) = (outcome, true),
                Event::Failed(_) => self.is_over = true,
                _ => {}
            }
        }
        self
    }
}

#[track_caller]
fn play_until(players: &mut [Player], done: impl Fn(&Player) -> bool) {
    wait_for(|| {
        let waiting = players
            .iter_mut()
            .map(Player::update)
            .filter(|player| !done(player));
        (waiting.count() == 0).then_some(())
    });
}

/// Each match's id and ticket, for seat 0 and for seat 1.
fn tickets(matches: usize, relays: [SocketAddr; 2]) -> [Vec<(String, String)>; 2] {
    let ticket = |number, seat| {
        let id = format!("m{number}");
        let params = Params::new(&id, 2).with_load_timeout(Duration::from_secs(3));
        let (relays, expires) = (
            relays.map(|relay| relay.to_string()),
            SystemTime::now() + PATIENCE * 100,
        );
        let claims = Claims::new(params, Role::Player(Seat(seat)), relays, expires);
        (id, claims.sign(&secret()).unwrap().as_str().to_owned())
    };
    [0, 1].map(|seat| (0..matches).map(|number| ticket(number, seat)).collect())
}

/// Has the holders of those tickets join and report another result.
fn try_again(seats: &[Vec<(String, String)>]) {
    for first in (0..seats[0].len()).step_by(RETRIED_AT_ONCE) {
        let tickets = seats
            .iter()
            .flat_map(|seat| seat[first..].iter().take(RETRIED_AT_ONCE));
        let join = |ticket| Player {
            reports_at: Some(Instant::now()),
            ..Player::join(ticket, "reversed".into())
        };
        play_until(&mut tickets.map(join).collect::<Vec<_>>(), |player| {
            player.is_over
        });
    }
}

/// Takes every result until `stop`, or hangs up on it while it is not `up`.
fn run_backend(listener: &TcpListener, up: &AtomicBool, stop: impl Fn() -> bool) -> Vec<Value> {
    let mut results = Vec::new();
    while !stop() {
        if up.load(Relaxed)
            && let Ok((stream, _)) = listener.accept()
        {
            // A relay that was killed may have left half a request.
            if let Some(request) = Request::read(stream) {
                results.push(json(&request.body));
                request.answer(200);
            }
        } else {
            if !up.load(Relaxed) {
                drop(listener.accept());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    results
}

/// Gives what the players of each match were told.
fn play(matches: usize, seed: u64, words: &str, up: &AtomicBool) -> BTreeMap<String, Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let new_home = || Home::new().with("hook", WEBHOOK_SECRET);
    let serve = |home: Home, address| home.serve(&format!("{words} --listen {address}"));
    let restart = |relay: Serving| {
        let address = relay.address;
        serve(relay.kill(), address)
    };
    let drained =
        |relay: &Serving| relay.await_metric("relay_webhook_pending", |count| count == 0.0);
    let (mut relay, second) = (new_home().serve(words), new_home().serve(words));
    let address = relay.address;
    let seats = tickets(matches, [address, second.address]);

    let (mut told, mut stops) = (BTreeMap::new(), 0);
    for wave in 0..matches / WAVE {
        let tickets = seats.iter().flat_map(|seat| &seat[wave * WAVE..][..WAVE]);
        let join = |ticket: &(String, String)| Player::join(ticket, format!("won {}", ticket.0));
        let mut players: Vec<_> = tickets.map(join).collect();
        play_until(&mut players, |player| {
            player.client.state() == State::Playing
        });
        let mut soon = || Instant::now() + Duration::from_millis(rng.u64(..400));
        for player in &mut players {
            player.reports_at = Some(soon());
        }
        let signal_at = soon() + Duration::from_millis(200);
        play_until(&mut players, |_| signal_at <= Instant::now());
        if wave == 0 || (wave > 1 && rng.u8(..4) == 0) {
            stops += 1;
            relay.signal("TERM");
            play_until(&mut players, |player| player.is_over);
            wait_for(|| {
                relay.signal("INT");
                std::thread::sleep(Duration::from_millis(200));
                relay.child.0.try_wait().unwrap()
            });
        }
        relay = restart(relay);
        play_until(&mut players, |player| player.is_over);
        for Player {
            match_id,
            result,
            told: outcome,
            ..
        } in players
        {
            let outcome =
                outcome.unwrap_or_else(|| panic!("a player of {match_id} was told nothing"));
            assert_eq!(
                outcome.result,
                Some(result.into_bytes()),
                "{match_id}: {outcome:?}"
            );
            told.insert(match_id, outcome.result.unwrap());
        }
    }
    println!(
        "{matches} matches ended through {} kills and {stops} stops",
        matches / WAVE - stops
    );

    let relays = [restart(relay), restart(second)];
    up.store(true, Relaxed);
    relays.iter().for_each(drained);
    let attempts = [&seats[..1], &seats[1..], &seats[..]];
    attempts.into_iter().for_each(try_again);
    relays.iter().for_each(drained);
    drop(relays);
    for tickets in attempts {
        let stranger = serve(new_home(), address);
        try_again(tickets);
        drained(&stranger);
    }
    told
}

fn each_match_is_paid_once(matches: usize, seed: u64) {
    let ((listener, _, words), up) = (backend(), AtomicBool::new(false));
    let (results, told) = std::thread::scope(|scope| {
        let players = scope.spawn(|| play(matches, seed, &words, &up));
        (
            run_backend(&listener, &up, || players.is_finished()),
            players.join().unwrap(),
        )
    });
    let (mut seen, mut paid) = (BTreeSet::new(), BTreeMap::new());
    let text = |result: &Value, key| result[key].as_str().unwrap_or_default().to_owned();
    for result in results
        .iter()
        .filter(|result| result["status"] != "unknown")
    {
        if seen.insert(text(result, "id")) {
            let earlier = paid.insert(text(result, "match"), text(result, "result").into_bytes());
            assert_eq!(earlier, None, "paid twice: {result}");
        }
    }
    assert_eq!((paid.len(), &paid), (matches, &told));
    let count = |key, value| results.iter().filter(|result| result[key] == value).count();
    println!(
        "the backend got {} requests, {} of them unknown and {} reversed, and paid {} matches once",
        results.len(),
        count("status", "unknown"),
        count("result", "reversed"),
        paid.len()
    );
}

#[test]
fn ten_matches_are_each_paid_once() {
    each_match_is_paid_once(10, 1);
}

#[test]
#[ignore = "takes minutes; `.ci/soak relay-payouts` runs it"]
fn two_hundred_matches_are_each_paid_once() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    each_match_is_paid_once(200, seed);
}
