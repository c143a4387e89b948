//! A command on its way from a player to the log.
#![allow(missing_docs)]

use crate::codec::{Malformed, Put, Reader, Wire};
use crate::ids::Frame;

/// All of an order but its payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OrderKind {
    /// It sets the seat's held input.
    pub held: bool,
    /// The earliest frame that may hold it.
    pub target: Option<Frame>,
    /// It is discarded if `target` has closed; otherwise it goes into the next frame.
    pub discard_late: bool,
}

impl OrderKind {
    /// Uses up a number and does nothing: frame 0 has closed before any command is taken.
    pub const VOID: Self = Self {
        held: false,
        target: Some(Frame(0)),
        discard_late: true,
    };

    /// The frame that a held input was given for.
    pub fn stamp(self) -> Option<Frame> {
        self.target.filter(|_| self.held)
    }
}

/// A player's command as the relay gets it (an `OperateCmd`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order<'a> {
    pub kind: OrderKind,
    pub payload: &'a [u8],
}

/// The flags take the low three bits of the first byte, and the payload is the rest of the
/// message, so a plain command costs one byte.
impl<'a> Wire<'a> for Order<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        let OrderKind {
            held,
            target,
            discard_late,
        } = self.kind;
        out.push(u8::from(held) | u8::from(target.is_some()) << 1 | u8::from(discard_late) << 2);
        if let Some(target) = target {
            out.put(&target);
        }
        out.extend_from_slice(self.payload);
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let flags: u8 = reader.get()?;
        let target = (flags & 2 != 0).then(|| reader.get()).transpose()?;
        let kind = OrderKind {
            held: flags & 1 != 0,
            target,
            discard_late: flags & 4 != 0,
        };
        Ok(Self {
            kind,
            payload: reader.rest(),
        })
    }
}
