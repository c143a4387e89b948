//! The `fsp` program, run as a user would run it, on loopback.

mod pipe;
mod proxy;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread;

/// A running `fsp`, which is killed if the test fails first.
struct Tool {
    child: Child,
    log: BufReader<ChildStderr>,
}

struct Exit {
    code: Option<i32>,
    output: Vec<u8>,
    log: String,
}

impl Tool {
    fn start(arguments: &[&str]) -> Self {
        Self::writing_to(Stdio::piped(), arguments)
    }

    fn writing_to(output: Stdio, arguments: &[&str]) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_fsp"))
            .args(arguments)
            .env_remove("RUST_LOG")
            .stdin(Stdio::piped())
            .stdout(output)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        Self { child, log }
    }

    /// The word that follows `phrase` in the log, once it is there.
    fn logged(&mut self, phrase: &str) -> String {
        let mut lines = (&mut self.log).lines().map(Result::unwrap);
        let found = lines
            .find_map(|line| Some(line.split_once(phrase)?.1.split_whitespace().next()?.into()));
        found.unwrap_or_else(|| panic!("it ended without saying {phrase:?}"))
    }

    /// Gives it all of `input`, and waits for its end.
    fn feed(mut self, input: &[u8]) -> Exit {
        let mut stdin = self.child.stdin.take().unwrap();
        thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            self.wait()
        })
    }

    fn wait(mut self) -> Exit {
        let (mut output, mut log) = (Vec::new(), String::new());
        if let Some(mut stdout) = self.child.stdout.take() {
            stdout.read_to_end(&mut output).unwrap();
        }
        self.log.read_to_string(&mut log).unwrap();
        Exit {
            code: self.child.wait().unwrap().code(),
            output,
            log,
        }
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Exit {
    #[track_caller]
    fn says(&self, code: i32, words: &str) {
        assert!(
            self.code == Some(code) && self.log.contains(words),
            "{:?}: {}",
            self.code,
            self.log
        );
    }
}

fn listener(options: &[&str]) -> (Tool, String) {
    let mut tool = Tool::start(&[&["listen", "127.0.0.1:0"], options].concat());
    let address = tool.logged("listening on");
    (tool, address)
}

#[test]
fn wrong_usage_exits_with_2_and_names_the_cure() {
    let run = |line: &str| Tool::start(&line.split(' ').collect::<Vec<_>>()).wait();
    run("connect 127.0.0.1").says(2, "host:port");
    run("listen 7000").says(2, "HOST:PORT");
    run("listen 127.0.0.1:0 --timeout NaN").says(2, "number of seconds");
    run("proxy --listen 127.0.0.1:0 --to 127.0.0.1:0 --link lan").says(2, "host:port");
    run("proxy --listen 127.0.0.1:0 --link 5g").says(2, "lan, wifi, lte");
}

#[test]
fn a_probe_needs_no_key_and_leaves_the_listener_waiting() {
    let (mut server, address) = listener(&[]);
    let exit = Tool::start(&["probe", &address, "--seconds", "0.2", "--json"]).wait();
    exit.says(0, "probing");
    let report: serde_json::Value = serde_json::from_slice(&exit.output).unwrap();
    assert_eq!(
        (&report["largest_datagram"], &report["pings"]),
        (&1200.into(), &10.into())
    );
    assert!(server.child.try_wait().unwrap().is_none());
}
