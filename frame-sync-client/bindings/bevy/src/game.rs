//! A Bevy world as the game that a client runs.

use std::borrow::BorrowMut;
use std::collections::BTreeMap;
use std::mem;

use bevy_app::App;
use bevy_ecs::prelude::*;
use frame_sync_client::{Frame, Inputs, OperationExecutor, Rollback, Snapshots, Start, Step};
use twox_hash::XxHash3_64;

use crate::effects::{self, News};
use crate::schedules::{
    ConfirmedStep, CurrentStep, HasRollback, LocalInputs, MatchSetup, MatchStart, MatchStep,
    ReadInput,
};
use crate::state::MatchCopy;
use crate::synced::SyncIds;

/// The rules of an `app` that has the [plugin](crate::FrameSyncPlugin), to give to
/// [`check_determinism`](frame_sync_client::check_determinism) or [`verify`](frame_sync_client::verify).
/// Only the plugin's schedules are run.
pub fn executor(mut app: App) -> impl OperationExecutor {
    app.finish();
    app.cleanup();
    Game(mem::take(app.world_mut()))
}

/// The states that a rollback can go back to, by slot.
#[derive(Resource, Default)]
pub(crate) struct Kept(BTreeMap<usize, MatchCopy>);

pub(crate) struct Game<W>(pub(crate) W);

impl<W: BorrowMut<World>> Game<W> {
    fn world(&mut self) -> &mut World {
        self.0.borrow_mut()
    }

    /// Runs `change`, which may spawn entities of the match.
    fn change(&mut self, change: impl FnOnce(&mut World)) {
        let world = self.world();
        world.resource_mut::<SyncIds>().is_open = true;
        change(world);
        world.flush();
        world.resource_mut::<SyncIds>().is_open = false;
    }

    fn has_rollback(&self) -> bool {
        self.0.borrow().resource::<HasRollback>().0
    }
}

impl<W: BorrowMut<World>> OperationExecutor for Game<W> {
    fn start(&mut self, start: &Start) {
        self.change(|world| {
            MatchCopy::empty(world).restore(world);
            world.insert_resource(MatchSetup(start.clone()));
            world.run_schedule(MatchStart);
        });
    }

    fn execute(&mut self, step: &Step<'_>) {
        self.world().resource_mut::<CurrentStep>().0.set(step);
        self.change(|world| world.run_schedule(MatchStep));
        if !self.has_rollback() && !step.is_predicted() {
            self.confirm(step.number());
        }
    }

    fn checksum(&self) -> Option<u64> {
        let mut bytes = Vec::new();
        self.save(&mut bytes);
        Some(XxHash3_64::oneshot(&bytes))
    }

    fn describe(&self) -> Option<String> {
        let world = self.0.borrow();
        Some(MatchCopy::of(world).describe(world))
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        Some(self)
    }

    fn rollback(&mut self) -> Option<&mut dyn Rollback> {
        self.has_rollback().then_some(self)
    }
}

impl<W: BorrowMut<World>> Snapshots for Game<W> {
    fn save(&self, out: &mut Vec<u8>) {
        let world = self.0.borrow();
        MatchCopy::of(world).write(world, out);
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let copy = MatchCopy::read(self.world(), bytes);
        copy.map(|copy| self.change(|world| copy.restore(world)))
            .is_some()
    }
}

impl<W: BorrowMut<World>> Rollback for Game<W> {
    fn input(&mut self, _: Frame, inputs: &mut Inputs) {
        let world = self.world();
        mem::swap(inputs, &mut world.resource_mut::<LocalInputs>().0);
        world.run_schedule(ReadInput);
        mem::swap(inputs, &mut world.resource_mut::<LocalInputs>().0);
    }

    fn keep(&mut self, slot: usize) {
        let copy = MatchCopy::of(self.world());
        self.world().resource_mut::<Kept>().0.insert(slot, copy);
    }

    fn restore(&mut self, slot: usize) {
        self.change(|world| {
            world.resource_scope(|world, kept: Mut<'_, Kept>| kept.0[&slot].restore(world));
        });
    }

    fn undo(&mut self, step: u64) {
        effects::tell(self.world(), News::Undo(step));
    }

    fn confirm(&mut self, step: u64) {
        self.world().resource_mut::<ConfirmedStep>().0 = Some(step);
        effects::tell(self.world(), News::Confirm(step));
    }
}
