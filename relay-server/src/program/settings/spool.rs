//! Where the spool is.

use std::env;
use std::path::{self, PathBuf};

use super::sources::Sources;
use crate::failure::{Failure, Result};
use crate::files::SecretFile;

pub(crate) struct SpoolSettings {
    pub(crate) directory: PathBuf,
    /// Whether the operator named the directory.
    pub(crate) chosen: bool,
    /// The ticket secrets' files, which tell relays without a fixed port apart.
    pub(crate) secret_files: Vec<PathBuf>,
}

pub(super) fn read(sources: &Sources) -> Result<SpoolSettings> {
    let given = sources.path("spool")?;
    let chosen = given.is_some();
    let homeless = "there is no state folder for the spool; give --spool DIR";
    let directory = given.or_else(|| Some(state_folder()?.join("spool")));
    Ok(SpoolSettings {
        directory: directory.ok_or_else(|| Failure::Usage(homeless.into()))?,
        chosen,
        secret_files: sources.many("secret_file", |text, base| {
            path::absolute(SecretFile::parse(text, base).path).map_err(|error| error.to_string())
        })?,
    })
}

fn state_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|text| !text.is_empty());
    // systemd gives a list if the unit has several.
    if let Some(list) = variable("STATE_DIRECTORY") {
        return env::split_paths(&list).next();
    }
    let users = variable(if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_STATE_HOME"
    });
    // The XDG Base Directory Specification has a relative path ignored.
    let users = users.map(PathBuf::from).filter(|path| path.is_absolute());
    let users = users.or_else(|| Some(env::home_dir()?.join(".local/state")))?;
    Some(users.join("relay-server"))
}
