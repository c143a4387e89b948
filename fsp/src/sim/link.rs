//! What a simulated link does to datagrams.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::spells::Spells;
use super::trace::{LinkError, Trace};

/// One way along a [`Link`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the client.
    Up,
    /// To the client.
    Down,
}

/// The faults of a link. Every figure applies to each direction, unless there is an
/// [`uplink`](Self::uplink), and the two draw their losses and fades independently.
///
/// A datagram waits for the bottleneck, if there is one, may then be lost, passes the policer, and
/// is then delayed. So a lost datagram has used its share of the rate, as on a radio. Probabilities
/// are clamped to 0..1.
#[derive(Clone, Debug)]
pub struct Link {
    name: Option<Arc<str>>,
    pub(super) delay: Duration,
    pub(super) jitter: Duration,
    pub(super) overtakes: bool,
    pub(super) loss: f64,
    pub(super) fades: Spells,
    pub(super) lossy_spells: Spells,
    pub(super) spell_loss: f64,
    pub(super) stalls: Spells,
    pub(super) downloads: Spells,
    /// The longest queue of other traffic, and how long it takes to grow.
    pub(super) cross_queue: (Duration, Duration),
    pub(super) reorder: f64,
    pub(super) duplicate: f64,
    pub(super) corrupt: f64,
    pub(super) capacity: Capacity,
    pub(super) queue_packets: usize,
    pub(super) bucket_bytes: u64,
    /// Packets a second, and the bucket's size.
    pub(super) policer: Option<(u32, u32)>,
    pub(super) largest: usize,
    pub(super) uplink: Option<Arc<Link>>,
}

#[derive(Clone, Debug)]
pub(super) enum Capacity {
    Unlimited,
    BitsPerSecond(u64),
    /// Indexed by [`Direction`].
    Recorded(Arc<[Trace; 2]>),
}

impl Link {
    /// The names of the standard links, which [`parse`](str::parse) takes.
    pub const NAMES: &[&str] = &[
        "lan", "wifi", "lte", "bad", "far", "burst", "narrow", "spells", "bloated", "shuffled",
        "policed",
    ];

    /// No delay and no faults.
    pub fn perfect() -> Self {
        Self {
            name: Some("perfect".into()),
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            overtakes: false,
            fades: Spells::NEVER,
            lossy_spells: Spells::NEVER,
            spell_loss: 0.0,
            stalls: Spells::NEVER,
            downloads: Spells::NEVER,
            cross_queue: Default::default(),
            reorder: 0.0,
            duplicate: 0.0,
            corrupt: 0.0,
            capacity: Capacity::Unlimited,
            queue_packets: usize::MAX,
            bucket_bytes: 0,
            policer: None,
            largest: usize::MAX,
            uplink: None,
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

    /// 40 ± 10 ms, and 25% loss in spells of 2 s on average, which are 20 s apart on average.
    pub fn spells() -> Self {
        let mean = Duration::from_secs(2);
        let link = Self::plain(40, 10, 0.0).lossy_spells(0.25, 2.0 / 22.0, mean);
        link.named("spells")
    }

    /// [`lte`](Self::lte) behind someone else's download, whose queue grows to 200 ms over 8 s.
    pub fn bloated() -> Self {
        let (peak, rise) = (Duration::from_millis(200), Duration::from_secs(8));
        Self::lte().cross_traffic(peak, rise, 1.0).named("bloated")
    }

    /// 60 ± 40 ms, 5% loss, and datagrams overtake each other.
    pub fn shuffled() -> Self {
        Self::plain(60, 40, 0.05).overtaking().named("shuffled")
    }

    /// [`lte`](Self::lte) with a policer of 25 packets a second and a bucket of 10.
    pub fn policed() -> Self {
        Self::lte().policer(25, 10).named("policed")
    }

    /// Reads `A` or `A+B`: a link for each of a client's paths.
    pub fn parse_paths(text: &str) -> Result<Vec<Self>, LinkError> {
        // A trace's file may have a plus in its name.
        let starts_link = |rest: &str| {
            let word = rest.split(['+', ':']).next().unwrap_or(rest);
            Self::NAMES.contains(&word) || ["perfect", "trace", "random"].contains(&word)
        };
        let mut pluses = text.match_indices('+').map(|(at, _)| at);
        match pluses.find(|at| !text.starts_with("trace:") || starts_link(&text[at + 1..])) {
            Some(at) => Ok(vec![text[..at].parse()?, text[at + 1..].parse()?]),
            None => Ok(vec![text.parse()?]),
        }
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
        self.changed(|link| link.fades = Spells::new(clamp(share), mean))
    }

    /// Loses each datagram with this probability for `share` of the time, in spells that come as
    /// [fades](Self::bursts) do.
    pub fn lossy_spells(self, probability: f64, share: f64, mean: Duration) -> Self {
        self.changed(|link| {
            link.spell_loss = clamp(probability);
            link.lossy_spells = Spells::new(clamp(share), mean);
        })
    }

    /// Holds everything back for `share` of the time, in stalls that come as
    /// [fades](Self::bursts) do.
    pub fn stalls(self, share: f64, mean: Duration) -> Self {
        self.changed(|link| link.stalls = Spells::new(clamp(share).min(0.99), mean))
    }

    /// Adds the queue of other traffic, which grows to `peak` over `rise`, empties and grows again,
    /// whatever is sent. It is there for `share` of the time.
    pub fn cross_traffic(self, peak: Duration, rise: Duration, share: f64) -> Self {
        self.changed(|link| {
            link.cross_queue = (peak, rise);
            link.downloads = Spells::new(clamp(share), rise);
        })
    }

    /// Lets datagrams overtake each other through jitter.
    pub fn overtaking(self) -> Self {
        self.changed(|link| link.overtakes = true)
    }

    /// Drops what exceeds a rate of packets, after a burst of `bucket`. It delays nothing.
    pub fn policer(self, packets_per_s: u32, bucket: u32) -> Self {
        self.changed(|link| link.policer = Some((packets_per_s.max(1), bucket.max(1))))
    }

    /// Makes the [`rate`](Self::rate) a shaper's: after a pause, this many bytes pass at once.
    pub fn bucket(self, bytes: u64) -> Self {
        self.changed(|link| link.bucket_bytes = bytes.min(1 << 30))
    }

    /// Drops datagrams of more than this many bytes.
    pub fn largest(self, bytes: usize) -> Self {
        self.changed(|link| link.largest = bytes)
    }

    /// Gives the direction from the client the faults of `up`, in place of this link's.
    pub fn uplink(self, up: Self) -> Self {
        self.changed(|link| link.uplink = Some(Arc::new(up)))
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

/// The link's name, or its figures once a setter has changed it.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            return f.pad(name);
        }
        let mut text = format!("{:?} ± {:?}", self.delay, self.jitter);
        for (share, fault) in [
            (self.loss, "lost"),
            (self.reorder, "reordered"),
            (self.duplicate, "duplicated"),
            (self.corrupt, "corrupted"),
        ] {
            if share > 0.0 {
                text += &format!(", {:.1}% {fault}", share * 100.0);
            }
        }
        let lossy = format!("in spells of {:.0}% loss", self.spell_loss * 100.0);
        let behind = format!("behind queues of {:?}", self.cross_queue.0);
        for (Spells { share, mean }, fault) in [
            (self.fades, "in fades"),
            (self.lossy_spells, &lossy),
            (self.stalls, "in stalls"),
            (self.downloads, &behind),
        ] {
            if share > 0.0 {
                text += &format!(", {:.1}% {fault} ({mean:?})", share * 100.0);
            }
        }
        if self.overtakes {
            text += ", overtaking";
        }
        if let Some((rate, bucket)) = self.policer {
            text += &format!(", policed at {rate}/s after {bucket}");
        }
        match self.capacity {
            Capacity::Unlimited => {}
            Capacity::BitsPerSecond(rate) => text += &format!(", {rate} bit/s"),
            Capacity::Recorded(_) => text += ", recorded rate",
        }
        if self.bucket_bytes > 0 {
            text += &format!(" after {} B", self.bucket_bytes);
        }
        if self.largest < usize::MAX {
            text += &format!(", up to {} B", self.largest);
        }
        if let Some(up) = &self.uplink {
            text += &format!("; up: {up}");
        }
        f.pad(&text)
    }
}
