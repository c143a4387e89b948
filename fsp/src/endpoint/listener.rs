//! The server's half of the handshake, and its other answers to strangers.
//!
//! A hello can be replayed, so it earns only a welcome and a small entry here. The connection is
//! made when a sealed packet shows that the client is live.

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;

use log::trace;

use super::admission::{Admission, Verdict};
use super::authenticator::{Authenticator, Rejection};
use super::slots::Slots;
use crate::connection::ProvenClient;
use crate::crypto::{Entropy, Workspace};
use crate::time::{Bucket, Nanos, SECOND, nanos};
use crate::wire::TAG_LEN;
use crate::wire::cursor::Writer;
use crate::wire::handshake::{Greeting, Hello, Hint, Settings};
use crate::wire::packet::{Described, Header, answer_probe};
use crate::{Config, ConnectionId, Key, Keys, MAX_DATAGRAM, Path, Transmit};

/// Past this many unfinished handshakes, the oldest is forgotten.
const MAX_PENDING: u64 = 4096;
const PROBES_PER_SECOND: u64 = 2_000;
const PROBE_BURST: u64 = 200;
const MAX_REPLIES: usize = 1024;

/// A hello's tag, which covers all of it but the cookie.
type Fingerprint = [u8; TAG_LEN];

/// A client that has been welcomed and has not been heard since.
struct Pending {
    id: ConnectionId,
    proven: ProvenClient,
    welcome: Vec<u8>,
    serial: u64,
    expires_at: Nanos,
}

/// Datagrams that belong to no connection, waiting to leave.
#[derive(Default)]
struct Replies {
    transmits: VecDeque<Transmit>,
    bytes: VecDeque<u8>,
}

impl Replies {
    fn push(&mut self, path: Path, datagram: &[u8]) {
        if self.transmits.len() < MAX_REPLIES {
            trace!("> {} {}", path.remote, Described(datagram));
            self.transmits
                .push_back(Transmit::new(path, datagram.len()));
            self.bytes.extend(datagram);
        }
    }
}

pub(super) struct Listener {
    authenticator: Authenticator,
    admission: Admission,
    probes: Bucket,
    /// By slot.
    pending: BTreeMap<usize, Pending>,
    /// The hello that each slot was last reserved for, and the way back.
    fingerprints: BTreeMap<usize, Fingerprint>,
    by_fingerprint: BTreeMap<Fingerprint, ConnectionId>,
    by_age: BTreeMap<u64, usize>,
    serial: u64,
    replies: Replies,
    pub(super) wrong_keys: u64,
}

impl Listener {
    pub(super) fn new(config: &Config, keys: Box<dyn Keys>, entropy: &mut Entropy) -> Self {
        Self {
            authenticator: Authenticator::new(keys, entropy),
            admission: Admission::new(config, entropy),
            probes: Bucket::new(PROBE_BURST * SECOND / PROBES_PER_SECOND),
            pending: BTreeMap::new(),
            fingerprints: BTreeMap::new(),
            by_fingerprint: BTreeMap::new(),
            by_age: BTreeMap::new(),
            serial: 0,
            replies: Replies::default(),
            wrong_keys: 0,
        }
    }

    pub(super) fn set_static_keys(&mut self, keys: &[Key]) {
        self.authenticator.set_shared(keys);
    }

    pub(super) fn has_reply(&self) -> bool {
        !self.replies.transmits.is_empty()
    }

    pub(super) fn take_reply(&mut self, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let transmit = self.replies.transmits.pop_front()?;
        (self.replies.bytes.read_exact(&mut buffer[..transmit.len])).ok()?;
        Some(transmit)
    }

    pub(super) fn on_probe(&mut self, now: Nanos, path: Path, probe: &mut [u8]) {
        if self.probes.try_spend(now, SECOND / PROBES_PER_SECOND) {
            answer_probe(probe);
            self.replies.push(path, probe);
        }
    }

    pub(super) fn hint(&mut self, path: Path, greeting: Greeting, hint: Hint) {
        let mut packet = [0; Hint::MAX_LEN];
        let mut out = Writer::new(&mut packet);
        greeting.write_hint(hint, &mut out);
        self.replies.push(path, out.written());
    }

    /// The cookie comes along, so that a busy server costs no further round trip.
    fn offer_static_key(&mut self, now: Nanos, path: Path, greeting: Greeting) {
        let cookie = self.admission.cookie(now, path.remote);
        let hint = Hint::StaticKey(cookie, self.authenticator.public_key());
        self.hint(path, greeting, hint);
    }

    pub(super) fn on_hello(
        &mut self,
        now: Nanos,
        path: Path,
        hello: Hello<'_>,
        config: &Config,
        slots: &mut Slots,
        entropy: &mut Entropy,
    ) {
        self.forget_stale(now, slots);
        let Some(&fingerprint) = hello.sealed.last_chunk() else {
            return;
        };
        let longest_reply = Hint::LEN + hello.sealed.len();
        if self.is_repeat(now, path, fingerprint, longest_reply, slots) {
            return;
        }
        if !self.authenticator.may_open(&hello) {
            return self.offer_static_key(now, path, hello.greeting);
        }
        match self.admission.judge(now, path.remote, &hello) {
            Verdict::Admit => {}
            Verdict::AskFor(cookie) => {
                return self.hint(path, hello.greeting, Hint::Cookie(cookie));
            }
            Verdict::Ignore => return,
        }
        let mut client = match self.authenticator.open(&hello, entropy) {
            Ok(client) => client,
            Err(Rejection::Unreadable) => return self.offer_static_key(now, path, hello.greeting),
            Err(Rejection::WrongKey) => {
                self.wrong_keys += 1;
                return self.hint(path, hello.greeting, Hint::WrongKey);
            }
        };
        let Some(id) = slots.reserve() else { return };
        let mut payload = client.next_key.map_or_else(Vec::new, Vec::from);
        payload.extend(Settings::new(config, id.wire()).to_bytes());
        let mut packet = [0; 128];
        let mut out = Writer::new(&mut packet);
        hello
            .greeting
            .write_welcome(&client.handshake.write(&payload), &mut out);
        self.replies.push(path, out.written());

        let proven = ProvenClient {
            session: client.handshake.session(),
            theirs: client.settings,
            route: hello.greeting.route,
            identity: client.identity,
            welcomed: Some((path.remote, path.carrier)),
            welcomed_at: now,
        };
        self.serial += 1;
        let pending = Pending {
            id,
            proven,
            welcome: out.written().to_vec(),
            serial: self.serial,
            expires_at: now + nanos(config.timeout),
        };
        self.remember(fingerprint, id);
        self.by_age.insert(self.serial, id.index());
        self.pending.insert(id.index(), pending);
    }

    fn remember(&mut self, fingerprint: Fingerprint, id: ConnectionId) {
        if let Some(earlier) = self.by_fingerprint.remove(&fingerprint) {
            self.fingerprints.remove(&earlier.index());
        }
        if let Some(earlier) = self.fingerprints.insert(id.index(), fingerprint) {
            self.by_fingerprint.remove(&earlier);
        }
        self.by_fingerprint.insert(fingerprint, id);
    }

    /// A repeated hello gets the same welcome, at no cost, and none once its connection is made.
    /// A new one would tell the client that we have forgotten it.
    fn is_repeat(
        &mut self,
        now: Nanos,
        path: Path,
        fingerprint: Fingerprint,
        longest_reply: usize,
        slots: &Slots,
    ) -> bool {
        let Some(&id) = self.by_fingerprint.get(&fingerprint) else {
            return false;
        };
        let Some(pending) = self.pending.get_mut(&id.index()) else {
            return slots.holds(id);
        };
        pending
            .proven
            .welcomed
            .take_if(|welcomed| *welcomed != (path.remote, path.carrier));
        pending.proven.welcomed_at = now;
        if pending.welcome.len() <= longest_reply {
            self.replies.push(path, &pending.welcome);
        }
        true
    }

    /// Completes the handshake that an authentic first sealed packet belongs to.
    pub(super) fn on_sealed(
        &mut self,
        header: Header,
        packet: &[u8],
        workspace: &mut Workspace,
    ) -> Option<(ConnectionId, ProvenClient)> {
        let slot = usize::from(header.to);
        let session = &self.pending.get(&slot)?.proven.session;
        workspace.open(session, header, packet)?;
        self.remove(slot)
            .map(|pending| (pending.id, pending.proven))
    }

    fn remove(&mut self, slot: usize) -> Option<Pending> {
        let pending = self.pending.remove(&slot)?;
        self.by_age.remove(&pending.serial);
        Some(pending)
    }

    fn forget_stale(&mut self, now: Nanos, slots: &mut Slots) {
        while let Some((_, &slot)) = self.by_age.first_key_value()
            && (self.pending.len() as u64 >= MAX_PENDING || self.pending[&slot].expires_at <= now)
        {
            self.remove(slot);
            slots.free(slot);
        }
    }
}
