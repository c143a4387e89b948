//! The inputs of a seat's local players for one frame. They travel as the seat's held input: a
//! length byte and the bytes, for each player.

use frame_sync_proto::Seat;

/// What the players on this machine give for one frame. See [`Rollback::input`](crate::Rollback::input).
#[derive(Debug, Default)]
pub struct Inputs(Vec<u8>);

impl Inputs {
    /// The most players that can share a seat.
    pub const MAX_PLAYERS: usize = 8;
    /// The most bytes of one player's input.
    pub const MAX_BYTES: usize = 255;

    /// Gives the input of the next local player. The first is player 0.
    ///
    /// # Panics
    ///
    /// Beyond [`MAX_PLAYERS`](Self::MAX_PLAYERS) or [`MAX_BYTES`](Self::MAX_BYTES).
    #[track_caller]
    pub fn push(&mut self, input: &[u8]) {
        if let Err(why) = self.try_push(input) {
            panic!("{why}");
        }
    }

    /// Like `push`, for bindings, which must not panic.
    #[doc(hidden)]
    pub fn try_push(&mut self, input: &[u8]) -> Result<(), String> {
        let (len, bytes, players) = (input.len(), Self::MAX_BYTES, Self::MAX_PLAYERS);
        if len > bytes {
            return Err(format!(
                "an input has {len} bytes, and the limit is {bytes}; send anything larger as a command"
            ));
        } else if split(&self.0).count() == players {
            return Err(format!("a seat has at most {players} local players"));
        }
        self.0.push(len as u8);
        self.0.extend_from_slice(input);
        Ok(())
    }

    pub(crate) fn packed(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}

/// Each local player's input in what a seat holds. It ends where the bytes are malformed.
pub(crate) fn split(mut held: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let next = move || {
        let (len, rest) = held.split_first()?;
        let (input, rest) = rest.split_at_checked(usize::from(*len))?;
        held = rest;
        Some(input)
    };
    std::iter::from_fn(next).take(Inputs::MAX_PLAYERS)
}

/// One player's input in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input<'a> {
    pub(crate) seat: Seat,
    pub(crate) player: usize,
    pub(crate) bytes: &'a [u8],
    pub(crate) predicted: bool,
}

impl<'a> Input<'a> {
    /// The player's seat, which stands for its machine.
    pub fn seat(&self) -> Seat {
        self.seat
    }

    /// Which of the players on that machine it is, from 0 to 7.
    pub fn player(&self) -> usize {
        self.player
    }

    /// What the player gave. Nobody has checked it.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether it is a guess at another machine's input. The state must not depend on this.
    pub fn is_predicted(&self) -> bool {
        self.predicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_come_out_as_they_went_in_and_limits_are_named() {
        let (mut inputs, long) = (Inputs::default(), [7; 256]);
        assert!(inputs.try_push(&long).unwrap_err().contains("256 bytes"));
        let given = [&b"ab"[..], b"", &long[1..], b"c", b"", b"", b"", b"d"];
        given.iter().for_each(|input| inputs.push(input));
        assert!(split(inputs.packed()).eq(given));
        assert!(inputs.try_push(b"").unwrap_err().contains("8 local"));
    }

    #[test]
    fn a_peer_cannot_give_more_players_or_bytes_than_there_are() {
        assert_eq!(split(&[0; 4096]).count(), Inputs::MAX_PLAYERS);
        assert!(split(b"\x01a\x05bc").eq([b"a"]));
    }
}
