//! One request to the backend, signed as Standard Webhooks describes.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use relay_server::Secret;
use ureq::Agent;
use ureq::http::header::{AUTHORIZATION, RETRY_AFTER};
use ureq::http::{HeaderMap, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::settings::WebhookSettings;

/// Standard Webhooks recommends 15 to 30 s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Endpoint {
    url: Uri,
    secrets: Vec<Secret>,
    agent: Agent,
}

/// Why a request did not deliver its result.
#[derive(Default)]
pub(super) struct Failure {
    pub(super) cause: String,
    pub(super) status: Option<StatusCode>,
    pub(super) retry_after: Option<Duration>,
}

impl Endpoint {
    pub(super) fn new(
        WebhookSettings {
            url,
            secrets,
            proxy,
        }: WebhookSettings,
    ) -> Self {
        #[allow(
            deprecated,
            reason = "its successor would add a second, far larger C library"
        )]
        let ciphers = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(ciphers.into())
            .root_certs(if url.scheme_str() == Some("https") {
                roots()
            } else {
                RootCerts::from([])
            });
        if let Some(proxy) = &proxy {
            log::info!(
                "the webhook goes through the proxy {}:{}",
                proxy.host(),
                proxy.port()
            );
        }
        let config = Agent::config_builder()
            .proxy(proxy)
            .timeout_global(Some(REQUEST_TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("relay-server/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        let agent = config.build().into();
        Self {
            url,
            secrets,
            agent,
        }
    }

    pub(super) fn post(&self, id: &str, body: &str) -> Result<(), Failure> {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let signed = format!("{id}.{now}.{body}");
        let sign = |secret: &Secret| {
            format!(
                "v1,{}",
                BASE64_STANDARD.encode(secret.sign(signed.as_bytes()))
            )
        };
        let signatures: Vec<_> = self.secrets.iter().map(sign).collect();
        let mut request = self
            .agent
            .post(&self.url)
            .content_type("application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signatures.join(" "));
        if let Some(credentials) = basic_credentials(&self.url) {
            request = request.header(AUTHORIZATION, credentials);
        }
        let response = request.send(body).map_err(|error| Failure {
            cause: with_cure(error.to_string()),
            ..Failure::default()
        })?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(Failure {
                cause: format!("it answered {status}"),
                status: Some(status),
                retry_after: retry_after(response.headers(), SystemTime::now()),
            }),
        }
    }
}

/// The URL's user and password, which the HTTP client would send still percent-encoded.
fn basic_credentials(url: &Uri) -> Option<String> {
    let (userinfo, _) = url.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    Some(format!("Basic {}", BASE64_STANDARD.encode(pair)))
}

/// RFC 9110, section 10.2.3: seconds, or a date.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        httpdate::parse_http_date(text)
            .ok()?
            .duration_since(now)
            .ok()
    };
    text.parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
}

fn with_cure(cause: String) -> String {
    let cure = if cause.contains("CaUsedAsEndEntity") {
        "the backend's certificate is marked as an authority's; make it again with `openssl req \
         -x509 -addext basicConstraints=critical,CA:FALSE -addext subjectAltName=DNS:HOST`"
    } else if cause.contains("UnknownIssuer") {
        "name the backend's certificate, or its authority's, in SSL_CERT_FILE"
    } else if cause.contains("not valid for") {
        "the certificate needs the webhook's host as a subjectAltName"
    } else {
        return cause;
    };
    format!("{cause}; {cure}")
}

/// The system's certificate authorities, or those that `SSL_CERT_FILE` names.
fn roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    if found.is_empty() {
        log::error!("https will fail: no certificate authorities are installed; set SSL_CERT_FILE");
    }
    RootCerts::from(
        found
            .iter()
            .map(|der| ureq::tls::Certificate::from_der(der).to_owned()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = UNIX_EPOCH + Duration::from_secs(60);
        for (text, seconds) in [
            ("120", Some(120)),
            ("Thu, 01 Jan 1970 00:03:00 GMT", Some(120)),
            ("Thu, 01 Jan 1970 00:00:00 GMT", None),
            ("-1", None),
        ] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now), seconds.map(Duration::from_secs));
        }
    }
}
