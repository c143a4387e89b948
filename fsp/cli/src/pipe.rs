//! `fsp listen` and `fsp connect`: standard input and output over one connection.
//!
//! Each side sends its input on the first bulk channel, and then an empty message for its end. When
//! it has written out all that came before the peer's end, it sends a receipt: an empty message on
//! the first urgent channel. A side that has given and got a receipt closes with code 0.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam_channel::Sender;
use fsp::{
    Cause, Channel, Config, Connection, Credentials, Disconnect, Keyless, Listener, TransferError,
};

use crate::error::Result;
use crate::key_file;

const CHUNK: usize = 64 << 10;
const FINISHED: u16 = 0;
const FAILED: u16 = 1;
/// How often the main thread looks for an interruption, and for the receipt.
const POLL_INTERVAL: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A secret that both sides share: one line of 32 bytes or more
    #[arg(long, value_name = "F")]
    key_file: Option<PathBuf>,
    /// Use no key, so that whoever connects first is the peer. Listening beyond loopback needs
    /// this or --key-file
    #[arg(long, conflicts_with = "key_file")]
    no_key: bool,
    /// Give up when the peer has been silent for this many seconds
    #[arg(long, value_name = "S", default_value = "15", value_parser = crate::values::seconds)]
    timeout: Duration,
}

impl Options {
    /// Whether a listener at `address` would take any stranger, without having been told to.
    pub(crate) fn exposes(&self, address: SocketAddr) -> bool {
        self.key_file.is_none() && !self.no_key && !address.ip().to_canonical().is_loopback()
    }

    fn config(&self) -> Config {
        Config::default().timeout(self.timeout)
    }

    fn announce(&self, connection: &Connection) {
        let note = if self.key_file.is_some() {
            ""
        } else {
            ", unauthenticated (no --key-file)"
        };
        log::info!("connected to {}{note}", connection.peer_addr());
    }
}

pub(crate) fn listen(address: SocketAddr, options: &Options) -> Result {
    let listener = match &options.key_file {
        Some(path) => Listener::bind(address, key_file::read(path)?, options.config()),
        None => Listener::bind(address, Keyless, options.config()),
    }?;
    log::info!("listening on {}", listener.local_addr());
    let connection = listener.accept()?;
    drop(listener);
    options.announce(&connection);
    pipe(connection)
}

pub(crate) fn connect(address: &str, options: &Options) -> Result {
    let credentials = match &options.key_file {
        Some(path) => Credentials::new(b"fsp", key_file::read(path)?),
        None => Credentials::keyless(),
    };
    let connection = Connection::connect(address, &credentials, options.config())
        .map_err(|error| format!("cannot connect to {address}: {error}"))?;
    options.announce(&connection);
    pipe(connection)
}

enum Progress {
    InputRead,
    OutputEnded,
    Closed(Disconnect),
}

type Reports = Sender<Result<Progress>>;

fn pipe(connection: Connection) -> Result {
    let interrupted = crate::signals::interruption()?;
    let connection = Arc::new(connection);
    let (reports, progress) = crossbeam_channel::unbounded();
    for work in [send_input, write_output] {
        let (connection, reports) = (Arc::clone(&connection), reports.clone());
        // Not joined: either may be stuck for good in a read or a write.
        thread::spawn(move || {
            if let Err(error) = work(&connection, &reports) {
                let _ = reports.send(Err(error));
            }
        });
    }
    supervise(&connection, &progress, &interrupted).inspect_err(|error| {
        connection.abort(FAILED, &error.to_string());
        // Only to let the abort leave; `error` is the one to report.
        let _ = connection.close_timeout(FAILED, "", Duration::from_secs(1));
    })
}

fn supervise(
    connection: &Connection,
    progress: &crossbeam_channel::Receiver<Result<Progress>>,
    interrupted: &AtomicBool,
) -> Result {
    let (mut input_read, mut output_ended, mut has_receipt) = (false, false, false);
    while !interrupted.load(Ordering::Relaxed) {
        let report = progress.recv_timeout(POLL_INTERVAL).ok().transpose()?;
        has_receipt |= connection.try_recv(Channel::URGENT).is_ok();
        match report {
            Some(Progress::InputRead) => input_read = true,
            Some(Progress::OutputEnded) => {
                output_ended = true;
                // If the connection has ended, `Progress::Closed` says why.
                let _ = connection.try_send(Channel::URGENT, &[]);
            }
            Some(Progress::Closed(end)) => {
                return judge(&end, input_read, output_ended, has_receipt);
            }
            None => {}
        }
        if has_receipt && output_ended {
            // Begins the close. Its outcome comes as `Progress::Closed`.
            let _ = connection.close_timeout(FINISHED, "finished", Duration::ZERO);
        }
    }
    Err("interrupted".into())
}

/// A close with code 0 stands for the peer's end and, if all reached it, for its receipt.
fn judge(end: &Disconnect, input_read: bool, output_ended: bool, has_receipt: bool) -> Result {
    let peer_finished = matches!(end.cause(), Cause::Peer { code: FINISHED, .. });
    if !(has_receipt || peer_finished && input_read && end.delivered()) {
        Err(format!("the peer did not confirm that it wrote all the input: {end:#}").into())
    } else if !(output_ended || peer_finished) {
        Err(format!("the peer did not finish: {end:#}").into())
    } else {
        Ok(())
    }
}

fn send_input(connection: &Connection, reports: &Reports) -> Result {
    let (mut input, mut chunk) = (io::stdin().lock(), vec![0; CHUNK]);
    loop {
        let len = match input.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.map_err(|error| format!("cannot read standard input: {error}"))?,
        };
        if len == 0 {
            // Said first, since the peer's close may answer the empty message at once.
            reports.send(Ok(Progress::InputRead))?;
        }
        match connection.send(Channel::BULK, &chunk[..len]) {
            Ok(()) if len > 0 => {}
            Ok(()) => return Ok(()),
            // The other thread reports that, once it has written what did arrive.
            Err(TransferError::Closed(_)) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
    }
}

/// Standard output as a file, which reports every error, and can be synced.
fn output_file() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    copy.map(File::from)
}

/// A network file system may tell of a full disk only when it is synced.
fn sync(output: &File) -> io::Result<()> {
    match output.metadata() {
        Ok(metadata) if metadata.is_file() => output.sync_data(),
        _ => Ok(()),
    }
}

fn write_output(connection: &Connection, reports: &Reports) -> Result {
    let unwritable = |error| format!("cannot write to standard output: {error}");
    let mut output = output_file().map_err(unwritable)?;
    loop {
        match connection.recv(Channel::BULK) {
            Ok(chunk) if chunk.is_empty() => {
                sync(&output).map_err(unwritable)?;
                reports.send(Ok(Progress::OutputEnded))?;
            }
            Ok(chunk) => output.write_all(&chunk).map_err(unwritable)?,
            Err(TransferError::Closed(end)) => return Ok(reports.send(Ok(Progress::Closed(end)))?),
            Err(error) => return Err(error.into()),
        }
    }
}
