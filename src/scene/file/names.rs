//! The files that a scene with a mistake names. They are still inputs, which no output may replace.
//!
//! The mistake may be in a key or in the syntax, so any value that looks like a file's name counts.

use std::collections::BTreeSet;
use std::path::Path;

use toml::de::DeValue;

use crate::scene::Model;
use crate::scene::import::finder::Finder;
use crate::sources;

/// Adds them to the [`sources`], with the files that they name in turn.
pub fn find_files(text: &str, path: &Path, finder: &Finder) {
    if !sources::is_recording() {
        return;
    }
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim_start().starts_with('#'));
    let names: BTreeSet<_> = lines.flat_map(values).filter(|value| has_extension(value)).collect();
    for name in names {
        // Backslashes may be escapes, or Windows folders that should have been escaped.
        let quoted = format!("\"{name}\"");
        let unescaped = DeValue::parse(&quoted).ok();
        let spellings =
            BTreeSet::from([name, unescaped.as_ref().and_then(|value| value.get_ref().as_str()).unwrap_or(name)]);
        for file in spellings.into_iter().flat_map(|name| finder.resolve(path, name.as_bytes())) {
            Model::find_files(&file, finder);
        }
    }
}

/// What stands in quotes of either kind, and what follows an `=`, where the quotes may be curly, unpaired or missing.
fn values(line: &str) -> impl Iterator<Item = &str> {
    let in_quotes = |quote| line.split(quote).skip(1).step_by(2);
    let assigned = line.split('=').skip(1).filter_map(|rest| rest.split([',', '}', ']', '#']).next());
    let bare = assigned.map(|value| value.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’".contains(c)));
    in_quotes('"').chain(in_quotes('\'')).chain(bare)
}

fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(|c: char| c.is_ascii_alphabetic()) && extension.chars().all(|c| c.is_ascii_alphanumeric())
    })
}
