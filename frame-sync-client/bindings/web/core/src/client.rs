//! The client's methods, one for one.

use frame_sync_client::{Client, Frame, Late, Seat, SeatSet};
use js_sys::Object;
use wasm_bindgen::prelude::*;

use crate::error::{Result, failed, unsent};
use crate::options::{RECORDING, config, params};
use crate::value::{ToJs, list, name, object};
use crate::{event, replay, stats, task};

#[wasm_bindgen]
pub struct Core(Client);

#[wasm_bindgen]
impl Core {
    pub fn join(ticket: &str, options: &Object) -> Result<Core> {
        Client::join(ticket, config(options)?)
            .map(Self)
            .map_err(failed)
    }

    pub fn offline(parameters: &JsValue, options: &Object) -> Result<Core> {
        Client::offline(params(parameters)?, config(options)?)
            .map(Self)
            .map_err(failed)
    }

    pub fn replay(bytes: Vec<u8>, options: &Object) -> Result<Core> {
        Client::replay(replay::read(bytes)?, config(options)?)
            .map(Self)
            .map_err(failed)
    }

    pub fn begin_update(&mut self, snapshots: bool, rollback: bool) {
        self.0.set_rollback(rollback);
        self.0.begin_update(snapshots);
    }

    pub fn next_task(&mut self) -> JsValue {
        self.0.next_task().map(task::describe).to_js()
    }

    pub fn answer(&mut self, value: JsValue) -> Result {
        task::answer(self.0.current_task(), value)
    }

    pub fn progress(&self) -> JsValue {
        stats::progress(self.0.progress())
    }

    pub fn poll_event(&mut self) -> JsValue {
        let event = self.0.poll_event();
        event.map(|event| event::describe(event, &self.0)).to_js()
    }

    pub fn send(&mut self, payload: &[u8]) -> Result<f64> {
        Ok(self.0.send(payload).map_err(unsent)?.0 as f64)
    }

    pub fn send_at(&mut self, frame: u32, discard_late: bool, payload: &[u8]) -> Result<f64> {
        let late = if discard_late {
            Late::Discard
        } else {
            Late::Run
        };
        Ok(self
            .0
            .send_at(Frame(frame), late, payload)
            .map_err(unsent)?
            .0 as f64)
    }

    pub fn hold(&mut self, input: &[u8]) -> Result {
        self.0.hold(input).map_err(unsent)
    }

    pub fn send_side(&mut self, to: Option<Vec<u8>>, bytes: &[u8]) -> Result {
        let to = to.map(|seats| seats.into_iter().map(Seat).collect::<SeatSet>());
        self.0.send_side(to, bytes).map_err(unsent)
    }

    pub fn ready(&mut self, data: &[u8]) -> Result {
        self.0.ready(data).map_err(unsent)
    }

    pub fn begin(&mut self) -> Result {
        self.0.begin().map_err(unsent)
    }

    pub fn pause(&mut self) -> Result {
        self.0.pause().map_err(unsent)
    }

    pub fn resume(&mut self) -> Result {
        self.0.resume().map_err(unsent)
    }

    pub fn request_speed(&mut self, percent: u32) -> Result {
        self.0.request_speed(percent).map_err(unsent)
    }

    pub fn save(&mut self) -> Result {
        self.0.save().map_err(unsent)
    }

    pub fn finish(&mut self, result: &[u8]) -> Result {
        self.0.finish(result).map_err(unsent)
    }

    pub fn leave(&mut self) {
        self.0.leave();
    }

    pub fn set_prediction(&mut self, on: bool) {
        self.0.set_prediction(on);
    }

    pub fn set_input_delay(&mut self, frames: u8) {
        self.0.set_input_delay(frames);
    }

    pub fn set_speed(&mut self, speed: f64) -> bool {
        self.0.set_speed(speed)
    }

    pub fn seek(&mut self, frame: u32) -> bool {
        self.0.seek(Frame(frame))
    }

    pub fn switch_seat(&mut self, seat: u8) -> bool {
        self.0.switch_seat(Seat(seat))
    }

    pub fn state(&self) -> String {
        name(&self.0.state())
    }

    pub fn role(&self) -> Option<String> {
        self.0.role().map(|role| name(&role))
    }

    pub fn seat(&self) -> Option<u8> {
        self.0.seat().map(|seat| seat.0)
    }

    pub fn params(&self) -> JsValue {
        self.0.params().as_ref().to_js()
    }

    pub fn ticket(&self) -> Option<String> {
        self.0.ticket().map(|ticket| ticket.as_str().into())
    }

    pub fn roster(&self) -> JsValue {
        list(self.0.roster().into_iter().map(stats::seat))
    }

    pub fn stats(&self) -> JsValue {
        stats::stats(self.0.stats())
    }

    pub fn tempo(&self) -> JsValue {
        stats::tempo(self.0.tempo())
    }

    pub fn unconfirmed(&self) -> JsValue {
        list((self.0.unconfirmed()).map(|(id, payload)| object! { id: id, payload: payload }))
    }

    pub fn relay_frame(&self) -> Option<u32> {
        self.0.relay_frame().map(|frame| frame.0)
    }

    pub fn landing_frame(&self) -> Option<u32> {
        self.0.landing_frame().map(|frame| frame.0)
    }

    pub fn replay_bytes(&self) -> Option<Vec<u8>> {
        (self.0.replay_bytes()).or_else(|| self.0.file(RECORDING).map(<[u8]>::to_vec))
    }
}
