//! The names of the settings, each of which is a flag, a variable and a key of the file.

use clap::{Arg, ArgAction};

pub(super) struct Key {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    help: &'static str,
}

/// What a key takes, with the name that `--help` gives its value.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Switch,
    One(&'static str),
    Many(&'static str),
}

macro_rules! keys {
    ($($name:ident: $shape:expr, $help:literal;)*) => {
        &[$(Key { name: stringify!($name), shape: $shape, help: $help }),*]
    };
}

pub(super) const KEYS: &[Key] = keys! {
    listen: Shape::One("ADDR"), "The UDP address for players [default: [::]:7777, IPv4 too]";
    web: Shape::One("ADDR"), "Take WebSocket on this TCP port, and WebTransport on this UDP port";
    web_cert: Shape::One("FILE"), "Their certificate chain, as PEM [default: none, for localhost or behind a proxy]";
    web_key: Shape::One("FILE"), "Its private key, as PEM; both are read again when they change";
    web_proxy: Shape::Many("IP[/BITS]"), "A proxy whose X-Forwarded-For is believed";
    web_sockets: Shape::One("N"), "The most web sockets in all [default: 16384]";
    web_sockets_per_address: Shape::One("N"), "The most for one address [default: 256]";
    secret_file: Shape::Many("[KID=]FILE"), "A secret that signs tickets; repeat it to rotate";
    audience: Shape::One("NAME"), "Accept only tickets whose `aud` names this";
    rooms: Shape::Switch, "Let anyone make a room, which others join by its code";
    open: Shape::Switch, "Let anyone in without a ticket, for a LAN";
    workers: Shape::One("N"), "Threads that carry matches [default: one for each core]";
    record: Shape::One("DIR"), "Write a replay of each match into this directory";
    spool: Shape::One("DIR"), "Keep results here until they are delivered [default: in the state folder]";
    admin: Shape::One("ADDR"), "The TCP address for metrics, health and control";
    admin_token_file: Shape::One("FILE"), "The bearer token that allows /matches, drain, kick and end";
    webhook: Shape::One("URL"), "POST each result here";
    webhook_secret_file: Shape::Many("FILE"), "A secret that signs those requests; repeat it to rotate";
    drain_timeout: Shape::One("DURATION"), "How long a drain lets matches finish [default: 10m]";
    agones: Shape::Switch, "Work with the Agones sidecar";
    log_format: Shape::One("text|json"), "The form of the log on standard error [default: text]";
    log_level: Shape::One("FILTER"), "Such as warn or info,fsp=debug [default: RUST_LOG, or info]";
};

impl Key {
    pub(super) fn long(&self) -> String {
        self.name.replace('_', "-")
    }

    pub(super) fn flag(&self) -> Arg {
        let long: &'static str = self.long().leak();
        let flag = Arg::new(self.name).long(long).help(self.help);
        match self.shape {
            Shape::Switch => flag
                .action(ArgAction::Set)
                .num_args(0)
                .default_missing_value("true"),
            Shape::One(name) => flag.value_name(name),
            Shape::Many(name) => flag.value_name(name).action(ArgAction::Append),
        }
    }
}
