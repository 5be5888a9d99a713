//! `gpurt merge`

use std::path::PathBuf;

use gpurt::file::Inputs;
use gpurt::image::Format;
use gpurt::job::{self, Merged};
use gpurt::{Denoiser, Result, file};

use super::output_args::OutputArgs;
use super::scene_args::LookArgs;
use super::strict::StrictArgs;
use super::{Status, console, refuse};

const EXAMPLES: &str = "\
Examples:
  gpurt render room.toml --part 1/2 -o part1.exr    on one machine
  gpurt render room.toml --part 2/2 -o part2.exr    on another
  gpurt merge part1.exr part2.exr -o room.png
  gpurt merge part*.exr -o room.png --denoise --tonemap agx
  gpurt merge --unfinished room.png.checkpoint.exr -o so-far.png

The image gets the passes, denoising and look that the parts were rendered with, unless a flag says otherwise.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Every part of one image, in any order
    #[arg(required = true, value_name = "PART.exr")]
    parts: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    /// Give the picture so far, from a checkpoint or from some of the parts
    #[arg(long)]
    unfinished: bool,
    /// Remove the noise with Intel Open Image Denoise, which must be installed
    #[arg(long)]
    denoise: bool,
    /// Keep the noise, though the parts were rendered with --denoise
    #[arg(long, conflicts_with = "denoise")]
    no_denoise: bool,
    #[command(flatten)]
    look: LookArgs,
    #[command(flatten)]
    strictness: StrictArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let output = &args.output.output;
    if let Some(stray) = args.parts.iter().find(|part| Format::from_path(part).is_ok_and(|it| it != Format::Exr)) {
        return refuse(&format!("{} is not a part, which is an EXR file; name the output with -o", stray.display()));
    }
    if args.parts.iter().any(|part| file::is_same(part, output)) {
        return refuse(&format!("{} is both a part and the output", output.display()));
    }
    args.output.check(&[])?;
    args.strictness.check_look(args.output.format()?)?;
    let merged = if args.unfinished { Merged::read_unfinished(&args.parts) } else { Merged::read(&args.parts) }?;
    let files = args.output.check(&merged.passes())?;
    Inputs::from_iter(&args.parts).check_apart_from(&files)?;
    files.iter().try_for_each(|file| job::check_holds_no_work(file))?;
    let (look, mut warnings) = (args.look.apply(merged.look()), merged.warnings().to_vec());
    if merged.is_black(&look, !args.output.format()?.holds_radiance()) {
        warnings.push(format!("{}: the picture is black", output.display()));
    }
    args.strictness.warn(&warnings)?;
    let denoiser = (args.denoise || merged.wants_denoising() && !args.no_denoise).then(Denoiser::load).transpose()?;
    let frame = merged.develop(denoiser.as_ref(), &look)?;
    let progress = if args.unfinished { format!(" at {:.1} spp", merged.mean_samples()) } else { String::new() };
    drop(merged);
    args.output.write(&frame, &look)?;
    let (width, height, count) = (frame.image.width, frame.image.height, args.parts.len());
    let (noun, plural) = (if args.unfinished { "file" } else { "part" }, if count == 1 { "" } else { "s" });
    console::note(format_args!("{}: {width}x{height}{progress}, from {count} {noun}{plural}", output.display()));
    Ok(Status::Done)
}
