//! A simulated link for real sockets of any protocol, on a TUN device.
//!
//! What is sent to [`FAR_END`] comes back over the link with its two addresses swapped, which changes
//! no checksum. So that address stands for this machine, seen from afar.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use fsp::sim::{Direction, Link, Pipe};

use crate::error::Result;

pub(super) const FAR_END: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 2);
/// The first byte of an IPv4 header without options.
const PLAIN_IPV4: u8 = 0x45;
const TCP: u8 = 6;

/// Each flow to or from one of `ports` gets a link of its own, until the program ends.
pub(super) fn start(link: Link, ports: [u16; 2]) -> Result<()> {
    let mut device = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    if !std::fs::read_link("/proc/self/fd/0")?.ends_with("net/tun") {
        return Err("this needs a TUN device; run bench/carriers.py".into());
    }
    let (output, (sender, packets)) = (device.try_clone()?, channel());
    thread::spawn(move || {
        let mut buffer = [0; 2048];
        while let Ok(len) = device.read(&mut buffer)
            && sender.send(buffer[..len].to_vec()).is_ok()
        {}
    });
    thread::spawn(move || reflect(&link, ports, &packets, output));
    Ok(())
}

fn reflect(link: &Link, ports: [u16; 2], packets: &Receiver<Vec<u8>>, mut device: File) {
    let mut pipes = std::collections::BTreeMap::<_, Pipe>::new();
    loop {
        let next = pipes.values().filter_map(Pipe::next_deadline).min();
        let wait = next.map_or(Duration::MAX, |at| {
            at.saturating_duration_since(Instant::now())
        });
        match packets.recv_timeout(wait) {
            Ok(mut packet) if packet.len() >= 24 && packet[0] == PLAIN_IPV4 => {
                packet[12..20].rotate_left(4);
                let [from, to] =
                    [20, 22].map(|at| u16::from_be_bytes([packet[at], packet[at + 1]]));
                let direction = if ports.contains(&to) {
                    Direction::Up
                } else {
                    Direction::Down
                };
                let (now, seed) = (Instant::now(), pipes.len() as u64);
                let pipe = pipes.entry((packet[9] == TCP, from, to));
                let pipe = pipe.or_insert_with(|| Pipe::new(link, direction, seed, now));
                pipe.push(now, SocketAddr::from((FAR_END, to)).into(), &packet);
            }
            Err(RecvTimeoutError::Disconnected) => return,
            _ => {}
        }
        for pipe in pipes.values_mut() {
            while let Some((_, packet)) = pipe.pop(Instant::now()) {
                let _ = device.write(&packet);
            }
        }
    }
}
