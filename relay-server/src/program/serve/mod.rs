//! `relay-server serve`.

mod admin;
mod agones;
mod delivery;
mod exit;
mod http;
mod logger;
mod metrics;
mod output;
mod reload;
mod report;
mod service;
mod signals;
mod spool;
mod ui;
mod webhook;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use admin::Admin;
use agones::Agones;
use delivery::Delivery;
use exit::Exit;
use relay_server::{Config, Server, Tombstone};
use service::Service;
use signals::Signals;
use spool::Opening;

use crate::failure::{Failure, Result};
use crate::settings::{Flags, Settings};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const WRONG_KEY_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let settings = Settings::load(flags)?;
    logger::install(settings.log_filter.as_deref(), settings.json_logs).map_err(Failure::other)?;
    for warning in &settings.warnings {
        log::warn!("{warning}");
    }
    let signals = Signals::catch().map_err(Failure::other)?;
    let (service, agones) = start(&settings).map_err(Failure::other)?;
    reload::start(Arc::clone(&service), signals.reload.clone(), flags.clone())
        .map_err(Failure::other)?;
    watch(&service, &signals, agones.is_some());
    let exit = Exit::new(&service, &signals);
    if !service.server.is_running() {
        return Err(exit.after_failure());
    }
    let outcome = exit.after_drain();
    if let Some(agones) = agones {
        agones.shut_down();
    }
    outcome.inspect(|()| log::info!("stopped"))
}

fn start(settings: &Settings) -> io::Result<(Arc<Service>, Option<Agones>)> {
    // Whatever is slow or may fail comes first: a client that finds the port open gets served.
    let open_files = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
    // Once the port is free, the relay that had it has let go of its folder in the spool too.
    drop(fsp::Driver::bind(settings.listen)?);
    let (spool, ended) = Opening::read(settings)?;
    let listener = settings.admin.map(|address| {
        let named = |error| io::Error::other(format!("cannot bind {address} for admin: {error}"));
        http::Listener::bind(address, open_files).map_err(named)
    });
    let listener = listener.transpose()?;
    let server = Arc::new(bind(settings, ended, open_files)?);
    let delivery = Delivery::start(spool, settings.webhook.clone(), Arc::clone(&server))?;
    let service = Arc::new(Service::new(server, delivery, settings));
    if let Some(listener) = listener {
        let admin = Admin {
            service: Arc::clone(&service),
            token: settings.admin_token.clone(),
        };
        let address = listener.serve(Arc::new(move |request| admin.handle(request)))?;
        log::info!(target: logger::ADDRESSES, "admin listening on {address}");
    }
    if let Some(address) = service.server.web_addr() {
        log::info!(target: logger::ADDRESSES, "web listening on {address}");
    }
    let (address, workers) = (service.server.local_addr(), settings.workers);
    log::info!(target: logger::ADDRESSES, workers; "relay listening on {address}");
    if service.open {
        log::warn!("this relay is open: whoever reaches it can play; keep it to a LAN");
    }
    let agones = settings
        .agones
        .map(|port| Agones::start(port, Arc::clone(&service)));
    Ok((service, agones.transpose()?))
}

fn bind(settings: &Settings, ended: Vec<Tombstone>, open_files: u64) -> io::Result<Server> {
    let mut secrets = settings.secrets.iter().cloned();
    let config = secrets.next().map_or_else(Config::open, Config::new);
    let config = secrets
        .fold(config, Config::secret)
        .limits(settings.limits.clone())
        .inspect(settings.admin.is_some() && settings.admin_token.is_some())
        .rooms(settings.rooms)
        .confirm_results(true);
    let config = settings.audience.iter().fold(config, Config::audience);
    let builder = Server::builder(config)
        .workers(settings.workers)
        .remember(ended);
    let builder = match &settings.web {
        Some(web) => builder.web(web.within(open_files)),
        None => builder,
    };
    match &settings.record {
        Some(directory) => builder.record(directory).bind(settings.listen),
        None => builder.bind(settings.listen),
    }
}

/// Returns when it is time to stop. A drain that `awaits_delivery` lasts while results are left,
/// since no relay may ever start on this disk again.
fn watch(service: &Service, signals: &Signals, awaits_delivery: bool) {
    let (mut interrupted, mut is_full) = (false, false);
    let (mut wrong_keys, mut counted_at) = (0, Instant::now());
    while service.server.is_running() {
        if counted_at.elapsed() >= WRONG_KEY_INTERVAL {
            (wrong_keys, counted_at) = (report::wrong_keys(service, wrong_keys), Instant::now());
        }
        if signals.terminate.take() {
            service.drain(None, "SIGTERM");
        }
        if signals.interrupt.take() {
            if std::mem::replace(&mut interrupted, true) {
                return;
            }
            service.drain(None, "SIGINT; another stops the relay at once");
        }
        if service.is_draining() {
            let stats = service.server.stats();
            let has_results = awaits_delivery && !service.delivery.is_done();
            if stats.draining && stats.matches == 0 && !has_results {
                return;
            } else if service.is_past_deadline() {
                log::warn!(matches = stats.matches; "the drain's time is up");
                return;
            }
        }
        if service.delivery.spool.is_full() != is_full {
            is_full = !is_full;
            service.server.set_full(is_full);
            if is_full {
                log::error!(
                    "the spool is full; new matches are refused until results are delivered"
                );
            } else {
                log::info!("the spool has room again");
            }
        }
        report::events(service, WATCH_INTERVAL);
    }
}
