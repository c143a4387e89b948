//! Snapshots that leave out what their receiver has.
//!
//! Both sides cut their state into chunks at places that its bytes choose, so an insertion moves no
//! other cut. The receiver sends a *signature*, the hashes of its chunks. The donor sends a list of
//! parts, each either the number of such a hash or new bytes. Each side hashes its own state once,
//! whatever the other has sent.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use fastcdc::v2020::FastCDC;
use frame_sync_proto::internal::{Digest, MAX_SIGNATURE, Malformed, Put, Reader};

/// The mean size of a chunk is 2 to one of these powers.
const POWERS: RangeInclusive<u8> = 8..=20;
/// A signature is at most this share of its compressed state, which bounds what it can waste.
const SIGNATURE_SHARE: usize = 64;
/// With fewer chunks, a whole snapshot is a few packets.
const FEWEST_CHUNKS: usize = 16;

type Hash = [u8; 8];

fn chunks(contents: &[u8], power: u8) -> impl Iterator<Item = (Hash, Range<usize>)> {
    let mean = 1 << power;
    FastCDC::new(contents, mean / 4, mean, mean * 4).map(|chunk| {
        let range = chunk.offset..chunk.offset + chunk.length;
        let Digest(digest) = Digest::of(&contents[range.clone()]);
        (std::array::from_fn(|index| digest[index]), range)
    })
}

/// The state that a receiver has, and where in it the chunks of its signature are.
#[derive(Debug, Default)]
pub(crate) struct Base {
    contents: Vec<u8>,
    chunks: Vec<Range<usize>>,
}

impl Base {
    /// Gives the signature too, for `contents` that compress to `compressed` bytes. It is empty if
    /// a delta could not save much.
    pub(crate) fn new(contents: Vec<u8>, compressed: usize) -> (Self, Vec<u8>) {
        let most = (compressed / SIGNATURE_SHARE).min(MAX_SIGNATURE - 1) / size_of::<Hash>();
        if most < FEWEST_CHUNKS {
            return Default::default();
        }
        let power = (contents.len() / most).next_power_of_two().ilog2() as u8;
        let power = power.clamp(*POWERS.start(), *POWERS.end());
        let (mut signature, mut seen) = (vec![power], BTreeSet::new());
        let distinct = chunks(&contents, power).filter(|(hash, _)| seen.insert(*hash));
        let listed = distinct.take(most).map(|(hash, range)| {
            signature.extend(hash);
            range
        });
        let chunks = listed.collect();
        (Self { contents, chunks }, signature)
    }

    /// The contents that `delta` stands for; `None` if they have over `limit` bytes.
    pub(crate) fn apply(&self, delta: &[u8], limit: usize) -> Result<Option<Vec<u8>>, Malformed> {
        let (mut parts, mut contents) = (Reader::new(delta), Vec::new());
        while !parts.is_empty() {
            let bytes = match parts.get::<u32>()?.checked_sub(1) {
                None => parts.get::<&[u8]>()?,
                Some(number) => {
                    let range = self.chunks.get(number as usize);
                    &self.contents[range.ok_or(Malformed("a delta of another state"))?.clone()]
                }
            };
            if contents.len() + bytes.len() > limit {
                return Ok(None);
            }
            contents.extend_from_slice(bytes);
        }
        Ok(Some(contents))
    }
}

/// `contents` as parts, for the receiver that gave `signature`. `None` if that would leave out less
/// than an eighth, since a whole snapshot serves other receivers too.
pub(crate) fn encode(contents: &[u8], signature: &[u8]) -> Option<Vec<u8>> {
    let (power, hashes) = signature.split_first()?;
    if !POWERS.contains(power) || signature.len() > MAX_SIGNATURE {
        return None;
    }
    // `collect` would sort, which is much code for a browser to download.
    let mut numbers = BTreeMap::<&Hash, u32>::new();
    numbers.extend(hashes.as_chunks().0.iter().zip(1..));
    let (mut delta, mut written) = (Vec::new(), 0);
    let mut add = |new: &[u8], number: Option<&u32>| {
        if !new.is_empty() {
            delta.put(&0_u32).put(&new);
        }
        number.into_iter().for_each(|number| _ = delta.put(number));
    };
    for (hash, range) in chunks(contents, *power) {
        if let Some(number) = numbers.get(&hash) {
            add(&contents[written..range.start], Some(number));
            written = range.end;
        }
    }
    add(&contents[written..], None);
    (delta.len() <= contents.len() / 8 * 7).then_some(delta)
}

#[cfg(test)]
mod tests {
    use fsp::sim::Rng;

    use super::*;

    fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
        (0..len).map(|_| rng.next_u64() as u8).collect()
    }

    #[test]
    fn a_few_changes_insertions_and_deletions_cost_a_few_chunks_each() {
        let mut rng = Rng::new(1);
        for len in [40_000, 300_000, 1_000_000] {
            let mut state = noise(&mut rng, len);
            let (base, signature) = Base::new(state.clone(), len);
            assert!(signature.len() <= 1 + len / SIGNATURE_SHARE);
            for (gone, new) in [(1, 1), (0, 70), (300, 0)] {
                let at = rng.below(len as u64 - 400) as usize;
                state.splice(at..at + gone, noise(&mut rng, new));
            }
            let delta = encode(&state, &signature).unwrap();
            assert!(delta.len() < 12 << signature[0], "{} of {len}", delta.len());
            assert_eq!(base.apply(&delta, len), Ok(Some(state)));
            assert_eq!(base.apply(&delta, len / 2), Ok(None));
        }
    }

    #[test]
    fn a_small_state_has_no_signature_and_an_unlike_one_no_delta() {
        let mut rng = Rng::new(2);
        assert_eq!(Base::new(vec![0; 1 << 20], 5000).1, [0_u8; 0]);
        let (_, signature) = Base::new(noise(&mut rng, 100_000), 100_000);
        assert_eq!(encode(&noise(&mut rng, 100_000), &signature), None);
    }

    #[test]
    fn no_signature_or_delta_panics_or_passes_the_limit() {
        let mut rng = Rng::new(3);
        let state = noise(&mut rng, 20_000);
        let (base, _) = Base::new(state.clone(), state.len());
        for power in 0..=u8::MAX {
            let junk = [vec![power], noise(&mut rng, power.into())].concat();
            assert_eq!(encode(&state, &junk), None);
            let applied = base.apply(&junk, 3000).ok().flatten();
            assert!(applied.is_none_or(|contents| contents.len() <= 3000));
        }
    }
}
