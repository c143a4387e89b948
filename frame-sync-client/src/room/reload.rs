//! In a browser: keeps a member's token through a reload, so that the page gets its place back.
//!
//! The token is in `sessionStorage` only between two pages. A duplicated tab is given a copy of that
//! storage, and must be another player.

use std::cell::RefCell;

use frame_sync_proto::internal::RelayName;
use wasm_bindgen::prelude::*;
use web_sys::Storage;

use super::session::RoomSession;

thread_local! {
    /// The items to store when the page goes: a token for each room that it has been in.
    static KEPT: RefCell<Vec<(String, u128)>> = const { RefCell::new(Vec::new()) };
}

/// Gives a new session the token that the last page of this tab had in its room, if there is one.
pub(super) fn resume(mut session: RoomSession) -> RoomSession {
    if let Some((code, relays, token)) = session.identity()
        && let Some(earlier) = take(&item_name(&code, relays))
    {
        *token = earlier.to_be_bytes();
        keep(&mut session);
    }
    session
}

/// Has the session's token be left for the next page.
pub(super) fn keep(session: &mut RoomSession) {
    let Some((code, relays, token)) = session.identity() else {
        return;
    };
    let name = item_name(&code, relays);
    KEPT.with_borrow_mut(|kept| {
        if let Some(window) = web_sys::window().filter(|_| kept.is_empty()) {
            let listener = Closure::<dyn Fn()>::new(store).into_js_value();
            let _ = window.add_event_listener_with_callback("pagehide", listener.unchecked_ref());
        }
        kept.retain(|(old, _)| *old != name);
        kept.push((name, u128::from_be_bytes(*token)));
    });
}

/// It names the relays, since a link may choose those, and no other is to be shown the token.
fn item_name(code: &str, relays: &[RelayName]) -> String {
    let urls = relays.iter().filter_map(|relay| relay.url.as_deref());
    urls.fold(format!("frame-sync {code}"), |name, url| name + " " + url)
}

fn store() {
    let Some(storage) = storage() else { return };
    KEPT.with_borrow(|kept| {
        for (name, token) in kept {
            // If it is full, the next page enters as a newcomer.
            let _ = storage.set_item(name, &format!("{token:x}"));
        }
    });
}

fn take(name: &str) -> Option<u128> {
    let storage = storage()?;
    let text = storage.get_item(name).ok()??;
    storage.remove_item(name).ok()?;
    u128::from_str_radix(&text, 16).ok()
}

/// A worker has none, and a browser may refuse it.
fn storage() -> Option<Storage> {
    web_sys::window()?.session_storage().ok()?
}
