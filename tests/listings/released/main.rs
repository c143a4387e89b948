//! The Rust listings of release 0.1.0's manual, amid what their pages take for granted. They are
//! only compiled, and change only by an upgrade step that `CHANGELOG.md` names.

#![allow(warnings, clippy::all, dead_code, non_local_definitions, unused)]

include!("listings.rs");
