//! What a ticket says, and its JSON form.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Map, Value, json};

use crate::ids::{Role, Seat, SeatSet};
use crate::params::{Additions, Params};
use crate::period::Period;
use crate::speed::SpeedBy;
use crate::web_url::WebUrl;

type Object = Map<String, Value>;

const MAX_RELAYS: usize = 8;
/// The end of the year 9999. A later time was given in milliseconds by mistake.
const LAST_SECOND: u64 = 253_402_300_799;

/// What a ticket says: who may join which match, where, and until when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claims {
    params: Params,
    role: Role,
    relays: Vec<String>,
    web: Vec<String>,
    starters: Option<SeatSet>,
    expires: u64,
    not_before: Option<u64>,
    audiences: Vec<String>,
}

impl Claims {
    /// Claims for `role` in the match of `params`. `relays` are 1 to 8 `host:port` addresses in
    /// order of preference; `expires` limits the holder's first entry.
    pub fn new(
        params: Params,
        role: Role,
        relays: impl IntoIterator<Item = impl Into<String>>,
        expires: SystemTime,
    ) -> Self {
        let relays = relays.into_iter().map(Into::into).collect();
        Self {
            params,
            role,
            relays,
            web: Vec::new(),
            starters: None,
            expires: to_seconds(expires),
            not_before: None,
            audiences: Vec::new(),
        }
    }

    /// Sets the time before which the ticket is refused.
    pub fn with_not_before(self, time: SystemTime) -> Self {
        Self {
            not_before: Some(to_seconds(time)),
            ..self
        }
    }

    /// Sets `web`: for each of the relays, the base URL at which it takes browsers and clients
    /// without UDP, such as `https://relay.example`, or `""` if it does not.
    pub fn with_web(self, urls: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            web: urls.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// Sets `aud`, which a relay that has been given an audience asks for.
    pub fn with_audience(self, audience: impl Into<String>) -> Self {
        Self {
            audiences: vec![audience.into()],
            ..self
        }
    }

    /// Sets the seats that were taken when a room started the match. The start waits only for those.
    #[doc(hidden)]
    pub fn with_starters(self, starters: SeatSet) -> Self {
        let starters = Some(starters);
        Self { starters, ..self }
    }

    #[doc(hidden)]
    pub fn starters(&self) -> Option<SeatSet> {
        self.starters
    }

    #[doc(hidden)]
    pub fn set_params(&mut self, params: Params) {
        self.params = params;
    }

    /// The services that `aud` names.
    pub fn audiences(&self) -> &[String] {
        &self.audiences
    }

    /// The match's parameters.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// What the holder may do.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The relays that may carry the match, in order of preference.
    pub fn relays(&self) -> &[String] {
        &self.relays
    }

    /// The base URL of each relay's web listener, empty if it has none. Or no entry at all.
    pub fn web(&self) -> &[String] {
        &self.web
    }

    /// The time that limits the holder's first entry.
    pub fn expires(&self) -> SystemTime {
        from_seconds(self.expires)
    }

    /// The time before which the ticket is refused.
    pub fn not_before(&self) -> Option<SystemTime> {
        self.not_before.map(from_seconds)
    }

    pub(crate) fn to_json(&self) -> Object {
        let defaults = params_to_json(&Params::new("", self.params.seats()));
        let mut claims = params_to_json(&self.params);
        claims.retain(|name, value| name == "match" || name == "seats" || defaults[name] != *value);
        claims.retain(|_, value| !value.is_null());
        let role = match self.role {
            Role::Player(seat) => ("seat", json!(seat.0)),
            Role::Spectator => ("role", json!("spectator")),
            Role::Referee => ("role", json!("referee")),
        };
        let rest = [
            role,
            ("relays", json!(self.relays)),
            ("exp", json!(self.expires)),
        ];
        let not_before = self.not_before.map(|time| ("nbf", json!(time)));
        let audiences = (!self.audiences.is_empty()).then(|| ("aud", json!(self.audiences)));
        let web = (!self.web.is_empty()).then(|| ("web", json!(self.web)));
        let starters = self.starters.map(|seats| {
            let bits: u128 = seats.iter().map(|seat| 1 << seat.0).sum();
            ("room_seats", json!(format!("{bits:x}")))
        });
        claims.extend(
            rest.into_iter()
                .chain(not_before)
                .chain(audiences)
                .chain(web)
                .chain(starters)
                .map(|(name, value)| (name.into(), value)),
        );
        claims
    }

    pub(crate) fn from_json(claims: &Object) -> Result<Self, String> {
        let params = params_from_json(claims)?;
        let (role, relays) = (role(claims, &params)?, relays(claims)?);
        Ok(Self {
            role,
            web: web(claims, relays.len())?,
            starters: starters(claims, &params)?,
            relays,
            expires: required(time(claims, "exp")?, "exp")?,
            not_before: time(claims, "nbf")?,
            // An `aud` of another form names no service.
            audiences: claims.get("aud").and_then(strings).unwrap_or_default(),
            params,
        })
    }
}

fn to_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_secs().min(LAST_SECOND))
}

fn from_seconds(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

/// Every parameter, under the name of its claim. Those that are unset are null, as is one of `tick_ms`
/// and `tick_hz`.
pub fn params_to_json(params: &Params) -> Object {
    let (tick_ms, tick_hz) = params.period.claims();
    let speed_by = Some(params.speed_by()).filter(|who| *who != SpeedBy::Nobody);
    let claims = [
        ("match", json!(params.match_id)),
        ("seats", json!(params.seats)),
        ("tick_ms", json!(tick_ms)),
        ("tick_hz", json!(tick_hz)),
        ("multiple", json!(params.multiple)),
        ("build", json!(params.build)),
        ("checksum_ms", json!(params.checksum_ms)),
        ("spectator_delay_ms", json!(params.spectator_delay_ms)),
        ("max_pause_ms", json!(params.max_pause_ms)),
        ("pauses", json!(params.pauses)),
        ("load_timeout_ms", json!(params.load_timeout_ms)),
        ("min_seats", json!(params.min_seats)),
        ("host_starts", json!(params.host_starts)),
        ("data", json!(params.data)),
        ("speed_by", json!(speed_by.map(|who| who.to_string()))),
        ("slow_down_to", json!(params.slow_down_to())),
        ("save", json!(params.save().map(|id| id.to_string()))),
    ];
    // `collect` would sort, which is much code for a browser to download.
    let mut object = Object::new();
    object.extend(claims.map(|(name, value)| (name.to_owned(), value)));
    object
}

/// The parameters that `claims` give, or what is wrong with them.
pub fn params_from_json(claims: &Object) -> Result<Params, String> {
    let match_id = required(text(claims, "match")?, "match")?;
    let seats = required(number(claims, "seats")?, "seats")?;
    let mut params = Params::new(match_id, seats as usize);
    params.period = period(claims)?.unwrap_or(params.period);
    for (name, field) in [
        ("multiple", &mut params.multiple),
        ("checksum_ms", &mut params.checksum_ms),
        ("spectator_delay_ms", &mut params.spectator_delay_ms),
        ("max_pause_ms", &mut params.max_pause_ms),
        ("pauses", &mut params.pauses),
        ("load_timeout_ms", &mut params.load_timeout_ms),
    ] {
        *field = number(claims, name)?.unwrap_or(*field);
    }
    if let Some(fewest) = number(claims, "min_seats")? {
        params = params.with_min_seats(fewest as usize);
    }
    let build = claim(
        claims,
        "build",
        "a string or a number",
        |value| match value {
            Value::Number(number) => Some(number.to_string()),
            other => other.as_str().map(str::to_owned),
        },
    );
    params.build = build?.unwrap_or_default();
    params.data = text(claims, "data")?.unwrap_or_default().to_owned();
    params.host_starts = claim(claims, "host_starts", "true or false", boolean)?.unwrap_or(false);
    params.additions = Additions {
        speed_by: claim(claims, "speed_by", "nobody, host or anyone", parsed)?.unwrap_or_default(),
        slow_down_to: number(claims, "slow_down_to")?,
        save: claim(claims, "save", "32 hexadecimal digits", parsed)?,
    };
    params.check()?;
    Ok(params)
}

fn period(claims: &Object) -> Result<Option<Period>, String> {
    match (number(claims, "tick_ms")?, number(claims, "tick_hz")?) {
        (Some(ms), Some(hertz)) if Period::from_hertz(hertz) != Period::Milliseconds(ms) => Err(
            format!("`tick_ms` is {ms} and `tick_hz` is {hertz}, which differ; give only one"),
        ),
        (ms, hertz) => Ok(ms
            .map(Period::Milliseconds)
            .or(hertz.map(Period::from_hertz))),
    }
}

fn role(claims: &Object, params: &Params) -> Result<Role, String> {
    match text(claims, "role")?.unwrap_or("player") {
        "player" => match required(number(claims, "seat")?, "seat")? {
            seat if seat < params.seats => Ok(Role::Player(Seat(seat as u8))),
            seat => Err(format!(
                "seat {seat} is out of range: the match has {} seats, numbered from 0",
                params.seats
            )),
        },
        "spectator" => Ok(Role::Spectator),
        "referee" => Ok(Role::Referee),
        other => Err(format!(
            "`role` is {other:?}, but must be player, spectator or referee"
        )),
    }
}

fn relays(claims: &Object) -> Result<Vec<String>, String> {
    let list = claim(claims, "relays", "a string or a list of strings", strings);
    let list = required(list?, "relays")?;
    if !(1..=MAX_RELAYS).contains(&list.len()) {
        return Err(format!(
            "`relays` has {} entries, but needs 1 to {MAX_RELAYS}",
            list.len()
        ));
    }
    match list.iter().find(|relay| !is_host_and_port(relay)) {
        Some(relay) => Err(format!(
            "the relay {relay:?} is not host:port or [IPv6]:port"
        )),
        None => Ok(list),
    }
}

fn web(claims: &Object, relays: usize) -> Result<Vec<String>, String> {
    let list = claim(claims, "web", "a string or a list of strings", strings)?;
    let list = list.unwrap_or_default();
    match list
        .iter()
        .find(|url| !url.is_empty() && WebUrl::parse(url).is_none())
    {
        Some(url) => Err(format!(
            "{url:?} in `web` is not https://host[:port][/path], or the same with http"
        )),
        None if list.is_empty() || list.len() == relays => Ok(list),
        None => Err(format!(
            "`web` needs one URL for each of `relays`, but has {} for {relays}",
            list.len()
        )),
    }
}

fn starters(claims: &Object, params: &Params) -> Result<Option<SeatSet>, String> {
    let seats = (0..params.seats as u8).map(Seat);
    claim(claims, "room_seats", "hexadecimal digits", |value| {
        let bits = u128::from_str_radix(value.as_str()?, 16).ok()?;
        Some(seats.filter(|seat| bits >> seat.0 & 1 == 1).collect())
    })
}

pub(crate) fn is_host_and_port(relay: &str) -> bool {
    let named = relay.rsplit_once(':').is_some_and(|(host, port)| {
        let bracketed = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let name = match bracketed.and_then(|it| it.split_once('%')) {
            Some((ip, zone)) if ip.parse::<std::net::Ipv6Addr>().is_ok() => zone,
            _ => host,
        };
        let legal = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        !name.is_empty() && name.chars().all(legal) && port.parse::<u16>().is_ok()
    });
    named || relay.parse::<std::net::SocketAddr>().is_ok()
}

fn claim<'a, T>(
    claims: &'a Object,
    name: &str,
    expected: &str,
    convert: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let given = claims.get(name).filter(|value| !value.is_null());
    given
        .map(|value| {
            convert(value).ok_or_else(|| format!("`{name}` is {value}, but must be {expected}"))
        })
        .transpose()
}

fn required<T>(value: Option<T>, name: &str) -> Result<T, String> {
    value.ok_or_else(|| format!("the claim `{name}` is missing"))
}

fn text<'a>(claims: &'a Object, name: &str) -> Result<Option<&'a str>, String> {
    claim(claims, name, "a string", Value::as_str)
}

fn parsed<T: std::str::FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.parse().ok()
}

/// .NET writes a list of one as that one.
fn strings(value: &Value) -> Option<Vec<String>> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().map(|item| item.as_str().map(str::to_owned));
    texts.collect()
}

/// A .NET `Claim` holds a string, and there `true` is written `"True"`.
fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::String(text) => text.to_ascii_lowercase().parse().ok(),
        other => other.as_bool(),
    }
}

/// A string must hold a whole number, since `"60.000"` means 60,000 in some cultures.
fn numeric(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.parse::<u64>().ok().map(|number| number as f64),
        other => other.as_f64(),
    }
}

/// Languages with one number type write 2 as `2.0`.
fn number(claims: &Object, name: &str) -> Result<Option<u32>, String> {
    claim(claims, name, "a whole number, 0 or more", |value| {
        let number = numeric(value)?;
        (f64::from(number as u32) == number).then_some(number as u32)
    })
}

fn time(claims: &Object, name: &str) -> Result<Option<u64>, String> {
    claim(
        claims,
        name,
        "seconds (not milliseconds) since 1970",
        |value| {
            let seconds = numeric(value)?;
            (0.0..=LAST_SECOND as f64)
                .contains(&seconds)
                .then_some(seconds as u64)
        },
    )
}
