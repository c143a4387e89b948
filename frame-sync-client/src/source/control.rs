//! What a player can ask of a match, besides sending commands.

use frame_sync_proto::SeatSet;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Control<'a> {
    Ready(&'a [u8]),
    Begin,
    Pause(bool),
    /// In percent.
    Speed(u32),
    Side(Option<SeatSet>, &'a [u8]),
    Finish(&'a [u8]),
    Leave,
}
