//! The log on standard error: one line for each record, and a bounded rate for each statement.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::Sender;
use log::kv::{self, VisitSource};
use log::{Level, LevelFilter, Log, Metadata, Record};
use serde_json::Value;

use crate::text::one_line;

/// The file and line of a log statement.
type CallSite = (Option<&'static str>, Option<u32>);

/// The target of the lines that give the bound addresses, which scripts need at any level.
pub(super) const ADDRESSES: &str = "relay_server::listening";
/// The target of the lines that stand in for a result, of which none may be left out for its rate.
pub(super) const UNDELIVERED: &str = "relay_server::undelivered";
/// The HTTP client and its parts. They would log the webhook's URL and its password.
const HTTP_CLIENT: &str = "ureq";

/// One statement may log this many lines at once, and after them one in each `SPACING`.
const BURST: u32 = 100;
const SPACING: Duration = Duration::from_millis(100);
/// What may wait for standard error: in general, and with [`UNDELIVERED`].
const BACKLOG_BYTES: usize = 8 << 20;
const UNDELIVERED_BACKLOG_BYTES: usize = 128 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

enum Output {
    Line(String),
    /// Dropped when all before it is written.
    Flush(Sender<()>),
}

struct Logger {
    filter: env_logger::Logger,
    json: bool,
    /// To the thread that writes, so that a reader who stalls holds up no other.
    queue: Sender<Output>,
    /// The bytes in `queue`.
    backlog: Arc<AtomicUsize>,
    limits: Mutex<HashMap<CallSite, RateLimit>>,
}

pub(super) fn install(filter: Option<&str>, json: bool) -> io::Result<()> {
    let (queue, outputs) = crossbeam_channel::unbounded();
    let backlog = Arc::<AtomicUsize>::default();
    let unwritten = Arc::clone(&backlog);
    let write = move |output| match output {
        Output::Line(line) => {
            // There is nowhere to report that the log cannot be written.
            let _ = io::stderr().write_all(line.as_bytes());
            unwritten.fetch_sub(line.len(), Relaxed);
        }
        Output::Flush(marker) => drop(marker),
    };
    let thread = std::thread::Builder::new().name("log".into());
    thread.spawn(move || outputs.into_iter().for_each(write))?;
    let from_environment = std::env::var("RUST_LOG").unwrap_or_default();
    let filter = env_logger::Builder::new()
        .filter_level(LevelFilter::Info)
        .parse_filters(filter.unwrap_or(&from_environment))
        .filter_module(ADDRESSES, LevelFilter::Info)
        .filter_module(UNDELIVERED, LevelFilter::Error)
        .build();
    log::set_max_level(filter.filter());
    let limits = Mutex::default();
    let _ = log::set_boxed_logger(Box::new(Logger {
        filter,
        json,
        queue,
        backlog,
        limits,
    }));
    Ok(())
}

impl Logger {
    fn admit(&self, record: &Record<'_>) -> Option<u64> {
        let backlog = self.backlog.load(Relaxed);
        if record.target() == UNDELIVERED {
            return (backlog < UNDELIVERED_BACKLOG_BYTES).then_some(0);
        }
        let mut limits = self.limits.lock().unwrap_or_else(PoisonError::into_inner);
        let statement = (record.file_static(), record.line());
        let limit = limits.entry(statement).or_default();
        match record.level() {
            _ if backlog >= BACKLOG_BYTES => limit.refuse(),
            // Whoever asks for a trace wants all of it.
            Level::Trace => limit.grant(),
            _ => limit.take(Instant::now()),
        }
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.target().starts_with(HTTP_CLIENT) && self.filter.enabled(metadata)
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata())
            && self.filter.matches(record)
            && let Some(suppressed) = self.admit(record)
        {
            let line = format(record, suppressed, self.json) + "\n";
            self.backlog.fetch_add(line.len(), Relaxed);
            let _ = self.queue.send(Output::Line(line));
        }
    }

    fn flush(&self) {
        let (marker, written) = crossbeam_channel::bounded(0);
        let _ = self.queue.send(Output::Flush(marker));
        let _ = written.recv_timeout(FLUSH_TIMEOUT);
    }
}

/// How fast one statement may log.
#[derive(Default)]
struct RateLimit {
    /// When it will have its whole burst again.
    restored: Option<Instant>,
    suppressed: u64,
}

impl RateLimit {
    /// If a line may be written, gives how many were left out before it.
    fn take(&mut self, now: Instant) -> Option<u64> {
        let restored = self.restored.unwrap_or(now).max(now) + SPACING;
        if restored > now + SPACING * BURST {
            return self.refuse();
        }
        self.restored = Some(restored);
        self.grant()
    }

    fn refuse(&mut self) -> Option<u64> {
        self.suppressed += 1;
        None
    }

    fn grant(&mut self) -> Option<u64> {
        Some(std::mem::take(&mut self.suppressed))
    }
}

struct Fields(Vec<(String, Value)>);

impl<'kvs> VisitSource<'kvs> for Fields {
    fn visit_pair(&mut self, key: kv::Key<'kvs>, value: kv::Value<'kvs>) -> Result<(), kv::Error> {
        let value = value
            .to_u64()
            .map_or_else(|| value.to_string().into(), Value::from);
        self.0.push((key.to_string(), value));
        Ok(())
    }
}

fn format(record: &Record<'_>, suppressed: u64, json: bool) -> String {
    let mut fields = Fields(Vec::new());
    let _ = record.key_values().visit(&mut fields);
    let Fields(mut fields) = fields;
    if suppressed > 0 {
        fields.push(("suppressed".into(), suppressed.into()));
    }
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let (level, message) = (record.level(), record.args().to_string());
    let line = if json {
        let level = level.as_str().to_ascii_lowercase();
        let common = [("time", time), ("level", level), ("message", message)];
        let common = common.map(|(name, text)| (name.to_owned(), text.into()));
        Value::Object(common.into_iter().chain(fields).collect()).to_string()
    } else {
        let fields = fields
            .iter()
            .map(|(name, value)| format!(" {name}={value}"));
        format!("{time} {level:<5} {message}{}", fields.collect::<String>())
    };
    one_line(&line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_to_the_burst_and_then_counted() {
        let (mut limit, now) = (RateLimit::default(), Instant::now());
        assert_eq!((0..1000).filter_map(|_| limit.take(now)).count(), 100);
        assert_eq!(limit.take(now + SPACING), Some(900));
        assert_eq!(limit.take(now + SPACING), None);
    }

    #[test]
    fn a_log_that_nobody_reads_is_bounded_but_keeps_room_for_results() {
        let (queue, _unread) = crossbeam_channel::unbounded();
        let logger = Logger {
            filter: env_logger::Builder::new()
                .filter_level(LevelFilter::Trace)
                .build(),
            json: false,
            queue,
            backlog: Arc::default(),
            limits: Mutex::default(),
        };
        let admits = |target| {
            let record = Record::builder().level(Level::Trace).target(target).build();
            logger.admit(&record).is_some()
        };
        assert!(admits("any"));
        let text = "x".repeat(BACKLOG_BYTES);
        logger.log(&Record::builder().args(format_args!("{text}")).build());
        assert!(!admits("any") && admits(UNDELIVERED));
    }

    #[test]
    fn a_peers_text_stays_on_its_line_and_in_its_field() {
        let text = "x\" seat=1\nERROR \u{1b}[2J\u{85}\u{2028}";
        let line = |json| {
            let mut record = Record::builder();
            let (fields, args) = ([("match", text)], format_args!("a\nb"));
            format(&record.args(args).key_values(&fields).build(), 0, json)
        };
        let expected = r#"a\u000ab match="x\" seat=1\nERROR \u001b[2J\u0085\u2028""#;
        assert!(line(false).ends_with(expected), "{}", line(false));
        assert!(line(true).is_ascii());
        assert_eq!(line(true).parse::<Value>().unwrap()["match"], text);
    }
}
