//! What the fuzz targets share.

pub mod cost;
pub mod inputs;
pub mod promises;
pub mod values;
