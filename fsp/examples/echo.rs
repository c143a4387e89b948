//! An echo server and its client, with the blocking API.
//!
//! ```text
//! cargo run --example echo                            # both, in one process
//! cargo run --example echo -- server 127.0.0.1:7000
//! cargo run --example echo -- client 127.0.0.1:7000   # echoes the lines that you type
//! ```

use std::error::Error;
use std::{env, io, process, thread};

use fsp::{Channel, Config, Connection, Credentials, Keyless, Listener};

fn serve(listener: Listener) -> Result<(), fsp::OpenError> {
    eprintln!("listening on {}", listener.local_addr());
    loop {
        let connection = listener.accept()?;
        thread::spawn(move || {
            while let Ok(message) = connection.recv(Channel::URGENT) {
                if connection.send(Channel::URGENT, &message).is_err() {
                    break;
                }
            }
        });
    }
}

fn call(
    address: &str,
    lines: impl Iterator<Item = io::Result<String>>,
) -> Result<(), Box<dyn Error>> {
    let connection = Connection::connect(address, &Credentials::keyless(), Config::default())?;
    for line in lines {
        connection.send(Channel::URGENT, line?.as_bytes())?;
        let echo = connection.recv(Channel::URGENT)?;
        println!("{}", String::from_utf8_lossy(&echo));
    }
    Ok(connection.close(0, "done")?)
}

fn run(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    // Keyless is encrypted but unauthenticated. Give both sides a `Key` to authenticate them.
    let listen = |address| Listener::bind(address, Keyless, Config::default());
    match *arguments {
        ["server", address] => Ok(serve(listen(address)?)?),
        ["client", address] => call(address, io::stdin().lines()),
        [] => {
            let listener = listen("127.0.0.1:0")?;
            let address = listener.local_addr().to_string();
            thread::spawn(|| serve(listener));
            call(&address, [Ok("hello".into())].into_iter())
        }
        _ => Err("usage: echo [server ADDR | client ADDR]".into()),
    }
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let Err(error) = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        eprintln!("{error}");
        process::exit(1);
    }
}
