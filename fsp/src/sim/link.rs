//! What a simulated link does to datagrams.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::trace::{LinkError, Trace};

/// One way along a [`Link`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the client.
    Up,
    /// To the client.
    Down,
}

/// The faults of a link. Every figure applies to each direction, and the two draw their losses and
/// fades independently.
///
/// A datagram waits for the bottleneck, if there is one, may then be lost, and is then delayed. So
/// a lost datagram has used its share of the rate, as on a radio. Probabilities are clamped to 0..1.
#[derive(Clone, Debug)]
pub struct Link {
    name: Option<Arc<str>>,
    pub(super) delay: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f64,
    pub(super) fade_share: f64,
    pub(super) fade_mean: Duration,
    pub(super) reorder: f64,
    pub(super) duplicate: f64,
    pub(super) corrupt: f64,
    pub(super) capacity: Capacity,
    pub(super) queue_packets: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Capacity {
    Unlimited,
    BitsPerSecond(u64),
    /// Indexed by [`Direction`].
    Recorded(Arc<[Trace; 2]>),
}

impl Link {
    /// The names of the standard links, which [`FromStr`] takes.
    pub const NAMES: &[&str] = &["lan", "wifi", "lte", "bad", "far", "burst", "narrow"];

    /// No delay and no faults.
    pub fn perfect() -> Self {
        Self {
            name: Some("perfect".into()),
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            fade_share: 0.0,
            fade_mean: Duration::ZERO,
            reorder: 0.0,
            duplicate: 0.0,
            corrupt: 0.0,
            capacity: Capacity::Unlimited,
            queue_packets: usize::MAX,
        }
    }

    /// 1 ms.
    pub fn lan() -> Self {
        Self::plain(1, 0, 0.0).named("lan")
    }

    /// 10 ± 5 ms, 2% loss.
    pub fn wifi() -> Self {
        Self::plain(10, 5, 0.02).named("wifi")
    }

    /// 40 ± 10 ms, 5% loss.
    pub fn lte() -> Self {
        Self::plain(40, 10, 0.05).named("lte")
    }

    /// 75 ± 25 ms, 20% loss.
    pub fn bad() -> Self {
        Self::plain(75, 25, 0.2).named("bad")
    }

    /// 150 ± 10 ms, 10% loss.
    pub fn far() -> Self {
        Self::plain(150, 10, 0.1).named("far")
    }

    /// 40 ± 10 ms, and dead for 5% of the time, in fades of 50 ms on average.
    pub fn burst() -> Self {
        let mean = Duration::from_millis(50);
        Self::plain(40, 10, 0.0).bursts(0.05, mean).named("burst")
    }

    /// 40 ± 10 ms, 5% loss, 48 kbit/s with a queue of 20 packets.
    pub fn narrow() -> Self {
        Self::lte().rate(48_000, 20).named("narrow")
    }

    /// The pair of Mahimahi traces `PATH.up` and `PATH.down`, with 20 ms of delay and a queue of
    /// 100 packets.
    ///
    /// Each line is a time in milliseconds at which 1,500 bytes may cross. A trace starts when a
    /// pipe is given the link, and loops at its end.
    pub fn trace(path: impl AsRef<Path>) -> Result<Self, LinkError> {
        let open = |suffix| {
            let mut file = path.as_ref().as_os_str().to_owned();
            file.push(suffix);
            Trace::open(file.as_ref())
        };
        let link = Self::recorded([open(".up")?, open(".down")?]);
        Ok(link.named(&format!("trace:{}", path.as_ref().display())))
    }

    /// Sets the mean one-way delay.
    pub fn delay(self, delay: Duration) -> Self {
        self.changed(|link| link.delay = delay)
    }

    /// Varies the delay uniformly by up to this much either way. A datagram never overtakes another
    /// through jitter: it waits behind it.
    pub fn jitter(self, jitter: Duration) -> Self {
        self.changed(|link| link.jitter = jitter)
    }

    /// Loses each datagram with this probability.
    pub fn loss(self, probability: f64) -> Self {
        self.changed(|link| link.loss = clamp(probability))
    }

    /// Loses everything for `share` of the time, in fades whose lengths are exponential with the
    /// given mean. Fades depend on the seed and the time, and not on the traffic.
    pub fn bursts(self, share: f64, mean: Duration) -> Self {
        self.changed(|link| (link.fade_share, link.fade_mean) = (clamp(share), mean))
    }

    /// Holds each datagram back with this probability, by up to the delay plus 50 ms, while later
    /// ones pass it.
    pub fn reorder(self, probability: f64) -> Self {
        self.changed(|link| link.reorder = clamp(probability))
    }

    /// Delivers each datagram twice with this probability.
    pub fn duplicate(self, probability: f64) -> Self {
        self.changed(|link| link.duplicate = clamp(probability))
    }

    /// Flips one bit of each datagram with this probability.
    pub fn corrupt(self, probability: f64) -> Self {
        self.changed(|link| link.corrupt = clamp(probability))
    }

    /// Adds a bottleneck that drops what arrives while it holds `queue_packets`. The 28 bytes of IP
    /// and UDP headers count against the rate.
    pub fn rate(self, bits_per_s: u64, queue_packets: usize) -> Self {
        self.changed(|link| {
            link.capacity = Capacity::BitsPerSecond(bits_per_s.max(1));
            link.queue_packets = queue_packets;
        })
    }

    fn plain(delay_ms: u64, jitter_ms: u64, loss: f64) -> Self {
        Self::perfect()
            .delay(Duration::from_millis(delay_ms))
            .jitter(Duration::from_millis(jitter_ms))
            .loss(loss)
    }

    pub(super) fn recorded(traces: [Trace; 2]) -> Self {
        Self {
            capacity: Capacity::Recorded(Arc::new(traces)),
            queue_packets: 100,
            ..Self::plain(20, 0, 0.0)
        }
    }

    fn named(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    fn changed(mut self, change: impl FnOnce(&mut Self)) -> Self {
        self.name = None;
        change(&mut self);
        self
    }
}

fn clamp(probability: f64) -> f64 {
    if probability > 0.0 {
        probability.min(1.0)
    } else {
        0.0
    }
}

impl FromStr for Link {
    type Err = LinkError;

    fn from_str(text: &str) -> Result<Self, LinkError> {
        match text {
            "perfect" => Ok(Self::perfect()),
            "lan" => Ok(Self::lan()),
            "wifi" => Ok(Self::wifi()),
            "lte" => Ok(Self::lte()),
            "bad" => Ok(Self::bad()),
            "far" => Ok(Self::far()),
            "burst" => Ok(Self::burst()),
            "narrow" => Ok(Self::narrow()),
            _ => match text.strip_prefix("trace:") {
                Some(path) => Self::trace(path),
                None => Err(LinkError(format!(
                    "no link is called {text:?}; use {}, perfect or trace:PATH",
                    Self::NAMES.join(", ")
                ))),
            },
        }
    }
}

/// The link's name, or its figures once a setter has changed it.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            return f.pad(name);
        }
        let mut text = format!("{:?} ± {:?}", self.delay, self.jitter);
        for (share, fault) in [
            (self.loss, "lost"),
            (self.fade_share, "in fades"),
            (self.reorder, "reordered"),
            (self.duplicate, "duplicated"),
            (self.corrupt, "corrupted"),
        ] {
            if share > 0.0 {
                text += &format!(", {:.1}% {fault}", share * 100.0);
            }
        }
        match self.capacity {
            Capacity::Unlimited => {}
            Capacity::BitsPerSecond(rate) => text += &format!(", {rate} bit/s"),
            Capacity::Recorded(_) => text += ", recorded rate",
        }
        f.pad(&text)
    }
}
