//! What hosts have announced, and which of their addresses can be offered.
//!
//! A host announces an address on the adapters whose subnet holds it. Every adapter has the same
//! link-local subnet, so an announced link-local address may be on a network that we are not on.
//! Such an address is doubtful until the host has answered at it.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};

use frame_sync_proto::lan::{GAME, INFO, NAME};
use mdns_sd::{ResolvedService, ScopedIp, ServiceEvent};

use super::Game;

const MOST_GAMES: usize = 256;
/// A host that runs containers has a link-local address for each of them.
const MOST_ADDRESSES: usize = 64;

struct Entry {
    game: Game,
    doubtful: Vec<SocketAddr>,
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

    /// The doubtful addresses of the games that have no other.
    pub(super) fn addresses_to_try(&self) -> Vec<SocketAddr> {
        let entries = self.entries.values();
        let unlisted = entries.filter(|entry| entry.game.addresses.is_empty());
        unlisted.flat_map(|entry| entry.doubtful.clone()).collect()
    }

    pub(super) fn on_answer(&mut self, from: SocketAddr) {
        for Entry { game, doubtful } in self.entries.values_mut() {
            if let Some(place) = doubtful.iter().position(|address| *address == from) {
                game.addresses.push(doubtful.remove(place));
                game.addresses.sort_by_key(rank);
            }
        }
    }

    fn update(&mut self, service: &ResolvedService) {
        let text = |key| service.get_property_val_str(key).unwrap_or_default();
        let earlier = self.entries.remove(&service.fullname);
        let offered = earlier.map_or(Vec::new(), |entry| entry.game.addresses);
        let announced = addresses_of(service);
        if text(GAME) != self.wanted || announced.is_empty() || self.entries.len() >= MOST_GAMES {
            return;
        }
        let (doubtful, addresses) = announced
            .into_iter()
            .partition(|address| is_link_local(address.ip()) && !offered.contains(address));
        let game = Game {
            id: mdns_sd::instance_name_unescaped(&service.fullname),
            name: text(NAME).into(),
            info: text(INFO).into(),
            addresses,
        };
        let entry = Entry { game, doubtful };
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

    #[test]
    fn a_host_is_listed_once_with_its_best_address_first() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "2001:db8::1"));
        directory.apply(heard("a", "chess", "127.0.0.1,2001:db8::1,192.0.2.1"));
        let games = directory.games();
        assert_eq!(games.len(), 1);
        assert_eq!((games[0].id(), games[0].name()), ("a", "Ada's game"));
        assert_eq!(games[0].address().to_string(), "192.0.2.1:7777");
        assert_eq!(
            offered(&directory),
            ["192.0.2.1", "2001:db8::1", "127.0.0.1"]
        );
    }

    #[test]
    fn a_link_local_address_is_offered_only_once_it_has_answered() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "169.254.0.1,fe80::1,fe80::2"));
        let tried = directory.addresses_to_try();
        assert_eq!(tried.len(), 3);
        directory.on_answer("169.254.0.1:7778".parse().unwrap());
        assert!(directory.games().is_empty());

        directory.on_answer(tried[2]);
        directory.on_answer(tried[2]);
        assert_eq!(offered(&directory), ["fe80::2"]);
        assert!(directory.addresses_to_try().is_empty());
        directory.on_answer(tried[0]);
        assert_eq!(offered(&directory), ["169.254.0.1", "fe80::2"]);
    }

    #[test]
    fn an_answer_holds_for_as_long_as_the_address_is_announced() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "fe80::2"));
        directory.on_answer(directory.addresses_to_try()[0]);
        directory.apply(heard("a", "chess", "fe80::1,fe80::2,192.0.2.1"));
        assert_eq!(offered(&directory), ["192.0.2.1", "fe80::2"]);

        directory.apply(heard("a", "chess", "fe80::1"));
        directory.apply(heard("a", "chess", "fe80::1,fe80::2"));
        assert!(directory.games().is_empty());
        assert_eq!(directory.addresses_to_try().len(), 2);
    }

    #[test]
    fn a_host_with_a_routed_address_is_not_probed() {
        let mut directory = Directory::new("chess");
        directory.apply(heard("a", "chess", "fe80::1,192.0.2.1"));
        assert_eq!(offered(&directory), ["192.0.2.1"]);
        assert!(directory.addresses_to_try().is_empty());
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
        assert_eq!(directory.games().len(), MOST_GAMES);
        let goodbye = ServiceEvent::ServiceRemoved(SERVICE.into(), format!("0.{SERVICE}"));
        directory.apply(goodbye);
        assert_eq!(directory.games().len(), MOST_GAMES - 1);
    }
}
