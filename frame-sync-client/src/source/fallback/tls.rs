//! TLS for `https` URLs.

use std::io;
use std::sync::{Arc, LazyLock};

use mio::net::TcpStream;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

/// It trusts Mozilla's roots, since phones do not show theirs, and the system's, since an office's
/// firewall may have its own.
static CONFIG: LazyLock<Result<Arc<ClientConfig>, rustls::Error>> = LazyLock::new(|| {
    let mut roots = RootCertStore::from_iter(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(
        deprecated,
        reason = "its successor would add a second, far larger C library"
    )]
    let ciphers = rustls::crypto::ring::default_provider();
    let config = ClientConfig::builder_with_provider(ciphers.into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config))
});

pub(super) fn wrap(
    stream: TcpStream,
    host: &str,
) -> io::Result<StreamOwned<ClientConnection, TcpStream>> {
    let name = host.to_owned().try_into().map_err(io::Error::other)?;
    let connection = CONFIG
        .clone()
        .and_then(|config| ClientConnection::new(config, name));
    Ok(StreamOwned::new(
        connection.map_err(io::Error::other)?,
        stream,
    ))
}
