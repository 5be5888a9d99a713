//! A named comparison, as a CI system sees it.

use std::path::Path;

use serde::Serialize;

use super::Comparison;
use crate::input;
use crate::markup::escape;

/// The JUnit file of any release has this.
const SUITE_TAG: &str = r#"<testsuite name="gpurt compare""#;

/// One comparison of a run.
#[derive(Clone, Debug, Serialize)]
pub struct Case {
    /// The scene or file.
    pub name: String,
    /// Where the reference came from: a device or a file.
    pub reference: String,
    /// Where the candidate came from.
    pub candidate: String,
    /// Whether the verdict is good enough.
    pub pass: bool,
    /// How long it took.
    pub seconds: f64,
    /// What was found, unless there was an error.
    #[serde(flatten)]
    pub comparison: Option<Comparison>,
    /// Why there was nothing to compare.
    pub error: Option<String>,
}

impl Case {
    /// What a report or a JUnit file says until the run ends, and so for good if the run is killed.
    pub const UNFINISHED: &str = "The run was stopped, or has not ended yet";

    /// An error that ended the whole run.
    pub fn of_error(error: impl ToString) -> Self {
        Self {
            name: "gpurt compare".into(),
            reference: String::new(),
            candidate: String::new(),
            pass: false,
            seconds: 0.0,
            comparison: None,
            error: Some(error.to_string()),
        }
    }

    /// What was compared with what. Empty for an error of the whole run.
    pub(super) fn sources(&self) -> String {
        if self.candidate.is_empty() { String::new() } else { format!("{} against {}", self.candidate, self.reference) }
    }

    /// The verdict, or "error".
    pub fn outcome(&self) -> String {
        self.comparison.as_ref().map_or("error".into(), |comparison| comparison.verdict.to_string())
    }

    /// The evidence or the error, a line for each point.
    pub fn details(&self) -> Vec<String> {
        self.comparison.iter().flat_map(Comparison::details).chain(self.error.clone()).collect()
    }
}

/// The cases as a JUnit XML document.
pub fn junit(cases: &[Case]) -> String {
    let errors = cases.iter().filter(|case| case.error.is_some()).count();
    let failures = cases.iter().filter(|case| !case.pass && case.error.is_none()).count();
    let seconds: f64 = cases.iter().map(|case| case.seconds).sum();
    let counts = format!(r#"tests="{}" failures="{failures}" errors="{errors}" time="{seconds:.3}""#, cases.len());
    let tests: String = cases.iter().map(junit_case).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {counts}>
  {SUITE_TAG} {counts}>
{tests}  </testsuite>
</testsuites>
"#
    )
}

/// Whether a file holds what [`junit`] wrote.
pub fn is_junit(path: &Path) -> bool {
    path.is_file() && input::read_text(path, u32::MAX.into()).is_ok_and(|text| text.contains(SUITE_TAG))
}

fn junit_case(case: &Case) -> String {
    let (name, class, seconds) = (escape(&case.name), escape(&case.candidate), case.seconds);
    let (outcome, details) = (case.outcome(), escape(&case.details().join("\n")));
    let message = escape(&format!("{outcome}: {}", case.error.clone().unwrap_or_else(|| case.sources())));
    let body = match (case.pass, &case.error) {
        (true, _) => format!("<system-out>{message}\n{details}</system-out>"),
        (false, None) => format!(r#"<failure type="{outcome}" message="{message}">{details}</failure>"#),
        (false, Some(_)) => format!(r#"<error message="{message}">{details}</error>"#),
    };
    format!("    <testcase name=\"{name}\" classname=\"{class}\" time=\"{seconds:.3}\">{body}</testcase>\n")
}
