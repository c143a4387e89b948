//! The TCP port: TLS if there is a certificate, and then one HTTP request, which is either for a
//! WebSocket or for the certificate's hash.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper::{HeaderMap, Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::admission::Permit;
use super::config::Web;
use super::context::{Context, HANDSHAKE_TIMEOUT, canonical};
use super::websocket;
use crate::server::shared::lock;

/// A browser sends its cookies for the host along.
const MAX_REQUEST: usize = 16 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(super) fn listen(
    listener: std::net::TcpListener,
    context: Arc<Context>,
) -> io::Result<impl Future<Output = ()>> {
    let listener = TcpListener::from_std(listener)?;
    let tls = TlsAcceptor::from(Arc::new(context.certificates.tls(b"http/1.1")?));
    let tls = context.certificates.are_given().then_some(tls);
    Ok(async move {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => take(stream, canonical(peer), &tls, &context),
                Err(error) => {
                    log::warn!("the web listener cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    })
}

fn take(stream: TcpStream, peer: SocketAddr, tls: &Option<TlsAcceptor>, context: &Arc<Context>) {
    let client = Some(peer.ip()).filter(|ip| !context.config.is_proxy(*ip));
    let Some(permit) = context.admission.admit(Instant::now(), client) else {
        log::debug!("refusing a socket of {peer}: a limit is reached");
        return context.counters.refused.up();
    };
    let (strangers, players) = (&context.strangers, context.players.clone());
    let (tls, context, settled) = (tls.clone(), Arc::clone(context), permit.settled());
    let mut life = Box::pin(async move {
        let visit = Visit {
            context: &context,
            permit: &permit,
            peer,
            upgrade: Mutex::default(),
        };
        tokio::select! {
            () = visit.run(stream, tls) => {}
            () = permit.evicted() => context.counters.expired.up(),
        }
    });
    strangers.spawn(async move {
        tokio::select! {
            () = &mut life => {}
            () = settled => drop(players.spawn(life)),
        }
    });
}

/// One TCP connection.
struct Visit<'a> {
    context: &'a Context,
    permit: &'a Permit,
    peer: SocketAddr,
    /// The client and its stream, once a WebSocket has been granted.
    upgrade: Mutex<Option<(SocketAddr, OnUpgrade)>>,
}

impl Visit<'_> {
    async fn run(&self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        // Boxed, so that its state is not kept for the socket's life.
        let handshake = Box::pin(self.handshake(stream, tls));
        let outcome = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await;
        match outcome.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(Some((client, stream))) => {
                websocket::run(self.context, self.permit, client, stream).await;
            }
            Ok(None) => {}
            Err(error) => {
                log::debug!("the web handshake of {} failed: {error}", self.peer);
                self.context.counters.failed_handshakes.up();
            }
        }
    }

    async fn handshake(
        &self,
        stream: TcpStream,
        tls: Option<TlsAcceptor>,
    ) -> io::Result<Option<(SocketAddr, Upgraded)>> {
        stream.set_nodelay(true)?;
        match tls {
            Some(tls) => self.serve(tls.accept(stream).await?).await?,
            None => self.serve(stream).await?,
        }
        let Some((client, upgrade)) = lock(&self.upgrade).take() else {
            return Ok(None);
        };
        Ok(Some((client, upgrade.await.map_err(io::Error::other)?)))
    }

    async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> io::Result<()> {
        let answer = |request| std::future::ready(Ok::<_, Infallible>(self.answer(request)));
        let connection = http1::Builder::new()
            .max_buf_size(MAX_REQUEST)
            .serve_connection(TokioIo::new(stream), service_fn(answer));
        connection.with_upgrades().await.map_err(io::Error::other)
    }

    fn answer(&self, mut request: Request<Incoming>) -> Response<String> {
        let client = client_of(&self.context.config, self.peer.ip(), request.headers());
        if !self.permit.assign(Instant::now(), client) {
            self.context.counters.refused.up();
            return last(
                StatusCode::TOO_MANY_REQUESTS,
                "this address has too many sockets\n",
            );
        }
        if let Ok(response) = create_response_with_body(&request, String::new) {
            let client = SocketAddr::new(client, self.peer.port());
            *lock(&self.upgrade) = Some((client, hyper::upgrade::on(&mut request)));
            return response;
        }
        if request.method() != Method::GET || !request.uri().path().ends_with("/certificate") {
            return last(
                StatusCode::BAD_REQUEST,
                "this is a relay; ask for a WebSocket\n",
            );
        }
        match self.context.certificates.own_hash() {
            Some(hash) => last(StatusCode::OK, &format!("{{\"sha256\":\"{hash}\"}}")),
            None => last(
                StatusCode::NOT_FOUND,
                "this relay's certificate needs no hash\n",
            ),
        }
    }
}

/// A response that any page may read, and that ends the connection.
fn last(status: StatusCode, body: &str) -> Response<String> {
    let mut response = Response::new(body.to_owned());
    *response.status_mut() = status;
    let kind = if status.is_success() {
        "application/json"
    } else {
        "text/plain"
    };
    for (name, value) in [
        (header::CONTENT_TYPE, kind),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONNECTION, "close"),
    ] {
        (response.headers_mut()).insert(name, header::HeaderValue::from_static(value));
    }
    response
}

/// Each proxy appends its own peer to `X-Forwarded-For`, and what stands before that is the peer's
/// word. So the list is followed from its end for as long as trusted proxies speak.
fn client_of(config: &Web, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().rev();
    let mut entries = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let parse = |entry| {
        let text = std::str::from_utf8(entry).ok()?.trim();
        (text.parse().ok()).or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip()))
    };
    let mut client = peer;
    while config.is_proxy(client)
        && let Some(earlier) = entries.next().and_then(parse)
    {
        client = earlier.to_canonical();
    }
    client
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_proxy_names_the_client() {
        let direct = Web::new(([127, 0, 0, 1], 0).into());
        let proxied = direct.clone().proxy([10, 0, 0, 0].into(), 8);
        let client = |config, peer: &str, lines: &[&str]| {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("x-forwarded-for", line.parse().unwrap());
            }
            client_of(config, peer.parse().unwrap(), &headers).to_string()
        };
        assert_eq!(client(&direct, "10.0.0.1", &["192.0.2.1"]), "10.0.0.1");
        assert_eq!(client(&proxied, "192.0.2.9", &["192.0.2.1"]), "192.0.2.9");
        for (lines, expected) in [
            (&["192.0.2.1"][..], "192.0.2.1"),
            (&["192.0.2.7, 192.0.2.1"], "192.0.2.1"),
            (&["192.0.2.7", "192.0.2.1:5000, 10.0.0.2"], "192.0.2.1"),
            (&["2001:db8::1"], "2001:db8::1"),
            (&["192.0.2.7, unknown"], "10.0.0.1"),
            (&[], "10.0.0.1"),
        ] {
            assert_eq!(client(&proxied, "10.0.0.1", lines), expected);
        }
    }
}
