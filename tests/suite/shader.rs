//! Calls shader functions on one value at a time, through the generated code.

use std::sync::LazyLock;

use gpurt::glam::{Vec2, Vec3};
pub use gpurt::kernel::runtime::*;

#[cfg(target_arch = "x86_64")]
pub type S = fearless_simd::Sse2;
#[cfg(target_arch = "x86_64")]
pub static SIMD: LazyLock<S> = LazyLock::new(|| fearless_simd::Level::new().as_sse2().unwrap());
#[cfg(target_arch = "aarch64")]
pub type S = fearless_simd::Neon;
#[cfg(target_arch = "aarch64")]
pub static SIMD: LazyLock<S> = LazyLock::new(|| fearless_simd::Level::new().as_neon().unwrap());

pub type Floats = <S as Simd>::f32s;
pub type Uints = <S as Simd>::u32s;

/// `call!(globals, function(arguments))` runs a function of `gpurt::kernel::lanes` in all lanes.
#[macro_export]
macro_rules! call {
    ($globals:expr, $function:ident($($argument:expr),*)) => {{
        let s = *$crate::shader::SIMD;
        gpurt::kernel::lanes::$function(s, $globals, $crate::shader::splat_bool(s, true), $($argument),*)
    }};
}

pub fn float(value: f32) -> Floats {
    splat_f32(*SIMD, value)
}

pub fn uint(value: u32) -> Uints {
    splat_u32(*SIMD, value)
}

pub fn vec2(value: Vec2) -> [Floats; 2] {
    value.to_array().map(float)
}

pub fn vec3(value: Vec3) -> [Floats; 3] {
    value.to_array().map(float)
}

pub fn first(vector: [Floats; 3]) -> Vec3 {
    vector.map(|lanes| lanes[0]).into()
}
