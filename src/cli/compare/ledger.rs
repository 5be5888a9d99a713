//! Prints each comparison as it ends, and gathers them for the report, the JUnit file and the exit status.

use std::collections::BTreeSet;
use std::time::Duration;

use gpurt::compare::{Case, Comparison, Evidence, Verdict};
use gpurt::{Error, Result};

use super::Args;
use super::outputs::Outputs;
use crate::cli::{Status, console};

/// One comparison, or the error that stopped it.
pub struct Entry {
    pub name: String,
    /// Where the reference and the candidate came from.
    pub sources: [String; 2],
    pub time: Duration,
    pub evidence: Result<Evidence>,
}

pub struct Ledger<'a> {
    args: &'a Args,
    cases: Vec<Case>,
    outputs: Outputs,
}

impl<'a> Ledger<'a> {
    pub fn new(args: &'a Args) -> Self {
        Self { args, cases: Vec::new(), outputs: Outputs::default() }
    }

    pub fn open_outputs(&mut self) -> Result<()> {
        self.outputs.open(self.args)
    }

    /// One scene's error does not stop the others.
    pub fn add(&mut self, Entry { name, sources: [reference, candidate], time, evidence }: Entry) -> Result<()> {
        let mut comparison = evidence.as_ref().ok().map(|evidence| evidence.comparison.clone());
        if let Some(found) = comparison.as_mut().filter(|it| self.args.exact && it.verdict == Verdict::Equivalent) {
            found.reasons.push("the bits differ, and --exact accepts only equal ones".into());
        }
        let pass = comparison.as_ref().is_some_and(|comparison| comparison.reasons.is_empty());
        let error = evidence.as_ref().err().map(Error::to_string);
        let case = Case { name, reference, candidate, pass, seconds: time.as_secs_f64(), comparison, error };

        case.error.iter().for_each(console::error);
        if !self.args.json {
            self.print(&case)?;
        }
        self.outputs.add(&case, evidence.as_ref().ok())?;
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

    /// The report and the JUnit file also get the error that ended the run, if one did.
    pub fn finish(self, outcome: Result<()>) -> Result<Status> {
        let Self { args, mut cases, mut outputs } = self;
        if let Err(error) = outcome {
            let case = Case::of_error(&error);
            let added = outputs.add(&case, None);
            cases.push(case);
            added.and(outputs.finish(&cases)).err().iter().for_each(console::error);
            return Err(error);
        }
        outputs.finish(&cases)?;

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
