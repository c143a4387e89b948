//! Sounds and other effects of steps, as messages that come once however often a step is run.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use frame_sync_client::{Effect, Effects};

use crate::schedules::{CurrentStep, HasRollback};

/// What to do about an effect that a step has [emitted](EffectWriter::emit). Each `Play` is followed
/// by one `Confirm` or one `Cancel`.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
pub struct MatchEffect<E: Send + Sync + 'static>(pub Effect<E>);

/// Lets a system of [`MatchStep`](crate::MatchStep) emit the effects of a type that has been
/// [added](crate::SyncApp::add_effect).
#[derive(SystemParam)]
pub struct EffectWriter<'w, E: Send + Sync + 'static> {
    open: ResMut<'w, Open<E>>,
    step: Res<'w, CurrentStep>,
    rollback: Res<'w, HasRollback>,
}

impl<E: Clone + PartialEq + Send + Sync + 'static> EffectWriter<'_, E> {
    /// Says that `effect` happens in this step. An equal one that a rollback moves to another step
    /// counts as the same.
    pub fn emit(&mut self, effect: E) {
        let step = self.step.get();
        // Without rollback, a predicted step is run again as a confirmed one.
        if self.rollback.0 || !step.is_predicted() {
            self.open.0.emit(&step, effect);
        }
    }
}

#[derive(Resource)]
pub(crate) struct Open<E: Send + Sync + 'static>(Effects<E>);

/// What the effects of every type are told.
#[derive(Clone, Copy)]
pub(crate) enum News {
    Undo(u64),
    Confirm(u64),
    UpdateEnded,
    NewMatch,
}

#[derive(Resource, Default)]
pub(crate) struct EffectTypes(Vec<fn(&mut World, News)>);

pub(crate) fn add<E: Clone + PartialEq + Send + Sync + 'static>(world: &mut World) {
    if !world.contains_resource::<Open<E>>() {
        world.insert_resource(Open::<E>(Effects::default()));
        let mut types = world.get_resource_or_init::<EffectTypes>();
        types.0.push(tell_one::<E>);
    }
}

pub(crate) fn tell(world: &mut World, news: News) {
    for index in 0..world.resource::<EffectTypes>().0.len() {
        (world.resource::<EffectTypes>().0[index])(world, news);
    }
}

fn tell_one<E: Clone + PartialEq + Send + Sync + 'static>(world: &mut World, news: News) {
    let effects = &mut world.resource_mut::<Open<E>>().into_inner().0;
    match news {
        News::Undo(step) => effects.undo(step),
        News::Confirm(step) => effects.confirm(step),
        News::NewMatch => *effects = Effects::default(),
        News::UpdateEnded => {
            let due: Vec<_> = std::iter::from_fn(|| effects.poll()).collect();
            world.write_message_batch(due.into_iter().map(MatchEffect));
        }
    }
}
