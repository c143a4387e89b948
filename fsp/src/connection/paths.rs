//! A connection's paths, and which of them carry its messages.
//!
//! The *lead* carries everything. It is the most preferred one that works. While it is in doubt,
//! the next best is its *mirror*, and carries urgent data too. The rest stand by, and so does one
//! that is clogged, unless the lead is down.

use std::net::SocketAddr;

use super::address::Address;
use super::fallback::Fallback;
use super::open_path::OpenPath;
use super::redial::Redial;
use crate::crypto::Entropy;
use crate::lane::Lanes;
use crate::link::Link;
use crate::time::{MS, NEVER, Nanos, SECOND};
use crate::wire::frame::PathTag;
use crate::{Config, Path, PathMode, PathStats};

/// A packet that takes this much longer than usual has met a stall.
const STALL: Nanos = 70 * MS;
/// Stalls come in runs, and the start of each is only hidden if the mirror is already in use. So
/// each one prolongs the doubt by this much, up to a limit. Those within a second count as one.
const DOUBT_PER_STALL: Nanos = 8 * SECOND;
const LONGEST_DOUBT: Nanos = 40 * SECOND;

/// A path's place in [`Paths`], until their next review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place(usize);

impl Place {
    pub(super) const LEAD: Self = Self(0);
    const MIRROR: Self = Self(1);
}

/// What a connection has only if its client has several paths.
#[derive(Debug, Default)]
struct Several {
    /// The best first.
    others: Vec<OpenPath>,
    /// Only a client has this.
    fallback: Option<Fallback>,
    /// Whether packets name their path. They need not while no other than the first has been used.
    is_tagged: bool,
    always: bool,
    mirrors: bool,
    doubt_until: Nanos,
    next_stall: Nanos,
    review_at: Nanos,
}

impl Several {
    fn on_stall(&mut self, now: Nanos) {
        if self.next_stall <= now {
            let until = self.doubt_until.max(now) + DOUBT_PER_STALL;
            (self.doubt_until, self.next_stall) = (until.min(now + LONGEST_DOUBT), now + SECOND);
        }
    }
}

#[derive(Debug)]
pub(super) struct Paths {
    pub(super) lead: OpenPath,
    several: Option<Box<Several>>,
}

impl Paths {
    /// A server's. It learns of further paths from the client's packets.
    pub(super) fn server(now: Nanos, address: Address, link: Link) -> Self {
        let lead = OpenPath::new(now, 0, address, link, None);
        Self {
            lead,
            several: None,
        }
    }

    /// A client's, which go to `server`'s address. Those but its own may try all of `addresses`.
    pub(super) fn client(
        now: Nanos,
        server: Path,
        addresses: &[SocketAddr],
        config: &Config,
    ) -> Self {
        let open = |path: Path, addresses| {
            let (redial, link) = (Redial::new(path, addresses), Link::new(now, 100 * MS));
            OpenPath::new(now, path.index, Address::proven(path), link, Some(redial))
        };
        let others = (config.paths_to(server.remote)).filter(|path| path.index != server.index);
        let several = Several {
            others: others.map(|path| open(path, addresses)).collect(),
            fallback: Some(Fallback::default()),
            always: config.path_mode == PathMode::Always,
            ..Several::default()
        };
        let mut paths = Self {
            lead: open(server, &[server.remote]),
            several: (config.paths > 1).then(|| Box::new(several)),
        };
        paths.review(now);
        paths
    }

    /// Keeps only the counts of what has been sent.
    pub(super) fn replace_with(&mut self, mut new: Self) {
        for path in new.iter_mut() {
            if let Some(place) = self.find(path.id) {
                path.sent = std::mem::take(&mut self.at(place).sent);
            }
        }
        *self = new;
    }

    fn iter(&self) -> impl Iterator<Item = &OpenPath> {
        let others = self.several.iter().flat_map(|several| &several.others);
        std::iter::once(&self.lead).chain(others)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut OpenPath> {
        let others = self
            .several
            .iter_mut()
            .flat_map(|several| &mut several.others);
        std::iter::once(&mut self.lead).chain(others)
    }

    pub(super) fn at(&mut self, place: Place) -> &mut OpenPath {
        match (place.0.checked_sub(1), &mut self.several) {
            (Some(index), Some(several)) => &mut several.others[index],
            _ => &mut self.lead,
        }
    }

    pub(super) fn are_several(&self) -> bool {
        self.several.as_ref().is_some_and(|it| it.is_tagged)
    }

    pub(super) fn has_mirror(&self) -> bool {
        self.several.as_ref().is_some_and(|several| several.mirrors)
    }

    pub(super) fn is_mirror(&self, place: Place) -> bool {
        place == Place::MIRROR && self.has_mirror()
    }

    /// What the next packet at `place` begins with.
    pub(super) fn tag(&mut self, place: Place) -> Option<PathTag> {
        let always = self.several.as_ref().filter(|it| it.is_tagged)?.always;
        let path = self.at(place);
        let (id, sequence) = (path.id, path.link.next_sequences().0 as u16);
        Some(PathTag {
            id,
            always,
            sequence,
        })
    }

    pub(super) fn find(&self, id: u8) -> Option<Place> {
        self.iter().position(|path| path.id == id).map(Place)
    }

    /// On a server, the path that a packet from `from` names. A new one has yet to be proven.
    pub(super) fn admit(
        &mut self,
        now: Nanos,
        tag: PathTag,
        from: Path,
        entropy: &mut Entropy,
    ) -> Place {
        if self.lead.heard == 0 {
            self.lead.id = tag.id;
        }
        let known = self.find(tag.id);
        let several = self.several.get_or_insert_default();
        (several.always, several.is_tagged) = (tag.always, true);
        known.unwrap_or_else(|| {
            let address = Address::unproven(now, from, None, entropy);
            let link = self.lead.link.sibling(now);
            (several.others).push(OpenPath::new(now, tag.id, address, link, None));
            Place(several.others.len())
        })
    }

    /// Notes that a packet at `place` took `delay` longer than usual.
    pub(super) fn on_delay(&mut self, now: Nanos, place: Place, delay: Nanos) {
        if let Some(several) = &mut self.several
            && place == Place::LEAD
            && delay >= STALL
        {
            several.on_stall(now);
        }
    }

    /// Chooses the lead and the mirror.
    #[inline]
    pub(super) fn review(&mut self, now: Nanos) {
        if self.several.is_some() {
            self.choose(now);
        }
    }

    fn choose(&mut self, now: Nanos) {
        let (lead, Some(several)) = (&mut self.lead, &mut self.several) else {
            return;
        };
        let fallback = several.fallback.as_mut();
        let wake_at = fallback.map_or(NEVER, |it| it.review(now, lead, &mut several.others));
        several.is_tagged |= several.others.iter().any(|path| !path.is_dormant);
        let rank = |path: &OpenPath| {
            let is_clogged = path.underway.is_clogged();
            (!path.works(now), !path.is_alive(now), is_clogged, path.id)
        };
        sort_few(&mut several.others, rank);
        if let Some(best) = several.others.first_mut()
            && best.works(now)
            && ((best.id < lead.id && !best.underway.is_clogged()) || lead.down_at() <= now)
        {
            best.link.take_over(now, &mut lead.link);
            std::mem::swap(lead, best);
            several.on_stall(now);
            sort_few(&mut several.others, rank);
        }
        let is_in_doubt = now < several.doubt_until || lead.overdue_at() <= now;
        let has_spare = several
            .others
            .first()
            .is_some_and(|best| best.is_alive(now) && !best.underway.is_clogged());
        several.mirrors = has_spare && (several.always || is_in_doubt);
        let changes = [lead.overdue_at(), lead.down_at(), wake_at].into_iter();
        several.review_at = changes.filter(|at| *at > now).min().unwrap_or(NEVER);
    }

    /// Lets the next path lead, so that a close is not sent only where it is lost.
    pub(super) fn rotate(&mut self, now: Nanos) {
        if let Some(several) = &mut self.several {
            several.review_at = NEVER;
            if let Some(next) = several
                .others
                .iter()
                .position(|path| path.address.is_proven() && !path.is_dormant)
            {
                (several.others[next].link).take_over(now, &mut self.lead.link);
                std::mem::swap(&mut self.lead, &mut several.others[next]);
                several.others.rotate_left(next + 1);
            }
        }
    }

    /// Goes back to the last proven address wherever a new one has not answered in time.
    pub(super) fn end_trials(&mut self, now: Nanos) {
        if self.deadline(false) <= now {
            let is_over = |path: &&mut OpenPath| path.address.fall_back_at() <= now;
            (self.iter_mut().filter(is_over)).for_each(|path| path.address.fall_back());
        }
    }

    /// When an address on trial is next given up, or the choice of paths may change.
    pub(super) fn deadline(&self, is_live: bool) -> Nanos {
        let Some(several) = &self.several else {
            return self.lead.address.fall_back_at();
        };
        let review_at = if is_live { several.review_at } else { NEVER };
        (self.iter().map(|path| path.address.fall_back_at())).fold(review_at, Nanos::min)
    }

    /// Which of the paths that do not lead has a packet to send next, and when.
    pub(super) fn next_other(&self, lanes: &Lanes) -> Option<(Nanos, Place)> {
        let others = self.several.as_ref()?.others.iter().zip((1..).map(Place));
        let due = |(path, place): (&OpenPath, Place)| match self.is_mirror(place) {
            true => (path.upkeep_at().min(lanes.mirror_at(&path.link)), place),
            false => (path.upkeep_at(), place),
        };
        (others.filter(|(path, _)| path.can_send()).map(due)).min_by_key(|(at, _)| *at)
    }

    pub(super) fn stats(&self, now: Nanos, id: u8) -> Option<PathStats> {
        let place = self.find(id)?;
        let is_in_use = place == Place::LEAD || self.is_mirror(place);
        Some(self.iter().nth(place.0)?.stats(now, is_in_use))
    }
}

/// An insertion sort. The standard library's would be 3% of what a browser downloads.
fn sort_few<K: Ord>(paths: &mut [OpenPath], rank: impl Fn(&OpenPath) -> K) {
    for end in 1..paths.len() {
        let place = paths[..end].partition_point(|path| rank(path) <= rank(&paths[end]));
        (place..end)
            .rev()
            .for_each(|index| paths.swap(index, index + 1));
    }
}
