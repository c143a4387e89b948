//! Reads the secrets again on SIGHUP.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::service::Service;
use super::signals::Signal;
use crate::settings::{self, Flags};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// It has its own thread, since reading a file may hang.
pub(super) fn start(service: Arc<Service>, signal: Signal, flags: Flags) -> io::Result<()> {
    let thread = thread::Builder::new().name("reload".into());
    thread.spawn(move || {
        loop {
            thread::sleep(POLL_INTERVAL);
            if signal.take() {
                reload(&service, &flags);
            }
        }
    })?;
    Ok(())
}

fn reload(service: &Service, flags: &Flags) {
    if service.open {
        return log::warn!("an open relay has no secrets to reload; it stays open until a restart");
    }
    let secrets = match settings::read_secrets(flags) {
        Ok(secrets) => secrets,
        Err(cause) => return log::error!("the secrets stay as they were: {cause}"),
    };
    let count = secrets.len();
    match service.server.set_secrets(secrets) {
        Ok(()) => log::info!(secrets = count; "secrets reloaded"),
        Err(cause) => log::error!("some workers may have the old secrets; signal again: {cause}"),
    }
}
