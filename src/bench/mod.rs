//! Frame times: measured, checked, stored and held against a baseline.

mod check;
mod gate;
mod machine;
mod measure;
mod plot;
mod record;

pub use gate::{Gate, Judgement};
pub use machine::Machine;
pub use measure::{Measurement, Plan};
pub use plot::plot;
pub use record::{Record, csv};
