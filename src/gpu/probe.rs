//! Finds out whether an adapter divides and takes roots as IEEE 754 does.

use wgpu::BufferUsages as Usage;

use super::Arithmetic;
use super::context::Gpu;
use crate::Result;
use crate::kernel::host::Overrides;

/// Hardware that is off at all is off on a good share of operands, so this many cannot miss it.
const OPERANDS: u32 = 4096;

/// Takes the cheapest arithmetic that gives the CPU's bits, among those that the tuning allows.
pub fn choose_arithmetic(gpu: &mut Gpu) -> Result<()> {
    let wanted = gpu.tuning.arithmetic;
    let choices = [(Arithmetic::Exact, false), (Arithmetic::Corrected, false), (Arithmetic::Corrected, true)];
    for choice in choices.into_iter().filter(|(arithmetic, _)| wanted.is_none_or(|wanted| wanted == *arithmetic)) {
        (gpu.arithmetic, gpu.split_products) = choice;
        if rounds_correctly(gpu)? {
            return Ok(());
        }
    }
    gpu.arithmetic = wanted.unwrap_or(Arithmetic::Exact);
    Ok(())
}

fn rounds_correctly(gpu: &Gpu) -> Result<bool> {
    // Multiples of two odd numbers, between 2^-16 and 2^16.
    let operand = |bits: u32| f32::from_bits(0x3780_0000 + (bits >> 4));
    let count = OPERANDS.next_multiple_of(gpu.tuning.workgroup_size);
    let rows: Vec<_> = (0..count)
        .map(|i| [operand(i.wrapping_mul(0x9e37_79b9)), operand(i.wrapping_mul(0x7f4a_7c15)), 0.0, 0.0])
        .collect();
    let mut results = rows.clone();
    gpu.guard(|| {
        let pipeline = gpu.compile("probe", Overrides::default())?;
        let size = size_of_val(&rows[..]);
        let work = gpu.buffer(size, Usage::STORAGE | Usage::COPY_SRC);
        let (unused, report) = (gpu.buffer(1024, Usage::UNIFORM | Usage::STORAGE), gpu.buffer(1024, Usage::STORAGE));
        let staging = gpu.buffer(size, Usage::MAP_READ);
        gpu.queue.write_buffer(&work, 0, bytemuck::cast_slice(&rows));
        let mut buffers = [&unused; _];
        (buffers[2], buffers[3]) = (&report, &work);
        let mut commands = gpu.dispatch(&pipeline, &gpu.bind(buffers), count, None);
        commands.copy_buffer_to_buffer(&work, 0, &staging, 0, None);
        gpu.finish(commands, &staging, bytemuck::cast_slice_mut(&mut results))
    })?;
    Ok(rows.iter().zip(&results).all(|([x, y, ..], [quotient, root, ..])| x / y == *quotient && x.sqrt() == *root))
}
