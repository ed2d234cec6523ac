//! One module for each command: its arguments, and what it does with them.

pub mod diff;
pub mod identify;
pub mod locate;
pub mod migrate;
pub mod schemes;
pub mod shares;
