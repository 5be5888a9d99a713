//! naga can write the kernel for Metal, Direct3D 12 and GL, whichever of them this machine has.
//!
//! Resolving overrides drops no branch, so one variant holds the code of all. To be sure of the constants too, the
//! variants give each override each of its values at least once: switches are all off or all on, and numbers count up.

use gpurt::kernel::{WGSL, host};
use naga::back::{glsl, hlsl, msl, pipeline_constants::process_overrides};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { cpu: [every_variant_becomes_msl_hlsl_and_glsl] }
}

fn every_variant_becomes_msl_hlsl_and_glsl() {
    let module = naga::front::wgsl::parse_str(WGSL).unwrap();
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
    let mut calls = Vec::new();
    for variant in 0..host::MAX_PAGES {
        let value = |name: &str| match name {
            "INTEGRATOR" => variant % (host::INTEGRATOR_VIEW + 1),
            "PAGES" => variant + 1,
            "PAGE_BITS" => 22 + variant,
            "WORKGROUP_SIZE" => 8 << variant,
            _ => variant % 2,
        };
        let names = host::Overrides::default().by_name();
        let constants = names.into_iter().map(|(name, _)| (name.into(), value(name).into())).collect();
        let stage = Some((naga::ShaderStage::Compute, "render"));
        let (module, info) = process_overrides(&module, &info, stage, &constants).unwrap();
        let texts = [to_msl(&module, &info), to_hlsl(&module, &info), to_glsl(&module, &info)];
        assert!(texts.iter().all(|text| text.contains("shade_whitted(")));
        calls.push(module.functions.len());
    }
    assert!(calls.iter().all(|&count| count == calls[0]), "variants keep different functions: {calls:?}");
}

fn to_msl(module: &naga::Module, info: &ModuleInfo) -> String {
    let options = msl::Options { lang_version: (2, 1), ..Default::default() };
    let (text, report) = msl::write_string(module, info, &options, &Default::default()).unwrap();
    report.entry_point_names[0].as_ref().unwrap();
    text
}

fn to_hlsl(module: &naga::Module, info: &ModuleInfo) -> String {
    let (mut text, options, pipeline) = Default::default();
    let report = hlsl::Writer::<&mut String>::new(&mut text, &options, &pipeline).write(module, info, None).unwrap();
    report.entry_point_names[0].as_ref().unwrap();
    text
}

fn to_glsl(module: &naga::Module, info: &ModuleInfo) -> String {
    let (mut text, options) = (String::new(), glsl::Options::default());
    let pipeline = glsl::PipelineOptions {
        shader_stage: naga::ShaderStage::Compute,
        entry_point: "render".into(),
        multiview: None,
    };
    glsl::Writer::new(&mut text, module, info, &options, &pipeline, Default::default()).unwrap().write().unwrap();
    text
}
