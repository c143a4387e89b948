//! Flags, variables, the TOML file and secret files.

use std::os::unix::fs::PermissionsExt;

use relay_server::{RefusalKind, Secret};

use super::Home;
use crate::players::{Players, SECRET, secret, ticket};

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}"
        .encode_utf16()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect()
}

/// `text` as various editors and shells save it.
fn as_saved(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("{text}\n").replace('\n', "\r\n");
    let untidy = format!("\n \n  {} \t\n\n", text.replace('\n', "  \n\n\t"));
    [
        utf16(&windows),
        format!("\u{feff}{windows}").into(),
        windows.into(),
        untidy.into(),
        text.replace('\n', "\r").into(),
    ]
}

#[test]
fn files_work_as_people_save_them_and_paths_start_at_the_config_file() {
    let config = "secret_file = 'key'\nadmin = '127.0.0.1:0'\n[limits]\nmatches = 7";
    for (config, key) in as_saved(config).into_iter().zip(as_saved(SECRET)) {
        let home = Home::new()
            .with("etc/relay.toml", config)
            .with("etc/key", key);
        let relay = home.serve("serve --config etc/relay.toml");
        assert_eq!(relay.metric("relay_match_limit"), 7.0);
        Players::duel(relay.address, "saved");
    }
}

#[test]
fn flags_win_over_variables_and_those_over_the_file() {
    for (words, limit) in [
        (
            "RELAY_CONFIG=relay.toml RELAY_PORT=tcp://kubernetes serve",
            1.0,
        ),
        ("RELAY_LIMIT_MATCHES=2 serve --config relay.toml", 2.0),
        (
            "RELAY_LIMIT_MATCHES=2 serve --config relay.toml --limit matches=3",
            3.0,
        ),
    ] {
        let config = "open = true\nadmin = '127.0.0.1:0'\nlog_level = 'off'\nlimits.matches = 1";
        let relay = Home::new().with("relay.toml", config).serve(words);
        assert_eq!(relay.metric("relay_match_limit"), limit);
    }
}

#[test]
fn variables_work_with_stray_spaces_and_commas() {
    let home = Home::new().with("relay.toml", "admin = '127.0.0.1:0'");
    let relay = home.serve_with("serve", |command| {
        command.envs([
            ("RELAY_CONFIG", "relay.toml\r"),
            ("RELAY_RECORD", " \r"),
            ("RELAY_SECRET_FILE", " v2 = secret, \r"),
            ("RELAY_LOG_LEVEL", "warn, relay_server = info,\r"),
        ])
    });
    let named = secret().with_id("v2");
    Players::holding([ticket(&named, &[relay.address], "untidy", 0, 1)]).exchange();
    relay.home.logged("match started");
    assert_eq!(relay.metric("relay_matches_started_total"), 1.0);
}

#[test]
fn a_setting_without_effect_is_warned_of_and_those_of_kubernetes_are_not() {
    let mut relay = Home::new().serve(&format!(
        "RELAY_SECRET={SECRET} RELAY_PORT=7777 RELAY_ADMIN_PORT=tcp://pod RELAY_SERVICE_HOST=pod \
         RELAY_PORT_7777_UDP_PORT=7777 serve --secret-file secret --webhook-secret-file secret"
    ));
    let log = relay.stop().err;
    let warnings = log.lines().filter_map(|line| line.split_once("WARN  "));
    let mut warnings: Vec<_> = warnings.map(|(_, text)| text).collect();
    warnings.sort_unstable();
    assert_eq!(
        warnings,
        [
            "--webhook-secret-file has no effect without `webhook`",
            "RELAY_PORT is ignored: there is no such setting",
            "RELAY_SECRET is ignored: there is no such setting",
        ]
    );
}

#[test]
fn each_secret_file_that_others_can_read_is_named() {
    let home = Home::new()
        .with("token", SECRET)
        .with("hook", SECRET)
        .with("v2", SECRET);
    for (file, mode) in [("v2", 0o644), ("token", 0o640), ("hook", 0o604)] {
        std::fs::set_permissions(home.path(file), PermissionsExt::from_mode(mode)).unwrap();
    }
    let mut relay = home.serve(
        "serve --secret-file secret --secret-file new=v2 --admin-token-file token \
         --webhook-secret-file hook",
    );
    let log = relay.stop().err;
    let named = log.split("can read the secret file ").skip(1);
    let named: Vec<_> = named.filter_map(|rest| rest.split(';').next()).collect();
    assert_eq!(named, ["v2", "token", "hook"]);
}

#[test]
fn sighup_does_not_seem_to_close_an_open_relay() {
    let home = Home::new().with("relay.toml", "open = true");
    let relay = home.serve("serve --config relay.toml");
    std::fs::write(relay.home.path("relay.toml"), "secret_file = 'secret'").unwrap();
    relay.signal("HUP");
    relay.home.logged("it stays open until a restart");
}

#[test]
fn the_example_config_works() {
    let config = include_str!("../../../deploy/relay.toml");
    let home = Home::new()
        .with("relay.toml", config)
        .with("ticket.secret", SECRET);
    let relay = home.serve("serve --config relay.toml --admin 127.0.0.1:0");
    assert_eq!(relay.metric("relay_match_limit"), 1000.0);
}

#[test]
fn a_wrong_setting_is_named_as_it_was_written() {
    for (words, message) in [
        ("serve", "give --secret-file"),
        (
            "serve --open --secret-file secret",
            "--open: an open relay takes no",
        ),
        (
            "serve --open --workers 2",
            "--workers: an open relay has one",
        ),
        (
            "RELAY_WORKERS=many serve",
            "RELAY_WORKERS: \"many\" is not a whole number",
        ),
        (
            "RELAY_LIMIT_MACHES=1 serve",
            "RELAY_LIMIT_MACHES: there is no such key",
        ),
        ("serve --listen 7777", "--listen: "),
        (
            "serve --drain-timeout 30",
            "--drain-timeout: \"30\" is not a duration",
        ),
        ("serve --log-level inof", "--log-level: \"inof\" is not"),
        (
            "serve --limit seats=500",
            "`seats` is 500, but must be from 1 to 128",
        ),
        (
            "serve --limit memory_bytes=4.096",
            "--limit memory_bytes: \"4.096\" is not a size",
        ),
        (
            "serve --secret-file secret --secret-file secret",
            "--secret-file: tickets could not",
        ),
        (
            "serve --open --webhook results",
            "--webhook: it is not a URL",
        ),
        (
            "serve --open --webhook http://127.0.0.1:80800/",
            "--webhook: its port is not",
        ),
        ("serve --config gone", "the config file gone: No such file"),
        (
            "RELAY_ADMIN_TOKEN_FILE=gone serve --open",
            "RELAY_ADMIN_TOKEN_FILE: the secret file gone: No such",
        ),
    ] {
        let ran = Home::new().run(words);
        assert!(
            ran.code == 2 && ran.err.contains(message),
            "{words}: {}",
            ran.err
        );
    }
}

#[test]
fn a_wrong_file_is_named_with_its_key_and_no_secret_is_shown() {
    for (config, message) in [
        (
            "workers\u{a0}= 2",
            "the line has \\u{a0}, which is not ASCII",
        ),
        ("wokers = 2", "`wokers` in relay.toml: there is no such key"),
        (
            "workers = [1, 2]",
            "`workers` in relay.toml: it takes one value",
        ),
        ("[limits]\nrecord = 'replays'", "put it above [limits]"),
        ("workers = 1.5", "`workers` in relay.toml: it must be text"),
        (
            "[limits]\nsilence = 15",
            "`limits.silence` in relay.toml: \"15\" is not a duration",
        ),
        (
            "\n\nlisten = 127.0.0.1:0",
            "`listen` in relay.toml, line 3: ",
        ),
        ("record = \"C:\\Users\"", "`record` in relay.toml, line 1: "),
        (
            &format!("secret = '{SECRET}'"),
            "`secret` in relay.toml: there is no",
        ),
        (
            &format!("secret_file = {SECRET}"),
            "`secret_file` in relay.toml, line 1",
        ),
        (
            &format!("secret_file = '{SECRET}'"),
            "looks like the secret itself",
        ),
        (
            "secret_file = 'missing'",
            "`secret_file` in relay.toml: the secret file missing: No such file",
        ),
        (
            "secret_file = 'short'",
            "the secret file short: the secret has 5 bytes",
        ),
        (
            "secret_file = 'binary'",
            "the secret file binary: it is not UTF-8 text",
        ),
        (
            "secret_file = 'wrapped'",
            "the secret file wrapped: it has several lines",
        ),
    ] {
        let home = Home::new()
            .with("short", "short\n")
            .with("binary", [0x80; 32]);
        let home = home
            .with("wrapped", format!("{SECRET}\r\n{SECRET}"))
            .with("relay.toml", config);
        let ran = home.run("serve --config relay.toml");
        assert!(
            ran.code == 2 && ran.err.contains(message),
            "{config}: {}",
            ran.err
        );
        assert!(!ran.err.contains(SECRET));
    }
}

#[test]
fn sighup_adds_a_secret_under_a_running_match_and_a_bad_file_changes_nothing() {
    let next = "the secret that comes after the first one";
    let home = Home::new()
        .with("next", next)
        .with("relay.toml", "secret_file = 'secret'");
    let relay = home.serve("serve --config relay.toml --workers 2 --admin 127.0.0.1:0");
    let mut duel = Players::duel(relay.address, "running");
    let joins =
        |secret: &Secret, id| Players::holding([ticket(secret, &[relay.address], id, 0, 1)]);
    let next = Secret::from_text(next).unwrap().with_id("v2");
    assert_eq!(joins(&next, "early").refusal(0), RefusalKind::WrongKey);
    assert!(relay.metric("relay_wrong_keys_total") > 0.0);

    for (files, outcome) in [
        ("'secret', 'v2=next'", "secrets reloaded"),
        ("'gone'", "the secrets stay"),
    ] {
        std::fs::write(
            relay.home.path("relay.toml"),
            format!("secret_file = [{files}]\nadmin_token_file = 'not read again'"),
        )
        .unwrap();
        relay.signal("HUP");
        relay.home.logged(outcome);
    }
    joins(&next, "new").exchange();
    joins(&secret(), "old").exchange();
    duel.exchange();
}
