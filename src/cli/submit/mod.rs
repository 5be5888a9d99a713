//! `gpurt submit`

mod sbatch;
mod script;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use gpurt::file::{self, Inputs};
use gpurt::job::Job;
use gpurt::{Error, Part, Result, Sources};

use self::sbatch::Options;
use self::script::{Script, Work};
use super::{Status, console, flags, refuse, render};

const EXAMPLES: &str = "\
Examples:
  gpurt submit room.toml --parts 16 -o room.png --samples 4096 -- --cpus-per-task=32
  gpurt submit room.toml --parts 4 -o room.exr --wait --merge-with=--gres=none -- --gres=gpu:1 --time=2:00:00
  gpurt submit models/*.glb --views 24 --parts 50 --max-running 8 -o 'out/{name}/{view}.png'
  gpurt submit room.toml --parts 16 -o room.png --print > room.sh

The nodes must see this program, this folder and the scene's files at the same paths.";

/// The flags of `render` that go to the merge, where there is one.
const OUTPUT_FLAGS: [&str; 3] = ["output", "format", "plain"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args(|arg| match arg.get_id().as_str() {
    "part" | "json" => arg.hide(true).conflicts_with("parts"),
    _ => arg,
}))]
pub struct Args {
    /// Tasks in the job array
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Part::MAX_COUNT)))]
    parts: u32,
    /// The most tasks that run at once, as with Slurm's %N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_running: Option<u32>,
    /// Return when the work has ended, with status 2 if it failed
    #[arg(long)]
    wait: bool,
    /// Print the script, which sends the jobs when it is run, and send nothing
    #[arg(long, alias = "dry-run")]
    print: bool,
    /// An option of sbatch for the merge alone; it may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    merge_with: Vec<OsString>,
    #[command(flatten)]
    render: render::Args,
    /// Options of sbatch, for the array and the merge
    #[arg(last = true, value_name = "SBATCH OPTION", help_heading = None)]
    sbatch: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<Status> {
    let (sbatch, merge_with) = (Options::parse(&args.sbatch)?, Options::parse(&args.merge_with)?);
    let logs = Vec::from_iter(sbatch.logs().chain(merge_with.logs()));
    let (batch, output) = (args.render.batch()?, &args.render.output.output);
    let work = match &batch {
        Some(batch) => {
            flags::forbid(&["merge_with"], "on a batch, which has no merge")?;
            check_logs_of_batch(&args.render, &logs)?;
            Work::Batch { is_new: batch.progress()?.0 == 0 }
        }
        None => {
            let folder = output.with_added_extension("parts");
            let parts = script::files_in(&folder, args.parts).flat_map(|part| [Job::checkpoints_of(&part), vec![part]]);
            let files = args.render.check_for_parts(&Vec::from_iter(parts.flatten().chain(logs.clone())))?;
            if let Some(log) = logs.iter().find(|&log| files.iter().any(|it| it == log || file::is_same(it, log))) {
                return refuse(&format!("{} cannot be both the image and a log", log.display()));
            }
            if args.render.may_skip(&files) {
                console::note(format_args!("{} is there already", output.display()));
                return Ok(Status::Done);
            }
            Work::Image {
                folder,
                merge: flags::typed::<render::Args>(|id| OUTPUT_FLAGS.contains(&id) || id == "strict"),
            }
        }
    };
    let script = Script {
        parts: args.parts,
        max_running: args.max_running,
        wait: args.wait,
        sbatch,
        merge_with,
        render: flags::typed::<render::Args>(|id| batch.is_some() || !OUTPUT_FLAGS.contains(&id)),
        scenes: &args.render.scenes,
        work,
    };
    let text = script.text().map_err(|error| Error::Invalid(format!("cannot write the script: {error}")))?;
    if args.print {
        return console::write(&text).map(|()| Status::Done);
    }
    send(&text)?;
    match batch.filter(|_| args.wait).map(|batch| batch.progress()).transpose()? {
        Some((there, all)) if there < all => refuse(&format!("the job ended with {there} of {all} images")),
        _ => Ok(Status::Done),
    }
}

/// The tasks hold their images against the scenes' files, but Slurm opens the logs before they start.
fn check_logs_of_batch(render: &render::Args, logs: &[PathBuf]) -> Result<()> {
    if !logs.iter().any(|log| file::would_replace(log)) {
        return Ok(());
    }
    let (outcome, sources) = Sources::record(|| {
        // A scene that fails is reported by its task.
        render.scenes.iter().for_each(|scene| _ = render.overrides.load_quietly(scene));
        Ok(())
    });
    let scenes = render.scenes.iter().map(PathBuf::as_path);
    outcome.and_then(|()| Inputs::from_iter(sources.paths().chain(scenes)).check_apart_from(logs))
}

/// Runs the very script that `--print` shows. Slurm keeps its own copy.
fn send(script: &[u8]) -> Result<()> {
    let run = || {
        let mut file = tempfile::NamedTempFile::with_prefix("gpurt-")?;
        file.write_all(script)?;
        Command::new("sh").arg(file.path()).status()
    };
    match run().map_err(|error| Error::Unavailable(format!("cannot run the script: {error}")))?.code() {
        Some(0) => Ok(()),
        Some(127) => refuse("sbatch was not found: run this on a Slurm cluster, or see the script with --print"),
        _ => refuse(
            "the jobs were refused or did not finish; their logs are slurm-*.out, unless sbatch was told otherwise",
        ),
    }
}
