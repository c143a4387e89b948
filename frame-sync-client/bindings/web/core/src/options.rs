//! A client's options and a match's parameters, read from JavaScript's objects.

use std::time::Duration;

use frame_sync_client::{AckProfile, Buffer, Carrier, Config, Params, SavedGame};
use frame_sync_proto::internal::{params_from_json, params_to_json};
use js_sys::{Array, Object, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::error::{Result, failed, fault};
use crate::value::camel_case;

/// The name under which a client keeps its recording.
pub(crate) const RECORDING: &str = "recording";

fn bad(message: impl std::fmt::Display) -> JsValue {
    fault("config", format_args!("bad configuration: {message}"))
}

/// One option, whose value a JavaScript program may have made anything.
struct Setting {
    name: String,
    value: JsValue,
}

impl Setting {
    fn expect<T>(&self, value: Option<T>, what: &str) -> Result<T> {
        value.ok_or_else(|| bad(format_args!("`{}` must be {what}", self.name)))
    }

    fn flag(&self) -> Result<bool> {
        self.expect(self.value.as_bool(), "true or false")
    }

    fn text(&self) -> Result<String> {
        self.expect(self.value.as_string(), "a string")
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        self.expect(self.value.dyn_ref().map(Uint8Array::to_vec), "a Uint8Array")
    }

    fn whole(&self, most: u32) -> Result<u32> {
        let fits = |it: &f64| it.fract() == 0.0 && (0.0..=most.into()).contains(it);
        let number = self.value.as_f64().filter(fits).map(|it| it as u32);
        self.expect(number, &format!("a whole number from 0 to {most}"))
    }

    fn small(&self) -> Result<u8> {
        Ok(self.whole(u8::MAX.into())? as u8)
    }

    fn time(&self) -> Result<Duration> {
        let ms = self.value.as_f64().filter(|ms| *ms >= 0.0);
        let time = ms.map(|ms| Duration::from_micros((ms * 1e3) as u64));
        self.expect(time, "a number of milliseconds")
    }

    fn choice<T: Copy>(&self, choices: [(&str, T); 2]) -> Result<T> {
        let text = self.value.as_string().unwrap_or_default();
        let chosen = choices.iter().find(|(name, _)| *name == text);
        let what = format!("{:?} or {:?}", choices[0].0, choices[1].0);
        self.expect(chosen.map(|(_, value)| *value), &what)
    }

    fn apply(&self, config: Config) -> Result<Config> {
        Ok(match self.name.as_str() {
            "startData" => config.start_data(self.bytes()?),
            "build" => config.build(self.text()?),
            "savedGame" => config.saved_game(saved_game(self.bytes()?)?),
            "bufferFrames" => config.buffer(Buffer::Fixed(self.small()?)),
            "timeBudgetMs" => config.time_budget(self.time()?),
            "prediction" => config.prediction(self.flag()?),
            "inputDelay" => config.input_delay(self.small()?),
            "maxRollback" => config.max_rollback(self.small()?),
            "ackProfile" => config.ack_profile(self.choice([
                ("cellular", AckProfile::Cellular),
                ("wifi", AckProfile::WiFi),
            ])?),
            "carrier" => config.only_carrier(self.choice([
                ("webTransport", Carrier::WebTransport),
                ("webSocket", Carrier::WebSocket),
            ])?),
            "connectTimeoutMs" => config.connect_timeout(self.time()?),
            "rejoinTimeoutMs" => config.rejoin_timeout(self.time()?),
            "maxHistoryBytes" => config.max_history(self.whole(u32::MAX)? as usize),
            "maxStateBytes" => config.max_state(self.whole(u32::MAX)? as usize),
            "record" if self.flag()? => config.record(RECORDING),
            "recordSnapshotsMs" => config.record_snapshots(self.time()?),
            "dumps" if self.flag()? => config.dump_dir(""),
            "offlineSeed" => {
                let seed = u64::try_from(self.value.clone()).ok();
                config.offline_seed(self.expect(seed, "a bigint of 64 bits")?)
            }
            "manualReady" | "record" | "dumps" | "signal" => config,
            name => return Err(bad(format_args!("there is no option {name:?}"))),
        })
    }
}

pub(crate) fn saved_game(bytes: Vec<u8>) -> Result<SavedGame> {
    SavedGame::from_bytes(bytes).map_err(|error| failed(error.into()))
}

fn settings(object: &Object) -> impl Iterator<Item = Setting> {
    let settings = Object::entries(object).into_iter().map(|entry| {
        let entry = Array::from(&entry);
        let (name, value) = (entry.get(0).as_string().unwrap_or_default(), entry.get(1));
        Setting { name, value }
    });
    settings.filter(|it| !it.value.is_undefined())
}

pub(crate) fn config(options: &Object) -> Result<Config> {
    let (mut config, mut is_manual) = (Config::default(), false);
    for setting in settings(options) {
        is_manual |= setting.name == "manualReady" && setting.flag()?;
        config = setting.apply(config)?;
    }
    // Start data would make the client ready, if it came later in the object.
    Ok(if is_manual {
        config.manual_ready()
    } else {
        config
    })
}

/// The parameters have the names of a ticket's claims, in camel case.
pub(crate) fn params(given: &JsValue) -> Result<Params> {
    let given = given.dyn_ref::<Object>();
    let given = given.ok_or_else(|| bad("the match's parameters must be an object"))?;
    let mut claims = params_to_json(&Params::new("match", 1));
    let known: Vec<String> = claims.keys().cloned().collect();
    claims.clear();
    claims.insert("match".into(), "match".into());
    for Setting { name, value } in settings(given) {
        let claim = known.iter().find(|claim| camel_case(claim) == name);
        let claim = claim.ok_or_else(|| bad(format_args!("a match has no parameter {name:?}")))?;
        let value = match (value.as_string(), value.as_bool(), value.as_f64()) {
            (Some(text), ..) => text.into(),
            (_, Some(flag), _) => flag.into(),
            (.., Some(number)) if number == f64::from(number as u32) => (number as u32).into(),
            _ => {
                return Err(bad(format_args!(
                    "`{name}` must be text, a boolean or a whole number"
                )));
            }
        };
        claims.insert(claim.clone(), value);
    }
    params_from_json(&claims).map_err(bad)
}
