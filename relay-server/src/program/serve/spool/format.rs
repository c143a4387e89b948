//! What the spool's files hold. A record is a line: the version, a CRC-32 of the rest, and the rest.

use base64::prelude::{BASE64_STANDARD, Engine};

const VERSION: &str = "1";

/// A result that has not reached everyone.
#[derive(Debug, Default, PartialEq, Eq)]
pub(in crate::serve) struct Entry {
    /// Its file's name without the extension. Names sort by age.
    pub(in crate::serve) name: String,
    pub(in crate::serve) id: String,
    pub(in crate::serve) json: String,
    /// Stored with the result, so that a crash cannot keep one and lose the other.
    pub(in crate::serve) tombstone: Vec<u8>,
}

impl Entry {
    pub(super) fn encode(&self) -> String {
        let tombstone = BASE64_STANDARD.encode(&self.tombstone);
        record(&format!("{} {tombstone} {}", self.id, self.json))
    }

    pub(super) fn decode(name: &str, bytes: &[u8]) -> Option<Self> {
        let mut fields = content(bytes)?.splitn(3, ' ');
        Some(Self {
            name: name.into(),
            id: fields.next()?.into(),
            tombstone: BASE64_STANDARD.decode(fields.next()?).ok()?,
            json: fields.next()?.into(),
        })
    }
}

pub(super) fn encode_tombstone(tombstone: &[u8]) -> String {
    record(&BASE64_STANDARD.encode(tombstone))
}

pub(super) fn decode_tombstone(line: &[u8]) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(content(line)?).ok()
}

#[derive(Clone, Copy)]
pub(in crate::serve) enum Recipient {
    Output,
    Webhook,
}

/// Who has yet to get a result. It is the extension of the result's file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::serve) struct Owed {
    pub(in crate::serve) output: bool,
    pub(in crate::serve) webhook: bool,
}

impl Owed {
    pub(super) fn extension(self) -> Option<&'static str> {
        match (self.output, self.webhook) {
            (true, true) => Some("both"),
            (true, false) => Some("output"),
            (false, true) => Some("webhook"),
            (false, false) => None,
        }
    }

    pub(super) fn from_extension(extension: &str) -> Option<Self> {
        let all = [(true, true), (true, false), (false, true)];
        let mut all = all
            .into_iter()
            .map(|(output, webhook)| Self { output, webhook });
        all.find(|owed| owed.extension() == Some(extension))
    }
}

/// Whose folder it is. A part that does not apply is empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Label {
    /// The address that the relay listens on.
    pub(super) address: String,
    /// A digest of its settings, if they leave the port to the system.
    pub(super) settings: String,
    /// A digest of its webhook's URL.
    pub(super) webhook: String,
}

impl Label {
    pub(super) fn encode(&self) -> String {
        record(&format!(
            "{},{},{}",
            self.address, self.settings, self.webhook
        ))
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut fields = content(bytes)?.split(',').map(str::to_owned);
        Some(Self {
            address: fields.next()?,
            settings: fields.next()?,
            webhook: fields.next()?,
        })
    }
}

fn record(content: &str) -> String {
    format!(
        "{VERSION} {:08x} {content}\n",
        crc32fast::hash(content.as_bytes())
    )
}

fn content(record: &[u8]) -> Option<&str> {
    let (version, rest) = str::from_utf8(record.trim_ascii_end())
        .ok()?
        .split_once(' ')?;
    let (crc, content) = rest.split_once(' ')?;
    let is_whole = crc == format!("{:08x}", crc32fast::hash(content.as_bytes()));
    (version == VERSION && is_whole).then_some(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_reads_back_and_no_cut_or_changed_one_does() {
        let entry = Entry {
            name: "name".into(),
            id: "5f0c".into(),
            json: r#"{"match":"a b"}"#.into(),
            tombstone: vec![1, 2, 3],
        };
        let bytes = entry.encode().into_bytes();
        assert_eq!(Entry::decode("name", &bytes), Some(entry));
        for at in 0..bytes.len() - 1 {
            assert_eq!(Entry::decode("name", &bytes[..at]), None);
            for bit in 0..8 {
                let mut changed = bytes.clone();
                changed[at] ^= 1 << bit;
                assert_eq!(Entry::decode("name", &changed), None);
            }
        }
    }
}
