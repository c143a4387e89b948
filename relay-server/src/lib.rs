//! A stateless lockstep relay whose matches outlive it.

mod core;

pub use crate::core::{
    AdminError, Config, ConfigError, Event, Limits, Load, MatchInfo, MatchResult, Phase, Relay,
    SeatInfo, SeatReport, Stats,
};
