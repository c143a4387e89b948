//! Action games at 60 Hz: a [`Fighter`] that plays from [`Pads`], in an [`ActionWorld`].

mod fighter;
mod pads;
mod world;

pub use fighter::{Fight, Fighter, Press, Tally};
pub use pads::{Accuracy, HERTZ, Pad, Pads};
pub use world::{ActionWorld, Player};
