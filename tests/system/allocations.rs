//! In a running match, neither relay nor client allocates for each packet.

use test_kit::{Link, Seat, World, ms, secs};

/// Has ten players each send five commands a second, past the bots' records.
fn play(world: &mut World, seconds: u64) {
    for turn in 0..seconds * 50 {
        world
            .client(Seat((turn % 10) as u8))
            .send(&turn.to_be_bytes())
            .unwrap();
        world.run(ms(20));
    }
}

#[test]
fn a_running_match_allocates_only_as_its_history_grows() {
    for link in [Link::lan(), Link::lte(), Link::bad()] {
        let mut world = World::with_players(10)
            .link(link.clone())
            .display_rate(30)
            .start();
        world.run(secs(1));
        // A player who is out early reports at once, and every seal then covers its result.
        world.client(Seat(0)).finish(b"out").unwrap();
        play(&mut world, 70);
        let packets = |world: &World| {
            let stats = world.relay(0).stats();
            stats.packets_sent + stats.packets_received
        };
        let before = packets(&world);
        // This counts the relay, all ten clients, their games and the simulated network together.
        let allocations = allocation_counter::measure(|| play(&mut world, 60)).count_total;
        let packets = packets(&world) - before;
        println!("{link}: {allocations} allocations for {packets} packets");
        assert!(
            packets > 12_000 && allocations <= 100,
            "{link}: {allocations} for {packets} packets"
        );
    }
}
