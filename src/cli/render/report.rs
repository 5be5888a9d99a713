//! What `render` says while it works, and about each image.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use gpurt::job::{Event, Summary};
use gpurt::{Region, Stop};
use serde_json::{Value, json};

use crate::cli::console::{self, Bar};
use crate::cli::interrupt;

pub fn listen(bar: &Bar, event: Event) -> ControlFlow<()> {
    match event {
        Event::Progress(done) => {
            bar.show(done);
            return interrupt::poll();
        }
        Event::Note(message) => bar.aside(|| console::note(message)),
        Event::Warning(message) => bar.aside(|| console::warning(message)),
        _ => {}
    }
    ControlFlow::Continue(())
}

pub fn line(output: &Path, summary: &Summary, stop: Stop, time: Duration) -> String {
    let &Summary { region: Region { width, height, .. }, samples: [fewest, most], .. } = summary;
    let count = match stop {
        Stop::Samples => format!("{most} spp"),
        Stop::Noise(_) => format!("{fewest} to {most} spp (mean {:.0})", mean_samples(summary)),
        Stop::Time(_) => format!("{most} spp (repeat with --samples {most})"),
    };
    let (output, seconds, rate) = (output.display(), time.as_secs_f64(), rate(summary));
    let device = console::describe(&summary.device);
    format!("{output}: {width}x{height}, {count} in {seconds:.2} s ({rate:.1} million paths/s) on {device}")
}

pub fn fields(scene: &Path, output: &Path, summary: &Summary) -> Value {
    let Summary { device, settings, region, .. } = summary;
    json!({
        "scene": scene.to_string_lossy(),
        "output": output.to_string_lossy(),
        "backend": device.backend.to_string(),
        "adapter": device.name,
        "driver": device.driver,
        "software": device.software,
        "width": region.width,
        "height": region.height,
        "samples": summary.samples[1],
        "mean_samples": mean_samples(summary),
        "noisy_share": summary.noisy_share,
        "resumed_share": summary.resumed_paths as f64 / summary.paths.max(1) as f64,
        "max_bounces": settings.max_bounces,
        "seed": settings.seed,
        "rays": summary.rays,
        "render_seconds": summary.render_time.as_secs_f64(),
        "develop_seconds": summary.develop_time.as_secs_f64(),
        "write_seconds": summary.write_time.as_secs_f64(),
        "msamples_per_second": rate(summary),
    })
}

fn mean_samples(summary: &Summary) -> f64 {
    summary.paths as f64 / summary.pixels.max(1) as f64
}

/// In millions of paths a second.
fn rate(summary: &Summary) -> f64 {
    (summary.paths - summary.resumed_paths) as f64 / summary.render_time.as_secs_f64() / 1e6
}
