//! The real `Voter`, `Proposer`, `Term` and quorum rules, against every order of events in small
//! matches. `docs/architecture.md` states the bounds.

mod log;
mod world;

use stateright::{Checker, HasDiscoveries, Model, Property};
use world::{Action, Bounds, World};

impl Model for Bounds {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(self)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        world.actions(self, actions);
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        world.after(self, action).filter(|next| next != world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("no committed record is undone", |_, world: &World| {
                world.keeps_commits()
            }),
            Property::always("there is one final result", |_, world: &World| {
                world.has_one_result()
            }),
            // So that the bounds are known to leave room for what they name.
            Property::sometimes(
                "all that may happen does, and is committed",
                |bounds, world: &World| world.has_done_all(bounds),
            ),
        ]
    }
}

fn check(bounds: Bounds) {
    let checker = bounds
        .checker()
        .finish_when(HasDiscoveries::AnyFailures)
        .spawn_dfs()
        .join();
    println!("{bounds:?}: {} states", checker.unique_state_count());
    checker.assert_properties();
}

const ONE_ELECTION: Bounds = Bounds {
    seats: 2,
    relays: 2,
    proposals: 1,
    relay_restarts: 0,
    app_restarts: 0,
    drains: 0,
    leaves: 0,
    late_joins: 0,
};

#[test]
fn small_matches() {
    let base = ONE_ELECTION;
    check(Bounds {
        proposals: 2,
        leaves: 1,
        ..base
    });
    check(Bounds {
        drains: 1,
        relay_restarts: 1,
        ..base
    });
    check(Bounds {
        relays: 3,
        drains: 1,
        ..base
    });
    check(Bounds {
        seats: 3,
        app_restarts: 1,
        ..base
    });
    check(Bounds {
        seats: 3,
        late_joins: 1,
        ..base
    });
    check(Bounds { seats: 4, ..base });
}

#[test]
#[ignore = "takes a minute; .ci/checks/model runs it"]
fn larger_matches() {
    let base = ONE_ELECTION;
    check(Bounds {
        proposals: 2,
        late_joins: 1,
        ..base
    });
    check(Bounds {
        proposals: 2,
        relay_restarts: 1,
        ..base
    });
    check(Bounds {
        leaves: 1,
        drains: 1,
        ..base
    });
    check(Bounds {
        seats: 3,
        leaves: 1,
        relay_restarts: 1,
        ..base
    });
}

#[test]
#[ignore = "takes five minutes; .ci/soaks/model runs it"]
fn largest_matches() {
    let base = ONE_ELECTION;
    check(Bounds {
        seats: 3,
        relays: 3,
        proposals: 2,
        ..base
    });
    check(Bounds {
        seats: 4,
        leaves: 1,
        ..base
    });
}
