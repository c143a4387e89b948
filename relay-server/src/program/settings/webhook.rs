//! The webhook's settings: its URL, its secrets and the proxy that leads to it.

use std::env;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use hyper_util::client::proxy::matcher::Matcher;
use relay_server::Secret;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use super::sources::Sources;
use crate::failure::{Failure, Result};
use crate::files::{read_secret, read_text};
use crate::value::{self, Parsed};

/// The fewest bytes that Standard Webhooks allows a key.
const SHORTEST_KEY: usize = 24;

#[derive(Clone)]
pub(crate) struct WebhookSettings {
    pub(crate) url: Uri,
    /// Each signs every request.
    pub(crate) secrets: Vec<Secret>,
    pub(crate) proxy: Option<Proxy>,
}

pub(super) fn read(sources: &Sources) -> Result<Option<WebhookSettings>> {
    let Some(url) = sources.one("webhook", value::url)? else {
        return Ok(None);
    };
    let secrets = sources.many("webhook_secret_file", |text, base| secret(&base.join(text)))?;
    if secrets.is_empty() {
        return Err(sources.wrong("webhook", "it needs a webhook_secret_file to sign with"));
    }
    let proxy = proxy(&url).map_err(Failure::Usage)?;
    Ok(Some(WebhookSettings {
        url,
        secrets,
        proxy,
    }))
}

/// Standard Webhooks writes a key as `whsec_` and its base64. Any other text is the key itself.
fn secret(path: &Path) -> Parsed<Secret> {
    let text = read_text(path).unwrap_or_default();
    let Some(encoded) = text.trim().strip_prefix("whsec_") else {
        return read_secret(path);
    };
    match BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')) {
        Ok(key) if key.len() >= SHORTEST_KEY => Ok(Secret::from_key(&key)),
        _ => Err(format!(
            "the secret file {}: after `whsec_` must come the base64 of {SHORTEST_KEY} bytes or \
             more, such as `openssl rand -base64 32` prints",
            path.display()
        )),
    }
}

/// The proxy that the environment names for `url`. One that cannot be used is an error, since
/// results would otherwise go round it or never arrive.
fn proxy(url: &Uri) -> Parsed<Option<Proxy>> {
    let is_https = url.scheme_str() == Some("https");
    let own = format!("{}_proxy", url.scheme_str().unwrap_or_default());
    let named = variable(&own).or_else(|| variable("all_proxy"));
    let Some((name, text)) = named.filter(|_| !is_exempt(url)) else {
        return Ok(None);
    };
    let is_http =
        |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let cure = match Proxy::new(&text).ok().filter(is_http) {
        Some(proxy) if is_https => return Ok(Some(proxy)),
        Some(_) => "only an https:// webhook can go through a proxy; use https",
        None => "the webhook can use only an http:// or https:// proxy; name one",
    };
    Err(format!(
        "{name}: {cure}, or add the webhook's host to NO_PROXY"
    ))
}

/// Whether `NO_PROXY` covers `url`.
fn is_exempt(url: &Uri) -> bool {
    let (_, list) = variable("no_proxy").unwrap_or_default();
    let is_https = url.scheme_str() == Some("https");
    let usual_port = if is_https { 443 } else { 80 };
    let port = format!(":{}", url.port_u16().unwrap_or(usual_port));
    // The matcher knows neither `*.domain` nor `host:port`, and takes `*` for names only.
    let entries = list.split([',', ' ']).map(|entry| match entry {
        "*" => "*,0.0.0.0/0,::/0",
        _ => entry
            .trim_start_matches('*')
            .trim_end_matches(&port)
            .trim_matches(['[', ']']),
    });
    let matcher = Matcher::builder()
        .all("proxy")
        .no(entries.collect::<Vec<_>>().join(","));
    matcher.build().intercept(url).is_none()
}

/// The name and value of a variable that is set in lower case, or else in upper case.
fn variable(name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_ascii_uppercase()]
        .into_iter()
        .find_map(|name| {
            let text = env::var_os(&name)?.to_string_lossy().trim().to_owned();
            (!text.is_empty()).then_some((name, text))
        })
}
