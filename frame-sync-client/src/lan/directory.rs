//! What hosts have announced, and which of their addresses can be offered.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::time::Instant;

use frame_sync_proto::lan::{GAME, INFO, NAME};
use mdns_sd::{ResolvedService, ScopedIp, ServiceEvent};

use super::Game;
use super::candidate::Candidate;

const MOST_GAMES: usize = 256;
/// A host that runs containers has a link-local address for each of them.
const MOST_ADDRESSES: usize = 256;
/// With a batch every 100 ms, probes that wait 3 s for an absent neighbour fit a socket's buffer.
const BATCH: usize = 8;

struct Entry {
    /// Without its addresses.
    game: Game,
    /// Best first, and never empty.
    candidates: Vec<Candidate>,
    is_silent: bool,
}

impl Entry {
    fn listed(&self) -> Option<Game> {
        let offered = self.candidates.iter().filter(|each| each.is_offered());
        let addresses = Vec::from_iter(offered.map(|each| each.address));
        (!addresses.is_empty()).then(|| Game {
            addresses,
            ..self.game.clone()
        })
    }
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
        let mut games = Vec::from_iter(self.entries.values().filter_map(Entry::listed));
        games.sort_by(|a, b| a.name.cmp(&b.name));
        games
    }

    /// The next batch of addresses to probe: new ones, then those that have waited longest.
    pub(super) fn take_due(&mut self, now: Instant) -> Vec<SocketAddr> {
        let entries = self.entries.values_mut();
        let all = entries.flat_map(|entry| entry.candidates.iter_mut().enumerate());
        let mut due = Vec::from_iter(all.filter(|(_, each)| each.due <= Some(now)));
        due.sort_by_key(|(place, each)| (each.due, *place));
        let batch = due.into_iter().take(BATCH).map(|(_, candidate)| {
            candidate.on_probe(now);
            candidate.address
        });
        batch.collect()
    }

    /// The name and best address of each game whose every address has fallen silent since the last
    /// call.
    pub(super) fn take_silent(&mut self) -> Vec<(String, SocketAddr)> {
        let mut silent = Vec::new();
        for entry in self.entries.values_mut() {
            let was_silent = entry.is_silent;
            entry.is_silent = entry.candidates.iter().all(Candidate::is_silent);
            if entry.is_silent && !was_silent {
                silent.push((entry.game.name.clone(), entry.candidates[0].address));
            }
        }
        silent
    }

    pub(super) fn on_answer(&mut self, now: Instant, from: SocketAddr) {
        let entries = self.entries.values_mut();
        let all = entries.flat_map(|entry| &mut entry.candidates);
        for candidate in all.filter(|each| each.address == from) {
            candidate.on_answer(now);
        }
    }

    fn update(&mut self, service: &ResolvedService) {
        let text = |key| service.get_property_val_str(key).unwrap_or_default();
        let (known, is_silent) = match self.entries.remove(&service.fullname) {
            Some(earlier) => (earlier.candidates, earlier.is_silent),
            None => (Vec::new(), false),
        };
        let announced = addresses_of(service);
        if text(GAME) != self.wanted || announced.is_empty() || self.entries.len() >= MOST_GAMES {
            return;
        }
        let candidates = announced.into_iter().map(|address| {
            let earlier = known.iter().find(|each| each.address == address);
            earlier.copied().unwrap_or(Candidate::new(address))
        });
        let entry = Entry {
            game: Game {
                id: mdns_sd::instance_name_unescaped(&service.fullname),
                name: text(NAME).into(),
                info: text(INFO).into(),
                addresses: Vec::new(),
            },
            candidates: candidates.collect(),
            is_silent,
        };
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
    use std::time::Duration;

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
            batch
                .iter()
                .for_each(|from| directory.on_answer(now, *from));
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
        let now = Instant::now();
        let tried = directory.take_due(now);
        assert_eq!(tried.len(), 3);
        directory.on_answer(now, "192.0.2.1:7778".parse().unwrap());
        assert!(directory.games().is_empty());

        directory.on_answer(now, tried[2]);
        directory.on_answer(now, tried[2]);
        assert_eq!(offered(&directory), ["fe80::2"]);
        directory.on_answer(now, tried[0]);
        assert_eq!(offered(&directory), ["192.0.2.1", "fe80::2"]);
    }

    #[test]
    fn an_answer_is_forgotten_with_the_address() {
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
        let expected = [
            0, 500, 1000, 1500, 2000, 2500, 3000, 3500, 4000, 9000, 14_000,
        ];
        assert_eq!(Vec::from_iter(tried_at), expected);
    }

    #[test]
    fn a_game_that_stops_answering_is_reported_once_and_unlisted_until_it_answers() {
        let (mut directory, start) = (Directory::new("chess"), Instant::now());
        let (mut unlisted, mut reports) = (Vec::new(), Vec::new());
        for ms in (0..30_000).step_by(100) {
            directory.apply(heard("a", "chess", "192.0.2.1"));
            let now = start + Duration::from_millis(ms);
            for address in directory.take_due(now) {
                if !(1000..16_000).contains(&ms) {
                    directory.on_answer(now, address);
                }
            }
            let silent = directory.take_silent().into_iter();
            reports.extend(silent.map(|(name, address)| format!("{ms} {name} {address}")));
            unlisted.extend(directory.games().is_empty().then_some(ms));
        }
        assert_eq!(unlisted, Vec::from_iter((9000..19_000).step_by(100)));
        assert_eq!(reports, ["9000 Ada's game 192.0.2.1:7777"]);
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
