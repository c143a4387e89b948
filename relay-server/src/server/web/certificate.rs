//! The listener's certificate: the operator's, or else one of its own making.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use wtransport::Identity;
use wtransport::tls::self_signed::time::OffsetDateTime;

use super::stats::Counters;
use crate::server::shared::lock;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
const DAY: Duration = Duration::from_secs(24 * 3600);
/// Browsers take a certificate by its hash only if it is valid for at most 14 days.
const VALID_DAYS: u32 = 13;
const RENEW_AFTER_DAYS: u32 = 7;
const MAX_FILE: u64 = 1 << 20;

/// The chain, and the key.
pub(super) type PemFiles = [PathBuf; 2];

#[derive(Debug)]
pub(super) struct Certificates {
    files: Option<PemFiles>,
    current: Mutex<Current>,
}

#[derive(Debug)]
struct Current {
    key: Arc<CertifiedKey>,
    /// The hash and the time of making, if the server made it.
    own: Option<(String, SystemTime)>,
}

impl Certificates {
    pub(super) fn open(files: Option<PemFiles>) -> io::Result<Self> {
        let current = Mutex::new(files.as_ref().map_or_else(make, read)?);
        Ok(Self { files, current })
    }

    pub(super) fn are_given(&self) -> bool {
        self.files.is_some()
    }

    /// The SHA-256 hash, in hexadecimal, of a certificate that the server made.
    pub(super) fn own_hash(&self) -> Option<String> {
        lock(&self.current).own.clone().map(|(hash, _)| hash)
    }

    /// The settings of TLS for a port that speaks `protocol`.
    pub(super) fn tls(self: &Arc<Self>, protocol: &[u8]) -> io::Result<rustls::ServerConfig> {
        let mut config = rustls::ServerConfig::builder_with_provider(ciphers().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::clone(self) as _);
        config.alpn_protocols = vec![protocol.to_vec()];
        Ok(config)
    }

    /// Files that cannot be used, as when only one has been replaced so far, change nothing.
    pub(super) async fn keep_fresh(self: Arc<Self>, counters: Arc<Counters>) {
        let mut last_fault = None;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let own = Arc::clone(&self);
            let refreshed = tokio::task::spawn_blocking(move || own.refresh()).await;
            let fault = refreshed
                .ok()
                .and_then(Result::err)
                .map(|it| it.to_string());
            if let Some(fault) = fault.as_ref().filter(|_| fault != last_fault) {
                log::error!("the web certificate stays as it was: {fault}");
            }
            counters.stale_certificate.set(fault.is_some().into());
            last_fault = fault;
        }
    }

    fn refresh(&self) -> io::Result<()> {
        let made_at = lock(&self.current).own.as_ref().map(|(_, time)| *time);
        let age = made_at.and_then(|time| time.elapsed().ok());
        let next = match &self.files {
            Some(files) => read(files)?,
            None if age.is_some_and(|age| age < DAY * RENEW_AFTER_DAYS) => return Ok(()),
            None => make()?,
        };
        let mut current = lock(&self.current);
        if current.key.cert != next.key.cert {
            *current = next;
            log::info!("serving a new web certificate");
        }
        Ok(())
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&lock(&self.current).key))
    }
}

#[allow(
    deprecated,
    reason = "its successor would add a second, far larger C library"
)]
fn ciphers() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn read([chain_file, key_file]: &PemFiles) -> io::Result<Current> {
    let chain = parse(chain_file, "certificate", |pem| {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(pem)
            .collect::<Result<_, _>>()
            .ok()?;
        (!chain.is_empty()).then_some(chain)
    })?;
    let key = parse(key_file, "unencrypted private key", |pem| {
        PrivateKeyDer::from_pem_slice(pem).ok()
    })?;
    let key = CertifiedKey::from_der(chain, key, &ciphers()).map_err(|error| {
        let (key, chain) = (key_file.display(), chain_file.display());
        io::Error::other(format!(
            "{key} cannot be used as the key of the first certificate in {chain}: {error}"
        ))
    })?;
    let (key, own) = (Arc::new(key), None);
    Ok(Current { key, own })
}

/// No error quotes the file, which may hold a key.
fn parse<T>(path: &Path, what: &str, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<T> {
    let (mut pem, name) = (Vec::new(), path.display());
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE).read_to_end(&mut pem))
        .map_err(|error| io::Error::new(error.kind(), format!("cannot read {name}: {error}")))?;
    let text = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    parse(text).ok_or_else(|| io::Error::other(format!("{name} holds no {what} in PEM form")))
}

fn make() -> io::Result<Current> {
    let now = SystemTime::now();
    // It begins a day ago, for clients whose clocks are behind.
    let identity = Identity::self_signed_builder()
        .subject_alt_names(["localhost"])
        .not_before(OffsetDateTime::from(now - DAY))
        .validity_days(VALID_DAYS)
        .build()
        .map_err(io::Error::other)?;
    let certificate = &identity.certificate_chain().as_slice()[0];
    let key = PrivateKeyDer::Pkcs8(identity.private_key().secret_der().to_vec().into());
    let key = CertifiedKey::from_der(vec![certificate.der().to_vec().into()], key, &ciphers());
    Ok(Current {
        key: Arc::new(key.map_err(io::Error::other)?),
        own: Some((hex::encode(certificate.hash().as_ref()), now)),
    })
}
