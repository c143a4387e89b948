//! Errors, as the objects from which TypeScript makes a `FrameSyncError`.

use std::fmt::Display;

use frame_sync_client::{Error, SendError};
use wasm_bindgen::JsValue;

use crate::value::{name, object};

pub(crate) type Result<T = ()> = std::result::Result<T, JsValue>;

pub(crate) fn fault(kind: &str, message: impl Display) -> JsValue {
    object! { kind: kind, message: message.to_string() }
}

pub(crate) fn failed(error: Error) -> JsValue {
    let refusal = match &error {
        Error::Refused(refusal) => Some(refusal.kind().name()),
        _ => None,
    };
    object! { kind: name(&error), message: error.to_string(), refusal: refusal }
}

pub(crate) fn unsent(error: SendError) -> JsValue {
    fault(&name(&error), error)
}
