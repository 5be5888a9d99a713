//! Finds out whether an adapter rounds as IEEE 754 does by default. Vulkan lets `/` and `sqrt` be a few ULP off, and
//! leaves the direction of rounding open.

use wgpu::BufferUsages as Usage;

use super::compiler::{Compiler, Rounding, dispatch};
use super::context::Context;
use super::{Arithmetic, GpuTuning};
use crate::Result;
use crate::kernel::host::Overrides;

/// Hardware that is off at all is off on a good share of operands, so this many cannot miss it.
const OPERANDS: u32 = 4096;

/// Takes the cheapest arithmetic that gives the CPU's bits, among those that the tuning allows. False if none does.
pub fn choose_rounding(context: &Context, compiler: &mut Compiler, tuning: GpuTuning) -> Result<bool> {
    let takes_spirv = context.device.adapter_info().backend == wgpu::Backend::Vulkan
        && context.device.features().contains(wgpu::Features::PASSTHROUGH_SHADERS);
    if !takes_spirv {
        return Ok(false);
    }
    let choices = [(Arithmetic::Exact, false), (Arithmetic::Corrected, false), (Arithmetic::Corrected, true)];
    for (arithmetic, split_products) in choices {
        if tuning.arithmetic.is_none_or(|wanted| wanted == arithmetic) {
            compiler.rounding = Rounding { arithmetic, split_products };
            if rounds_correctly(context, compiler, tuning.workgroup_size)? {
                return Ok(true);
            }
        }
    }
    compiler.rounding.arithmetic = tuning.arithmetic.unwrap_or(Arithmetic::Exact);
    Ok(false)
}

fn rounds_correctly(context: &Context, compiler: &Compiler, workgroup_size: u32) -> Result<bool> {
    // Multiples of two odd numbers, between 2^-16 and 2^16.
    let operand = |bits: u32| f32::from_bits(0x3780_0000 + (bits >> 4));
    let workgroups = OPERANDS.div_ceil(workgroup_size);
    let rows: Vec<_> = (0..workgroups * workgroup_size)
        .map(|i| [operand(i.wrapping_mul(0x9e37_79b9)), operand(i.wrapping_mul(0x7f4a_7c15)), 0.0, 0.0])
        .collect();
    let expected: Vec<_> = rows.iter().map(|&[x, y, ..]| [x / y, x.sqrt(), x * y + x, (x + y) - x]).collect();

    let pipeline = compiler.compile(context, "probe", Overrides::default())?;
    let size = size_of_val(&rows[..]);
    let work = context.buffer(size, Usage::STORAGE | Usage::COPY_SRC)?;
    let staging = context.buffer(size, Usage::MAP_READ)?;
    let unused = context.buffer(1024, Usage::UNIFORM | Usage::STORAGE)?;
    let report = context.buffer(1024, Usage::STORAGE)?;
    context.guard(|| {
        context.queue.write_buffer(&work, 0, bytemuck::cast_slice(&rows));
        let bindings =
            compiler.bind(&context.device, [&unused, &unused, &report, &work], std::slice::from_ref(&unused));
        let mut commands = context.encoder();
        dispatch(&mut commands, &pipeline, &bindings, workgroups, None);
        commands.copy_buffer_to_buffer(&work, 0, &staging, 0, None);
        let download = context.download(commands, staging, size as u64)?;
        context.read(&download, |results| results == bytemuck::cast_slice::<_, u8>(&expected))
    })
}
