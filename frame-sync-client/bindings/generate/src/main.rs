//! Writes the C header and the C# declarations from the library's source. With `--check` it writes
//! nothing, and fails if the committed files differ.

mod csharp;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use cbindgen::{Builder, Config};

const COMMAND: &str = "cargo run --manifest-path frame-sync-client/bindings/generate/Cargo.toml";

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let check = arguments == ["--check"];
    if !check && !arguments.is_empty() {
        eprintln!("usage: {COMMAND} [-- --check]");
        return Ok(ExitCode::from(2));
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut status = ExitCode::SUCCESS;
    for (name, text) in files(&root)? {
        let path = root.join(name);
        if !check {
            fs::write(path, text)?;
        } else if fs::read_to_string(path).ok() != Some(text) {
            eprintln!("{name} is out of date; run: {COMMAND}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn files(root: &Path) -> Result<[(&'static str, String); 3], Box<dyn Error>> {
    let mut config = Config::from_file(root.join("generate/cbindgen.toml"))?;
    // The include guard is written here, since the inline functions must stand inside it.
    let rules = include_str!("../header.h");
    config.header = Some(format!(
        "{rules}\n#ifndef FRAME_SYNC_H\n#define FRAME_SYNC_H"
    ));
    config.trailer = Some(include_str!("../seats.h").trim().into());
    let builder = Builder::new().with_config(config);
    let bindings = builder.with_src(root.join("src/lib.rs")).generate()?;
    let mut header = Vec::new();
    bindings.write(&mut header);
    Ok([
        ("include/frame_sync.h", String::from_utf8(header)?),
        ("unity/Runtime/Native.g.cs", csharp::declarations(&bindings)),
        ("unity/Runtime/Kinds.g.cs", csharp::enums(&bindings)),
    ])
}
