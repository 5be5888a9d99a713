//! Which flags the user typed. The parsed arguments cannot tell those from their defaults.

use std::ffi::OsString;
use std::sync::LazyLock;

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory};
use gpurt::Result;

use super::{Cli, refuse};

/// Those of the command that is running.
static MATCHES: LazyLock<ArgMatches> =
    LazyLock::new(|| Cli::command().get_matches().remove_subcommand().unwrap_or_default().1);

/// `id` is the name of the flag's field.
pub fn is_typed(id: &str) -> bool {
    MATCHES.ids().any(|known| known == id) && MATCHES.value_source(id) == Some(ValueSource::CommandLine)
}

/// Fails if one of these flags was typed. `circumstance` says where they have no effect, as in "on the CPU".
pub fn forbid(ids: &[impl AsRef<str>], circumstance: &str) -> Result<()> {
    match ids.iter().map(AsRef::as_ref).find(|id| is_typed(id)) {
        Some(id) => refuse(&format!("--{} has no effect {circumstance}", id.replace('_', "-"))),
        None => Ok(()),
    }
}

/// Those flags of `A` that were typed, as words for another command line.
pub fn typed<A: clap::Args>(is_wanted: impl Fn(&str) -> bool) -> Vec<OsString> {
    let mut words = Vec::new();
    for arg in definitions::<A>().get_arguments() {
        let id = arg.get_id().as_str();
        let Some(long) = arg.get_long().filter(|_| is_wanted(id) && is_typed(id)) else { continue };
        words.extend(MATCHES.get_raw(id).into_iter().flatten().map(|value| match arg.get_action().takes_values() {
            true => OsString::from_iter([format!("--{long}=").as_ref(), value]),
            false => format!("--{long}").into(),
        }));
    }
    words
}

/// The ids of the flags of `A`, without those that are `spared`.
pub fn all_but<A: clap::Args>(spared: &[&str]) -> Vec<String> {
    let definitions = definitions::<A>();
    let ids = definitions.get_arguments().map(|arg| arg.get_id().as_str());
    ids.filter(|id| !spared.contains(id)).map(String::from).collect()
}

fn definitions<A: clap::Args>() -> clap::Command {
    A::augment_args(clap::Command::new("gpurt"))
}
