use super::*;

const SECRET: &str = "0123456789abcdef0123456789abcdef";

fn key_file(name: &str, contents: impl AsRef<[u8]>) -> String {
    let path = format!("{}/{name}.key", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, contents).unwrap();
    path
}

fn exchange(server: Tool, client: Tool, down: &[u8], up: &[u8]) {
    let (server, client) = thread::scope(|scope| {
        let client = scope.spawn(|| client.feed(up));
        (server.feed(down), client.join().unwrap())
    });
    server.says(0, "");
    client.says(0, "");
    assert!(server.output == up && client.output == down);
}

#[test]
fn both_inputs_cross_a_lossy_proxy() {
    let (server, address) = listener(&[]);
    let mut proxy = Tool::start(&[
        "proxy",
        "--listen",
        "127.0.0.1:0",
        "--to",
        &address,
        "--link",
        "wifi",
    ]);
    let client = Tool::start(&["connect", &proxy.logged("listening on")]);
    let data: Vec<u8> = (0..150_000_u32).flat_map(u32::to_le_bytes).collect();
    exchange(server, client, &data[1..], &data);
}

#[test]
fn empty_inputs_end_at_once() {
    let (server, address) = listener(&[]);
    exchange(server, Tool::start(&["connect", &address]), b"", b"");
}

#[test]
fn only_the_right_key_gets_in_however_its_file_was_saved() {
    let (server, address) = listener(&["--key-file", &key_file("unix", format!("{SECRET}\n"))]);
    let connect = |key: String| Tool::start(&["connect", &address, "--key-file", &key]);
    let keyless = Tool::start(&["connect", &address]);
    connect(key_file("other", SECRET.to_uppercase()))
        .wait()
        .says(1, "wrong key");
    keyless.wait().says(1, "wrong key");
    let windows = format!("\u{feff} {SECRET}\r\n");
    exchange(
        server,
        connect(key_file("windows", &windows)),
        b"down",
        b"up",
    );

    let wide = |unit: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(unit));
    for bytes in [wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        let (server, address) = listener(&["--key-file", &key_file("plain", SECRET)]);
        let client = Tool::start(&["connect", &address, "--key-file", &key_file("utf16", bytes)]);
        exchange(server, client, b"down", b"up");
    }
}

#[test]
#[cfg(unix)]
fn a_key_file_that_others_can_read_is_named() {
    use std::os::unix::fs::PermissionsExt;
    let path = key_file("shared", SECRET);
    // The tool cannot bind this address, and so ends once it has read the key.
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let taken = socket.local_addr().unwrap().to_string();
    for (mode, is_named) in [(0o600, false), (0o640, true), (0o604, true)] {
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        let exit = Tool::start(&["listen", &taken, "--key-file", &path]).wait();
        assert_eq!(exit.log.contains("shared.key"), is_named, "{}", exit.log);
    }
}

#[test]
fn a_bad_key_file_says_what_is_wrong() {
    let run = |key: &str| Tool::start(&["listen", "127.0.0.1:0", "--key-file", key]).wait();
    run(&key_file("short", "hunter2\n")).says(1, "has 7 bytes of text but needs 32");
    run(&key_file("binary", [0xFF; 32])).says(1, "not UTF-8 text");
    run(&key_file("wide", b"a\0".repeat(32))).says(1, "not UTF-8 text");
    run(&key_file("lines", format!("{SECRET}\n{SECRET}"))).says(1, "more than one line");
    run(&key_file("huge", SECRET.repeat(3000))).says(1, "has over 65536 bytes");
    run("no-such-file").says(1, "cannot read the key file");
}

#[test]
fn the_survivor_of_a_kill_says_why_it_failed() {
    let (mut server, address) = listener(&["--timeout", "2"]);
    let mut client = Tool::start(&["connect", &address]);
    server.logged("connected to");
    client.logged("connected to");
    drop(client);
    server.wait().says(1, "timed out");
}

#[test]
fn output_that_cannot_be_written_fails_both_sides() {
    let (mut server, address) = listener(&[]);
    server.child.stdout = None;
    Tool::start(&["connect", &address])
        .feed(b"hello")
        .says(1, "cannot write to standard output");
    server.wait().says(1, "cannot write to standard output");
}

/// The input fits in the listener's buffers, so all of it is acknowledged and none is refused.
#[test]
fn a_sender_waits_for_the_far_reader_and_fails_if_that_dies() {
    let (mut server, address) = listener(&[]);
    server.child.stdin = None;
    let mut client = Tool::start(&["connect", &address]);
    let mut input = client.child.stdin.take().unwrap();
    input.write_all(&[1; 500_000]).unwrap();
    drop(input);
    thread::sleep(std::time::Duration::from_millis(500));
    assert!(client.child.try_wait().unwrap().is_none());
    server.child.stdout = None;
    client.wait().says(1, "cannot write to standard output");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_at_the_far_end_fails_the_sender() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let mut server = Tool::writing_to(full.into(), &["listen", "127.0.0.1:0"]);
    server.child.stdin = None;
    Tool::start(&["connect", &server.logged("listening on")])
        .feed(b"hello")
        .says(1, "No space left");
}

#[test]
fn a_listener_beyond_loopback_needs_a_key_or_a_flag() {
    for address in ["0.0.0.0:0", "[::]:0", "192.0.2.1:0"] {
        Tool::start(&["listen", address]).wait().says(2, "--no-key");
    }
    Tool::start(&["listen", "0.0.0.0:0", "--no-key"]).logged("listening on");
    Tool::start(&["listen", "0.0.0.0:0", "--no-key", "--key-file", "key"])
        .wait()
        .says(2, "cannot be used with");
}
