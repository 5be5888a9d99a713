//! The command line: a file for each command, over the library's public API.

mod allocator;
mod bench;
mod compare;
mod console;
mod device_args;
mod devices;
mod diagnosis;
mod flags;
mod interrupt;
mod merge;
mod output_args;
mod print;
mod render;
mod scene_args;
mod strict;
mod submit;
#[cfg(feature = "view")]
mod view;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use gpurt::image::Format;
use gpurt::scene::{Model, Scene};

/// A ray tracer that gives the same bits on the GPU and the CPU.
#[derive(Parser)]
#[command(name = "gpurt", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  gpurt render -o spheres.png
  gpurt view room.toml
  gpurt compare --suite
  gpurt bench cornell --backend vulkan,cpu

Exit status: 0 done, 1 a comparison or a benchmark's gate failed, 2 any error.";

#[derive(Subcommand)]
enum Command {
    /// Render a scene to an image file
    Render(render::Args),
    /// Show a scene in the browser as it converges, and move around in it
    #[cfg(feature = "view")]
    View(view::Args),
    /// Check a GPU against the CPU, a scene against a stored image, or two images
    Compare(compare::Args),
    /// Measure frame times, and hold them against a baseline
    Bench(bench::Args),
    /// Join the parts of an image that `render --part` wrote
    Merge(merge::Args),
    /// Send an image or a batch to a Slurm cluster, as a job array
    Submit(submit::Args),
    /// List what gpurt can render on
    Devices(devices::Args),
    #[command(flatten)]
    Print(print::Command),
}

/// How a command ended, from best to worst. Each value is an exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    CheckFailed = 1,
    Error = 2,
}

pub fn main() -> ExitCode {
    let cli = Cli::try_parse().inspect_err(compare::record_usage_error).unwrap_or_else(|error| error.exit());
    let result = match cli.command {
        Command::Render(args) => render::run(&args),
        #[cfg(feature = "view")]
        Command::View(args) => view::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::Submit(args) => submit::run(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Print(command) => print::run(&command),
    };
    let status = result.and_then(strict::conclude).unwrap_or_else(|error| {
        console::error(&error);
        Status::Error
    });
    interrupt::pass_on();
    ExitCode::from(status as u8)
}

fn refuse<T>(problem: &str) -> gpurt::Result<T> {
    Err(gpurt::Error::Invalid(problem.into()))
}

/// One of gpurt's folders in the user's cache.
fn cache_folder(name: &str) -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("gpurt").join(name))
}

/// Parses one of a few names, in any letter case, and lists them in the help.
fn one_of<T: Copy + Send + Sync>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).try_map(|given| {
        choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&given))
            .map(|&(_, value)| value)
            .ok_or("no such name")
    })
}

/// Parses the name of a file of results. One that names a scene or an image is a slip that would destroy it.
fn results_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let is_scene = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
            || path.to_str().and_then(Scene::built_in_text).is_some();
        match is_scene || Model::recognizes(&path) || Format::from_path(&path).is_ok() {
            true => Err("this is the name of a scene or an image, and the results would be written over it"),
            false => Ok(path),
        }
    })
}

/// A share that users write as a percentage, with or without its sign.
#[derive(Clone, Copy)]
struct Percent(f64);

impl FromStr for Percent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let value = text.trim_end_matches('%').parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
        value.map(|value| Self(value / 100.0)).ok_or("expected a percentage such as 0.5")
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", (100.0 * self.0) as f32)
    }
}

#[test]
fn the_arguments_are_consistent() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
