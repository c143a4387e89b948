//! The routes of the admin listener.

use std::sync::Arc;

use hyper::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::header::{CONTENT_LENGTH, CONTENT_SECURITY_POLICY, TRANSFER_ENCODING};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use relay_server::{AdminError, Frame, Seat, Secret};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::service::Service;
use super::{metrics, ui};
use crate::text::one_line;
use crate::value;

const VIEWS: [&str; 5] = ["/metrics", "/healthz", "/readyz", "/matches", "/ui"];
const ACTIONS: [&str; 3] = ["/drain", "/kick", "/end"];

pub(super) struct Admin {
    pub(super) service: Arc<Service>,
    pub(super) token: Option<Secret>,
}

/// A status other than 200, and its cause.
struct Rejection(StatusCode, String);

impl From<AdminError> for Rejection {
    fn from(error: AdminError) -> Self {
        let status = match error {
            AdminError::Unresponsive | AdminError::Uncommitted => StatusCode::SERVICE_UNAVAILABLE,
            AdminError::Ended => StatusCode::CONFLICT,
            _ => StatusCode::NOT_FOUND,
        };
        Self(status, error.to_string())
    }
}

impl Admin {
    pub(super) fn handle(&self, request: &Parts) -> Response<String> {
        self.route(request)
            .unwrap_or_else(|Rejection(status, cause)| {
                // A browser cannot send the token for a page. This one holds no data, and asks for it.
                let is_page = request.uri.path() == "/ui" && status == StatusCode::UNAUTHORIZED;
                let mut response = match is_page {
                    true => page(),
                    false => json_response(&json!({ "error": cause })),
                };
                *response.status_mut() = status;
                let header = match status {
                    StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
                    StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, method_for(request.uri.path()))),
                    _ => None,
                };
                let header = header.map(|(name, text)| (name, HeaderValue::from_static(text)));
                response.headers_mut().extend(header);
                response
            })
    }

    fn route(&self, request: &Parts) -> Result<Response<String>, Rejection> {
        let path = request.uri.path();
        if let (&Method::GET, Some(show)) = (&request.method, ui::answer_to(path)) {
            self.authorize(request)?;
            return self.look(show, Query::of(request)?);
        }
        match request.method {
            Method::GET | Method::HEAD if path == "/matches" => {
                self.authorize(request)?;
                Ok(json_response(&json!(self.service.server.matches())))
            }
            Method::GET | Method::HEAD if path == "/ui" => self.authorize(request).map(|()| page()),
            Method::GET | Method::HEAD if VIEWS.contains(&path) => self.view(path),
            Method::POST if ACTIONS.contains(&path) => {
                self.authorize(request)?;
                self.act(path, Query::of(request)?)
            }
            _ if VIEWS.contains(&path) || ACTIONS.contains(&path) => {
                let cure = format!("use {}", method_for(path));
                Err(Rejection(StatusCode::METHOD_NOT_ALLOWED, cure))
            }
            _ => {
                let (views, actions) = (VIEWS.join(", "), ACTIONS.join(", "));
                let cure = format!("there are GET {views} and POST {actions}");
                Err(Rejection(StatusCode::NOT_FOUND, cure))
            }
        }
    }

    fn view(&self, path: &str) -> Result<Response<String>, Rejection> {
        let server = &self.service.server;
        let unavailable =
            |cause: &str| Err(Rejection(StatusCode::SERVICE_UNAVAILABLE, cause.into()));
        match path {
            "/metrics" => Ok(response(
                metrics::CONTENT_TYPE,
                metrics::render(&self.service),
            )),
            _ if !self.service.is_healthy() => unavailable("a worker is stuck"),
            "/readyz" if self.service.is_draining() => unavailable("the relay is draining"),
            "/readyz" if server.stats().overloaded => unavailable("the relay is overloaded"),
            _ => Ok(json_response(&json!({ "ok": true }))),
        }
    }

    /// What the viewer's page asks for.
    fn look(&self, show: ui::Answer, query: Query<'_>) -> Result<Response<String>, Rejection> {
        let match_id = query.required("match", |text| Ok(text.to_owned()))?;
        let from = Frame(query.optional("from", value::count)?.unwrap_or(u32::MAX));
        let inspection = self.service.server.inspect(&match_id, from)?;
        Ok(response("application/json", show(&inspection)))
    }

    fn act(&self, path: &str, query: Query<'_>) -> Result<Response<String>, Rejection> {
        if path == "/drain" {
            query.has_only(&["timeout"])?;
            let timeout = query.optional("timeout", value::duration)?;
            let left = self.service.drain(timeout, "an admin's request");
            return Ok(json_response(
                &json!({ "ok": true, "seconds_left": left.as_secs() }),
            ));
        }
        let match_id = query.required("match", |text| Ok(text.to_owned()))?;
        if path == "/kick" {
            query.has_only(&["match", "seat"])?;
            let seat = query.required("seat", value::count)?;
            self.service.server.kick(&match_id, Seat(seat))?;
            log::info!("match" = match_id, seat; "an admin kicked a seat");
        } else {
            query.has_only(&["match"])?;
            self.service.server.end(&match_id)?;
            log::info!("match" = match_id; "an admin ended a match");
        }
        Ok(json_response(&json!({ "ok": true })))
    }

    fn authorize(&self, request: &Parts) -> Result<(), Rejection> {
        let Some(token) = &self.token else {
            let cure = "this needs a token; start the relay with --admin-token-file";
            return Err(Rejection(StatusCode::FORBIDDEN, cure.into()));
        };
        let header = request.headers.get(AUTHORIZATION);
        let given =
            header.and_then(|header| str::from_utf8(header.as_bytes()).ok()?.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // MACs have one length, so the time that this takes tells nothing of the token's.
        let mac = |secret: &Secret| secret.sign(b"admin token");
        match given.and_then(|(_, text)| Secret::from_text(text).ok()) {
            Some(given) if mac(&given).ct_eq(&mac(token)).into() => Ok(()),
            _ => {
                log::warn!(path = request.uri.path(); "an admin request lacks the right token");
                let cure = "send the admin token as `Authorization: Bearer TOKEN`";
                Err(Rejection(StatusCode::UNAUTHORIZED, cure.into()))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    fn of(request: &'a Parts) -> Result<Self, Rejection> {
        let length = request.headers.get(CONTENT_LENGTH);
        if length.is_some_and(|n| n != "0") || request.headers.contains_key(TRANSFER_ENCODING) {
            let cure = "an order has no body; put its parameters in the query";
            return Err(Rejection(StatusCode::BAD_REQUEST, cure.into()));
        }
        Ok(Self(request.uri.query().unwrap_or_default()))
    }

    /// An order cannot be undone, so one with a mistyped parameter is not carried out.
    fn has_only(self, known: &[&str]) -> Result<(), Rejection> {
        let mut names = form_urlencoded::parse(self.0.as_bytes()).map(|(name, _)| name);
        let Some(name) = names.find(|name| !known.contains(&name.as_ref())) else {
            return Ok(());
        };
        let cure = format!("this order takes `{}`, not `{name}`", known.join("` and `"));
        Err(Rejection(StatusCode::BAD_REQUEST, cure))
    }

    fn optional<T>(
        self,
        name: &str,
        parse: fn(&str) -> value::Parsed<T>,
    ) -> Result<Option<T>, Rejection> {
        let mut found = form_urlencoded::parse(self.0.as_bytes()).filter(|(key, _)| key == name);
        let parsed = match (found.next(), found.next()) {
            (_, Some(_)) => Err("it is given more than once; send one order for each".into()),
            (first, None) => first.map(|(_, text)| parse(&text)).transpose(),
        };
        parsed.map_err(|problem| Rejection(StatusCode::BAD_REQUEST, format!("`{name}`: {problem}")))
    }

    fn required<T>(self, name: &str, parse: fn(&str) -> value::Parsed<T>) -> Result<T, Rejection> {
        let missing = || Rejection(StatusCode::BAD_REQUEST, format!("the query lacks `{name}`"));
        self.optional(name, parse)?.ok_or_else(missing)
    }
}

fn method_for(path: &str) -> &'static str {
    if ACTIONS.contains(&path) {
        "POST"
    } else {
        "GET"
    }
}

fn page() -> Response<String> {
    let mut page = response("text/html; charset=utf-8", ui::PAGE.into());
    let policy = HeaderValue::from_static(ui::CONTENT_SECURITY_POLICY);
    page.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    page
}

fn json_response(body: &Value) -> Response<String> {
    response("application/json", one_line(&body.to_string()) + "\n")
}

fn response(content_type: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
