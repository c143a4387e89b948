//! What hosts have announced, and which of their addresses can be offered.
//!
//! An announced address may belong to a network that we are not on, or to a subnet that we have no
//! route to. So an address is doubtful until a relay has answered at it.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::time::{Duration, Instant};

use frame_sync_proto::lan::{GAME, INFO, NAME};
use mdns_sd::{ResolvedService, ScopedIp, ServiceEvent};

use super::Game;

const MOST_GAMES: usize = 256;
/// A host that runs containers has a link-local address for each of them.
const MOST_ADDRESSES: usize = 256;
/// With a batch every 100 ms, probes that wait 3 s for an absent neighbour fit a socket's buffer.
const BATCH: usize = 8;
const QUICK_TRIES: u32 = 6;
const QUICK_RETRY: Duration = Duration::from_millis(500);
const SLOW_RETRY: Duration = Duration::from_secs(5);

struct Doubt {
    address: SocketAddr,
    tries: u32,
    /// `None` before the first try.
    retry_at: Option<Instant>,
}

struct Entry {
    game: Game,
    doubts: Vec<Doubt>,
}

pub(super) struct Directory {
    wanted: String,
    /// By service name, which is the same on every adapter of a host.
    entries: BTreeMap<String, Entry>,
}

impl Directory {
    /// Keeps the hosts of the game `wanted`.
    pub(super) fn new(wanted: &str) -> Self {
        Self {
            wanted: wanted.into(),
            entries: BTreeMap::new(),
        }
    }

    pub(super) fn apply(&mut self, event: ServiceEvent) {
        match event {
            ServiceEvent::ServiceResolved(service) => self.update(&service),
            ServiceEvent::ServiceRemoved(_, name) => drop(self.entries.remove(&name)),
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    /// The games that have an address to offer, by name.
    pub(super) fn games(&self) -> Vec<Game> {
        let known = self.entries.values().map(|entry| &entry.game);
        let usable = known.filter(|game| !game.addresses.is_empty());
        let mut games: Vec<Game> = usable.cloned().collect();
        games.sort_by(|a, b| a.name.cmp(&b.name));
        games
    }

    /// The next batch of doubtful addresses to probe: new ones, then those that have waited longest.
    pub(super) fn take_due(&mut self, now: Instant) -> Vec<SocketAddr> {
        let mut due = Vec::new();
        for Entry { game, doubts } in self.entries.values_mut() {
            let waiting = doubts.iter_mut().enumerate();
            let ready = waiting.filter(|(_, doubt)| doubt.retry_at <= Some(now));
            due.extend(ready.map(|(place, doubt)| (&*game, place, doubt)));
        }
        due.sort_by_key(|(_, place, doubt)| (doubt.retry_at, *place));
        let mut batch = Vec::new();
        for (game, place, doubt) in due.into_iter().take(BATCH) {
            if doubt.tries == QUICK_TRIES && place == 0 && game.addresses.is_empty() {
                let (name, address) = (&game.name, doubt.address);
                log::warn!(
                    "the game {name:?} is announced, but no relay answers at {address}: \
                     a firewall may block that port, or the host is on another subnet"
                );
            }
            doubt.tries = doubt.tries.saturating_add(1);
            let quick = doubt.tries <= QUICK_TRIES;
            doubt.retry_at = Some(now + if quick { QUICK_RETRY } else { SLOW_RETRY });
            batch.push(doubt.address);
        }
        batch
    }

    pub(super) fn on_answer(&mut self, from: SocketAddr) {
        for Entry { game, doubts } in self.entries.values_mut() {
            if let Some(place) = doubts.iter().position(|doubt| doubt.address == from) {
                game.addresses.push(doubts.remove(place).address);
                game.addresses.sort_by_key(rank);
            }
        }
    }

    fn update(&mut self, service: &ResolvedService) {
        let text = |key| service.get_property_val_str(key).unwrap_or_default();
        let (answered, asked) = match self.entries.remove(&service.fullname) {
            Some(earlier) => (earlier.game.addresses, earlier.doubts),
            None => Default::default(),
        };
        let announced = addresses_of(service);
        if text(GAME) != self.wanted || announced.is_empty() || self.entries.len() >= MOST_GAMES {
            return;
        }
        let (addresses, doubtful): (_, Vec<_>) = announced
            .into_iter()
            .partition(|address| answered.contains(address));
        let doubt_of = |address| {
            let earlier = asked.iter().find(|doubt| doubt.address == address);
            Doubt {
                address,
                tries: earlier.map_or(0, |doubt| doubt.tries),
                retry_at: earlier.and_then(|doubt| doubt.retry_at),
            }
        };
        let game = Game {
            id: mdns_sd::instance_name_unescaped(&service.fullname),
            name: text(NAME).into(),
            info: text(INFO).into(),
            addresses,
        };
        let doubts = doubtful.into_iter().map(doubt_of).collect();
        let entry = Entry { game, doubts };
        self.entries.insert(service.fullname.clone(), entry);
    }
}

/// Best first.
fn addresses_of(service: &ResolvedService) -> Vec<SocketAddr> {
    let with_port = |ip: &ScopedIp| match ip {
        ScopedIp::V6(ip) if ip.addr().is_unicast_link_local() => {
            SocketAddrV6::new(*ip.addr(), service.port, 0, ip.scope_id().index).into()
        }
        _ => SocketAddr::new(ip.to_ip_addr(), service.port),
    };
    let mut addresses: Vec<SocketAddr> = service.addresses.iter().map(with_port).collect();
    addresses.retain(|address| !address.ip().is_unspecified() && !address.ip().is_multicast());
    addresses.sort_by_key(rank);
    addresses.dedup();
    addresses.truncate(MOST_ADDRESSES);
    addresses
}

fn is_link_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

/// Addresses that a router gave out come before those that an adapter made up, and IPv4 before IPv6.
fn rank(address: &SocketAddr) -> (bool, bool, SocketAddr) {
    let ip = address.ip();
    (ip.is_loopback(), is_link_local(ip), *address)
}

#[cfg(test)]
mod tests {
    use frame_sync_proto::lan::SERVICE;
    use mdns_sd::ServiceInfo;

    use super::*;

    fn heard(id: &str, game: &str, addresses: &str) -> ServiceEvent {
        let texts = [(GAME, game), (NAME, "Ada's game")];
        let service = ServiceInfo::new(SERVICE, id, "host.local.", addresses, 7777, &texts[..]);
        ServiceEvent::ServiceResolved(Box::new(service.unwrap().as_resolved_service()))
    }

    fn offered(directory: &Directory) -> Vec<String> {
        let games = directory.games();
        let addresses = games.iter().flat_map(Game::addresses);
        addresses.map(|address| address.ip().to_string()).collect()
    }

    fn answer_all(directory: &mut Directory) {
        let now = Instant::now();
        while let batch @ [_, ..] = &directory.take_due(now)[..] {
            batch.iter().for_each(|from| directory.on_answer(*from));
        }
    }

    #[test]
    fn a_host_is_listed_once_with_its_best_address_first() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "2001:db8::1"));
        answer_all(&mut directory);
        let all = "127.0.0.1,fe80::1,169.254.0.1,2001:db8::1,192.0.2.1";
        directory.apply(heard("a", "chess", all));
        answer_all(&mut directory);
        let games = directory.games();
        assert_eq!(games.len(), 1);
        assert_eq!((games[0].id(), games[0].name()), ("a", "Ada's game"));
        assert_eq!(games[0].address().to_string(), "192.0.2.1:7777");
        assert_eq!(
            offered(&directory).join(","),
            "192.0.2.1,2001:db8::1,169.254.0.1,fe80::1,127.0.0.1"
        );
    }

    #[test]
    fn an_address_is_offered_only_once_it_has_answered() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "192.0.2.1,fe80::1,fe80::2"));
        let tried = directory.take_due(Instant::now());
        assert_eq!(tried.len(), 3);
        directory.on_answer("192.0.2.1:7778".parse().unwrap());
        assert!(directory.games().is_empty());

        directory.on_answer(tried[2]);
        directory.on_answer(tried[2]);
        assert_eq!(offered(&directory), ["fe80::2"]);
        directory.on_answer(tried[0]);
        assert_eq!(offered(&directory), ["192.0.2.1", "fe80::2"]);
    }

    #[test]
    fn an_answer_holds_for_as_long_as_the_address_is_announced() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "192.0.2.1,fe80::2"));
        answer_all(&mut directory);
        directory.apply(heard("a", "chess", "fe80::1,fe80::2"));
        assert_eq!(offered(&directory), ["fe80::2"]);

        directory.apply(heard("a", "chess", "192.0.2.1,fe80::1"));
        assert!(directory.games().is_empty());
        assert_eq!(directory.take_due(Instant::now()).len(), 2);
    }

    #[test]
    fn a_silent_address_is_tried_less_often_however_often_it_is_announced() {
        let (mut directory, start) = (Directory::new("chess"), Instant::now());
        let tried_at = (0..15_000).step_by(100).filter(|&ms| {
            directory.apply(heard("a", "chess", "192.0.2.1"));
            let now = start + Duration::from_millis(ms);
            !directory.take_due(now).is_empty()
        });
        let expected = [0, 500, 1000, 1500, 2000, 2500, 3000, 8000, 13_000];
        assert_eq!(Vec::from_iter(tried_at), expected);
    }

    #[test]
    fn a_host_with_many_addresses_holds_up_no_other_and_each_gets_its_turn() {
        let (mut directory, start) = (Directory::new("chess"), Instant::now());
        let many = Vec::from_iter((1..=1000).map(|n| format!("fe80::{n:x}")));
        directory.apply(heard("a", "chess", &many.join(",")));
        directory.apply(heard("b", "chess", "192.0.2.1"));
        let mut tried = directory.take_due(start);
        assert!(tried.contains(&"192.0.2.1:7777".parse().unwrap()));
        for round in 1..=MOST_ADDRESSES / BATCH {
            let batch = directory.take_due(start + Duration::from_secs(round as u64));
            assert_eq!(batch.len(), BATCH);
            tried.extend(batch);
        }
        tried.sort();
        tried.dedup();
        assert_eq!(tried.len(), MOST_ADDRESSES + 1);
    }

    #[test]
    fn other_games_and_hosts_without_an_address_are_left_out() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "go", "192.0.2.1"));
        directory.apply(heard("b", "chess", "0.0.0.0,224.0.0.251"));
        assert!(directory.entries.is_empty());
    }

    #[test]
    fn the_list_is_bounded_and_a_goodbye_makes_room() {
        let mut directory = Directory::new("chess");
        for id in 0..1000 {
            directory.apply(heard(&id.to_string(), "chess", "192.0.2.1"));
        }
        answer_all(&mut directory);
        assert_eq!(directory.games().len(), MOST_GAMES);
        let goodbye = ServiceEvent::ServiceRemoved(SERVICE.into(), format!("0.{SERVICE}"));
        directory.apply(goodbye);
        assert_eq!(directory.games().len(), MOST_GAMES - 1);
    }
}
