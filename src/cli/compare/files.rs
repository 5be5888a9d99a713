//! Comparisons with image files.

use std::path::Path;
use std::time::Instant;

use gpurt::compare::{Contents, Evidence, Render, Verdict};
use gpurt::image::{Format, Look};
use gpurt::{Backend, Error, Pass, Progress, Result, file, job};

use super::ledger::{Entry, Ledger};
use super::{Args, render};
use crate::cli::device_args::DeviceArgs;
use crate::cli::scene_args::{LookArgs, SceneArgs};
use crate::cli::strict::StrictArgs;
use crate::cli::{console, flags, refuse};

pub fn two_files(args: &Args, reference: &Path, candidate: &Path, ledger: &mut Ledger) -> Result<()> {
    let look_flags = flags::all_but::<LookArgs>(&[]);
    let spared = Vec::from_iter(look_flags.iter().map(String::as_str).chain(["strict"]));
    let idle =
        [flags::all_but::<SceneArgs>(&spared), flags::all_but::<DeviceArgs>(&["threads"]), vec!["backend".into()]];
    flags::forbid(&idle.concat(), "on two images")?;
    if Format::from_path(reference)?.holds_radiance() == Format::from_path(candidate)?.holds_radiance() {
        flags::forbid(&look_flags, "unless one image holds radiance and the other does not")?;
    }

    let (start, look) = (Instant::now(), args.overrides.look(Look::default()));
    let evidence =
        Evidence::of_files(Contents::read(reference)?, Contents::read(candidate)?, &look, &args.thresholds())?;
    let sources = [reference, candidate].map(|path| path.display().to_string());
    ledger.add(Entry { name: sources[1].clone(), sources, time: start.elapsed(), evidence: Ok(evidence) })
}

/// With `--update`, the first backend's image becomes the reference, unless it has a NaN.
pub fn scene_against_file(args: &Args, name: &Path, path: &Path, ledger: &mut Ledger) -> Result<()> {
    let backends = Vec::from_iter(args.backends(if args.update { Backend::Cpu } else { Backend::Auto }));
    args.device.check_effect(&backends)?;
    let (format, strictness) = (Format::from_path(path)?, args.overrides.strictness);
    strictness.check_look(format)?;
    let mut stored = match args.update {
        true => file::check_writable(path).map(|()| None)?,
        false if path.exists() => Some(Contents::read(path)?),
        false => return Err(Error::Invalid(format!("there is no reference {}: --update writes it", path.display()))),
    };
    let outputs = Vec::from_iter(args.update.then(|| path.to_owned()));
    let scene = args.overrides.load_apart_from(&outputs, name)?;
    let passes = if args.update { passes_to_renew(path, strictness)? } else { Vec::new() };

    for (turn, backend) in backends.into_iter().enumerate() {
        let start = Instant::now();
        let device = args.device.open(backend)?;
        let (mut renderer, film) = render(&device, &scene, name, true)?;
        if turn == 0 {
            strictness.warn_of_blank(name, renderer.why_blank(&film, !format.holds_radiance())?.as_deref())?;
        }
        let mut render = Render { renderer: &mut renderer, film: &film };
        let mut new_file = None;
        let reference = match &mut stored {
            Some(reference) => reference,
            None => stored.insert(Contents::decode(path, new_file.insert(render.encode(format, &passes)?))?),
        };
        let mut bar = None;
        let evidence = render.judge(reference, &args.thresholds(), move |Progress { done, total }| {
            bar.get_or_insert_with(|| console::Bar::new("measuring the noise")).show(done as f64 / total as f64);
        })?;
        if let Some(bytes) = new_file.filter(|_| evidence.comparison.verdict == Verdict::Identical) {
            file::write(path, &bytes)?;
            console::note(format_args!("wrote {}", path.display()));
        }
        let sources = [path.display().to_string(), console::describe(device.info())];
        ledger.add(Entry {
            name: name.display().to_string(),
            sources,
            time: start.elapsed(),
            evidence: Ok(evidence),
        })?;
    }
    Ok(())
}

/// The passes of the reference that is to be replaced. A file that cannot be read has none to lose.
fn passes_to_renew(path: &Path, strictness: StrictArgs) -> Result<Vec<Pass>> {
    job::check_holds_no_work(path)?;
    let Some(Ok(old)) = file::would_replace(path).then(|| Contents::read(path)) else { return Ok(Vec::new()) };
    let name = path.display();
    if old.frame_count() > 1 {
        return refuse(&format!("{name} is an animation, and --update writes one picture; `render --views` renews it"));
    }
    let lost = old.other_layers().into_iter().map(|layer| format!("{name} loses its layer {layer}, which is no pass"));
    strictness.warn(&Vec::from_iter(lost)).map(|()| old.passes())
}
