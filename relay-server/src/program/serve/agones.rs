//! Keeps an Agones `GameServer` in step with the relay, through the sidecar's REST interface.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use serde_json::{Value, json};
use ureq::Agent;

use super::service::Service;

const INTERVAL: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// The list that an allocation adds its match's id to.
const LIST: &str = "/v1beta1/lists/matches";
/// What the Fleet puts on allocated servers that an update or a scale-down would have replaced.
const OVERFLOW_LABEL: &str = "frame-sync/overflow";
/// Agones makes this `agones.dev/sdk-draining`, which keeps allocations away.
const DRAINING_LABEL: &str = "draining";
/// How long an allocated match keeps its place in the list before any player has come.
const RESERVATION: Duration = Duration::from_secs(120);
/// How long an allocated server is empty before it is given back to the Fleet.
const IDLE: Duration = Duration::from_secs(3);

pub(super) struct Agones {
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl Agones {
    pub(super) fn start(port: u16, service: Arc<Service>) -> io::Result<Self> {
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let reconciler = Reconciler {
            sidecar: Sidecar::new(port),
            service,
            reservations: Reservations::default(),
            empty_since: None,
            labelled: None,
        };
        let thread = thread::Builder::new().name("agones".into());
        Ok(Self {
            stop,
            thread: thread.spawn(move || reconciler.run(&stopped))?,
        })
    }

    /// Tells Agones that this server is finished.
    pub(super) fn shut_down(self) {
        drop(self.stop);
        let _ = self.thread.join();
    }
}

struct Sidecar {
    agent: Agent,
    base: String,
}

type Answer<T> = Result<T, ureq::Error>;

impl Sidecar {
    fn new(port: u16) -> Self {
        let config = Agent::config_builder().proxy(None).max_redirects(0);
        let agent = config.timeout_global(Some(REQUEST_TIMEOUT)).build().into();
        Self {
            agent,
            base: format!("http://127.0.0.1:{port}"),
        }
    }

    fn get(&self, path: &str) -> Answer<Value> {
        let response = self.agent.get(format!("{}{path}", self.base)).call()?;
        let body = response.into_body().read_to_vec()?;
        Ok(serde_json::from_slice(&body).map_err(io::Error::from)?)
    }

    fn send(&self, method: &str, path: &str, body: &Value) -> Answer<()> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base))
            .header("content-type", "application/json");
        let response = self.agent.run(request.body(body.to_string())?)?;
        response.into_body().read_to_vec().map(drop)
    }

    fn post(&self, path: &str) -> Answer<()> {
        self.send("POST", path, &json!({}))
    }
}

/// Each second, tells the sidecar whatever differs between the relay and its `GameServer`.
struct Reconciler {
    sidecar: Sidecar,
    service: Arc<Service>,
    reservations: Reservations,
    empty_since: Option<Instant>,
    labelled: Option<bool>,
}

impl Reconciler {
    fn run(mut self, stopped: &Receiver<()>) {
        let mut last_report = None;
        loop {
            let report = self.round().map_err(|error| error.to_string());
            if last_report.as_ref() != Some(&report) {
                match &report {
                    Ok(()) => log::info!("in touch with the Agones sidecar"),
                    Err(cause) => log::warn!("waiting for the Agones sidecar: {cause}"),
                }
            }
            last_report = Some(report);
            if stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        if let Err(error) = self
            .sidecar
            .post("/shutdown")
            .or_else(|_| self.sidecar.post("/shutdown"))
        {
            log::error!("cannot tell Agones that this server is finished: {error}");
        }
    }

    fn round(&mut self) -> Answer<()> {
        let healthy = self.service.is_healthy();
        if healthy {
            self.sidecar.post("/health")?;
        }
        let game_server = self.sidecar.get("/gameserver")?;
        if game_server["object_meta"]["labels"]
            .get(OVERFLOW_LABEL)
            .is_some()
        {
            self.service.drain(None, "the Fleet's overflow label");
        }
        let draining = self.service.is_draining();
        if self.labelled.unwrap_or(false) != draining {
            let label = json!({ "key": DRAINING_LABEL, "value": draining.to_string() });
            self.sidecar.send("PUT", "/metadata/label", &label)?;
            self.labelled = Some(draining);
        }
        // The matches of a stuck worker would seem to be gone.
        if !healthy {
            return Ok(());
        }
        let in_use = self.update_list(&game_server["status"]["lists"]["matches"])?;
        // A server that is given back may be deleted, and its disk with it.
        let in_use = in_use || !self.service.delivery.is_done();
        self.update_state(
            game_server["status"]["state"].as_str().unwrap_or_default(),
            in_use,
        )
    }

    /// Says whether any match is here or expected.
    fn update_list(&mut self, list: &Value) -> Answer<bool> {
        let here = self
            .service
            .server
            .matches()
            .into_iter()
            .map(|info| info.id);
        let here: BTreeSet<String> = here.collect();
        if list.is_null() {
            return Ok(!here.is_empty());
        }
        // The GameServer lags behind our own changes; the list's own route does not.
        let list = self.sidecar.get(LIST)?;
        let values = list["values"].as_array().into_iter().flatten();
        let listed: BTreeSet<String> = values
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect();
        // An int64 comes as a string.
        let capacity = list["capacity"].as_str().and_then(|text| text.parse().ok());
        let stale = self.reservations.stale(Instant::now(), &listed, &here);
        let room = capacity
            .unwrap_or(usize::MAX)
            .saturating_sub(listed.len() - stale.len());
        let removals = stale.iter().map(|id| ("removeValue", id));
        let additions = here
            .difference(&listed)
            .take(room)
            .map(|id| ("addValue", id));
        // The rest waits for the next round, so that health reports keep their pace.
        let until = Instant::now() + INTERVAL;
        let changes = removals.chain(additions);
        for (verb, id) in changes.take_while(|_| Instant::now() < until) {
            match self
                .sidecar
                .send("POST", &format!("{LIST}:{verb}"), &json!({ "value": id }))
            {
                // An allocation has changed the list meanwhile. The next round sees how.
                Err(ureq::Error::StatusCode(400 | 404 | 409)) => {}
                sent => sent?,
            }
        }
        Ok(!here.is_empty() || listed.len() > stale.len())
    }

    /// Agones deletes a server that is `Ready` as it pleases, and never one that is `Allocated`.
    fn update_state(&mut self, state: &str, in_use: bool) -> Answer<()> {
        let now = Instant::now();
        let empty = state == "Allocated" && !in_use;
        self.empty_since = empty.then(|| self.empty_since.unwrap_or(now));
        let idle = self.empty_since.is_some_and(|since| now - since >= IDLE);
        match state {
            // A match has moved here from another relay, without an allocation.
            "Ready" if in_use => self.sidecar.post("/allocate"),
            _ if self.service.is_draining() => Ok(()),
            "Allocated" if idle => self.sidecar.post("/ready"),
            "" | "PortAllocation" | "Creating" | "Starting" | "Scheduled" => {
                self.sidecar.post("/ready")
            }
            _ => Ok(()),
        }
    }
}

/// Until when each listed match keeps its place if it is not here.
#[derive(Default)]
struct Reservations(BTreeMap<String, Instant>);

impl Reservations {
    /// The listed matches that have come and gone, or that nobody came to.
    fn stale(
        &mut self,
        now: Instant,
        listed: &BTreeSet<String>,
        here: &BTreeSet<String>,
    ) -> Vec<String> {
        self.0.retain(|id, _| listed.contains(id));
        self.0.extend(here.iter().map(|id| (id.clone(), now)));
        let away = listed.difference(here).cloned();
        away.filter(|id| *self.0.entry(id.clone()).or_insert(now + RESERVATION) <= now)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_freed_when_its_match_closes_or_nobody_comes() {
        let set = |ids: &[&str]| ids.iter().map(|id| id.to_string()).collect();
        let (mut reservations, start) = (Reservations::default(), Instant::now());
        let listed = set(&["awaited", "played"]);
        assert!(
            reservations
                .stale(start, &listed, &set(&["played"]))
                .is_empty()
        );
        assert_eq!(
            reservations.stale(start + INTERVAL, &listed, &set(&[])),
            ["played"]
        );
        assert_eq!(
            reservations.stale(start + RESERVATION, &set(&["awaited"]), &set(&[])),
            ["awaited"]
        );
    }
}
