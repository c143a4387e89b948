//! The `relay-server` program, run as an operator runs it.

mod admin;
mod backend;
mod compatibility;
mod desyncs;
mod exit;
mod killed;
mod output;
mod payouts;
mod settings;
mod spool;
mod tools;
mod webhook;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;
use tempfile::TempDir;

use crate::players::{SECRET, wait_for};

const PROGRAM: &str = env!("CARGO_BIN_EXE_relay-server");

/// The directory that the program runs in. Its file `secret` holds [`SECRET`], and
/// `state` is the user's state folder.
struct Home(TempDir);

/// What a run of the program that has ended left behind.
struct Ran {
    code: i32,
    out: String,
    err: String,
}

/// `relay-server serve`, on loopback.
struct Serving {
    home: Home,
    child: Reaped,
    address: SocketAddr,
}

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("secret", SECRET)
    }

    fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), contents).unwrap();
        fs::set_permissions(self.path(file), fs::Permissions::from_mode(0o600)).unwrap();
        self
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// The lines that have been written whole.
    fn read(&self, file: &str) -> String {
        let text = fs::read_to_string(self.path(file)).unwrap();
        text[..text.rfind('\n').map_or(0, |end| end + 1)].to_owned()
    }

    /// As in a shell, words such as `RELAY_OPEN=1` in front are variables.
    fn command(&self, words: &str) -> Command {
        self.set_up(Command::new(PROGRAM), words)
    }

    fn set_up(&self, mut command: Command, words: &str) -> Command {
        command
            .env_clear()
            .current_dir(self.0.path())
            .env("XDG_STATE_HOME", self.path("state"))
            .env("RELAY_LISTEN", "127.0.0.1:0");
        let mut words = words.split_whitespace().peekable();
        while let Some(variable) = words.next_if(|word| word.contains('=')) {
            command.envs(variable.split_once('='));
        }
        let [out, err] = ["out", "err"].map(|name| File::create(self.path(name)).unwrap());
        command.args(words).stdout(out).stderr(err);
        command
    }

    fn run(&self, words: &str) -> Ran {
        let mut child = Reaped(self.command(words).spawn().unwrap());
        self.outcome(&mut child.0)
    }

    fn outcome(&self, child: &mut Child) -> Ran {
        let code = wait_for(|| child.try_wait().unwrap()).code().unwrap();
        Ran {
            code,
            out: self.read("out"),
            err: self.read("err"),
        }
    }

    fn serve(self, words: &str) -> Serving {
        self.serve_with(words, |command| command)
    }

    fn serve_with(self, words: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Serving {
        let child = adjust(&mut self.command(words)).spawn();
        self.serving(Reaped(child.unwrap()))
    }

    /// Serves from a shell that has run `prelude`, such as `ulimit -n 64`.
    fn serve_after(self, prelude: &str, words: &str) -> Serving {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{prelude}; exec \"$0\" \"$@\""), PROGRAM]);
        let child = self.set_up(shell, words).spawn();
        self.serving(Reaped(child.unwrap()))
    }

    fn serving(self, child: Reaped) -> Serving {
        Serving {
            address: self.listener("relay"),
            home: self,
            child,
        }
    }

    /// The rest of the first line of the log that holds `text`.
    #[track_caller]
    fn logged(&self, text: &str) -> String {
        wait_for(|| {
            Some(
                self.read("err")
                    .split_once(text)?
                    .1
                    .lines()
                    .next()?
                    .to_owned(),
            )
        })
    }

    fn listener(&self, who: &str) -> SocketAddr {
        let rest = self.logged(&format!("{who} listening on "));
        rest.split([' ', '"']).next().unwrap().parse().unwrap()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the program's log:\n{}", self.read("err"));
        }
    }
}

/// A process that does not outlive its test.
struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Serving {
    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Sends SIGKILL, unless it has exited.
    fn kill(self) -> Home {
        drop(self.child);
        self.home
    }

    #[track_caller]
    fn await_metric(&self, series: &str, is_right: impl Fn(f64) -> bool) {
        wait_for(|| is_right(self.metric(series)).then_some(()));
    }

    fn exited(&mut self) -> Ran {
        self.exited_with(0)
    }

    fn exited_with(&mut self, code: i32) -> Ran {
        let ran = self.home.outcome(&mut self.child.0);
        assert_eq!(ran.code, code);
        ran
    }

    fn stop(&mut self) -> Ran {
        self.signal("TERM");
        self.exited()
    }

    /// Makes a request such as `GET /healthz`, and gives the status and the body.
    fn ask(&self, request: &str, token: Option<&str>) -> (u16, String) {
        let header = token.map_or(String::new(), |token| {
            format!("Authorization: Bearer {token}\r\n")
        });
        self.send(&format!(
            "{request} HTTP/1.1\r\nHost: relay\r\n{header}\r\n"
        ))
    }

    fn send(&self, request: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.home.listener("admin")).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (
            head.split(' ').nth(1).unwrap().parse().unwrap(),
            body.to_owned(),
        )
    }

    fn metric(&self, series: &str) -> f64 {
        let (_, page) = self.ask("GET /metrics", None);
        let value = page
            .lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value
            .unwrap_or_else(|| panic!("no {series} in {page}"))
            .parse()
            .unwrap()
    }
}

fn json(text: &str) -> Value {
    text.parse()
        .unwrap_or_else(|error| panic!("{error}: {text}"))
}
