//! `gpurt submit`

mod script;

use std::ffi::OsString;
use std::io::Write;
use std::process::Command;

use clap::parser::ValueSource;
use clap::{Args as _, CommandFactory};
use gpurt::{Error, Part, Result};

use self::script::{Script, Work};
use super::{Cli, Status, console, refuse, render};

const EXAMPLES: &str = "\
Examples:
  gpurt submit room.toml --parts 16 -o room.png --samples 4096 -- --cpus-per-task=32
  gpurt submit room.toml --parts 4 -o room.exr --wait --merge-with=--gres=none -- --gres=gpu:1 --time=2:00:00
  gpurt submit models/*.glb --views 24 --parts 50 -o 'out/{name}/{view}.png'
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
    let is_ours =
        |option: &OsString| ["--array", "-a", "--wrap"].iter().any(|it| option.to_string_lossy().starts_with(it));
    if args.sbatch.iter().chain(&args.merge_with).any(is_ours) {
        return refuse("--parts sets the array, so sbatch's --array and --wrap cannot be given");
    }
    let batch = args.render.batch()?;
    let work = match &batch {
        Some(batch) => Work::Batch { is_new: batch.progress()?.0 == 0 },
        None => {
            Work::Image { output: args.render.check_for_parts()?, merge: typed_flags(|id| OUTPUT_FLAGS.contains(&id)) }
        }
    };
    let script = Script {
        parts: args.parts,
        wait: args.wait,
        sbatch: &args.sbatch,
        merge_with: &args.merge_with,
        render: typed_flags(|id| batch.is_some() || !OUTPUT_FLAGS.contains(&id)),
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

/// Those flags of `render` that were typed, so that a new one needs no line here.
pub(super) fn typed_flags(is_wanted: impl Fn(&str) -> bool) -> Vec<OsString> {
    let (matches, render) = (Cli::command().get_matches(), render::Args::augment_args(clap::Command::new("render")));
    let Some((_, matches)) = matches.subcommand() else { return Vec::new() };
    let mut flags = Vec::new();
    for (arg, id) in render.get_arguments().map(|arg| (arg, arg.get_id().as_str())) {
        let is_typed = is_wanted(id) && matches.value_source(id) == Some(ValueSource::CommandLine);
        let Some(long) = arg.get_long().filter(|_| is_typed) else { continue };
        flags.extend(matches.get_raw(id).into_iter().flatten().map(|value| match arg.get_action().takes_values() {
            true => OsString::from_iter([format!("--{long}=").as_ref(), value]),
            false => format!("--{long}").into(),
        }));
    }
    flags
}
