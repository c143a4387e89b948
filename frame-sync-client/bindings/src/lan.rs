//! Finding and hosting games on the local network.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::fork::{Process, free_own};
use crate::memory::{FscText, Loans, Out, create, text};
use crate::status::{EMPTY, FscStatus, Result, guard, required};

/// Keeps a list of the games on the local network.
pub struct FscBrowser {
    browser: browsing::Browser,
    games: Vec<FscLanGame>,
    loans: Loans,
    process: Process,
}

/// An open relay inside this process, announced on the local network.
pub struct FscHost {
    host: hosting::Host,
    address: FscText,
    _loans: Loans,
    process: Process,
}

/// A game that a host announces. Anyone on the network can write its texts.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscLanGame {
    /// Tells hosts of one name apart, and stays the same while the host runs.
    pub id: FscText,
    /// The name to show.
    pub name: FscText,
    /// What the host adds, such as the map.
    pub info: FscText,
    /// The `relay` to give to `fsc_client_join_open`.
    pub address: FscText,
}

/// Starts looking for hosts that announce `game`, by mDNS. It needs the feature `lan`. Free the
/// browser with `fsc_browser_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_browser_new(
    game: *const c_char,
    out: Option<&mut MaybeUninit<*mut FscBrowser>>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            // SAFETY: the header's rules.
            let game = unsafe { text(game, "game") }?;
            Ok(FscBrowser {
                browser: browsing::start(game)?,
                games: Vec::new(),
                loans: Loans::default(),
                process: Process::current(),
            })
        })
    })
}

/// Ends the browser's threads and frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_browser_free(browser: Option<Box<FscBrowser>>) {
    free_own(browser, |browser| browser.process);
}

/// Gives one of the games, which are sorted by name. The list and its texts stay as they are until
/// index 0 is next asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_browser_game(
    browser: Option<&mut FscBrowser>,
    index: usize,
    out: *mut FscLanGame,
    size: usize,
) -> FscStatus {
    guard(|| {
        let browser = required(browser, "browser")?;
        browser.process.check()?;
        // SAFETY: the header's rules.
        let out = unsafe { Out::new(out, size) }?;
        if index == 0 {
            browser.games = browsing::games(&browser.browser, browser.loans.recall());
        }
        out.put(*browser.games.get(index).ok_or(EMPTY)?)
    })
}

/// Starts a relay that anyone on the network may join, and announces it to the browsers of `game`
/// under `name`. Each text may have 200 bytes. A `port` of 0 stands for 7777, or any other if that
/// is taken. It needs the feature `lan-host`. Free the host with `fsc_host_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_host_start(
    game: *const c_char,
    name: *const c_char,
    info: *const c_char,
    port: u16,
    out: Option<&mut MaybeUninit<*mut FscHost>>,
) -> FscStatus {
    guard(|| {
        create(out, || {
            // SAFETY: the header's rules.
            let texts = unsafe {
                [
                    text(game, "game")?,
                    text(name, "name")?,
                    text(info, "info")?,
                ]
            };
            let (host, address) = hosting::start(texts, port)?;
            let mut loans = Loans::default();
            Ok(FscHost {
                host,
                address: loans.text(&address),
                _loans: loans,
                process: Process::current(),
            })
        })
    })
}

/// Stops the relay, which ends its matches, and frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_host_free(host: Option<Box<FscHost>>) {
    free_own(host, |host| host.process);
}

/// Gives the address at which the host's own player joins. It lasts as long as the host.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_host_address(
    host: Option<&FscHost>,
    out: Option<&mut MaybeUninit<FscText>>,
) -> FscStatus {
    guard(|| {
        required(out, "out")?.write(required(host, "host")?.address);
        Ok(())
    })
}

/// Changes the `info` that browsers see.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsc_host_set_info(
    host: Option<&mut FscHost>,
    info: *const c_char,
) -> FscStatus {
    guard(|| {
        let host = required(host, "host")?;
        host.process.check()?;
        // SAFETY: the header's rules.
        hosting::set_info(&mut host.host, unsafe { text(info, "info") }?)
    })
}

#[cfg(feature = "lan")]
mod browsing {
    pub(super) use frame_sync_client::lan::Browser;
    use frame_sync_client::lan::Game;

    use super::{FscLanGame, Loans, Result};

    pub(super) fn start(game: &str) -> Result<Browser> {
        Ok(Browser::new(game)?)
    }

    pub(super) fn games(browser: &Browser, loans: &mut Loans) -> Vec<FscLanGame> {
        let describe = |game: &Game| FscLanGame {
            id: loans.text(game.id()),
            name: loans.text(game.name()),
            info: loans.text(game.info()),
            address: loans.text(&game.address().to_string()),
        };
        browser.games().iter().map(describe).collect()
    }
}

#[cfg(not(feature = "lan"))]
mod browsing {
    use super::{FscLanGame, Loans, Result};

    pub(super) enum Browser {}

    pub(super) fn start(_: &str) -> Result<Browser> {
        crate::status::built_without("lan")
    }

    pub(super) fn games(browser: &Browser, _: &mut Loans) -> Vec<FscLanGame> {
        match *browser {}
    }
}

#[cfg(feature = "lan-host")]
mod hosting {
    pub(super) use relay_server::lan::Host;
    use relay_server::lan::Listing;

    use super::Result;

    pub(super) fn start([game, name, info]: [&str; 3], port: u16) -> Result<(Host, String)> {
        let listing = Listing::new(game, name).info(info);
        let host = match port {
            0 => Host::start(listing),
            _ => Host::start_with(listing, port, relay_server::Config::open()),
        }?;
        let address = host.local_address().to_string();
        Ok((host, address))
    }

    pub(super) fn set_info(host: &mut Host, info: &str) -> Result {
        Ok(host.set_info(info)?)
    }
}

#[cfg(not(feature = "lan-host"))]
mod hosting {
    use super::Result;

    pub(super) enum Host {}

    pub(super) fn start(_: [&str; 3], _: u16) -> Result<(Host, String)> {
        crate::status::built_without("lan-host")
    }

    pub(super) fn set_info(host: &mut Host, _: &str) -> Result {
        match *host {}
    }
}
