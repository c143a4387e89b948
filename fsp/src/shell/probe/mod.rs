//! Measures the link to a server without a key or a connection.

mod pinger;
mod report;

use std::time::{Duration, Instant};

use pinger::Pinger;
pub use report::{ProbeError, ProbeReport};

use crate::wire::packet::MIN_PROBE;
use crate::{MAX_DATAGRAM, resolve};

/// How long the server has to give its first answer.
const SEARCH: Duration = Duration::from_secs(3);
const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
/// The time between pings: light enough for a 48 kbit/s link.
const INTERVAL: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(3600);

/// Measures the link to the FSP server at `host:port`, or says why it cannot be reached.
///
/// It needs no key or ticket. It sends 50 small datagrams a second for `duration`, of at most an
/// hour, and blocks a little longer than that. A second or two is enough to warn of a bad link.
///
/// ```no_run
/// # use std::time::Duration;
/// let report = fsp::probe("relay.example.com:7000", Duration::from_secs(2))?;
/// if let Some(warning) = report.warning() {
///     eprintln!("{warning}");
/// }
/// # Ok::<(), fsp::ProbeError>(())
/// ```
pub fn probe(address: &str, duration: Duration) -> Result<ProbeReport, ProbeError> {
    let mut pinger = Pinger::new(&resolve(address)?)?;
    let first = find_server(&mut pinger)?;
    let round_trips = ping(&mut pinger, duration.min(LONGEST), first.round_trip)?;
    let mut report = ProbeReport::new(first, &round_trips);
    report.largest_datagram = largest_datagram(&mut pinger, &report)?;
    Ok(report)
}

fn find_server(pinger: &mut Pinger) -> Result<report::Answer, ProbeError> {
    let end = Instant::now() + SEARCH;
    while Instant::now() < end && !pinger.is_hopeless() {
        pinger.send(MIN_PROBE);
        if let Some(answer) = pinger.receive(Instant::now() + SEARCH_INTERVAL)? {
            pinger.keep_only(answer.address);
            return Ok(answer);
        }
    }
    Err(pinger.diagnosis())
}

/// Each ping's round trip, or `None` where it was lost.
fn ping(
    pinger: &mut Pinger,
    duration: Duration,
    mut slowest: Duration,
) -> Result<Vec<Option<Duration>>, ProbeError> {
    let count = (duration.as_millis() / INTERVAL.as_millis()).max(1) as usize;
    let mut round_trips = vec![None; count];
    let (first, mut missing) = (pinger.sent(), count);
    for pings in 1..=count {
        pinger.send(MIN_PROBE);
        let stragglers = slowest * 2 + Duration::from_millis(500);
        let until = Instant::now() + if pings < count { INTERVAL } else { stragglers };
        while missing > 0
            && let Some(answer) = pinger.receive(until)?
        {
            if let Some(slot @ None) = answer
                .number
                .checked_sub(first)
                .map(|n| &mut round_trips[n])
            {
                *slot = Some(answer.round_trip);
                slowest = slowest.max(answer.round_trip);
                missing -= 1;
            }
        }
    }
    Ok(round_trips)
}

/// Tries the full size, and bisects if that does not come back.
fn largest_datagram(pinger: &mut Pinger, report: &ProbeReport) -> Result<usize, ProbeError> {
    // Enough tries that chance alone fails a size once in ten thousand.
    let tries = (1e-4_f32.ln() / report.loss.clamp(0.05, 0.75).ln()).ceil() as u32;
    let (mut passes, mut fails) = (MIN_PROBE, MAX_DATAGRAM + 1);
    let mut size = MAX_DATAGRAM;
    while passes + 1 < fails {
        // A narrow link takes its time over a full datagram. A late answer still counts.
        let slack = Duration::from_millis(if size == MAX_DATAGRAM { 1000 } else { 100 });
        for attempt in 1..=tries {
            pinger.send(size);
            let last_wait = report.rtt_max * 2 + slack;
            let until = Instant::now() + if attempt < tries { INTERVAL } else { last_wait };
            while passes < size
                && let Some(answer) = pinger.receive(until)?
            {
                passes = passes.max(answer.len);
            }
            if passes >= size {
                break;
            }
        }
        if passes < size {
            fails = size;
        }
        size = passes.midpoint(fails);
    }
    Ok(passes)
}
