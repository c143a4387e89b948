//! A copy of the match's state: its entities, and a column for each type that the game has registered.

use std::any::type_name;
use std::collections::BTreeMap;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use disqualified::ShortName;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::synced::{SyncId, SyncIds, Synced};

/// All the values of one type.
trait Column: Send + Sync {
    /// Puts them into the world, which has their entities.
    fn insert(&self, world: &mut World);

    /// Takes the type from whatever in the world should not have it.
    fn remove_others(&self, world: &mut World);

    fn write(&self, out: &mut Vec<u8>) -> postcard::Result<()>;

    /// Each value with its entity, if it has one.
    fn describe(&self) -> Vec<(Option<SyncId>, Value)>;
}

/// Sorted by id.
struct Components<T>(Vec<(SyncId, T)>);

impl<T: Component + Clone + Serialize + DeserializeOwned> Components<T> {
    fn of(world: &World) -> Box<dyn Column> {
        let mut values = Vec::new();
        if let Some(mut query) = world.try_query_filtered::<(&Synced, &T), Allow<Disabled>>() {
            let found = query.iter(world);
            values.extend(found.map(|(synced, value)| (synced.id(), value.clone())));
        }
        values.sort_by_key(|(id, _)| *id);
        Box::new(Self(values))
    }

    fn read(bytes: &mut &[u8], ids: &[SyncId]) -> Option<Box<dyn Column>> {
        let values: Vec<(SyncId, T)> = take(bytes)?;
        let is_sound = values.is_sorted_by(|(one, _), (next, _)| one < next)
            && values.iter().all(|(id, _)| ids.binary_search(id).is_ok());
        is_sound.then(|| Box::new(Self(values)) as _)
    }
}

impl<T: Component + Clone + Serialize> Column for Components<T> {
    fn insert(&self, world: &mut World) {
        for (id, value) in &self.0 {
            if let Some(entity) = world.resource::<SyncIds>().entity(*id) {
                world.entity_mut(entity).insert(value.clone());
            }
        }
    }

    fn remove_others(&self, world: &mut World) {
        let has = |id| self.0.binary_search_by_key(&id, |(id, _)| *id).is_ok();
        let mut query = world.query_filtered::<(Entity, &Synced), (With<T>, Allow<Disabled>)>();
        let others = query.iter(world).filter(|(_, synced)| !has(synced.id()));
        for entity in others.map(|(entity, _)| entity).collect::<Vec<_>>() {
            world.entity_mut(entity).remove::<T>();
        }
    }

    fn write(&self, out: &mut Vec<u8>) -> postcard::Result<()> {
        postcard::to_io(&self.0, out).map(drop)
    }

    fn describe(&self) -> Vec<(Option<SyncId>, Value)> {
        self.0
            .iter()
            .map(|(id, value)| (Some(*id), json(value)))
            .collect()
    }
}

struct Singleton<T>(Option<T>);

impl<T: Resource + Clone + Serialize + DeserializeOwned> Singleton<T> {
    fn of(world: &World) -> Box<dyn Column> {
        Box::new(Self(world.get_resource().cloned()))
    }

    fn read(bytes: &mut &[u8], _: &[SyncId]) -> Option<Box<dyn Column>> {
        Some(Box::new(Self(take(bytes)?)))
    }
}

impl<T: Resource + Clone + Serialize> Column for Singleton<T> {
    fn insert(&self, world: &mut World) {
        if let Some(value) = &self.0 {
            world.insert_resource(value.clone());
        }
    }

    fn remove_others(&self, world: &mut World) {
        if self.0.is_none() {
            world.remove_resource::<T>();
        }
    }

    fn write(&self, out: &mut Vec<u8>) -> postcard::Result<()> {
        postcard::to_io(&self.0, out).map(drop)
    }

    fn describe(&self) -> Vec<(Option<SyncId>, Value)> {
        self.0.iter().map(|value| (None, json(value))).collect()
    }
}

/// A value that JSON cannot hold, such as a map whose keys are pairs, is shown as its saved bytes.
fn json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_else(|_| postcard::to_stdvec(value).ok().into())
}

fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

type ReadColumn = fn(&mut &[u8], &[SyncId]) -> Option<Box<dyn Column>>;

/// A registered type.
struct Kind {
    /// Without and with its modules.
    names: (String, &'static str),
    initial: fn() -> Box<dyn Column>,
    of: fn(&World) -> Box<dyn Column>,
    read: ReadColumn,
}

/// The registered types by name, so that neither the order of plugins nor a move to another module
/// changes the bytes of a state.
#[derive(Resource, Default)]
pub(crate) struct Registry(Vec<Kind>);

impl Registry {
    pub(crate) fn add_component<T: Component + Clone + Serialize + DeserializeOwned>(&mut self) {
        self.add(Kind {
            names: (ShortName::of::<T>().to_string(), type_name::<T>()),
            initial: || Box::new(Components::<T>(Vec::new())),
            of: Components::<T>::of,
            read: Components::<T>::read,
        });
    }

    pub(crate) fn add_resource<T>(&mut self)
    where
        T: Resource + Default + Clone + Serialize + DeserializeOwned,
    {
        self.add(Kind {
            names: (ShortName::of::<T>().to_string(), type_name::<T>()),
            initial: || Box::new(Singleton(Some(T::default()))),
            of: Singleton::<T>::of,
            read: Singleton::<T>::read,
        });
    }

    fn add(&mut self, kind: Kind) {
        if let Err(place) = self.0.binary_search_by(|it| it.names.cmp(&kind.names)) {
            self.0.insert(place, kind);
        }
    }
}

pub(crate) struct MatchCopy {
    next_id: u64,
    ids: Vec<SyncId>,
    /// In the order of the registry.
    columns: Vec<Box<dyn Column>>,
}

impl MatchCopy {
    /// The state before the game has built anything.
    pub(crate) fn empty(world: &World) -> Self {
        Self {
            next_id: 0,
            ids: Vec::new(),
            columns: kinds(world).iter().map(|kind| (kind.initial)()).collect(),
        }
    }

    pub(crate) fn of(world: &World) -> Self {
        let ids = world.resource::<SyncIds>();
        Self {
            next_id: ids.next,
            ids: ids.entities.keys().copied().collect(),
            columns: kinds(world).iter().map(|kind| (kind.of)(world)).collect(),
        }
    }

    /// Reads what [`write`](Self::write) gave, perhaps on a cheater's machine.
    pub(crate) fn read(world: &World, mut bytes: &[u8]) -> Option<Self> {
        let (next_id, ids): (u64, Vec<SyncId>) = take(&mut bytes)?;
        if !ids.is_sorted_by(|one, next| one < next) || ids.last() >= Some(&SyncId(next_id)) {
            return None;
        }
        let columns = kinds(world).iter();
        let columns = columns.map(|kind| (kind.read)(&mut bytes, &ids));
        let columns = columns.collect::<Option<_>>()?;
        bytes.is_empty().then_some(Self {
            next_id,
            ids,
            columns,
        })
    }

    pub(crate) fn write(&self, world: &World, out: &mut Vec<u8>) {
        postcard::to_io(&(self.next_id, &self.ids), &mut *out).expect("a Vec takes any numbers");
        for (column, kind) in self.columns.iter().zip(kinds(world)) {
            if let Err(error) = column.write(out) {
                panic!("{} cannot be saved with postcard: {error}", kind.names.1);
            }
        }
    }

    /// Entities by their ids, and components and resources by their types' names.
    pub(crate) fn describe(&self, world: &World) -> String {
        let mut resources = Map::new();
        let mut entities: BTreeMap<_, _> = self.ids.iter().map(|id| (*id, Map::new())).collect();
        for (column, kind) in self.columns.iter().zip(kinds(world)) {
            let (short, full) = (kind.names.0.as_str(), kind.names.1);
            let is_unique = kinds(world).iter().filter(|it| it.names.0 == short).count() == 1;
            for (id, value) in column.describe() {
                let owner = id.map_or(&mut resources, |id| entities.entry(id).or_default());
                owner.insert(if is_unique { short } else { full }.into(), value);
            }
        }
        json!({ "next_id": self.next_id, "entities": entities, "resources": resources }).to_string()
    }

    /// Makes the world's match this one. An entity that both have keeps its other components.
    pub(crate) fn restore(&self, world: &mut World) {
        let present = world.resource::<SyncIds>().entities.iter();
        let gone = present.filter(|(id, _)| self.ids.binary_search(id).is_err());
        for entity in gone.map(|(_, entity)| *entity).collect::<Vec<_>>() {
            // It may have gone with its parent.
            world.try_despawn(entity).ok();
        }
        for id in &self.ids {
            if world.resource::<SyncIds>().entity(*id).is_none() {
                world.spawn(Synced(Some(*id)));
            }
        }
        world.resource_mut::<SyncIds>().next = self.next_id;
        // One component may bring another that it requires, so the removals come last.
        self.columns.iter().for_each(|column| column.insert(world));
        for column in &self.columns {
            column.remove_others(world);
        }
        world.flush();
    }
}

fn kinds(world: &World) -> &[Kind] {
    &world.resource::<Registry>().0
}
