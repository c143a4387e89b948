//! The viewer: its page, and the JSON that the page asks for. All of this runs on the admin
//! listener's threads, and none on a worker.

use frame_sync_proto::internal::{Entry, MAX_DESCRIPTION, Undescribed, entries};
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use relay_server::{Description, Frame, Inspection};
use serde_json::{Value, json};

use crate::difference::{self, Difference};
use crate::replay::describe;

pub(super) const PAGE: &str = concat!(
    include_str!("page.html"),
    "<style>\n",
    include_str!("style.css"),
    "</style>\n<script>\n'use strict';\n",
    include_str!("elements.js"),
    include_str!("tree.js"),
    include_str!("seats.js"),
    include_str!("match.js"),
    include_str!("main.js"),
    "</script>\n",
);

/// The page loads nothing from elsewhere, and the browser refuses to turn any string into markup.
pub(super) const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

const MOST_COMMANDS: usize = 100;
const LONGEST_TEXT: usize = 200;

/// Gives JSON about a match.
pub(super) type Answer = fn(&Inspection) -> String;

pub(super) fn answer_to(path: &str) -> Option<Answer> {
    match path {
        "/ui/match" => Some(progress),
        "/ui/state" => Some(state),
        "/ui/desync" => Some(desync),
        _ => None,
    }
}

/// The seats, and what has happened in the frames that were asked for.
fn progress(inspection: &Inspection) -> String {
    let (mut events, mut commands) = (Vec::new(), Vec::new());
    for (frame, body) in &inspection.frames {
        for entry in entries(body).flatten() {
            let kind = match entry {
                Entry::Joined { .. } | Entry::Returned { .. } => "join",
                Entry::Dropped { .. } | Entry::Left { .. } | Entry::Removed { .. } => "leave",
                Entry::Paused { .. } | Entry::Resumed => "pause",
                Entry::Diverged { .. } | Entry::Disputed { .. } => "desync",
                Entry::Epoch { .. } | Entry::TakenOver => "move",
                Entry::End { .. } => "end",
                _ => {
                    commands.extend(entry.is_command().then_some((*frame, entry)));
                    continue;
                }
            };
            events.push(line(*frame, kind, &entry));
        }
    }
    let newest = &commands[commands.len().saturating_sub(MOST_COMMANDS)..];
    let commands = newest
        .iter()
        .map(|(frame, entry)| line(*frame, "command", entry));
    let live = inspection.live.as_ref();
    let desync = inspection.desync.as_ref();
    json!({
        "info": inspection.info,
        "tick_ms": inspection.tick.as_secs_f64() * 1000.0,
        "next": inspection.next.0,
        "events": events,
        "commands": commands.collect::<Vec<_>>(),
        // The page asks for each of these when its version has changed.
        "state_version": live.map(|it| format!("{} {}", name(it), it.frame)),
        "desync_version": desync.map(|(verdict, sides)| format!("{verdict} {}", sides.len())),
    })
    .to_string()
}

fn line(frame: Frame, kind: &str, entry: &Entry<'_>) -> Value {
    json!({ "frame": frame.0, "kind": kind, "text": shorten(describe(entry)) })
}

/// The running game's state, as text that is known to be JSON within the limits.
fn state(inspection: &Inspection) -> String {
    let Some(live) = &inspection.live else {
        return json!({ "error": "no client has answered yet" }).to_string();
    };
    let state = inflate(live).and_then(|bytes| Ok(difference::parse(&bytes)?.get().to_owned()));
    match state {
        Ok(text) => json!({ "side": name(live), "frame": live.frame.0, "json": text }),
        Err(why) => json!({ "error": why.to_string() }),
    }
    .to_string()
}

/// The fields that differ at the first frame that two sides have described.
fn desync(inspection: &Inspection) -> String {
    let Some((verdict, answers)) = &inspection.desync else {
        return json!({ "error": "there has been no desync" }).to_string();
    };
    let later = answers.iter().map(|it| it.frame).max();
    let mut error = "the clients have yet to describe their states".to_owned();
    for frame in [verdict.frame].into_iter().chain(later) {
        let sides = answers.iter().filter(|it| it.frame == frame);
        let inflated: Vec<_> = sides.map(|side| (side, inflate(side))).collect();
        let (mut names, mut roots) = (Vec::new(), Vec::new());
        for (side, bytes) in &inflated {
            match bytes
                .as_deref()
                .map_err(|why| *why)
                .and_then(difference::parse)
            {
                Ok(root) => {
                    names.push(name(side));
                    roots.push(root);
                }
                Err(Undescribed::NotKept) if frame == verdict.frame => {}
                Err(why) => error = format!("for {}, {why}", name(side)),
            }
        }
        if roots.len() > 1 {
            let Difference { fields, has_more } = Difference::of_descriptions(&roots);
            if fields.is_empty() {
                error = "the descriptions leave out what differs".into();
                if frame != verdict.frame {
                    error += ", or the seat was repaired before it could be asked";
                }
                break;
            }
            let fields = fields.into_iter().map(|field| {
                let values: Vec<_> = field.values.into_iter().map(|it| it.map(shorten)).collect();
                json!({ "path": field.path, "values": values })
            });
            return json!({
                "verdict": verdict.to_string(),
                "frame": frame.0,
                "is_first": frame == verdict.frame,
                "sides": names,
                "fields": fields.collect::<Vec<_>>(),
                "has_more": has_more,
            })
            .to_string();
        }
    }
    json!({ "verdict": verdict.to_string(), "error": error }).to_string()
}

fn inflate(description: &Description) -> Result<Vec<u8>, Undescribed> {
    let stream = description.stream.as_ref().map_err(|why| *why)?;
    decompress_to_vec_with_limit(stream, MAX_DESCRIPTION).map_err(|error| match error.status {
        TINFLStatus::HasMoreOutput => Undescribed::TooLarge,
        _ => Undescribed::NotJson,
    })
}

fn name(description: &Description) -> String {
    let seat = description.role.seat();
    seat.map_or("the referee".into(), |seat| format!("seat {seat}"))
}

fn shorten(mut text: String) -> String {
    if text.len() > LONGEST_TEXT {
        text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "…");
    }
    text
}
