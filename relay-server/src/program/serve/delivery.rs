//! Takes each result to the spool first, and then to its players, standard output and the webhook.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use relay_server::{MatchResult, Server};

use super::output::{self, Output};
use super::spool::{Entry, Opening, Owed, Spool};
use super::webhook::Webhook;
use crate::settings::WebhookSettings;

/// How long a result waits for a disk that does not answer.
const DISK_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Delivery {
    pub(super) spool: Arc<Spool>,
    pub(super) recipients: Arc<Recipients>,
    /// The results that wait for the disk, each with the time when it stops waiting. The spool bounds it.
    held: Sender<(MatchResult, Arc<Entry>, Instant)>,
}

pub(super) struct Recipients {
    pub(super) output: Output,
    pub(super) webhook: Option<Arc<Webhook>>,
}

impl Delivery {
    pub(super) fn start(
        spool: Opening,
        webhook: Option<WebhookSettings>,
        server: Arc<Server>,
    ) -> io::Result<Self> {
        let (spool, found) = spool.start(server.local_addr())?;
        let recipients = Arc::new(Recipients {
            output: Output::start(&spool)?,
            webhook: webhook
                .map(|settings| Webhook::start(settings, &spool))
                .transpose()?,
        });
        let results = spool.counts().webhook;
        if results > 0 && recipients.webhook.is_none() {
            log::warn!(results; "the spool has results for a webhook; give --webhook to deliver them");
        }
        for (entry, owed) in found {
            recipients.send(entry, owed);
        }
        let (held, queue) = crossbeam_channel::unbounded();
        let delivery = Self {
            spool: Arc::clone(&spool),
            recipients: Arc::clone(&recipients),
            held,
        };
        thread::Builder::new()
            .name("delivery".into())
            .spawn(move || {
                for (result, entry, deadline) in queue {
                    spool.wait_for_disk(&entry, deadline.saturating_duration_since(Instant::now()));
                    server.confirm_result(&result);
                    let status = result.outcome.kind.name();
                    log::info!("match" = result.match_id, id = entry.id, status; "match ended");
                    recipients.send(entry, recipients.owed());
                }
            })?;
        Ok(delivery)
    }

    /// Never waits.
    pub(super) fn deliver(&self, result: MatchResult) {
        let entry = self.spool.store(&result, self.recipients.owed());
        let _ = self
            .held
            .send((result, entry, Instant::now() + DISK_TIMEOUT));
    }

    /// Whether all that this run can deliver is delivered.
    pub(super) fn is_done(&self) -> bool {
        let counts = self.spool.counts();
        counts.output == 0 && (counts.webhook == 0 || self.recipients.webhook.is_none())
    }
}

impl Recipients {
    /// Who is to get a new result. Whoever closed standard output and gave a webhook means that.
    fn owed(&self) -> Owed {
        let webhook = self.webhook.is_some();
        Owed {
            output: !(webhook && output::is_closed()),
            webhook,
        }
    }

    fn send(&self, entry: Arc<Entry>, owed: Owed) {
        if let Some(webhook) = self.webhook.as_ref().filter(|_| owed.webhook) {
            webhook.send(Arc::clone(&entry));
        }
        if owed.output {
            self.output.send(entry);
        }
    }
}
