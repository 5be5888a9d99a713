//! One image, or one part of it.

use std::path::Path;
use std::time::Instant;

use gpurt::image::Format;
use gpurt::job::{Event, Job};
use gpurt::{Denoiser, Result};

use super::{Args, report};
use crate::cli::{Status, console, refuse};

pub fn run(args: &Args, scene_path: &Path) -> Result<Status> {
    let (start, output) = (Instant::now(), &args.output.output);
    if args.output.path().is_none() && args.json {
        return refuse("-o - and --json cannot both have standard output");
    }
    if args.part.is_some() && (args.output.is_stream() || args.output.format().ok() != Some(Format::Exr)) {
        return refuse("a part is an EXR file, such as -o part1.exr; `gpurt merge` writes the other formats");
    }
    let files = args.output.check(&args.aov)?;
    let scene = args.load_apart_from(&files)?;
    if args.part.is_none() && args.may_skip(&files) {
        return skip(args);
    }
    // Parts are denoised after their merge.
    let denoiser = (args.denoise && args.part.is_none()).then(Denoiser::load).transpose()?;
    let (device, job) = (args.device.open(args.backend)?, args.job()?);
    let bar = console::Bar::new(scene_path.display());
    let listener = |event: Event| report::listen(&bar, event);
    let mut renderer = job.prepare(&device, &scene, &listener)?;
    drop(scene);
    bar.restart();
    let (load_time, name) = (start.elapsed(), Job::name_of(scene_path));

    let summary = match args.part {
        Some(part) if args.skip_existing && job.has_part(&renderer, &name, part, output)? => return skip(args),
        Some(part) => job.render_part(&mut renderer, &name, part, output, &listener)?,
        None => {
            let rendered = job.render(&mut renderer, &name, args.output.path(), &listener)?;
            rendered.deliver(denoiser.as_ref(), &|frame, look| bar.aside(|| args.output.write(frame, look)))?
        }
    };
    drop(bar);

    if args.json {
        let mut fields = report::fields(scene_path, output, &summary);
        fields["load_seconds"] = load_time.as_secs_f64().into();
        console::print_json(&fields)?;
    } else {
        console::note(report::line(output, &summary, job.stop, start.elapsed()));
    }
    Ok(Status::Done)
}

fn skip(args: &Args) -> Result<Status> {
    let output = args.output.output.to_string_lossy();
    match args.json {
        true => console::print_json(&serde_json::json!({ "output": output, "skipped": 1 }))?,
        false => console::note(format_args!("{output} is there already")),
    }
    Ok(Status::Done)
}
