//! Real clients for a relay to serve.

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Client, Config, Error, Event, OperationExecutor, Start, State, Step};
use relay_server::{Claims, Params, RefusalKind, Role, Seat, Secret};

pub(crate) const SECRET: &str = "0123456789abcdef0123456789abcdef";
/// Only a test that fails waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn secret() -> Secret {
    Secret::from_text(SECRET).unwrap()
}

#[track_caller]
pub(crate) fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(3));
    }
}

pub(crate) fn ticket(
    secret: &Secret,
    relays: &[SocketAddr],
    id: &str,
    seat: u8,
    seats: usize,
) -> String {
    let params = Params::new(id, seats).with_tick(Duration::from_millis(10));
    let (role, relays) = (
        Role::Player(Seat(seat)),
        relays.iter().map(SocketAddr::to_string),
    );
    let claims = Claims::new(params, role, relays, SystemTime::now() + PATIENCE);
    claims.sign(secret).unwrap().as_str().to_owned()
}

/// A game that only notes its commands, as the rows that `replay export` prints.
#[derive(Default)]
struct Rows(Vec<String>);

impl OperationExecutor for Rows {
    fn start(&mut self, _: &Start) {
        self.0.clear();
    }

    fn execute(&mut self, step: &Step<'_>) {
        for command in step.commands() {
            let row = format!(
                "{},{},{:02x}",
                step.frame(),
                command.seat(),
                command.payload()[0]
            );
            self.0.push(row);
        }
    }
}

/// The players of one match.
pub(crate) struct Players(Vec<(Client, Rows)>);

impl Players {
    pub(crate) fn holding(tickets: impl IntoIterator<Item = String>) -> Self {
        let join = |ticket: String| Client::join(&ticket, Config::default()).unwrap();
        Self::of(tickets.into_iter().map(join))
    }

    pub(crate) fn of(clients: impl IntoIterator<Item = Client>) -> Self {
        Self(
            clients
                .into_iter()
                .map(|it| (it, Rows::default()))
                .collect(),
        )
    }

    pub(crate) fn client(&mut self, seat: usize) -> &mut Client {
        &mut self.0[seat].0
    }

    pub(crate) fn join(relays: &[SocketAddr], id: &str, seats: u8) -> Self {
        Self::holding((0..seats).map(|seat| ticket(&secret(), relays, id, seat, seats.into())))
    }

    /// A duel that has started.
    #[track_caller]
    pub(crate) fn duel(relay: SocketAddr, id: &str) -> Self {
        let mut players = Self::join(&[relay], id, 2);
        players.exchange();
        players
    }

    /// Each sends a command, and all execute the same ones.
    #[track_caller]
    pub(crate) fn exchange(&mut self) {
        let expected = self.rows().len() + self.0.len();
        for (client, _) in &mut self.0 {
            client.send(&[expected as u8]).unwrap();
        }
        self.until(|_, rows| rows.0.len() == expected);
        assert!(self.0.iter().all(|(_, rows)| rows.0 == self.rows()));
    }

    pub(crate) fn rows(&self) -> &[String] {
        &self.0[0].1.0
    }

    #[track_caller]
    pub(crate) fn finish(&mut self) {
        for (client, _) in &mut self.0 {
            client.finish(b"a draw").unwrap();
        }
        self.until(|client, _| client.state() == State::Ended);
    }

    /// Why the relay turns a seat away.
    #[track_caller]
    pub(crate) fn refusal(&mut self, seat: usize) -> RefusalKind {
        let (client, rows) = &mut self.0[seat];
        wait_for(|| {
            client.update(rows);
            match client.poll_event()? {
                Event::Failed(Error::Refused(refusal)) => Some(refusal.kind()),
                Event::Failed(error) => panic!("{error}"),
                _ => None,
            }
        })
    }

    #[track_caller]
    fn until(&mut self, done: impl Fn(&Client, &Rows) -> bool) {
        wait_for(|| {
            for (client, rows) in &mut self.0 {
                client.update(rows);
                while let Some(event) = client.poll_event() {
                    assert!(!matches!(event, Event::Failed(_)), "{event:?}");
                }
            }
            self.0
                .iter()
                .all(|(client, rows)| done(client, rows))
                .then_some(())
        });
    }
}
