//! Several scenes, or several views.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use gpurt::batch::{Batch, Tally};
use gpurt::job::Event;
use gpurt::{Denoiser, Error, Result};
use serde_json::json;

use super::{Args, report};
use crate::cli::{Status, console};

pub fn run(args: &Args, batch: &Batch) -> Result<Status> {
    let start = Instant::now();
    let denoiser = args.denoise.then(Denoiser::load).transpose()?;
    let (device, overrides) = (args.device.open(args.backend)?, args.overrides.for_turntable(args.views.is_some()));
    let (bar, results) = (console::Bar::new(batch.output.display()), Mutex::new(Vec::new()));
    let keep = |result| _ = results.lock().map(|mut results| results.extend(args.json.then_some(result)));
    let listener = |event: Event| {
        match event {
            Event::Written { scene, output, summary } => bar.aside(|| {
                keep(report::fields(scene, output, summary));
                if !args.json {
                    let time = summary.render_time + summary.develop_time;
                    console::note(report::line(output, summary, batch.job.stop, time));
                }
            }),
            Event::Failed { scene, error } => {
                let (scene, error) = (scene.to_string_lossy(), error.to_string());
                let line = if error.contains(&*scene) { error.clone() } else { format!("{scene}: {error}") };
                bar.aside(|| console::error(line));
                keep(json!({ "scene": scene, "error": error }));
            }
            other => return report::listen(&bar, other),
        }
        ControlFlow::Continue(())
    };
    // A batch may load a scene twice, and should warn of it once.
    let warned = Mutex::new(HashSet::new());
    let load = |scene: &Path| match warned.lock().is_ok_and(|mut warned| warned.insert(scene.to_owned())) {
        true => overrides.load(scene),
        false => Ok(overrides.load_quietly(scene)?.scene),
    };
    // Only then are all the images that a later run finds its own.
    let is_new = batch.progress()?.0 == 0;
    let outcome = batch.run(&device, denoiser.as_ref(), &load, &listener);
    drop(bar);
    if matches!(outcome, Err(Error::Unfinished { .. }))
        && is_new
        && !batch.skip_existing
        && Batch::is_template(&batch.output)
    {
        console::note("add --skip-existing to keep the images that are done");
    }
    let Tally { written, skipped, failed, load_time, .. } = outcome?;

    let seconds = start.elapsed().as_secs_f64();
    if args.json {
        let results = results.into_inner().unwrap_or_default();
        console::print_json_results(json!({
            "written": written,
            "skipped": skipped,
            "failed": failed,
            "seconds": seconds,
            "load_seconds": load_time.as_secs_f64(),
            "render_seconds": results.iter().filter_map(|result| result["render_seconds"].as_f64()).sum::<f64>(),
            "results": results,
        }))?;
    } else {
        let scenes = batch.scenes.len();
        console::note(format_args!(
            "{written} written and {skipped} there already, in {seconds:.2} s; {failed} of {scenes} scenes failed"
        ));
    }
    Ok(if failed == 0 { Status::Done } else { Status::Error })
}
