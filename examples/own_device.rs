//! Renders on a wgpu device that the application owns.

use gpurt::scene::Scene;
use gpurt::{Device, DeviceOptions, Renderer, wgpu};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    // Add the application's own features and limits to this.
    let descriptor = Device::wgpu_descriptor(&adapter);
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let ours = Device::from_wgpu(device.clone(), queue.clone(), &DeviceOptions::default())?;
    let mut scene = Scene::load("cornell")?.scene;
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (64, 64, 4);
    let image = Renderer::new(&ours, &scene)?.render()?;

    let texture = wgpu::TextureDescriptor {
        label: Some("render"),
        size: wgpu::Extent3d { width: image.width, height: image.height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba32Float,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let texels = bytemuck::cast_slice(&image.pixels);
    let texture =
        wgpu::util::DeviceExt::create_texture_with_data(&device, &queue, &texture, Default::default(), texels);
    let bits = if ours.is_exact() { "the same bits as" } else { "bits that may differ from" };
    println!("A {}x{} texture on {}, with {bits} the CPU's", texture.width(), texture.height(), ours.info().name);
    Ok(())
}
