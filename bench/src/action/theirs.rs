//! A trial on GGRS, with its default settings, on the same simulated network.
//!
//! Each player sends to each other one, through both their links. All begin in the same display
//! frame, which is the best start that GGRS can have, and heed its advice to wait.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fsp::sim::{HostId, Network};
use fsp::{MAX_DATAGRAM, Node, Path, Transmit};
use ggrs::{
    GgrsEvent, GgrsRequest, Message, NonBlockingSocket, P2PSession, PlayerType, PredictRepeatLast,
    SessionBuilder, SessionState,
};
use test_kit::action::{Accuracy, ActionWorld, Fight, HERTZ, Pad, Pads, Tally};
use test_kit::secs;

use super::trial::{Counts, TAIL, Trial};

struct Types;

impl ggrs::Config for Types {
    type Input = Pad;
    type InputPredictor = PredictRepeatLast;
    type State = Fight;
    type Address = SocketAddr;
}

#[derive(Default)]
struct Queues {
    outgoing: VecDeque<(SocketAddr, Vec<u8>)>,
    incoming: Vec<(SocketAddr, Message)>,
}

/// A socket to GGRS, and a node to the network. It encodes messages as GGRS's own socket does.
#[derive(Clone, Default)]
struct Socket(Rc<RefCell<Queues>>);

impl NonBlockingSocket<SocketAddr> for Socket {
    fn send_to(&mut self, message: &Message, to: &SocketAddr) {
        let bytes = bincode::serialize(message).expect("a message can be encoded");
        self.0.borrow_mut().outgoing.push_back((*to, bytes));
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        std::mem::take(&mut self.0.borrow_mut().incoming)
    }
}

impl Node for Socket {
    fn receive(&mut self, _: Instant, path: Path, datagram: &mut [u8]) {
        let message = bincode::deserialize(datagram).expect("the links corrupt nothing");
        self.0.borrow_mut().incoming.push((path.remote, message));
    }

    fn poll_transmit(&mut self, _: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let (to, bytes) = self.0.borrow_mut().outgoing.pop_front()?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Some(Transmit::new(Path::new(to, None), bytes.len()))
    }

    fn next_deadline(&self) -> Option<Instant> {
        None
    }
}

struct Peer {
    host: HostId,
    socket: Socket,
    session: P2PSession<Types>,
    fight: Fight,
    tally: Tally,
    /// Every player's pad in each frame, as that was last run.
    runs: Vec<Vec<Pad>>,
    /// The display frames that it has been advised to wait.
    skip: u32,
}

impl Peer {
    fn new(network: &mut Network, trial: &Trial, own: usize) -> Self {
        let address = |player: usize| SocketAddr::from(([10, 0, 0, player as u8 + 1], 7000));
        let (count, socket) = (trial.players.len(), Socket::default());
        let add = |builder: SessionBuilder<Types>, player| match player == own {
            true => builder.add_player(PlayerType::Local, player),
            false => builder.add_player(PlayerType::Remote(address(player)), player),
        };
        let session = (SessionBuilder::new().with_num_players(count))
            .and_then(|builder| (0..count).try_fold(builder, add))
            .and_then(|builder| builder.start_p2p_session(socket.clone()));
        Self {
            host: network.add_host(address(own), trial.players[own].1.clone()),
            socket,
            session: session.expect("the players are numbered from 0"),
            fight: Fight::default(),
            tally: Tally::default(),
            runs: Vec::new(),
            skip: 0,
        }
    }

    fn advance(&mut self, own: usize, pad: Pad) {
        for event in self.session.events() {
            match event {
                GgrsEvent::WaitRecommendation { skip_frames } => self.skip = skip_frames,
                GgrsEvent::Disconnected { addr } => panic!("GGRS has given up on {addr}"),
                _ => {}
            }
        }
        let before = self.fight.steps;
        if self.skip > 0 {
            self.skip -= 1;
        } else {
            let requests = (self.session.add_local_input(own, pad))
                .and_then(|()| self.session.advance_frame());
            for request in requests.expect("the session is running") {
                self.serve(request);
            }
        }
        self.tally.waits += u64::from(self.fight.steps <= before);
    }

    fn serve(&mut self, request: GgrsRequest<Types>) {
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                cell.save(frame, Some(self.fight.clone()), None);
            }
            GgrsRequest::LoadGameState { cell, .. } => {
                let kept = cell.load().expect("it was saved");
                self.tally.count_rollback(&self.fight, &kept);
                self.fight = kept;
            }
            GgrsRequest::AdvanceFrame { inputs } => {
                let pads: Vec<Pad> = inputs.into_iter().map(|(pad, _)| pad).collect();
                self.runs.truncate(self.fight.steps as usize);
                self.fight.advance(&pads);
                self.runs.push(pads);
                self.tally.steps += 1;
            }
        }
    }
}

struct Session<'a> {
    trial: &'a Trial,
    network: Network,
    peers: Vec<Peer>,
    /// When each player's display shows its next frame, earliest first.
    displays: Vec<(Duration, usize)>,
}

impl Session<'_> {
    /// Runs until every game has run `steps` steps, and gives the counts.
    fn run_to(&mut self, steps: u32) -> Vec<Counts> {
        while (self.peers.iter()).any(|peer| peer.fight.steps < steps.into()) {
            self.next_displays();
        }
        let counts = |peer: &Peer| Counts::read(peer.tally, &self.network, peer.host);
        self.peers.iter().map(counts).collect()
    }

    fn next_displays(&mut self) {
        let Self { network, peers, .. } = self;
        let is_running = |peer: &Peer| peer.session.current_state() == SessionState::Running;
        let have_begun = peers.iter().all(is_running);
        for (at, own) in &mut self.displays {
            let until = network.now() + (*at - network.elapsed());
            while let Some(wake) = network.next(until) {
                let socket = &mut peers[wake.host().index()].socket;
                network.deliver(wake, socket);
            }
            instant::set_now(*at);
            *at += secs(1) / HERTZ;
            let peer = &mut peers[*own];
            peer.session.poll_remote_clients();
            if have_begun {
                let frame = peer.fight.steps as u32;
                let pad = (frame < self.trial.end).then(|| self.trial.players[*own].0.at(frame));
                peer.advance(*own, pad.unwrap_or_default());
            }
            network.flush(peer.host, &mut peer.socket);
        }
    }
}

pub(super) fn play(trial: &Trial) -> Vec<(Accuracy, Counts)> {
    instant::set_now(Duration::ZERO);
    let (count, mut network) = (trial.players.len(), Network::new(trial.seed));
    let peers = (0..count).map(|own| Peer::new(&mut network, trial, own));
    let phases = ActionWorld::phases(trial.seed, count);
    let mut session = Session {
        trial,
        peers: peers.collect(),
        network,
        displays: phases.into_iter().zip(0..).collect(),
    };
    session.displays.sort();
    let (first, last) = (session.run_to(Pads::FIRST), session.run_to(trial.end));
    session.run_to(trial.end + TAIL);
    let figures = |own: usize| {
        let runs = &session.peers[(own + 1) % count].runs;
        let confirmed: Vec<Pad> = runs.iter().map(|pads| pads[own]).collect();
        let accuracy = trial.players[own].0.accuracy(trial.end, &confirmed);
        (accuracy, last[own].since(first[own]))
    };
    (0..trial.measured).map(figures).collect()
}
