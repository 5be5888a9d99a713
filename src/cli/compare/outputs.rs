//! The report and the JUnit file. They never replace an input, and never keep an earlier run's results.

use std::path::{Path, PathBuf};

use gpurt::compare::{self, Case, Evidence, Report};
use gpurt::scene::Scene;
use gpurt::{Result, Sources, file};

use super::Args;
use crate::cli::{console, refuse};

/// Those that were asked for, and may be written.
#[derive(Default)]
pub struct Outputs {
    report: Option<Report>,
    junit: Option<PathBuf>,
}

impl Outputs {
    /// Marks each as unfinished. If one is refused, the other is still opened, to tell of that.
    pub fn open(&mut self, args: &Args) -> Result<()> {
        let inputs = inputs(args);
        // The report's folder comes first, since the JUnit file may be inside it.
        let report = args.report.as_ref().map(|folder| Report::sparing(folder, &inputs)).transpose();
        let report = report.map(|report| self.report = report);
        report.and(args.junit.as_deref().map_or(Ok(()), |path| self.open_junit(path, args.report.as_deref(), &inputs)))
    }

    fn open_junit(&mut self, path: &Path, report: Option<&Path>, inputs: &[PathBuf]) -> Result<()> {
        file::Inputs::from_iter(inputs).check_apart_from(&[path.into()])?;
        if report.is_some_and(|folder| file::is_same(&folder.join(Report::PAGE), path)) {
            return refuse("--junit names the report's own page");
        }
        // A pipe takes one document.
        if !file::is_stream(path) {
            write_junit(path, &[Case::of_error(Case::UNFINISHED)])?;
        }
        self.junit = Some(path.into());
        Ok(())
    }

    pub fn add(&mut self, case: &Case, evidence: Option<&Evidence>) -> Result<()> {
        let images = evidence.map(|it| (&it.images[0], &it.images[1], &it.look));
        self.report.as_mut().map_or(Ok(()), |report| report.add(case, images))
    }

    pub fn finish(self, cases: &[Case]) -> Result<()> {
        let page = self.report.map(Report::finish).transpose();
        let page =
            page.map(|page| page.iter().for_each(|page| console::note(format_args!("wrote {}", page.display()))));
        page.and(self.junit.map_or(Ok(()), |path| write_junit(&path, cases)))
    }
}

/// Writes the error of a `compare` whose command line cannot be parsed.
///
/// Its inputs are unknown, so this replaces only what an earlier run wrote.
pub fn record_usage_error(error: &clap::Error) {
    let words = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    if !error.use_stderr() || words.first().is_none_or(|command| command != Path::new("compare")) {
        return;
    }
    let value_of = |flag: &str| {
        words.iter().enumerate().find_map(|(at, word)| match word.to_str()?.strip_prefix(flag)? {
            "" => words.get(at + 1).cloned(),
            rest => rest.strip_prefix('=').map(PathBuf::from),
        })
    };
    let folder = value_of("--report").filter(|folder| folder.join(Report::PAGE).is_file());
    let mut outputs = Outputs {
        report: folder.and_then(|folder| Report::sparing(folder, &words).ok()),
        junit: value_of("--junit").filter(|path| compare::is_junit(path)),
    };
    let case = Case::of_error(error.to_string().trim());
    outputs.add(&case, None).and(outputs.finish(&[case])).err().iter().for_each(console::error);
}

fn write_junit(path: &Path, cases: &[Case]) -> Result<()> {
    file::write(path, compare::junit(cases).as_bytes())
}

/// The files that the user named, and if an output could replace one, those that the scenes name.
fn inputs(args: &Args) -> Vec<PathBuf> {
    let mut inputs = args.inputs.clone();
    if args.report.iter().chain(&args.junit).any(|output| output.exists()) {
        let ((_, scenes), default) = (args.images_and_scenes(), PathBuf::from(Scene::DEFAULT_NAME));
        // Loading any scene reads the files that the flags name.
        for name in scenes.iter().copied().chain(scenes.is_empty().then_some(&default)) {
            inputs.extend(Sources::record(|| args.overrides.load_quietly(name)).1.paths().map(PathBuf::from));
        }
    }
    inputs
}
