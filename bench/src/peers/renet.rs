//! renet's reliable channel, without the netcode layer that would add bytes to each packet.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use renet::{ChannelConfig, ConnectionConfig, RenetClient, SendType};

use super::{End, Ends, Lane, Peer};

pub(super) const DEFAULT: Peer = Peer {
    name: "renet",
    settings: |lane| settings(lane, 300),
    ends: |lane, now, _| ends(lane, now, 300),
};
pub(super) const QUICK: Peer = Peer {
    name: "renet-33",
    settings: |lane| settings(lane, 33),
    ends: |lane, now, _| ends(lane, now, 33),
};

/// About 60 Hz, and a divisor of both the frame period and 33 ms, so that no resend waits.
const INTERVAL: Duration = Duration::from_micros(16_500);

fn bytes_per_update(lane: Lane) -> u64 {
    match lane {
        Lane::Urgent => ConnectionConfig::default().available_bytes_per_tick,
        // renet has no congestion control, so it is told what a 10 Mbit/s link carries.
        Lane::Bulk => 20_000,
    }
}

fn settings(lane: Lane, resend_ms: u64) -> String {
    let also = if lane == Lane::Urgent {
        " and at each send"
    } else {
        ""
    };
    let bytes = bytes_per_update(lane);
    format!(
        "resend after {resend_ms} ms, updated every 16.5 ms{also}, {bytes} bytes an update, not encrypted"
    )
}

fn ends(lane: Lane, now: Instant, resend_ms: u64) -> Ends {
    let channels = vec![ChannelConfig {
        channel_id: 0,
        max_memory_usage_bytes: 5 << 20,
        send_type: SendType::ReliableOrdered {
            resend_time: Duration::from_millis(resend_ms),
        },
    }];
    let config = ConnectionConfig {
        available_bytes_per_tick: bytes_per_update(lane),
        server_channels_config: channels.clone(),
        client_channels_config: channels,
    };
    // Two machines' updates are not in step.
    [now, now + INTERVAL / 2].map(|tick| {
        let mut connection = RenetClient::new(config.clone());
        connection.set_connected();
        Box::new(Renet {
            connection,
            updated: now,
            tick,
            unflushed: false,
        }) as _
    })
}

struct Renet {
    connection: RenetClient,
    updated: Instant,
    tick: Instant,
    unflushed: bool,
}

impl End for Renet {
    fn receive(&mut self, _: Instant, _: SocketAddr, datagram: &mut [u8]) {
        self.connection.process_packet(datagram);
    }

    fn transmit(&mut self, now: Instant, out: &mut dyn FnMut(&[u8])) {
        if self.tick <= now {
            self.tick += INTERVAL;
        } else if !self.unflushed {
            return;
        }
        self.unflushed = false;
        self.connection
            .update(now - std::mem::replace(&mut self.updated, now));
        self.connection
            .get_packets_to_send()
            .iter()
            .for_each(|datagram| out(datagram));
    }

    fn next_deadline(&mut self) -> Option<Instant> {
        Some(self.tick)
    }

    fn is_open(&self) -> bool {
        self.connection.is_connected()
    }

    fn send(&mut self, _: Instant, lane: Lane, message: &[u8]) -> bool {
        // Half the channel's memory: the receiver hangs up when its half-made messages fill it.
        let room = self
            .connection
            .can_send_message(0, message.len() + (5 << 19));
        if room {
            self.connection.send_message(0, message.to_vec());
            self.unflushed = lane == Lane::Urgent;
        }
        room
    }

    fn recv(&mut self, _: Lane, message: &mut Vec<u8>) -> bool {
        self.connection
            .receive_message(0)
            .map(|bytes| bytes[..].clone_into(message))
            .is_some()
    }
}
