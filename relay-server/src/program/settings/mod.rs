//! The settings of `relay-server serve`.

mod keys;
mod limits;
mod own_secret;
mod sources;
mod spool;
mod web;
mod webhook;

use std::net::{Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use relay_server::{Config, Limits, Secret};
pub(crate) use sources::Flags;
use sources::{LIMITS, Sources};
pub(crate) use spool::SpoolSettings;
use web::WebSettings;
pub(crate) use webhook::WebhookSettings;

use crate::failure::{Failure, Result};
use crate::files::{SecretFile, read_secret};
use crate::value;

const DEFAULT_PORT: u16 = 7777;
const DEFAULT_DRAIN_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_AGONES_PORT: u16 = 9358;
/// Where the Agones sidecar serves its own health checks, in the same pod.
const AGONES_SIDECAR_PORT: u16 = 8080;

pub(crate) struct Settings {
    pub(crate) listen: SocketAddr,
    pub(crate) web: Option<WebSettings>,
    /// Empty for an open relay.
    pub(crate) secrets: Vec<Secret>,
    pub(crate) rooms: bool,
    pub(crate) audience: Option<String>,
    pub(crate) workers: usize,
    pub(crate) record: Option<PathBuf>,
    pub(crate) admin: Option<SocketAddr>,
    pub(crate) admin_token: Option<Secret>,
    pub(crate) webhook: Option<WebhookSettings>,
    pub(crate) spool: SpoolSettings,
    pub(crate) drain_timeout: Duration,
    /// The sidecar's port.
    pub(crate) agones: Option<u16>,
    pub(crate) json_logs: bool,
    pub(crate) log_filter: Option<String>,
    pub(crate) limits: Limits,
    /// What was given and has no effect, and secrets that others can read.
    pub(crate) warnings: Vec<String>,
}

impl Settings {
    /// Reads and checks everything, the secret files included.
    pub(crate) fn load(flags: &Flags) -> Result<Self> {
        let sources = Sources::gather(flags)?;
        let open = sources.one("open", value::switch)?.unwrap_or(false);
        let listen = sources.one("listen", value::address)?;
        let admin = sources.one("admin", value::address)?;
        let drain_timeout = sources.one("drain_timeout", value::duration)?;
        Ok(Self {
            listen: listen.unwrap_or((Ipv6Addr::UNSPECIFIED, DEFAULT_PORT).into()),
            web: web::read(&sources)?,
            rooms: has_rooms(&sources)?,
            audience: sources.one("audience", |name| Ok(name.to_owned()))?,
            workers: workers(&sources, open)?,
            record: sources.path("record")?,
            admin,
            drain_timeout: drain_timeout.unwrap_or(DEFAULT_DRAIN_TIMEOUT),
            agones: agones(&sources, admin)?,
            json_logs: sources.one("log_format", is_json)?.unwrap_or(false),
            log_filter: sources.one("log_level", log_filter)?,
            limits: limits(&sources)?,
            secrets: secrets(&sources, open)?,
            admin_token: sources
                .many("admin_token_file", |text, base| {
                    read_secret(&base.join(text))
                })?
                .pop(),
            webhook: webhook::read(&sources)?,
            spool: spool::read(&sources)?,
            warnings: warnings(&sources),
        })
    }
}

/// Reads `secret_file` alone, so that no other setting's trouble stops a rotation.
pub(crate) fn read_secrets(flags: &Flags) -> Result<Vec<Secret>> {
    let sources = Sources::gather(flags)?;
    for warning in exposed_secrets(&sources) {
        log::warn!("{warning}");
    }
    secrets(&sources, false)
}

fn limits(sources: &Sources) -> Result<Limits> {
    let mut limits = Limits::default();
    for limit in limits::ALL {
        let key = format!("{LIMITS}{}", limit.name);
        if let Some(text) = sources.one(&key, |text| Ok(text.to_owned()))? {
            (limit.set)(&mut limits, &text).map_err(|problem| sources.wrong(&key, &problem))?;
        }
    }
    let checked = Config::open().limits(limits.clone()).validate();
    checked.map_err(|error| Failure::Usage(error.to_string()))?;
    Ok(limits)
}

fn warnings(sources: &Sources) -> Vec<String> {
    let needs = [
        ("admin_token_file", "admin"),
        ("webhook_secret_file", "webhook"),
        ("web_cert", "web"),
        ("web_key", "web"),
        ("web_proxy", "web"),
        ("web_sockets", "web"),
        ("web_sockets_per_address", "web"),
    ];
    let idle = needs.into_iter().filter_map(|(key, needed)| {
        let origin = sources.origin(key)?;
        let missing = sources.origin(needed).is_none();
        missing.then(|| format!("{origin} has no effect without `{needed}`"))
    });
    let unknown = sources.unknown_variables.iter();
    let unknown = unknown.map(|name| format!("{name} is ignored: there is no such setting"));
    idle.chain(unknown)
        .chain(exposed_secrets(sources))
        .collect()
}

/// A warning for each secret file that someone other than its owner can read.
fn exposed_secrets(sources: &Sources) -> impl Iterator<Item = String> {
    let ticket_files = sources.secret_files().into_iter().flatten();
    let others = ["admin_token_file", "webhook_secret_file"].map(|key| sources.paths(key));
    let files = (ticket_files.map(|file| file.path)).chain(others.into_iter().flatten().flatten());
    files.filter(|path| others_can_read(path)).map(|path| {
        let path = path.display();
        format!("other users can read the secret file {path}; run `chmod 600` on it")
    })
}

#[cfg(unix)]
fn others_can_read(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata().is_ok_and(|file| file.mode() & 0o044 != 0)
}

#[cfg(not(unix))]
fn others_can_read(_: &Path) -> bool {
    false
}

fn secrets(sources: &Sources, open: bool) -> Result<Vec<Secret>> {
    let files = sources.secret_files()?;
    if open && !files.is_empty() {
        return Err(sources.wrong("open", "an open relay takes no secret_file; give only one"));
    }
    if !open && files.is_empty() && has_rooms(sources)? {
        let folder = spool::read(sources)?.directory;
        let secret = own_secret::read_or_make(&folder);
        return Ok(vec![
            secret.map_err(|problem| sources.wrong("rooms", &problem))?,
        ]);
    } else if !open && files.is_empty() {
        let cure = "give --secret-file (make one with `(umask 077; openssl rand -hex 32 > FILE)`), --rooms for a game with no backend, or --open for a LAN";
        return Err(Failure::Usage(cure.into()));
    }
    if (1..files.len()).any(|n| files[..n].iter().any(|earlier| earlier.id == files[n].id)) {
        let cure = "tickets could not tell two secrets apart; give each its own name, as KID=FILE";
        return Err(sources.wrong("secret_file", cure));
    }
    let secrets: value::Parsed<_> = files.iter().map(SecretFile::read).collect();
    secrets.map_err(|problem| sources.wrong("secret_file", &problem))
}

fn has_rooms(sources: &Sources) -> Result<bool> {
    Ok(sources.one("rooms", value::switch)?.unwrap_or(false))
}

fn workers(sources: &Sources, open: bool) -> Result<usize> {
    let most = relay_server::Builder::MAX_WORKERS;
    match sources.one("workers", value::count)? {
        None | Some(1) if open => Ok(1),
        None => Ok(std::thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(most)),
        Some(_) if open => Err(sources.wrong("workers", "an open relay has one worker")),
        Some(workers) if (1..=most).contains(&workers) => Ok(workers),
        Some(_) => Err(sources.wrong("workers", &format!("it must be from 1 to {most}"))),
    }
}

fn agones(sources: &Sources, admin: Option<SocketAddr>) -> Result<Option<u16>> {
    const VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
    if sources.one("agones", value::switch)? != Some(true) {
        return Ok(None);
    }
    let port = std::env::var(VARIABLE).map_or(Ok(DEFAULT_AGONES_PORT), |t| value::count(t.trim()));
    let port = port.map_err(|problem| sources.wrong(VARIABLE, &problem))?;
    match admin.map(|admin| admin.port()) {
        Some(taken) if taken == port || taken == AGONES_SIDECAR_PORT => {
            let cure = format!("the Agones sidecar takes TCP port {taken}; choose another");
            Err(sources.wrong("admin", &cure))
        }
        _ => Ok(Some(port)),
    }
}

fn is_json(text: &str) -> value::Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "json" => Ok(true),
        "text" => Ok(false),
        _ => Err(format!("{text:?} is neither text nor json")),
    }
}

/// The logger takes a mistyped level for the name of a module, and would then log nothing.
fn log_filter(text: &str) -> value::Parsed<String> {
    let text: String = text.split_whitespace().collect();
    let parts = text.split(',').filter(|part| !part.is_empty());
    let mut levels = parts.filter_map(|part| part.rsplit('=').next());
    match levels.find(|level| level.parse::<log::LevelFilter>().is_err()) {
        Some(level) => Err(format!(
            "{level:?} is not off, error, warn, info, debug or trace"
        )),
        None => Ok(text.clone()),
    }
}
