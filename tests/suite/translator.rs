//! Each construct that the translator accepts, run on the CPU against a GPU.

use gpurt::Device;
use wgpu::util::DeviceExt;

use crate::harness::{VULKAN, gpu_test};
use crate::shader::*;

#[allow(warnings, clippy::all, reason = "generated")]
mod constructs {
    use gpurt::kernel::runtime::*;
    include!(concat!(env!("OUT_DIR"), "/constructs.rs"));
}

const CASES: usize = 1024;
const UNIFORMS: [u32; 28] = [
    37,
    0,
    0,
    0,
    0x3fc0_0000,
    0,
    0,
    0,
    0x4000_0000,
    0xc040_0000,
    0x3e80_0000,
    0,
    5,
    -9i32 as u32,
    0,
    0,
    11,
    12,
    13,
    0,
    21,
    22,
    23,
    0,
    31,
    32,
    33,
    0,
];
const OVERRIDES: constructs::host::Overrides = constructs::host::Overrides { enabled: true, amount: 40 };

/// Runs a construct on the CPU, with the given instruction set.
type OnCpu = fn(fearless_simd::Level, &[[Row; 2]]) -> Vec<Row>;

macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        [$((stringify!($name), (|level, inputs| gpurt::with_simd!(level, s => run_lanes(s, inputs, constructs::$name))) as OnCpu)),*]
    };
}

pub fn tests() -> Vec<libtest_mimic::Trial> {
    let cases = cases![
        case_float_arithmetic,
        case_vector_and_scalar,
        case_float_functions,
        case_wrapping_integers,
        case_integer_functions,
        case_bit_operators,
        case_shifts,
        case_comparisons,
        case_booleans,
        case_conversions,
        case_select,
        case_composition,
        case_constants,
        case_uniforms,
        case_overrides,
        case_if_chain,
        case_early_return,
        case_for_loop,
        case_nested_loops,
        case_short_circuit,
        case_structs_and_pointers,
        case_constant_indices,
        case_lane_indices,
        case_indices_out_of_range,
        case_nested_indices,
        case_uniform_arrays,
        case_array_as_stack,
        case_switch,
        case_switch_exits,
        case_switch_on_override,
    ];
    assert_eq!(cases.len(), include_str!("constructs.wgsl").matches("fn case_").count());
    let cases = cases.map(|(name, on_cpu)| {
        gpu_test(format!("translator::{name}"), &VULKAN, move |_: &Device| matches_the_gpu(name, on_cpu))
    });
    cases.into_iter().chain(crate::tests! { cpu: [host_arrays_are_padded_as_in_wgsl] }).collect()
}

fn host_arrays_are_padded_as_in_wgsl() {
    let uniforms: constructs::host::Uniforms = bytemuck::cast(UNIFORMS);
    assert_eq!(uniforms.table[2][..3], [31, 32, 33]);
}

fn matches_the_gpu(name: &str, on_cpu: OnCpu) {
    let random = &mut fastrand::Rng::with_seed(7);
    // Few bits and no zeros, so that most results are exact even where a driver fuses.
    let float = |random: &mut fastrand::Rng| ((random.i32(-16..16) as f32 + 0.5) / 4.0).to_bits();
    let inputs: Vec<[Row; 2]> =
        (0..CASES).map(|_| [[(); 4].map(|()| float(random)), [(); 4].map(|()| random.u32(..))]).collect();
    let expected = run_on_gpu(name, &inputs);
    for set in gpurt::InstructionSet::available() {
        for ((actual, expected), input) in on_cpu(set.level().unwrap(), &inputs).iter().zip(&expected).zip(&inputs) {
            assert_eq!(actual, expected, "{set:?} on {input:x?}");
        }
    }
}

fn run_lanes<T: Simd>(
    s: T,
    inputs: &[[Row; 2]],
    case: impl Fn(T, &constructs::Globals, T::mask32s, [T::f32s; 4], [T::u32s; 4]) -> [T::u32s; 4],
) -> Vec<Row> {
    let globals = constructs::Globals { uniforms: UNIFORMS, overrides: OVERRIDES, memory: Memory::new(&[], &[]) };
    let group = |inputs: &[[Row; 2]]| {
        let [floats, bits] = [0, 1].map(|row| transpose(s, |lane| inputs[lane][row]));
        let result = case(s, &globals, splat_bool(s, true), floats.map(|word| word.bitcast()), bits);
        (0..T::u32s::LEN).map(move |lane| result.map(|word| word[lane]))
    };
    inputs.chunks(T::u32s::LEN).flat_map(group).collect()
}

fn run_on_gpu(name: &str, inputs: &[[Row; 2]]) -> Vec<Row> {
    use wgpu::BufferUsages as Usage;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    // Real GPUs may round a quotient or a root another way.
    let options = wgpu::RequestAdapterOptions { force_fallback_adapter: true, ..Default::default() };
    let adapter = pollster::block_on(instance.request_adapter(&options))
        .or_else(|_| pollster::block_on(instance.request_adapter(&Default::default())));
    let (device, queue) = pollster::block_on(adapter.unwrap().request_device(&Default::default())).unwrap();
    let source = format!(
        "{}
        @group(0) @binding(1) var<storage, read_write> rows: array<vec4u>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
          rows[2u * id.x] = {name}(bitcast<vec4f>(rows[2u * id.x]), rows[2u * id.x + 1u]);
          rows[2u * id.x + 1u].x = uniforms.count;
        }}",
        include_str!("constructs.wgsl")
    );
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let compilation_options =
        wgpu::PipelineCompilationOptions { constants: &OVERRIDES.by_name(), ..Default::default() };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options,
        cache: None,
    });
    let buffer = |contents: &[u8], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    };
    let uniforms = buffer(bytemuck::cast_slice(&UNIFORMS), Usage::UNIFORM);
    let [rows, staging] = [Usage::STORAGE | Usage::COPY_SRC, Usage::MAP_READ | Usage::COPY_DST]
        .map(|usage| buffer(bytemuck::cast_slice(inputs), usage));
    let entries = [(0, &uniforms), (1, &rows)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    });

    let mut commands = device.create_command_encoder(&Default::default());
    let mut pass = commands.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.dispatch_workgroups(CASES as u32 / 64, 1, 1);
    drop(pass);
    commands.copy_buffer_to_buffer(&rows, 0, &staging, 0, None);
    queue.submit([commands.finish()]);
    staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    bytemuck::cast_slice::<_, [Row; 2]>(&staging.get_mapped_range(..).unwrap()).iter().map(|rows| rows[0]).collect()
}
