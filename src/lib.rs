//! A ray tracer that gives the same bits on the GPU and the CPU.

#![warn(missing_docs)]

mod error;
pub mod file;
pub mod image;
pub mod scene;

pub use error::{Error, Result};
pub use glam;
