//! Cuts the Rust listings out of the manual. The second of `lan.md` becomes `lan-2.rs`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let (readme, docs) = ("../../README.md", "../../docs");
    println!("cargo::rerun-if-changed={readme}\ncargo::rerun-if-changed={docs}");
    let mut pages = vec![PathBuf::from(readme)];
    for entry in fs::read_dir(docs)? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.extension().is_some_and(|ending| ending == "md"));

    let out = env::var("OUT_DIR")?;
    for page in pages {
        let (text, stem) = (
            fs::read_to_string(&page)?,
            page.file_stem().unwrap_or_default(),
        );
        for (rest, number) in text.split("```rust").skip(1).zip(1..) {
            let name = format!("{}-{number}", stem.display());
            if !include_str!("src/lib.rs").contains(&format!("listing!({name:?})")) {
                println!("cargo::error=give the listing {name} its surroundings in src/lib.rs");
            }
            let (code, _) = rest.split_once("```").ok_or("a listing does not end")?;
            fs::write(Path::new(&out).join(name + ".rs"), format!("{{{code}}}"))?;
        }
    }
    Ok(())
}
