//! `relay-server serve`.

mod admin;
mod agones;
mod http;
mod logger;
mod metrics;
mod report;
mod service;
mod signals;
mod webhook;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use admin::Admin;
use agones::Agones;
use relay_server::{Config, Server};
use service::Service;
use signals::Signals;
use webhook::Webhook;

use crate::failure::{Failure, Result};
use crate::settings::{Flags, Settings};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const WRONG_KEY_INTERVAL: Duration = Duration::from_secs(5);
/// How long the last results may take to reach the webhook.
const WEBHOOK_PATIENCE: Duration = Duration::from_secs(15);

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let settings = Settings::load(flags)?;
    logger::install(settings.log_filter.as_deref(), settings.json_logs);
    let signals = Signals::catch().map_err(Failure::other)?;
    let (service, agones) = start(&settings).map_err(Failure::other)?;
    let stopped = AtomicBool::new(false);
    thread::scope(|scope| {
        // On its own thread, so that output that nobody reads does not hold up a drain.
        scope.spawn(|| report_events(&service, &stopped));
        watch(&service, &signals, flags);
        service.server.shutdown();
        stopped.store(true, Ordering::Release);
    });
    if let Some(webhook) = &service.webhook {
        webhook.flush(WEBHOOK_PATIENCE);
    }
    if let Some(agones) = agones {
        agones.shut_down();
    }
    log::info!("stopped");
    Ok(())
}

fn start(settings: &Settings) -> io::Result<(Arc<Service>, Option<Agones>)> {
    // Whatever is slow comes first: a client that finds the port open gets served.
    let webhook = settings
        .webhook
        .clone()
        .map(|(url, secret)| Webhook::start(url, secret));
    let webhook = webhook.transpose()?;
    let service = Arc::new(Service::new(bind(settings)?, webhook, settings));
    if let Some(address) = settings.admin {
        let admin = Admin {
            service: Arc::clone(&service),
            token: settings.admin_token.clone(),
        };
        let bound = http::listen(address, Arc::new(move |request| admin.handle(request)));
        let named = |error| io::Error::other(format!("cannot bind {address} for admin: {error}"));
        log::info!(target: logger::ADDRESSES, "admin listening on {}", bound.map_err(named)?);
    }
    let (address, workers) = (service.server.local_addr(), settings.workers);
    log::info!(target: logger::ADDRESSES, workers; "relay listening on {address}");
    if settings.secrets.is_empty() {
        log::warn!("this relay is open: whoever reaches it can play; keep it to a LAN");
    }
    let agones = settings
        .agones
        .map(|port| Agones::start(port, Arc::clone(&service)));
    Ok((service, agones.transpose()?))
}

fn bind(settings: &Settings) -> io::Result<Server> {
    let mut secrets = settings.secrets.iter().cloned();
    let config = secrets.next().map_or_else(Config::open, Config::new);
    let config = secrets
        .fold(config, Config::secret)
        .limits(settings.limits.clone());
    let builder = Server::builder(config).workers(settings.workers);
    match &settings.record {
        Some(directory) => builder.record(directory).bind(settings.listen),
        None => builder.bind(settings.listen),
    }
}

fn report_events(service: &Service, stopped: &AtomicBool) {
    loop {
        let was_stopped = stopped.load(Ordering::Acquire);
        match service.server.wait_event(WATCH_INTERVAL) {
            Some(event) => report::report(service, event),
            None if was_stopped => return,
            None => {}
        }
    }
}

/// Returns when it is time to stop.
fn watch(service: &Service, signals: &Signals, flags: &Flags) {
    let mut interrupted = false;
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
        if signals.reload.take() {
            reload(service, flags);
        }
        if service.is_draining() {
            let stats = service.server.stats();
            if stats.draining && stats.matches == 0 {
                return;
            } else if service.is_past_deadline() {
                log::warn!(matches = stats.matches; "the drain's time is up");
                return;
            }
        }
        thread::sleep(WATCH_INTERVAL);
    }
    // A shutdown would end matches that can go on once the relay has been restarted.
    log::error!("a thread of the relay has died; exiting, so that its matches can fail over");
    std::process::exit(1)
}

fn reload(service: &Service, flags: &Flags) {
    let reloaded = Settings::load(flags).and_then(|Settings { secrets, .. }| {
        let count = secrets.len();
        if count == 0 {
            return Err(Failure::other("the settings name no secret_file"));
        }
        service
            .server
            .set_secrets(secrets)
            .map_err(Failure::other)?;
        Ok(count)
    });
    match reloaded {
        Ok(secrets) => log::info!(secrets; "secrets reloaded"),
        Err(cause) => log::error!("the secrets stay as they were: {cause}"),
    }
}
