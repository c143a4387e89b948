//! Turning the uneven arrival of frames into an even run of steps.

mod arrivals;
mod drift;
mod frame_buffer;
mod input_trips;
mod schedule;
#[cfg(test)]
mod tests;

pub use frame_buffer::Buffer;
pub(crate) use frame_buffer::{FrameBuffer, bent_pace};
pub(crate) use input_trips::InputTrips;
