//! Translates WGSL to Rust, for a build script.
//!
//! Add files to a [`Source`] and compile it to a [`Shader`]. Then [`host`] writes Rust twins of its buffer structs,
//! [`lanes`] writes its functions with one invocation in each SIMD lane, and [`accessors`] writes the WGSL that loads
//! and saves records. Each error is a message that names the file and line.
//!
//! Lane code is included beside the `host` module, and calls the functions of gpurt's `src/kernel/runtime.rs`.

#![warn(missing_docs)]

pub mod accessors;
mod expression;
mod function;
pub mod host;
pub mod lanes;
mod layout;
mod place;
mod source;

pub use source::{Shader, Source};
