//! `fsp probe`: prints what the library's probe finds.

use std::io::{self, Write};
use std::time::Duration;

use fsp::ProbeReport;

use crate::error::Result;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// HOST:PORT of the server
    #[arg(value_name = "ADDR", value_parser = crate::values::remote_address)]
    address: String,
    /// How long to measure, at 50 pings a second and for at most an hour
    #[arg(long, value_name = "S", default_value = "2", value_parser = crate::values::seconds)]
    seconds: Duration,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(options: &Options) -> Result {
    log::info!("probing {} for {:?}", options.address, options.seconds);
    let report = fsp::probe(&options.address, options.seconds)?;
    if options.json {
        writeln!(io::stdout(), "{}", json(&report))?;
    } else {
        writeln!(io::stdout(), "{report}")?;
    }
    match report.obstacle() {
        Some(obstacle) => Err(format!("a connection would fail: {obstacle}").into()),
        None => Ok(()),
    }
}

fn json(report: &ProbeReport) -> serde_json::Value {
    let ms = |time: Duration| time.as_micros() as f64 / 1e3;
    serde_json::json!({
        "address": report.address.to_string(),
        "version": report.version,
        "rtt_ms": ms(report.rtt),
        "rtt_min_ms": ms(report.rtt_min),
        "rtt_max_ms": ms(report.rtt_max),
        "jitter_ms": ms(report.jitter),
        "loss_percent": (f64::from(report.loss) * 1e4).round() / 1e2,
        "pings": report.pings,
        "largest_datagram": report.largest_datagram,
        "warning": report.warning(),
    })
}
