//! Gives the shared library a name, which programs then record in place of its path, and aligns it
//! for Android.

use std::env::var;

fn main() {
    // `install` sets it, since only an install tree has a file of the versioned name.
    println!("cargo::rerun-if-env-changed=FRAME_SYNC_SONAME");
    let name = |plain: &str| var("FRAME_SYNC_SONAME").unwrap_or_else(|_| plain.into());
    let is = |key: &str, value: &str| var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_VENDOR", "apple") {
        let name = name("libframe_sync.dylib");
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/{name}");
    } else if is("CARGO_CFG_TARGET_FAMILY", "unix") {
        let name = name("libframe_sync.so");
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{name}");
    }
    if is("CARGO_CFG_TARGET_OS", "android") {
        // Devices with 16 KB pages load no library that is aligned to less, which NDKs before r28 do.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,max-page-size=16384");
    }
}
