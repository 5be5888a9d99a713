//! `gpurt bench`

use std::path::{Path, PathBuf};
use std::time::Instant;

use gpurt::bench::{self, Gate, Judgement, Machine, Measurement, Plan, Record};
use gpurt::compare::Verdict;
use gpurt::file::Inputs;
use gpurt::scene::Scene;
use gpurt::{Backend, Device, Result, file};

use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::{LookArgs, SceneArgs};
use super::{Percent, Status, console, flags, one_of, refuse, results_file};

const EXAMPLES: &str = "\
Examples:
  gpurt bench cornell --samples 4
  gpurt bench spheres cornell --size 640x360,1920x1080 --backend vulkan,cpu --plot times.svg
  gpurt bench room.toml --save before.json
  gpurt bench room.toml --baseline before.json      exit status 1 if it has become slower";

/// A slow result is measured up to this often, since a busy spell on the machine passes and a regression does not.
const ATTEMPTS: usize = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scene files, model files or built-in scenes
    #[arg(value_name = "SCENE", default_value = Scene::DEFAULT_NAME)]
    scenes: Vec<PathBuf>,
    /// One or more image sizes, with commas [default: the scene's]
    #[arg(long, value_name = "WxH", value_delimiter = ',', value_parser = size, conflicts_with_all = ["width", "height"])]
    size: Vec<(u32, u32)>,
    /// Frames to time [default: at least 5, and enough for 3 seconds]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// Frames to render first [default: at least 1, and enough for 0.25 seconds]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Write the results as CSV; with no FILE, print them
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", value_parser = results_file())]
    csv: Option<PathBuf>,
    /// Draw the frame times and their distribution as SVG
    #[arg(long, value_name = "FILE.svg", value_parser = svg)]
    plot: Option<PathBuf>,
    /// Store the results, to be a later run's baseline
    #[arg(long, value_name = "FILE", value_parser = results_file())]
    save: Option<PathBuf>,
    /// Exit with status 1 if frames are slower than these stored ones
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How much slower than the baseline frames may be
    #[arg(long, value_name = "PERCENT", default_value_t = Percent(0.1), requires = "baseline")]
    max_slowdown: Percent,
    /// One or more, with commas; `auto` takes a real GPU, else the CPU
    #[arg(long, value_name = "NAMES", value_delimiter = ',', ignore_case = true, value_parser = one_of(BACKENDS))]
    #[arg(default_value = "auto", help_heading = "Device")]
    backend: Vec<Backend>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    overrides: SceneArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    args.device.limit_threads()?;
    let csv_file = args.csv.as_deref().filter(|&path| path != Path::new("-"));
    let prints_csv = args.csv.is_some() && csv_file.is_none();
    if prints_csv && args.json {
        return refuse("--csv needs a file, since --json has standard output");
    }
    args.device.check_effect(&args.backend)?;
    args.overrides.check_effect()?;
    flags::forbid(&flags::all_but::<LookArgs>(&[]), "on frame times")?;

    let mut outputs = Vec::from_iter(csv_file.map(PathBuf::from).into_iter().chain(args.plot.clone()));
    // Only --save may name the baseline, which renews it.
    Inputs::from_iter(&args.baseline).check_apart_from(&outputs)?;
    outputs.extend(args.save.clone());
    file::check_outputs(&outputs)?;
    let baseline = args.baseline.as_deref().map(Record::load).transpose()?;
    let gate = baseline.map(|baseline| Gate { baseline, max_slowdown: args.max_slowdown.0 });

    let (results, judgements) = measure_all(args, gate.as_ref(), &outputs)?;
    let record = Record::new(results);
    let is_right = record.results.iter().all(|result| result.check != Verdict::Different);
    let is_fast = judgements.iter().flatten().all(|judgement| judgement.pass);

    // A failed run must not become the baseline that lets the next one pass.
    match &args.save {
        Some(path)
            if !is_right || (!is_fast && args.baseline.as_deref().is_some_and(|old| file::is_same(old, path))) =>
        {
            console::warning(format_args!("the run failed, so {} was not written", path.display()));
        }
        Some(path) => record.save(path)?,
        None => {}
    }
    csv_file.map(|path| file::write(path, &bench::csv(&record))).transpose()?;
    args.plot.as_ref().map(|path| file::write(path, bench::plot(&record).as_bytes())).transpose()?;

    if args.json {
        let mut json = serde_json::json!(record);
        json["pass"] = (is_right && is_fast).into();
        for (index, judgement) in judgements.iter().enumerate() {
            json["results"][index]["baseline"] = serde_json::json!(judgement);
        }
        console::print_json_results(json)?;
    } else if prints_csv {
        console::write(&bench::csv(&record))?;
    } else {
        print_table(&record)?;
    }
    record.results.iter().zip(&judgements).for_each(|(result, judgement)| explain(args, result, judgement.as_ref()));
    Ok(if is_right && is_fast { Status::Done } else { Status::CheckFailed })
}

fn measure_all(
    args: &Args,
    gate: Option<&Gate>,
    outputs: &[PathBuf],
) -> Result<(Vec<Measurement>, Vec<Option<Judgement>>)> {
    let devices: Vec<Device> = args.backend.iter().map(|&backend| args.device.open(backend)).collect::<Result<_>>()?;
    let (plan, machine) = (Plan { frames: args.frames, warmup: args.warmup }, Machine::this());
    let mut sizes = Vec::from_iter(args.size.iter().map(|&(width, height)| args.overrides.with_size(width, height)));
    if sizes.is_empty() {
        sizes.push(args.overrides.clone());
    }
    let mut found = Vec::new();
    for path in &args.scenes {
        for overrides in &sizes {
            let start = Instant::now();
            let scene = overrides.load_apart_from(outputs, path)?;
            let (name, load_time) = (path.display().to_string(), start.elapsed());
            for (turn, device) in devices.iter().enumerate() {
                for attempt in 1..=ATTEMPTS {
                    let progress = console::progress_bar(format!("{name} on {}", device.info().backend));
                    let mut result = Measurement::take(&name, &scene, device, plan, progress)?;
                    if turn == 0 && attempt == 1 {
                        overrides.strictness.warn_of_blank(path, result.blank.as_deref())?;
                    }
                    result.load_ms = 1e3 * load_time.as_secs_f64();
                    result.tuning = args.device.tuning(device);
                    let judgement = gate.map(|gate| gate.judge(&result, &machine)).transpose()?;
                    judgement.iter().try_for_each(|it| overrides.strictness.check(&it.mismatches))?;
                    let is_slow = judgement.as_ref().is_some_and(|judgement| !judgement.pass);
                    if !is_slow || result.check == Verdict::Different || attempt == ATTEMPTS {
                        found.push((result, judgement));
                        break;
                    }
                }
            }
        }
    }
    Ok(found.into_iter().unzip())
}

fn print_table(record: &Record) -> Result<()> {
    console::print(format_args!("gpurt {} on {}", record.version, record.machine))?;
    let devices = std::collections::BTreeSet::from_iter(record.results.iter().map(Measurement::device_label));
    devices.iter().try_for_each(console::print)?;
    console::print("Times are in ms. Kernel and readback are means over the frames.\n")?;

    let header = "scene backend size check spp frames min median p95 p99 max fps Mpaths/s Mrays/s \
                  load bvh pipeline kernel readback";
    let mut rows = vec![Vec::from_iter(header.split(' ').map(String::from))];
    for it in &record.results {
        let backend = format!("{}{}", it.backend, if it.software { " (software)" } else { "" });
        let mut row = vec![it.scene.clone(), backend, format!("{}x{}", it.width, it.height), it.check.to_string()];
        row.extend([it.samples, it.frames].map(|count| count.to_string()));
        row.extend([it.min_ms, it.median_ms, it.p95_ms, it.p99_ms, it.max_ms].map(figure));
        row.extend([it.frames_per_second, it.msamples_per_second, it.mrays_per_second].map(figure));
        row.extend([it.load_ms, it.bvh_ms, it.pipeline_ms, it.kernel_ms, it.readback_ms].map(figure));
        rows.push(row);
    }
    console::print_table(&rows, 4)
}

/// About three significant digits.
fn figure(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize)
}

fn explain(args: &Args, result: &Measurement, judgement: Option<&Judgement>) {
    let label = result.label();
    result.faults.iter().for_each(|fault| console::note(format_args!("FAIL {label}: wrong frames: {fault}")));
    if let Some(Judgement { pass, slowdown, mismatches, .. }) = judgement {
        let (mark, change) = (if *pass { "ok  " } else { "FAIL" }, if *slowdown > 0.0 { "more" } else { "less" });
        let (percent, limit) = (100.0 * slowdown.abs(), args.max_slowdown);
        console::note(format_args!(
            "{mark} {label}: {percent:.1}% {change} time than the baseline (limit {limit} more)"
        ));
        mismatches.iter().for_each(console::warning);
    }
}

fn size(text: &str) -> Result<(u32, u32), &'static str> {
    let sides = text.split_once(['x', 'X']);
    sides
        .and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()))
        .ok_or("expected a size such as 640x360")
}

fn svg(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    let is_other = path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("svg"));
    if is_other { Err("a plot is an SVG file, so end its name with .svg") } else { Ok(path) }
}
