//! The framing of a replay file: a signature, then records that each carry a check.

/// The high bit and the line endings show up a transfer that took the file for text.
pub(super) const SIGNATURE: &[u8; 8] = b"\x89FSR\r\n\x1a\n";
pub(super) const VERSION: u8 = 1;

/// What a record holds. A reader skips an unknown kind from `OPTIONAL` up, and stops at any other.
pub(super) mod kind {
    pub(crate) const SETUP: u8 = 1;
    pub(crate) const FRAME: u8 = 2;
    pub(crate) const SNAPSHOT: u8 = 3;
    pub(crate) const CHECKSUM: u8 = 4;
    pub(crate) const RESULT: u8 = 5;
    pub(crate) const END: u8 = 6;
    /// Follows the setup of a match that starts from a saved game.
    pub(crate) const SAVED_GAME: u8 = 7;
    pub(crate) const OPTIONAL: u8 = 0x80;
}

/// A record's kind, the length of its payload, and a check of those.
const HEAD: usize = 6;

/// Why no record could be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Cut,
    Damaged(&'static str),
}

/// The CRC-32 of every record so far, without their CRCs. As it runs on from one record to the
/// next, a record that is lost, repeated or moved fails like one that is altered.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Framing(u32);

impl Framing {
    /// Appends a record whose payload is `parts`, one after another.
    pub(super) fn write(&mut self, kind: u8, parts: &[&[u8]], out: &mut Vec<u8>) {
        let start = out.len();
        let len: usize = parts.iter().map(|part| part.len()).sum();
        out.push(kind);
        out.extend_from_slice(&(len as u32).to_be_bytes());
        out.push(head_check(&out[start..]));
        for part in parts {
            out.extend_from_slice(part);
        }
        let crc = self.absorb(&out[start..]);
        out.extend_from_slice(&crc);
    }

    /// Takes the record at the front of `bytes`, and gives its kind and payload.
    pub(super) fn read<'a>(&mut self, bytes: &mut &'a [u8]) -> Result<(u8, &'a [u8]), Fault> {
        let [kind, len @ .., check] = *bytes.first_chunk::<HEAD>().ok_or(Fault::Cut)?;
        if check != head_check(&bytes[..HEAD - 1]) {
            return Err(Fault::Damaged("a record's head fails its check"));
        }
        let record = bytes.split_off(..HEAD.saturating_add(u32::from_be_bytes(len) as usize));
        let record = record.ok_or(Fault::Cut)?;
        if bytes.split_off(..4).ok_or(Fault::Cut)? != self.absorb(record) {
            return Err(Fault::Damaged("a record fails its checksum"));
        }
        Ok((kind, &record[HEAD..]))
    }

    fn absorb(&mut self, record: &[u8]) -> [u8; 4] {
        self.0 = crate::crc::crc32(self.0, record);
        self.0.to_be_bytes()
    }
}

/// The head has a check of its own, or a damaged length would pass for a file that was cut.
fn head_check(head: &[u8]) -> u8 {
    head.iter().fold(0xff, |check, byte| check ^ byte)
}
