use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::*;
use crate::{MAX_DATAGRAM, Node, Path, Transmit};

fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

fn address(host: u8) -> SocketAddr {
    ([192, 0, 2, host], 7000).into()
}

/// Sends `count` numbered datagrams of `len` bytes, and gives each arrival's number and time.
fn carry(link: &Link, count: u32, len: usize, gap: Duration) -> (Vec<(u32, Duration)>, PipeStats) {
    let start = Instant::now();
    let mut pipe = Pipe::new(link, Direction::Up, 1, start);
    let mut datagram = vec![0; len];
    for number in 0..count {
        datagram[..4].copy_from_slice(&number.to_le_bytes());
        pipe.push(start + gap * number, address(1).into(), &datagram);
    }
    let mut arrivals = Vec::new();
    while let Some(at) = pipe.next_deadline() {
        let (_, datagram) = pipe.pop(at).unwrap();
        arrivals.push((
            u32::from_le_bytes(datagram[..4].try_into().unwrap()),
            at - start,
        ));
    }
    (arrivals, pipe.stats())
}

fn times_ms(arrivals: &[(u32, Duration)]) -> Vec<u128> {
    arrivals.iter().map(|(_, at)| at.as_millis()).collect()
}

fn traced(up: &[u8], down: &[u8]) -> Result<Link, super::LinkError> {
    let read = |bytes| super::trace::Trace::read(bytes, "t".as_ref());
    Ok(Link::recorded([read(up)?, read(down)?]))
}

#[test]
fn the_generator_is_splitmix64() {
    assert_eq!(Rng::new(0).next_u64(), 0xE220_A839_7B1D_CDAF);
}

#[test]
fn lte_loses_a_twentieth_and_spreads_delay_evenly() {
    let (arrivals, stats) = carry(&Link::lte(), 20_000, 8, ms(66));
    assert!((900..1100).contains(&stats.lost), "{stats:?}");
    assert_eq!(stats.bytes, 20_000 * 36);
    let mut delays: Vec<_> = arrivals.iter().map(|&(n, at)| at - ms(66) * n).collect();
    delays.sort();
    for (quarter, expected) in [30.0, 35.0, 40.0, 45.0, 50.0].into_iter().enumerate() {
        let delay = delays[(delays.len() - 1) * quarter / 4];
        assert!(
            (delay.as_secs_f64() * 1e3 - expected).abs() < 0.3,
            "{delay:?}"
        );
    }
}

#[test]
fn only_reorder_reorders() {
    let in_order = |link| carry(&link, 1000, 8, ms(1)).0.is_sorted();
    assert!(in_order(Link::bad().duplicate(0.2)));
    assert!(!in_order(Link::lan().reorder(0.1)));
}

#[test]
fn fades_have_their_share_and_mean() {
    let (arrivals, stats) = carry(&Link::burst(), 400_000, 8, ms(5));
    let fades = arrivals.windows(2).filter(|pair| pair[1].0 > pair[0].0 + 1);
    // Sampling misses the shortest fades, which lengthens the mean by half a gap.
    let mean_ms = stats.lost * 5 / fades.count() as u64;
    assert!((18_500..21_500).contains(&stats.lost), "{stats:?}");
    assert!((49..=56).contains(&mean_ms), "{mean_ms}");
}

#[test]
fn a_bottleneck_counts_headers_and_drops_at_its_tail() {
    let (arrivals, stats) = carry(&Link::perfect().rate(48_000, 3), 5, 32, ms(0));
    assert_eq!(times_ms(&arrivals), [10, 20, 30]);
    assert_eq!((stats.packets, stats.dropped), (5, 2));
}

#[test]
fn a_policer_and_a_shaper_pass_their_bucket_and_then_their_rate() {
    let (arrivals, stats) = carry(&Link::perfect().policer(10, 2), 8, 4, ms(25));
    assert_eq!((times_ms(&arrivals), stats.dropped), (vec![0, 25, 100], 5));
    let shaped = Link::perfect().rate(80_000, 10).bucket(200);
    assert_eq!(times_ms(&carry(&shaped, 4, 72, ms(0)).0), [0, 0, 10, 20]);
}

#[test]
fn other_traffic_queues_whatever_is_sent() {
    let link = Link::perfect().cross_traffic(ms(200), ms(8000), 1.0);
    let (arrivals, _) = carry(&link, 5, 4, ms(2000));
    assert_eq!(times_ms(&arrivals), [0, 2050, 4100, 6150, 8000]);
}

#[test]
fn stalls_hold_back_what_spells_would_lose() {
    let (arrivals, stats) = carry(&Link::perfect().stalls(0.2, ms(50)), 50_000, 4, ms(10));
    let held = arrivals
        .iter()
        .filter(|(number, at)| *at > ms(10) * *number);
    assert!((9_000..11_000).contains(&held.count()) && stats.lost == 0);
    let lost = carry(&Link::spells(), 200_000, 4, ms(100)).1.lost;
    assert!((4_000..5_100).contains(&lost), "{lost}");
}

#[test]
fn a_plus_parts_two_links_unless_it_is_in_a_file_name() {
    let links = Link::parse_paths("wifi+random:7").unwrap();
    assert_eq!(links[0].to_string(), "wifi");
    assert_eq!(links[1].to_string(), random_link(7).to_string());
    let error = |text| Link::parse_paths(text).unwrap_err().to_string();
    assert!(error("trace:a+b+lte").contains("\"a+b.up\""));
    assert!(error("lte+").contains("no link is called \"\""));
}

#[test]
fn a_trace_shares_lines_between_packets_and_loops() {
    let link = traced(b"5\n10\n", b"1\n").unwrap();
    assert_eq!(
        times_ms(&carry(&link, 5, 972, ms(0)).0),
        [25, 30, 30, 35, 40]
    );
    // Lines that pass while the queue is empty are not saved up.
    assert_eq!(times_ms(&carry(&link, 3, 972, ms(101)).0), [25, 125, 225]);
    assert_eq!(carry(&link, 150, 8, ms(0)).1.dropped, 50);
}

#[test]
fn a_bad_trace_says_where_and_why() {
    let error = |up: &[u8]| traced(up, b"1").unwrap_err().to_string();
    assert!(error(b"1\n2\nx\n").contains("line 3: \"x\" is not"));
    assert!(error(b"7\n\n6\n").contains("line 3: 6 ms is earlier"));
    assert!(error(b"18446744073709551615").contains("over a week"));
    assert!(error(&[b'0'; 999]).contains("too long"));
    assert!(error(b"").contains("no time"));
    assert!(error(b"0\n0\n").contains("no time"));
    assert!(traced("\u{feff}1\r\n 2 \r\n\r\n".as_bytes(), b"3").is_ok());
}

#[test]
fn a_trace_is_the_same_however_it_was_saved() {
    let read = |bytes: &[u8]| {
        format!(
            "{:?}",
            super::trace::Trace::read(bytes, "t".as_ref()).unwrap()
        )
    };
    for end in ["\n", "\r\n", "\r"] {
        let text = ["\u{feff}1", "20", "", "300", ""].join(end);
        let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for bytes in [
            wide(u16::to_le_bytes),
            wide(u16::to_be_bytes),
            Vec::from(&*text),
        ] {
            assert_eq!(read(&bytes), read(b"1\n20\n300"));
        }
        let error = traced(format!("{text}x").as_bytes(), b"1").unwrap_err();
        assert!(error.to_string().contains("line 5"), "{error}");
    }
}

#[test]
fn names_round_trip() {
    for &name in Link::NAMES {
        assert_eq!(name.parse::<Link>().unwrap().to_string(), name);
    }
    assert!(
        "5g".parse::<Link>()
            .unwrap_err()
            .to_string()
            .contains("lan, wifi")
    );
    assert_eq!(Link::lan().loss(0.5).to_string(), "1ms ± 0ns, 50.0% lost");
}

#[test]
fn corruption_flips_one_bit() {
    let (now, link) = (Instant::now(), Link::perfect().corrupt(1.0));
    let mut pipe = Pipe::new(&link, Direction::Down, 3, now);
    pipe.push(now, address(1).into(), &[0; 40]);
    let (_, datagram) = pipe.pop(now).unwrap();
    assert_eq!(
        datagram.iter().map(|byte| byte.count_ones()).sum::<u32>(),
        1
    );
}

/// Sends one byte to an address at each planned time, and notes what it hears.
#[derive(Default)]
struct Script {
    plan: VecDeque<(Instant, SocketAddr)>,
    heard: Vec<(Instant, SocketAddr)>,
}

impl Node for Script {
    fn receive(&mut self, now: Instant, path: Path, _: &mut [u8]) {
        self.heard.push((now, path.remote));
    }

    fn poll_transmit(&mut self, now: Instant, _: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let (_, to) = self.plan.pop_front_if(|(at, _)| *at <= now)?;
        Some(Transmit::new(to.into(), 1))
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.plan.front().map(|(at, _)| *at)
    }
}

/// Host 1 sends to host 2 at 0, 100 and 200 ms, and `change` strikes at 115 ms, when the second is
/// on host 2's link. Gives the times at which host 2 hears.
fn heard_after(change: impl FnOnce(&mut Network, [HostId; 2])) -> Vec<u128> {
    let mut network = Network::new(1);
    let start = network.now();
    let hosts = [1, 2].map(|n| network.add_host(address(n), Link::perfect().delay(ms(10))));
    let mut nodes = [Script::default(), Script::default()];
    nodes[0].plan = [0, 100, 200].map(|at| (start + ms(at), address(2))).into();
    network.flush(hosts[0], &mut nodes[0]);
    let mut run = |network: &mut Network, until| {
        while let Some(wake) = network.next(start + until) {
            let node = &mut nodes[wake.host().index()];
            network.deliver(wake, node);
        }
        assert_eq!(network.elapsed(), until);
    };
    run(&mut network, ms(115));
    change(&mut network, hosts);
    run(&mut network, ms(1000));
    nodes[1]
        .heard
        .iter()
        .map(|(at, _)| (*at - start).as_millis())
        .collect()
}

#[test]
fn a_network_delays_cuts_blocks_and_moves() {
    assert_eq!(heard_after(|_, _| {}), [20, 120, 220]);
    assert_eq!(
        heard_after(|net, [a, _]| net.set_cut(a, Direction::Up, true)),
        [20, 120]
    );
    assert_eq!(
        heard_after(|net, [a, b]| net.set_blocked(a, b, true)),
        [20, 120]
    );
    assert_eq!(
        heard_after(|net, [a, b]| net.set_blocked(b, a, true)),
        [20, 120, 220]
    );
    assert_eq!(
        heard_after(|net, [_, b]| net.set_address(b, address(3))),
        [20]
    );
    assert_eq!(
        heard_after(|net, [a, _]| net.set_link(a, Link::perfect())),
        [20, 120, 210]
    );
    assert_eq!(
        heard_after(|net, _| net.inject(address(9), address(2), b"")),
        [20, 120, 125, 220]
    );
}

#[test]
fn an_impaired_node_is_delayed_both_ways() {
    let (start, buffer) = (Instant::now(), &mut [0; MAX_DATAGRAM]);
    let mut node = Impaired::new(Script::default(), Link::lan(), 1, start);
    node.inner_mut().plan.push_back((start, address(2)));
    node.receive(start, address(3).into(), &mut [0]);
    assert_eq!(node.poll_transmit(start, buffer), None);
    assert_eq!(node.next_deadline(), Some(start + ms(1)));
    assert!(node.poll_transmit(start + ms(1), buffer).is_some());
    assert_eq!(node.inner().heard, [(start + ms(1), address(3))]);
}
