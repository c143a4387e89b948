//! The entities of the match, and the ids that name them on every machine.

use std::collections::BTreeMap;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

/// Names an entity of the match. Unlike an [`Entity`], it is the same on every machine and after a
/// rollback, so a synced component refers to another entity by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SyncId(pub(crate) u64);

/// Makes an entity part of the match's state. These sort in the order of their spawning.
///
/// # Panics
///
/// If it is added outside [`MatchStart`](crate::MatchStart) and [`MatchStep`](crate::MatchStep), where
/// the other machines would not do the same.
#[derive(Component, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[component(on_insert = enlist, on_discard = discharge)]
pub struct Synced(pub(crate) Option<SyncId>);

impl Synced {
    /// The entity's id.
    ///
    /// # Panics
    ///
    /// Before it is on an entity, unless it came from [`SyncIds::reserve`].
    pub fn id(&self) -> SyncId {
        self.0
            .expect("a `Synced` has an id once it is spawned; `SyncIds::reserve` gives one sooner")
    }
}

/// Finds the entity that a [`SyncId`] names.
#[derive(Resource, Debug, Default)]
pub struct SyncIds {
    pub(crate) next: u64,
    pub(crate) entities: BTreeMap<SyncId, Entity>,
    /// The client is running a task, so whatever is spawned now is spawned on every machine.
    pub(crate) is_open: bool,
}

impl SyncIds {
    /// The entity, unless it has been despawned.
    pub fn entity(&self, id: SyncId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }

    /// A [`Synced`] whose id is known before it is spawned, for entities that refer to each other.
    pub fn reserve(&mut self) -> Synced {
        let id = SyncId(self.next);
        self.next = self.next.wrapping_add(1);
        Synced(Some(id))
    }
}

fn enlist(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    let given = world.get::<Synced>(entity).and_then(|synced| synced.0);
    let mut ids = world.resource_mut::<SyncIds>();
    assert!(
        ids.is_open,
        "{entity} was made `Synced` outside MatchStart and MatchStep, so only this machine has it"
    );
    let id = given.unwrap_or_else(|| ids.reserve().id());
    ids.entities.insert(id, entity);
    if let Some(mut synced) = world.get_mut::<Synced>(entity) {
        synced.0 = Some(id);
    }
}

fn discharge(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    if let Some(id) = world.get::<Synced>(entity).and_then(|synced| synced.0)
        && let Some(mut ids) = world.get_resource_mut::<SyncIds>()
    {
        ids.entities.remove(&id);
    }
}
