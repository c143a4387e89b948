//! What a client tells of its match and its link, as objects.

use frame_sync_client::{LinkStats, Progress, SeatLink, Stats, Tempo};
use wasm_bindgen::JsValue;

use crate::value::{name, object};

pub(crate) fn progress(it: Progress) -> JsValue {
    object! {
        steps: it.steps(),
        predictedSteps: it.predicted_steps(),
        undoneSteps: it.undone_steps(),
        alpha: it.alpha(),
        frame: it.frame(),
        stalled: it.is_stalled(),
        catchUp: it.catch_up(),
        tooSlow: it.is_too_slow(),
    }
}

pub(crate) fn stats(it: Stats) -> JsValue {
    object! {
        link: it.link.map(link),
        steps: it.steps,
        updates: it.updates,
        stalledUpdates: it.stalled_updates,
        stalls: it.stalls,
        waitMs: it.wait,
        meanWaitMs: it.mean_wait(),
        depthMs: it.depth,
        queuedFrames: it.queued_frames,
        speedUp: it.speed_up,
        leadMs: it.lead,
        rollbacks: it.rollbacks,
        undoneSteps: it.undone_steps,
        inputMarginMs: it.input_margin,
        lateInputs: it.late_inputs,
    }
}

fn link(it: LinkStats) -> JsValue {
    object! {
        carrier: name(&it.carrier),
        rttMs: it.rtt,
        jitterMs: it.jitter,
        lossIn: it.loss_in,
        lossOut: it.loss_out,
        bytesSent: it.bytes_sent,
        bytesReceived: it.bytes_received,
        packetsSent: it.packets_sent,
        packetsReceived: it.packets_received,
    }
}

pub(crate) fn seat(it: SeatLink) -> JsValue {
    object! {
        seat: it.seat,
        state: name(&it.state),
        pingMs: it.ping,
        lossPercent: it.loss_percent,
        lag: it.lag,
        slow: it.slow,
    }
}

pub(crate) fn tempo(it: Tempo) -> JsValue {
    object! {
        speed: it.speed,
        chosenSpeed: it.chosen_speed,
        paused: it.paused,
        pausedBy: it.paused_by,
        pauseLeftMs: it.pause_left,
        pausesLeft: it.pauses_left,
    }
}
