//! The names that the manual gives operators' files, scripts and dashboards.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Home, Serving, json};
use crate::players::{Players, SECRET};

/// Requires that every name under `[section]` of the golden list is still there.
#[track_caller]
fn assert_kept(section: &str, present: impl IntoIterator<Item = impl Into<String>>) {
    let present: BTreeSet<String> = present.into_iter().map(Into::into).collect();
    let golden = include_str!("golden.txt");
    let (_, rest) = golden.split_once(&format!("[{section}]")).unwrap();
    let kept = rest
        .split_whitespace()
        .take_while(|name| !name.starts_with('['));
    let lost: Vec<_> = kept.filter(|name| !present.contains(*name)).collect();
    assert!(lost.is_empty(), "{section} has lost {lost:?}");
}

/// Every key at any depth, as in `reports.seat`.
fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| {
                let inner = keys(value)
                    .into_iter()
                    .map(move |inner| format!("{key}.{inner}"));
                inner.chain([key.clone()])
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// Every metric with its type, as in `players:gauge`.
fn metrics(relay: &Serving) -> Vec<String> {
    let page = relay.ask("GET /metrics", None).1;
    let families = page
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE relay_"));
    families.map(|family| family.replace(' ', ":")).collect()
}

#[test]
fn every_flag_is_kept() {
    for command in ["serve", "ticket", "replay inspect", "replay export"] {
        let help = Home::new().run(&format!("{command} --help")).out;
        assert_kept(command, help.split_whitespace());
    }
}

#[test]
fn a_config_file_with_every_key_still_works() {
    let home = Home::new().with("relay.toml", include_str!("golden.toml"));
    let mut relay = home
        .with("other", SECRET.repeat(2))
        .serve("serve --config relay.toml");
    assert_eq!(relay.metric("relay_match_limit"), 10.0);
    assert_kept("webhook metrics", metrics(&relay));
    relay.stop();
}

#[test]
fn every_metric_and_every_key_of_a_result_is_kept() {
    let mut relay = Home::new()
        .serve("serve --secret-file secret --admin 127.0.0.1:0 --admin-token-file secret");
    let mut duel = Players::duel(relay.address, "m");
    assert_kept("metrics", metrics(&relay));
    duel.finish();
    drop(duel);

    let result = json(&relay.stop().out);
    assert_kept("result", keys(&result));
}
