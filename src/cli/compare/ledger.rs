//! Prints each comparison as it ends, and gathers them for the report, the JUnit file and the exit status.

use std::collections::BTreeSet;
use std::time::Duration;

use gpurt::compare::{self, Case, Comparison, Report, Verdict};
use gpurt::image::{Image, Look};
use gpurt::{Error, Result, file};

use super::Args;
use crate::cli::{Status, console};

/// One comparison, or the error that stopped it.
pub struct Entry {
    pub name: String,
    /// Where the reference and the candidate came from.
    pub sources: [String; 2],
    pub time: Duration,
    pub evidence: Result<Evidence>,
}

pub struct Evidence {
    pub comparison: Comparison,
    /// The reference and the candidate, as they were judged.
    pub images: [Image; 2],
    pub look: Look,
}

pub struct Ledger<'a> {
    args: &'a Args,
    cases: Vec<Case>,
    report: Option<Report>,
}

impl<'a> Ledger<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        // The report's folder comes first, since the JUnit file may be inside it.
        let report = args.report.as_ref().map(Report::new).transpose()?;
        args.junit.as_deref().map(file::check_writable).transpose()?;
        Ok(Self { args, cases: Vec::new(), report })
    }

    /// One scene's error does not stop the others.
    pub fn add(&mut self, Entry { name, sources: [reference, candidate], time, evidence }: Entry) -> Result<()> {
        let comparison = evidence.as_ref().ok().map(|evidence| evidence.comparison.clone());
        let worst_allowed = if self.args.exact { Verdict::Identical } else { Verdict::Equivalent };
        let pass = comparison.as_ref().is_some_and(|comparison| comparison.verdict <= worst_allowed);
        let error = evidence.as_ref().err().map(Error::to_string);
        let case = Case { name, reference, candidate, pass, seconds: time.as_secs_f64(), comparison, error };

        case.error.iter().for_each(console::error);
        if !self.args.json {
            self.print(&case)?;
        }
        if let Some(report) = &mut self.report {
            report.add(&case, evidence.as_ref().ok().map(|it| (&it.images[0], &it.images[1], &it.look)))?;
        }
        self.cases.push(case);
        Ok(())
    }

    fn print(&self, case: &Case) -> Result<()> {
        let (mark, outcome) = (if case.pass { "ok  " } else { "FAIL" }, case.outcome());
        let device = if self.args.backend.len() > 1 { format!(" on {}", case.candidate) } else { String::new() };
        console::print(format_args!("{mark} {outcome:10} {}{device}", case.name))?;
        // A suite that passes takes a line for each scene.
        let explained = case.comparison.iter().filter(|_| !case.pass || !self.args.suite);
        explained.flat_map(Comparison::details).try_for_each(|line| console::print(format_args!("     {line}")))
    }

    pub fn finish(self) -> Result<Status> {
        let Self { args, cases, report } = self;
        if let Some(report) = report {
            console::note(format_args!("wrote {}", report.finish()?.display()));
        }
        if let Some(path) = &args.junit {
            file::write(path, compare::junit(&cases).as_bytes())?;
        }

        let passed = cases.iter().filter(|case| case.pass).count();
        let comparisons = || cases.iter().map(|case| case.comparison.as_ref());
        if args.json {
            console::print_json_results(serde_json::json!({
                "pass": passed == cases.len(),
                "verdict": comparisons().map(|it| it.map_or(Verdict::Different, |it| it.verdict)).max(),
                "identical": comparisons().map(|it| it.map_or(0.0, |it| it.identical)).fold(1.0, f64::min),
                "results": cases,
            }))?;
        } else {
            let candidates =
                Vec::from_iter(BTreeSet::from_iter(cases.iter().map(|case| &*case.candidate))).join(" and ");
            let (all, reference, exact) =
                (cases.len(), &cases[0].reference, if args.exact { " with --exact" } else { "" });
            console::print(format_args!("{passed} of {all} passed{exact}: {candidates} against {reference}"))?;
        }
        Ok(match passed == cases.len() {
            true => Status::Done,
            false if comparisons().any(|it| it.is_none()) => Status::Error,
            false => Status::CheckFailed,
        })
    }
}
