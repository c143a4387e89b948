//! Tasks as objects, and their answers. The game runs between calls into WebAssembly, never within
//! one, so it may throw, and may call the client.

use frame_sync_client::{Start, Step, StepEvent, Task};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::error::{Result, fault};
use crate::value::{ToJs, list, name, object};

pub(crate) fn describe(task: Task<'_>) -> JsValue {
    let (kind, value) = match task {
        Task::Start(it) => ("start", start(it)),
        Task::Step(it) => ("step", step(&it)),
        Task::Checksum(_) => ("checksum", JsValue::UNDEFINED),
        Task::Describe(_) => ("describe", JsValue::UNDEFINED),
        Task::Save(_) => ("save", JsValue::UNDEFINED),
        Task::Load { bytes, .. } => ("load", bytes.to_js()),
        Task::Input { frame, .. } => ("input", frame.to_js()),
        Task::Keep(slot) => ("keep", slot.to_js()),
        Task::Restore(slot) => ("restore", slot.to_js()),
        Task::Undo(step) => ("undo", step.to_js()),
        Task::Confirm(step) => ("confirm", step.to_js()),
        _ => ("other", JsValue::UNDEFINED),
    };
    object! { kind: kind, value: value }
}

/// TypeScript has checked that `value` is of the type that the task needs.
pub(crate) fn answer(task: Option<Task<'_>>, value: JsValue) -> Result {
    match task {
        Some(Task::Checksum(checksum)) => *checksum = value.try_into().ok(),
        Some(Task::Describe(json)) => *json = value.as_string(),
        Some(Task::Save(out)) => out.extend(Uint8Array::from(value).to_vec()),
        Some(Task::Load { loaded, .. }) => *loaded = value.is_truthy(),
        Some(Task::Input { inputs, .. }) => {
            for input in Array::from(&value) {
                let pushed = inputs.try_push(&Uint8Array::from(input).to_vec());
                pushed.map_err(|why| fault("tooLarge", why))?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn start(start: &Start) -> JsValue {
    object! {
        seed: JsValue::from(start.seed()),
        params: start.params(),
        stepMs: start.step_duration(),
        players: list(start.players().map(|(seat, data)| object! { seat: seat, data: data })),
    }
}

fn step(step: &Step<'_>) -> JsValue {
    let commands = step
        .commands()
        .map(|it| object! { seat: it.seat(), payload: it.payload() });
    let holding = step
        .present()
        .iter()
        .filter(|seat| !step.held(*seat).is_empty());
    let inputs = step.inputs().map(|it| {
        object! { seat: it.seat(), player: it.player(), bytes: it.bytes(), predicted: it.is_predicted() }
    });
    object! {
        number: step.number(),
        frame: step.frame(),
        commands: list(commands),
        events: list(step.events().map(step_event)),
        present: step.present(),
        holding: list(holding.map(|seat| object! { seat: seat, bytes: step.held(seat) })),
        inputs: list(inputs),
        predicted: step.is_predicted(),
        repeated: step.is_repeated(),
    }
}

fn step_event(event: StepEvent<'_>) -> JsValue {
    let kind = name(&event);
    match event {
        StepEvent::Joined { seat, data, .. } => object! { type: kind, seat: seat, data: data },
        StepEvent::Dropped { seat, .. }
        | StepEvent::Returned { seat, .. }
        | StepEvent::Left { seat, .. }
        | StepEvent::Paused { seat, .. } => object! { type: kind, seat: seat },
        StepEvent::Removed { seat, reason, .. } => {
            object! { type: kind, seat: seat, reason: name(&reason) }
        }
        StepEvent::Ended { reason, .. } => object! { type: kind, reason: name(&reason) },
        _ => object! { type: kind },
    }
}
