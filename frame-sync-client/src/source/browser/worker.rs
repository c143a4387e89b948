//! The page's end of the worker in `worker.js`.

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, MessageEvent, Url};

use std::time::Duration;

/// What a worker tells.
pub(super) enum Report {
    Datagram(usize, Vec<u8>),
    /// Why the socket of that number has failed. It will be opened again.
    Trouble(usize, String),
    Alarm,
    /// The worker does not run.
    Failed,
}

impl Report {
    fn read(event: &JsValue) -> Self {
        let Some(data) = event.dyn_ref().map(MessageEvent::data) else {
            return Self::Failed;
        };
        let Some(pair) = data.dyn_ref::<Array>() else {
            return Self::Alarm;
        };
        let socket = pair.get(0).as_f64().unwrap_or_default() as usize;
        match pair.get(1).dyn_into::<Uint8Array>() {
            Ok(datagram) => Self::Datagram(socket, datagram.to_vec()),
            Err(why) => Self::Trouble(socket, why.as_string().unwrap_or_default()),
        }
    }
}

/// Dropping it ends the worker, and with that its sockets.
pub(super) struct Worker {
    worker: web_sys::Worker,
    script: String,
    _listener: Closure<dyn Fn(JsValue)>,
}

impl Worker {
    /// The script is part of the program, so that a game has no further file to serve.
    pub(super) fn start(listen: impl Fn(Report) + 'static) -> Result<Self, JsValue> {
        let (source, options) = (include_str!("worker.js"), BlobPropertyBag::new());
        options.set_type("text/javascript");
        let blob = Blob::new_with_str_sequence_and_options(&Array::of1(&source.into()), &options)?;
        let script = Url::create_object_url_with_blob(&blob)?;
        let worker = web_sys::Worker::new(&script)?;
        let listener = Closure::<dyn Fn(JsValue)>::new(move |event| listen(Report::read(&event)));
        worker.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        worker.set_onerror(Some(listener.as_ref().unchecked_ref()));
        Ok(Self {
            worker,
            script,
            _listener: listener,
        })
    }

    pub(super) fn send(&self, socket: usize, url: &str, is_web_transport: bool, datagram: &[u8]) {
        let (socket, datagram) = ((socket as u32).into(), Uint8Array::from(datagram));
        self.post(&Array::of4(
            &socket,
            &url.into(),
            &is_web_transport.into(),
            &datagram,
        ));
    }

    /// Replaces the last alarm.
    pub(super) fn set_alarm(&self, after: Duration) {
        self.post(&(after.as_secs_f64() * 1e3).ceil().into());
    }

    fn post(&self, message: &JsValue) {
        // It fails only for a value that cannot be copied.
        self.worker.post_message(message).ok();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.set_onmessage(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
        Url::revoke_object_url(&self.script).ok();
    }
}
