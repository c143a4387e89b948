//! Rust's values as JavaScript's.

use std::fmt::Debug;
use std::time::Duration;

use frame_sync_client::{CommandId, Frame, Params, Seat, SeatSet};
use frame_sync_proto::internal::params_to_json;
use js_sys::{Array, Uint8Array};
use serde_json::Value;
use wasm_bindgen::JsValue;

pub(crate) trait ToJs {
    fn to_js(self) -> JsValue;
}

macro_rules! to_js {
    ($($kind:ty: $value:ident => $js:expr;)*) => {
        $(impl ToJs for $kind {
            fn to_js(self) -> JsValue {
                let $value = self;
                $js.into()
            }
        })*
    };
}

to_js! {
    JsValue: it => it;
    bool: it => it;
    u8: it => it;
    u32: it => it;
    f32: it => it;
    usize: it => it as f64;
    u64: it => it as f64;
    &str: it => it;
    String: it => it;
    &[u8]: it => Uint8Array::from(it);
    Duration: it => it.as_secs_f64() * 1e3;
    Seat: it => it.0;
    Frame: it => it.0;
    CommandId: it => it.0 as f64;
    SeatSet: it => list(it.iter());
    &Params: it => params(it);
}

impl<T: ToJs> ToJs for Option<T> {
    fn to_js(self) -> JsValue {
        self.map_or(JsValue::UNDEFINED, T::to_js)
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = impl ToJs>) -> JsValue {
    items.into_iter().map(ToJs::to_js).collect::<Array>().into()
}

/// `object! { key: value, .. }` makes a plain object.
macro_rules! object {
    ($($key:ident: $value:expr),* $(,)?) => {
        $crate::value::entries(&[$((stringify!($key), $crate::value::ToJs::to_js($value))),*])
    };
}
pub(crate) use object;

pub(crate) fn entries(entries: &[(&str, JsValue)]) -> JsValue {
    let object = js_sys::Object::new().into();
    for (key, value) in entries {
        js_sys::Reflect::set(&object, &(*key).into(), value).ok();
    }
    object
}

/// The name of an enum's variant, as JavaScript would spell it: `loadTimeout`.
pub(crate) fn name(variant: &dyn Debug) -> String {
    let mut name = format!("{variant:?}");
    name.truncate(name.find(['(', ' ']).unwrap_or(name.len()));
    name[..1].make_ascii_lowercase();
    name
}

/// A claim's name as JavaScript would spell it: `tickMs`.
pub(crate) fn camel_case(claim: &str) -> String {
    let mut words = claim.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| {
        name + &word[..1].to_ascii_uppercase() + &word[1..]
    })
}

fn params(params: &Params) -> JsValue {
    let set = params_to_json(params)
        .into_iter()
        .filter(|(_, value)| !value.is_null());
    let object = entries(&[]);
    for (claim, value) in set {
        let value = match value {
            Value::String(text) => text.into(),
            Value::Bool(flag) => flag.into(),
            number => number.as_f64().into(),
        };
        js_sys::Reflect::set(&object, &camel_case(&claim).into(), &value).ok();
    }
    object
}
