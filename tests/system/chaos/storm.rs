//! The faults of a running match.

use std::time::Duration;

use test_kit::{Clock, Direction, Role, Seat, ms};

use super::game::{Chaos, Fault, STORM};

pub(super) fn blow(chaos: &mut Chaos) {
    let end = chaos.world.elapsed() + STORM;
    let pace = 300 + chaos.rng.below(3000);
    while chaos.world.elapsed() < end {
        match chaos.pick(11) {
            0..4 => network_fault(chaos),
            4..7 => _ = relay_fault(chaos),
            _ => player_act(chaos),
        }
        chaos.world.run(ms(chaos.rng.below(pace)));
    }
    chaos.world.run(chaos.until_calm() + ms(100));
    chaos.try_again();
}

fn network_fault(chaos: &mut Chaos) {
    let ids = chaos.world.ids();
    let (id, span, relay) = (chaos.one_of(&ids), chaos.span(), some_relay(chaos));
    let direction = chaos.one_of(&[Direction::Up, Direction::Down]);
    let kinds = [
        Fault::Outage,
        Fault::OneWayCut,
        Fault::NewAddress,
        Fault::OneWayPartition,
        Fault::Partition,
        Fault::Partition,
    ];
    let fault = chaos.one_of(&kinds);
    chaos.count(fault);
    match fault {
        Fault::Outage => chaos.world.cut(id, span),
        Fault::OneWayCut => chaos.world.cut_one_way(id, direction, span),
        Fault::NewAddress => chaos.world.change_address(id),
        Fault::OneWayPartition => chaos.world.partition_one_way(id, relay, direction, span),
        _ => {
            for id in ids.into_iter().filter(|_| chaos.rng.chance(0.6)) {
                chaos.world.partition(id, relay, span);
            }
        }
    }
}

/// Most often the one that carries the match.
fn some_relay(chaos: &mut Chaos) -> usize {
    let any = chaos.pick(chaos.relays);
    chaos
        .world
        .carrier()
        .filter(|_| chaos.rng.chance(0.6))
        .unwrap_or(any)
}

fn relay_fault(chaos: &mut Chaos) -> bool {
    let (relay, span) = (some_relay(chaos), chaos.span());
    fail_relay(chaos, relay, span)
}

/// Freezes, drains or kills a relay for `span`, and tells whether it was running.
pub(super) fn fail_relay(chaos: &mut Chaos, relay: usize, span: Duration) -> bool {
    if !chaos.world.relay_is_running(relay) {
        return false;
    }
    let fault = chaos.one_of(&[
        Fault::RelayFrozen,
        Fault::RelayDrained,
        Fault::RelayKilled,
        Fault::RelayKilled,
    ]);
    let clock = chaos.one_of(&[Clock::Runs, Clock::Stops]);
    chaos.count(fault);
    match fault {
        Fault::RelayFrozen => chaos.world.freeze_relay(relay, clock),
        Fault::RelayDrained => chaos.world.drain_relay(relay),
        _ => chaos.world.kill_relay(relay),
    }
    chaos.world.after(span, move |world| match fault {
        Fault::RelayFrozen => world.wake_relay(relay),
        _ => world.restart_relay(relay),
    });
    true
}

/// Often fails the match's relay within `within`, while what has just begun is under way.
fn follow_up(chaos: &mut Chaos, within: u64, fault: Fault) {
    if chaos.rng.chance(0.5) {
        chaos.world.run(ms(chaos.rng.below(within)));
        let (relay, span) = (chaos.world.carrier().unwrap_or(0), chaos.span());
        if fail_relay(chaos, relay, span) {
            chaos.count(fault);
        }
    }
}

fn player_act(chaos: &mut Chaos) {
    let playing = chaos.playing();
    let seat = chaos.one_of(&playing);
    let rest: Vec<Seat> = playing
        .iter()
        .copied()
        .filter(|other| *other != seat)
        .collect();
    // The log lives in the clients, and a verdict needs a majority that is right. So only one
    // client at a time loses its log or its state, or goes; and the rest can go on without it.
    let is_sound =
        |seat: &Seat| chaos.world.bot(*seat).is_live() && !chaos.world.bot(*seat).game.is_corrupt();
    let all_sound = playing.iter().all(is_sound);
    let has_desynced = chaos.faults.contains(&Fault::Desync);
    let may_go = all_sound && chaos.is_majority(&rest) && !has_desynced;
    let fault = match chaos.pick(16) {
        0 | 1 if all_sound && chaos.out.is_empty() => {
            chaos.world.restart(seat);
            Fault::AppRestarted
        }
        2 | 3 if all_sound && playing.len() >= 3 && chaos.is_majority(&rest) && !has_desynced => {
            chaos.world.desync(seat);
            Fault::Desync
        }
        4 if chaos.seats < chaos.world.params().seats() && chaos.out.is_empty() => {
            let seat = Seat(chaos.seats as u8);
            chaos.seats += 1;
            let id = chaos.world.join(Role::Player(seat));
            chaos
                .world
                .bot_mut(id)
                .set_script(chaos.script.of(seat).cloned().collect());
            Fault::LateJoin
        }
        5 => {
            chaos.world.join(Role::Spectator);
            Fault::Spectator
        }
        6 if chaos.world.client(seat).pause().is_ok() => {
            chaos.pauses.push(seat);
            Fault::Pause
        }
        7 if chaos.world.client(seat).resume().is_ok() => Fault::Resume,
        8 if may_go && chaos.take_out(seat, None) => Fault::Leave,
        9 if may_go && chaos.take_out(seat, chaos.world.carrier().or(Some(0))) => Fault::Kick,
        12 | 13 => {
            let percent = chaos.one_of(&[25, 50, 100, 200, 400]);
            if chaos.world.client(seat).request_speed(percent).is_ok() {
                chaos.speeds.push((chaos.world.id(seat), percent));
            }
            Fault::SpeedChange
        }
        14 => {
            let (id, span) = (chaos.world.id(seat), chaos.span());
            chaos.world.bot_mut(id).step_cost = ms(45);
            chaos.world.after(span, move |world| {
                world.bot_mut(id).step_cost = Duration::ZERO
            });
            Fault::SlowMachine
        }
        15 if chaos.world.client(seat).save().is_ok() => Fault::Save,
        10 => {
            let (span, clock) = (chaos.span(), chaos.one_of(&[Clock::Runs, Clock::Stops]));
            chaos.world.suspend(seat, span, clock);
            Fault::AppSuspended
        }
        _ => {
            let span = chaos.span();
            chaos.world.stop_updating(seat, span);
            Fault::GameHidden
        }
    };
    chaos.count(fault);
    match fault {
        Fault::Desync => follow_up(chaos, 2500, Fault::RelayFailsInRepair),
        Fault::Pause => follow_up(chaos, 2500, Fault::RelayFailsInPause),
        Fault::SpeedChange => follow_up(chaos, 500, Fault::RelayFailsInSpeedChange),
        Fault::Kick => follow_up(chaos, 500, Fault::RelayFailsAfterKick),
        _ => {}
    }
}
