//! The settings of the web listener.

use std::net::IpAddr;

use ipnet::IpNet;
use relay_server::Web;

use super::sources::Sources;
use crate::failure::Result;
use crate::value::{self, Parsed};

pub(crate) struct WebSettings {
    web: Web,
    sockets: usize,
}

impl WebSettings {
    /// Its sockets take at most three quarters of `open_files`, the process's limit, which leaves the
    /// rest to the admin port, replays and results.
    pub(crate) fn within(&self, open_files: u64) -> Web {
        let most = (open_files / 4 * 3).try_into().unwrap_or(usize::MAX);
        if most < self.sockets {
            log::warn!("the limit on open files leaves room for only {most} web sockets");
        }
        self.web.clone().sockets(self.sockets.min(most))
    }
}

pub(super) fn read(sources: &Sources) -> Result<Option<WebSettings>> {
    let Some(address) = sources.one("web", value::address)? else {
        return Ok(None);
    };
    let mut web = match (sources.path("web_cert")?, sources.path("web_key")?) {
        (Some(chain), Some(key)) => Web::new(address).certificate(chain, key),
        (Some(_), None) => return Err(sources.wrong("web_cert", "it needs `web_key` too")),
        (None, Some(_)) => return Err(sources.wrong("web_key", "it needs `web_cert` too")),
        (None, None) => Web::new(address),
    };
    for network in sources.many("web_proxy", |text, _| network(text))? {
        web = web.proxy(network.addr(), network.prefix_len());
    }
    if let Some(most) = sources.one("web_sockets_per_address", at_least_one)? {
        web = web.sockets_per_address(most);
    }
    let sockets = sources.one("web_sockets", at_least_one)?;
    let sockets = sockets.unwrap_or(Web::DEFAULT_SOCKETS);
    Ok(Some(WebSettings { web, sockets }))
}

fn at_least_one(text: &str) -> Parsed<usize> {
    value::count(text).map(std::num::NonZero::<usize>::get)
}

fn network(text: &str) -> Parsed<IpNet> {
    let network = (text.parse().ok()).or_else(|| Some(text.parse::<IpAddr>().ok()?.into()));
    network.ok_or_else(|| format!("{text:?} is not an IP address, or a network such as 10.0.0.0/8"))
}
