use frame_sync_client::*;

type Fallible = Result<(), Box<dyn std::error::Error>>;

struct Ui;

impl Ui {
    fn warn(&self, error: SendError) {}
    fn show(&self, event: Event) {}
}

fn draw(game: &impl OperationExecutor, alpha: f32) {}

fn loops(ticket: String, mut input: Option<Vec<u8>>, ui: Ui, mut game: test_kit::Game) -> Fallible {
    // README.md
    {
        let mut client = Client::join(&ticket, Config::default())?;
        while !client.state().is_final() {
            if let Some(Err(error)) = input.take().map(|order| client.send(&order)) {
                ui.warn(error); // that order was not sent, and the match goes on
            }
            let progress = client.update(&mut game); // runs 0, 1 or more logic steps
            draw(&game, progress.alpha());
        }
    }
    // docs/integrating.md
    {
        let mut client = Client::join(&ticket, Config::default())?;
        loop {
            // Read first: the connection has its own thread, and the last event comes with the last state.
            let over = client.state().is_final();
            if let Some(Err(error)) = input.take().map(|order| client.send(&order)) {
                ui.warn(error); // that order was not sent, and the match goes on
            }
            let progress = client.update(&mut game);
            if progress.frame().is_some() {
                draw(&game, progress.alpha());
            }
            while let Some(event) = client.poll_event() {
                ui.show(event);
            }
            if over {
                break;
            }
        }
    }
    Ok(())
}

fn logic() {
    struct Game;
    impl Game {
        fn new(seed: u64, data: &str) -> Self {
            Self
        }
        fn spawn(&mut self, seat: Seat, loadout: &[u8]) {}
        fn apply(&mut self, seat: Seat, command: &[u8]) {}
        fn advance(&mut self) {}
    }
    // docs/integrating.md
    {
        impl OperationExecutor for Game {
            fn start(&mut self, start: &Start) {
                *self = Game::new(start.seed(), start.params().data());
                for (seat, loadout) in start.players() {
                    self.spawn(seat, loadout);
                }
            }

            fn execute(&mut self, step: &Step<'_>) {
                for event in step.events() {
                    if let StepEvent::Joined { seat, data, .. } = event {
                        self.spawn(seat, data);
                    }
                }
                for command in step.commands() {
                    self.apply(command.seat(), command.payload());
                }
                self.advance();
            }
        }
    }
}

fn snapshots() {
    struct Game;
    impl Game {
        fn reset(&mut self, start: &Start) {}
        fn advance(&mut self, step: &Step<'_>) {}
        fn hash(&self) -> u64 {
            0
        }
        fn encode(&self, out: &mut Vec<u8>) {
            out.push(0);
        }
        fn decode(&mut self, bytes: &[u8]) -> Fallible {
            Ok(())
        }
    }
    // docs/integrating.md
    {
        impl OperationExecutor for Game {
            fn start(&mut self, start: &Start) { self.reset(start) }
            fn execute(&mut self, step: &Step<'_>) { self.advance(step) }
            fn checksum(&self) -> Option<u64> { Some(self.hash()) }
            fn snapshots(&mut self) -> Option<&mut dyn Snapshots> { Some(self) }
        }

        impl Snapshots for Game {
            fn save(&self, out: &mut Vec<u8>) { self.encode(out) }
            fn load(&mut self, bytes: &[u8]) -> bool { self.decode(bytes).is_ok() }
        }
    }
}

fn checker() -> Fallible {
    use test_kit::Game;
    // docs/integrating.md
    {
        let replay = Replay::from_bytes(std::fs::read("tests/duel.replay")?)?;
        check_determinism(&replay, Game::default)?;
    }
    Ok(())
}

fn lan(mut client: Client, params: Params, button: fn(&str, &str) -> bool) -> Fallible {
    #[allow(unused_mut)]
    {
        // docs/lan.md
        {
            use relay_server::lan::{Host, Listing};

            let mut host = Host::start(Listing::new("my-game", "Ada's game"))?;
            let params = Params::new("lobby", 8).with_host_starts(true);
            let mut client = Client::join_open(&host.local_address().to_string(), params, "Ada", Config::default())?;
            host.set_info("1 of 8")?;
        }
    }
    // docs/lan.md
    {
        use frame_sync_client::lan::Browser;

        let browser = Browser::new("my-game")?;
        // In each frame of the menu; this does not block.
        for game in browser.games() {
            if button(game.name(), game.info()) {
                client = Client::join_open(&game.address().to_string(), params.clone(), "Grace", Config::default())?;
            }
        }
    }
    Ok(())
}

trait Decided: OperationExecutor {
    fn result(&self) -> Vec<u8>;
}

fn replays(path: &str, mut game: impl Decided) -> Fallible {
    // docs/replays.md
    {
        let replay = Replay::from_bytes(std::fs::read(path)?)?;   // replay.flaw() tells of a cut or damage

        let mut client = Client::replay(replay.clone(), Config::default())?;
        client.set_speed(4.0);
        client.seek(Frame(9000));    // from the nearest snapshot, or by running the frames
        client.update(&mut game);

        // On a backend: run it all, compare every recorded checksum, then the result.
        verify(&replay, &mut game)?.check_result(&game.result())?;
    }
    Ok(())
}

fn bots() {
    use test_kit::{Link, Script, World, secs};
    // docs/bots.md
    {
        let mut world = World::with_players(2).link(Link::lte()).relays(2).seed(7).start();
        world.play(&Script::random(2, secs(30), 7));
        world.after(secs(5), |world| world.cut(Seat(0), secs(10)));
        world.after(secs(20), |world| world.kill_relay(0));
        world.finish(); // plays to the end, and checks that every command ran once and in order
    }
}

// fsp/README.md
mod fsp_readme {
    use fsp::{Channel, Config, Connection, Credentials, Key, Listener};

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let key = Key::from(fsp::random_seed()?);
        let listener = Listener::bind("127.0.0.1:0", key.clone(), Config::default())?;
        let address = listener.local_addr().to_string();
        std::thread::spawn(move || {
            let peer = listener.accept().unwrap();
            while let Ok(message) = peer.recv(Channel::URGENT) {
                peer.send(Channel::URGENT, &message).unwrap();
            }
        });

        let credentials = Credentials::new(b"ann", key);
        let server = Connection::connect(&address, &credentials, Config::default())?;
        server.send(Channel::URGENT, b"hello")?;
        println!("{}", String::from_utf8(server.recv(Channel::URGENT)?)?);
        Ok(server.close(0, "done")?)
    }
}

// frame-sync-client/README.md
mod frame_sync_client_readme {
    use frame_sync_client::{Client, Config, Event, OperationExecutor, Start, Step};

    /// Counts each player's clicks.
    struct Clicks(Vec<u64>);

    impl OperationExecutor for Clicks {
        fn start(&mut self, start: &Start) {
            self.0 = vec![0; start.params().seats()];
        }

        fn execute(&mut self, step: &Step<'_>) {
            for command in step.commands() {
                self.0[command.seat().index()] += 1;
            }
        }
    }

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let ticket = std::env::args().nth(1).ok_or("give a ticket")?;
        let mut client = Client::join(&ticket, Config::default())?;
        let mut game = Clicks(Vec::new());
        client.send(b"click")?; // it waits for the start
        while !client.state().is_final() {
            client.update(&mut game); // runs 0, 1 or more steps
            std::thread::sleep(std::time::Duration::from_millis(16));
        }
        while let Some(event) = client.poll_event() {
            if let Event::Failed(error) = event {
                return Err(error.to_string().into());
            }
        }
        Ok(())
    }
}

// frame-sync-proto/README.md
mod frame_sync_proto_readme {
    use std::time::{Duration, SystemTime};
    use frame_sync_proto::{Claims, Params, Role, Seat, Secret};

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let secret = Secret::from_text("at least thirty-two bytes of random text")?;
        let expires = SystemTime::now() + Duration::from_secs(300);
        let params = Params::new("duel-17", 2).with_build("1.4.2");
        let claims = Claims::new(params, Role::Player(Seat(0)), ["relay.example:7777"], expires);
        let ticket = claims.sign(&secret)?;
        println!("{}", ticket.as_str());
        Ok(())
    }
}

// relay-server/README.md
mod relay_server_readme {
    use std::time::{Duration, SystemTime};
    use frame_sync_client::{Client, OperationExecutor, Start, Step};
    use relay_server::{Claims, Config, Event, Params, Role, Seat, Secret, Server};

    /// Adds up what the players send.
    struct Sum(u8);

    impl OperationExecutor for Sum {
        fn start(&mut self, _: &Start) {
            self.0 = 0;
        }

        fn execute(&mut self, step: &Step<'_>) {
            for byte in step.commands().flat_map(|command| command.payload()) {
                self.0 = self.0.wrapping_add(*byte);
            }
        }
    }

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let secret = Secret::from_text("at least thirty-two bytes of random text")?;
        let server = Server::bind("127.0.0.1:0".parse()?, Config::new(secret.clone()))?;

        let expires = SystemTime::now() + Duration::from_secs(60);
        let mut players = Vec::new();
        for seat in 0..2 {
            let (params, relays) = (Params::new("m1", 2), [server.local_addr().to_string()]);
            let ticket = Claims::new(params, Role::Player(Seat(seat)), relays, expires).sign(&secret)?;
            let mut client = Client::join(ticket.as_str(), Default::default())?;
            client.send(&[21])?;
            players.push((client, Sum(0)));
        }

        while SystemTime::now() < expires {
            for (client, game) in &mut players {
                client.update(game);
                if game.0 == 42 {
                    client.finish(&[game.0]).ok(); // the first report stands
                }
            }
            if let Some(Event::Result(result)) = server.wait_event(Duration::from_millis(16)) {
                assert_eq!(result.outcome.result, Some(vec![42]));
                return Ok(());
            }
        }
        Err("the match did not end".into())
    }
}
