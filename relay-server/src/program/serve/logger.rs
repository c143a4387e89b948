//! The log on standard error: one line for each record, and a bounded rate for each statement.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use log::kv::{self, VisitSource};
use log::{Level, LevelFilter, Log, Metadata, Record};
use serde_json::Value;

/// The file and line of a log statement.
type CallSite = (Option<&'static str>, Option<u32>);

/// The target of the lines that give the bound addresses, which scripts need at any level.
pub(super) const ADDRESSES: &str = "relay_server::listening";

/// One statement may log this many lines at once, and after them one in each `SPACING`.
const BURST: u32 = 100;
const SPACING: Duration = Duration::from_millis(100);

struct Logger {
    filter: env_logger::Logger,
    json: bool,
    allowances: Mutex<HashMap<CallSite, Allowance>>,
}

pub(super) fn install(filter: Option<&str>, json: bool) {
    let from_environment = std::env::var("RUST_LOG").unwrap_or_default();
    let filter = env_logger::Builder::new()
        .filter_level(LevelFilter::Info)
        .parse_filters(filter.unwrap_or(&from_environment))
        .filter_module(ADDRESSES, LevelFilter::Info)
        .build();
    log::set_max_level(filter.filter());
    let allowances = Mutex::default();
    let _ = log::set_boxed_logger(Box::new(Logger {
        filter,
        json,
        allowances,
    }));
}

impl Logger {
    fn admit(&self, record: &Record<'_>) -> Option<u64> {
        // Whoever asks for a trace wants all of it.
        if record.level() == Level::Trace {
            return Some(0);
        }
        let mut allowances = self
            .allowances
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let statement = (record.file_static(), record.line());
        allowances
            .entry(statement)
            .or_default()
            .take(Instant::now())
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.filter.enabled(metadata)
    }

    fn log(&self, record: &Record<'_>) {
        if self.filter.matches(record)
            && let Some(suppressed) = self.admit(record)
        {
            let line = format(record, suppressed, self.json) + "\n";
            // There is nowhere to report that the log cannot be written.
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}

/// One statement's share of the log.
#[derive(Default)]
struct Allowance {
    /// When it will have its whole burst again.
    restored: Option<Instant>,
    suppressed: u64,
}

impl Allowance {
    /// If a line may be written, gives how many were left out before it.
    fn take(&mut self, now: Instant) -> Option<u64> {
        let restored = self.restored.unwrap_or(now).max(now) + SPACING;
        if restored > now + SPACING * BURST {
            self.suppressed += 1;
            return None;
        }
        self.restored = Some(restored);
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

/// Escapes, as JSON does, whatever could begin a new line, steer a terminal or reorder text.
pub(super) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_to_the_burst_and_then_counted() {
        let (mut allowance, now) = (Allowance::default(), Instant::now());
        assert_eq!((0..1000).filter_map(|_| allowance.take(now)).count(), 100);
        assert_eq!(allowance.take(now + SPACING), Some(900));
        assert_eq!(allowance.take(now + SPACING), None);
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
