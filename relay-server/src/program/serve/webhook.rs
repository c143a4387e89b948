//! Delivers results to the backend, signed as Standard Webhooks describes.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use relay_server::Secret;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::logger::UNDELIVERED;

/// Requests in flight at once, so that a slow backend does not limit how fast matches can end.
const COURIERS: usize = 4;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);
const MOST_PENDING_BYTES: usize = 64 << 20;

pub(super) struct Webhook {
    url: Uri,
    secret: Secret,
    agent: Agent,
    outbox: Mutex<Outbox>,
    changed: Condvar,
    pub(super) delivered: AtomicU64,
    pub(super) failures: AtomicU64,
    pub(super) abandoned: AtomicU64,
}

#[derive(Default)]
struct Outbox {
    /// The bodies by their ids, until they are delivered or given up.
    bodies: BTreeMap<String, Arc<str>>,
    bytes: usize,
    /// Those that are not in flight, by when they are due.
    schedule: BTreeMap<(Instant, String), Attempts>,
    /// Set when the program is about to exit: no retry waits long then.
    hurried: bool,
}

#[derive(Clone, Copy)]
struct Attempts {
    since: Instant,
    next_wait: Duration,
}

impl Webhook {
    pub(super) fn start(url: Uri, secret: Secret) -> io::Result<Arc<Self>> {
        #[allow(
            deprecated,
            reason = "its successor would add a second, far larger C library"
        )]
        let ciphers = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(ciphers.into())
            .root_certs(if url.scheme_str() == Some("https") {
                roots()
            } else {
                RootCerts::from([])
            });
        let config = Agent::config_builder()
            .timeout_global(Some(REQUEST_TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("relay-server/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        let webhook = Arc::new(Self {
            url,
            secret,
            agent: config.build().into(),
            outbox: Mutex::default(),
            changed: Condvar::new(),
            delivered: AtomicU64::new(0),
            failures: AtomicU64::new(0),
            abandoned: AtomicU64::new(0),
        });
        for _ in 0..COURIERS {
            let webhook = Arc::clone(&webhook);
            thread::Builder::new()
                .name("webhook".into())
                .spawn(move || webhook.deliver())?;
        }
        Ok(webhook)
    }

    /// Queues a result, unless one with the same id is still waiting.
    pub(super) fn send(&self, id: &str, body: &str) {
        let mut outbox = self.lock();
        if outbox.bodies.contains_key(id) {
            return;
        }
        if outbox.bytes + body.len() > MOST_PENDING_BYTES {
            drop(outbox);
            return self.give_up(id, "too many results are waiting");
        }
        outbox.bodies.insert(id.into(), body.into());
        outbox.bytes += body.len();
        let attempts = Attempts {
            since: Instant::now(),
            next_wait: FIRST_RETRY,
        };
        outbox
            .schedule
            .insert((attempts.since, id.into()), attempts);
        self.changed.notify_all();
    }

    pub(super) fn pending(&self) -> usize {
        self.lock().bodies.len()
    }

    /// Tries everything that is waiting now, and from then on every second.
    pub(super) fn hurry(&self) {
        let (mut outbox, now) = (self.lock(), Instant::now());
        outbox.hurried = true;
        let schedule = std::mem::take(&mut outbox.schedule).into_iter();
        outbox.schedule = schedule
            .map(|((_, id), attempts)| ((now, id), attempts))
            .collect();
        self.changed.notify_all();
    }

    /// Logs the results that still wait, and gives their number.
    pub(super) fn abandon(&self) -> usize {
        let outbox = self.lock();
        for id in outbox.bodies.keys() {
            self.give_up(id, "the relay is exiting");
        }
        outbox.bodies.len()
    }

    fn lock(&self) -> MutexGuard<'_, Outbox> {
        self.outbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn give_up(&self, id: &str, why: &str) {
        self.abandoned.fetch_add(1, Relaxed);
        log::error!(target: UNDELIVERED, id; "the webhook never took a result: {why}");
    }

    fn deliver(&self) {
        loop {
            let (id, body, attempts) = self.take_due();
            match self.post(&id, &body) {
                Ok(()) => drop(self.delivered.fetch_add(1, Relaxed)),
                Err(cause) => {
                    self.failures.fetch_add(1, Relaxed);
                    if attempts.since.elapsed() < GIVE_UP_AFTER {
                        log::warn!(id; "the webhook failed and will be tried again: {cause}");
                        self.retry(id, attempts);
                        continue;
                    }
                    self.give_up(&id, &format!("it has failed for a day: {cause}"));
                }
            }
            let mut outbox = self.lock();
            outbox.bodies.remove(&id);
            outbox.bytes -= body.len();
        }
    }

    fn take_due(&self) -> (String, Arc<str>, Attempts) {
        let mut outbox = self.lock();
        loop {
            let mut wait = LONGEST_RETRY;
            if let Some(first) = outbox.schedule.first_entry() {
                wait = first.key().0.saturating_duration_since(Instant::now());
                if wait.is_zero() {
                    let ((_, id), attempts) = first.remove_entry();
                    let body = Arc::clone(&outbox.bodies[&id]);
                    return (id, body, attempts);
                }
            }
            let waited = self.changed.wait_timeout(outbox, wait);
            outbox = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn retry(&self, id: String, attempts: Attempts) {
        let mut outbox = self.lock();
        let wait = if outbox.hurried {
            FIRST_RETRY
        } else {
            attempts.next_wait
        };
        let next_wait = (wait * 2).min(LONGEST_RETRY);
        let due = Instant::now() + wait;
        outbox.schedule.insert(
            (due, id),
            Attempts {
                next_wait,
                ..attempts
            },
        );
        self.changed.notify_all();
    }

    fn post(&self, id: &str, body: &str) -> Result<(), String> {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let signature = self.secret.sign(format!("{id}.{now}.{body}").as_bytes());
        let response = self
            .agent
            .post(&self.url)
            .content_type("application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header(
                "webhook-signature",
                format!("v1,{}", BASE64_STANDARD.encode(signature)),
            )
            .send(body);
        match response.map_err(|error| error.to_string())?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}

/// The system's certificate authorities, or those that `SSL_CERT_FILE` names.
fn roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    if found.is_empty() {
        log::error!("https will fail: no certificate authorities are installed; set SSL_CERT_FILE");
    }
    RootCerts::from(
        found
            .iter()
            .map(|der| ureq::tls::Certificate::from_der(der).to_owned()),
    )
}
