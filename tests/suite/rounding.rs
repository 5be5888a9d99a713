//! The corrected `/` and `sqrt`, from estimates that are wrong on purpose.

use gpurt::pack::Packed;
use gpurt::scene::Scene;
use gpurt::{Arithmetic, Backend, Device, DeviceOptions, GpuTuning};

use crate::call;
use crate::harness::*;
use crate::shader::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { cpu: [corrections_round_as_ieee_does], vulkan: [the_corrected_kernel_gives_the_same_image] }
}

fn corrections_round_as_ieee_does() {
    check_corrections(false);
    check_corrections(true);
}

fn check_corrections(split_products: bool) {
    let mut packed = Packed::new(&Scene::default()).unwrap();
    packed.overrides.split_products = split_products;
    let globals = &packed.globals(&[]);
    let random = &mut fastrand::Rng::with_seed(6);
    let operand = |random: &mut fastrand::Rng, exponents: std::ops::Range<u32>| {
        // Mantissas of nearly all zeros or ones bring results closest to a tie.
        let mantissa = if random.u8(..8) == 0 { random.u32(..8).wrapping_sub(4) } else { random.u32(..) };
        f32::from_bits(random.u32(..2) << 31 | random.u32(exponents) << 23 | mantissa & 0x7f_ffff)
    };
    let spoil = |random: &mut fastrand::Rng, exact: Floats| {
        Floats::from_fn(*SIMD, |lane| f32::from_bits(exact[lane].to_bits().wrapping_add_signed(random.i32(-3..=3))))
    };
    for _ in 0..10_000_000 / <Floats as SimdBase<S>>::LEN {
        let a = Floats::from_fn(*SIMD, |_| operand(random, 30..224));
        let b = Floats::from_fn(*SIMD, |_| operand(random, 102..152));
        let quotient = call!(globals, rounded_quotient(a, b, spoil(random, a / b), spoil(random, float(1.0) / b)));
        assert_eq!(*quotient, *(a / b), "{:?} / {:?}", *a, *b);
        let x = a.abs();
        let root = call!(globals, rounded_root(x, spoil(random, x.sqrt()), spoil(random, float(1.0) / x.sqrt())));
        assert_eq!(*root, *x.sqrt(), "the root of {:?}", *x);
    }
}

fn the_corrected_kernel_gives_the_same_image(_: &Device) {
    let gpu = GpuTuning { arithmetic: Some(Arithmetic::Corrected), spoil_estimates: true, ..Default::default() };
    let device = Device::open(&DeviceOptions { backend: Backend::Vulkan, gpu, ..Default::default() }).unwrap();
    let mut scene = Scene::load("cornell").unwrap().scene;
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (32, 32, 4);
    assert_same_bits(&render(&device, &scene), &render(&CPU, &scene), "corrected");
}
