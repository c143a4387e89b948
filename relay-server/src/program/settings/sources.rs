//! Gathers settings from a TOML file, the environment and flags. The later of these wins.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches};

use super::keys::{KEYS, Key, Shape};
use super::limits;
use crate::failure::{Failure, Result};
use crate::files::{SecretFile, read_text};
use crate::value::Parsed;

/// What the name of a limit begins with, among the other keys.
pub(super) const LIMITS: &str = "limits.";

/// The flags of `serve`. Its keys are listed once, in [`KEYS`].
#[derive(Clone)]
pub(crate) struct Flags(ArgMatches);

impl clap::Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let config = Arg::new("config").long("config").value_name("FILE");
        let config = config.env("RELAY_CONFIG").hide_env(true);
        let limit = Arg::new("limit").long("limit").value_name("NAME=VALUE");
        let limit = limit.action(ArgAction::Append);
        command
            .args(KEYS.iter().map(Key::flag))
            .arg(limit.help("Change one of the limits below"))
            .arg(config.help("A TOML file of settings"))
            .after_help(format!(
                "Each option is also a variable (RELAY_DRAIN_TIMEOUT, RELAY_LIMIT_MATCHES) and a key \
                 of the file\n(drain_timeout, and matches under [limits]). Flags win, then \
                 variables.\n\nLimits, with their defaults:\n{}",
                limits::help()
            ))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        self.0 = matches.clone();
        Ok(())
    }
}

/// A key's values as they were written.
struct Given {
    values: Vec<String>,
    /// The flag, the variable, or the key with its file.
    origin: String,
    /// Where a relative path starts.
    base: PathBuf,
}

/// The settings that were given, not yet parsed.
#[derive(Default)]
pub(super) struct Sources {
    given: BTreeMap<String, Given>,
    pub(super) unknown_variables: Vec<String>,
}

impl Sources {
    pub(super) fn gather(Flags(flags): &Flags) -> Result<Self> {
        let mut sources = Self::default();
        let config = flags.get_one::<String>("config").map(|path| path.trim());
        if let Some(path) = config.filter(|path| !path.is_empty()) {
            sources.read_file(Path::new(path))?;
        }
        sources.read_environment()?;
        sources.read_flags(flags)?;
        Ok(sources)
    }

    pub(super) fn many<T>(
        &self,
        key: &str,
        parse: impl Fn(&str, &Path) -> Parsed<T>,
    ) -> Result<Vec<T>> {
        let Some(given) = self.given.get(key) else {
            return Ok(Vec::new());
        };
        let values = given.values.iter().map(|text| match text.trim() {
            "" => Err("it is empty".into()),
            text => parse(text, &given.base),
        });
        let values = values.collect::<Parsed<_>>();
        values.map_err(|problem| self.wrong(key, &problem))
    }

    pub(super) fn one<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>> {
        Ok(self.many(key, |text, _| parse(text))?.pop())
    }

    pub(super) fn path(&self, key: &str) -> Result<Option<PathBuf>> {
        Ok(self.paths(key)?.pop())
    }

    pub(super) fn paths(&self, key: &str) -> Result<Vec<PathBuf>> {
        self.many(key, |text, base| Ok(base.join(text)))
    }

    pub(super) fn secret_files(&self) -> Result<Vec<SecretFile>> {
        self.many("secret_file", |text, base| {
            Ok(SecretFile::parse(text, base))
        })
    }

    /// How the user wrote `key`, if at all.
    pub(super) fn origin(&self, key: &str) -> Option<&str> {
        self.given.get(key).map(|given| given.origin.as_str())
    }

    /// A failure that names `key` as the user wrote it.
    pub(super) fn wrong(&self, key: &str, problem: &str) -> Failure {
        let origin = self.origin(key).unwrap_or(key);
        Failure::Usage(format!("{origin}: {problem}"))
    }

    fn give(&mut self, key: &str, values: Vec<String>, origin: String, base: &Path) -> Result<()> {
        let (shape, known): (_, Vec<_>) = match key.strip_prefix(LIMITS) {
            Some(name) => {
                let found = limits::names().find(|known| *known == name);
                (found.map(|_| Shape::One("")), limits::names().collect())
            }
            None => {
                let found = KEYS.iter().find(|known| known.name == key);
                let names = KEYS.iter().map(|known| known.name).chain(["[limits]"]);
                (found.map(|key| key.shape), names.collect())
            }
        };
        let is_misplaced = |name| KEYS.iter().any(|known| known.name == name);
        let problem = match shape {
            None if key.strip_prefix(LIMITS).is_some_and(is_misplaced) => {
                "it is not a limit; in a file, put it above [limits]".into()
            }
            None => format!("there is no such key; there are {}", known.join(", ")),
            Some(Shape::One(_) | Shape::Switch) if values.len() != 1 => "it takes one value".into(),
            Some(_) => {
                let given = Given {
                    values,
                    origin,
                    base: base.into(),
                };
                self.given.insert(key.into(), given);
                return Ok(());
            }
        };
        Err(Failure::Usage(format!("{origin}: {problem}")))
    }

    fn read_flags(&mut self, flags: &ArgMatches) -> Result<()> {
        for key in KEYS {
            if let Some(values) = flags.get_many::<String>(key.name) {
                let origin = format!("--{}", key.long());
                self.give(key.name, values.cloned().collect(), origin, Path::new(""))?;
            }
        }
        for limit in flags.get_many::<String>("limit").into_iter().flatten() {
            let (name, value) = limit.split_once('=').unwrap_or((limit, ""));
            let key = format!("{LIMITS}{}", name.trim().replace('-', "_"));
            let origin = format!("--limit {name}");
            self.give(&key, vec![value.into()], origin, Path::new(""))?;
        }
        Ok(())
    }

    /// An unknown variable is no error, since the environment is shared with other programs.
    fn read_environment(&mut self) -> Result<()> {
        let variables = env::vars_os();
        for (variable, text) in variables.filter(|(_, t)| !t.to_string_lossy().trim().is_empty()) {
            let variable = variable.to_string_lossy().into_owned();
            let Some(name) = variable.strip_prefix("RELAY_").map(str::to_ascii_lowercase) else {
                continue;
            };
            let shape = KEYS
                .iter()
                .find(|key| key.name == name)
                .map(|key| key.shape);
            let key = match name.strip_prefix("limit_") {
                Some(limit) => format!("{LIMITS}{limit}"),
                None if shape.is_some() => name,
                None if name == "config" || is_from_kubernetes(&variable, &text) => continue,
                None => {
                    self.unknown_variables.push(variable);
                    continue;
                }
            };
            let text = text.into_string();
            let text = text.map_err(|_| Failure::Usage(format!("{variable}: it is not UTF-8")))?;
            let values = match shape {
                Some(Shape::Many(_)) => {
                    let values = text.split(',').filter(|value| !value.trim().is_empty());
                    values.map(str::to_owned).collect()
                }
                _ => vec![text],
            };
            self.give(&key, values, variable, Path::new(""))?;
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path) -> Result<()> {
        let file = path.display();
        let text = read_text(path);
        let text =
            text.map_err(|error| Failure::Usage(format!("the config file {file}: {error}")))?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let table = text.parse::<toml::Table>();
        let table = table.map_err(|error| Failure::Usage(syntax_error(path, &text, &error)))?;
        let pairs = table.into_iter().flat_map(|(key, value)| match value {
            toml::Value::Table(inner) => {
                let named = |(name, value)| (format!("{key}.{name}"), value);
                inner.into_iter().map(named).collect()
            }
            value => vec![(key, value)],
        });
        for (key, value) in pairs {
            let origin = format!("`{}` in {file}", key.escape_debug());
            let values = match value {
                toml::Value::Array(values) => values.into_iter().map(scalar).collect(),
                value => scalar(value).map(|text| vec![text]),
            };
            let problem = "it must be text, a whole number, or true or false";
            let values = values.ok_or_else(|| Failure::Usage(format!("{origin}: {problem}")))?;
            self.give(&key, values, origin, path.parent().unwrap_or(Path::new("")))?;
        }
        Ok(())
    }
}

/// Kubernetes sets these in every pod, for each service whose name begins with `relay`.
fn is_from_kubernetes(variable: &str, text: &OsStr) -> bool {
    let is_link = variable.ends_with("_PORT") && text.to_string_lossy().contains("://");
    is_link || variable.contains("_SERVICE_") || variable.contains("_PORT_")
}

fn scalar(value: toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// Names the line and its key. The parser's own message quotes the line, which may hold a secret.
fn syntax_error(path: &Path, text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start));
    let line = before.unwrap_or_default().matches('\n').count();
    let faulty = text.lines().nth(line).unwrap_or_default();
    let pasted = faulty.chars().find(|c| !c.is_ascii());
    let pasted = pasted.map_or(String::new(), |c| {
        format!("; the line has {}, which is not ASCII", c.escape_unicode())
    });
    let key = faulty.split_once('=');
    let key = key.map(|(key, _)| key.trim()).filter(|key| key.len() < 32);
    let key = key.map_or(String::new(), |key| format!("`{}` in ", key.escape_debug()));
    let (file, line) = (path.display(), line + 1);
    format!("{key}{file}, line {line}: {}{pasted}", error.message())
}
