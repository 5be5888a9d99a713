//! The few of the user's options for `sbatch` that gpurt must know about, in any spelling that `getopt_long` takes.

use std::ffi::OsString;
use std::path::PathBuf;

use gpurt::Result;

use crate::cli::refuse;

/// An option's long name, and its letter if it has one.
type Name = (&'static str, Option<char>);

const OURS: [Name; 2] = [("array", Some('a')), ("wrap", None)];
const SEND_NOTHING: [Name; 4] = [("test-only", None), ("help", Some('h')), ("usage", None), ("version", Some('V'))];
const LOGS: [Name; 2] = [("output", Some('o')), ("error", Some('e'))];
const QUIET: Name = ("quiet", Some('Q'));
/// The letters that take no value, so that others may follow them in one word.
const SWITCHES: &str = "hHOQsvVW";

/// A word for each option or value: `-HQ` is taken apart.
pub struct Options(pub Vec<OsString>);

impl Options {
    pub fn parse(typed: &[OsString]) -> Result<Self> {
        let options = Self(typed.iter().flat_map(split_switches).collect());
        if options.has_any(&OURS) {
            return refuse("--parts and --max-running set the array, so sbatch's --array and --wrap cannot be given");
        }
        if options.has_any(&SEND_NOTHING) {
            return refuse("sbatch sends no job with --test-only, --help, --usage or --version; try --print");
        }
        Ok(options)
    }

    pub fn is_quiet(&self) -> bool {
        self.has_any(&[QUIET])
    }

    /// With `--quiet`, sbatch would not even print the job's id.
    pub fn without_quiet(&self) -> impl Iterator<Item = &OsString> {
        self.0.iter().filter(|word| attached_value(word, QUIET).is_none())
    }

    /// The files that the jobs are to print to.
    pub fn logs(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().enumerate().filter_map(|(index, word)| {
            match LOGS.into_iter().find_map(|name| attached_value(word, name))? {
                "" => self.0.get(index + 1).map(PathBuf::from),
                value => Some(value.into()),
            }
        })
    }

    fn has_any(&self, names: &[Name]) -> bool {
        self.0.iter().any(|word| names.iter().any(|&name| attached_value(word, name).is_some()))
    }
}

fn split_switches(word: &OsString) -> Vec<OsString> {
    let letters = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
    let rest = letters.trim_start_matches(|letter| SWITCHES.contains(letter));
    if rest.len() == letters.len() {
        return vec![word.clone()];
    }
    let switches = letters[..letters.len() - rest.len()].chars().map(String::from);
    switches.chain((!rest.is_empty()).then(|| rest.into())).map(|option| format!("-{option}").into()).collect()
}

/// What follows the option's name in `word`, or `None` if it is another option. A long name may be cut short.
fn attached_value(word: &OsString, (long, letter): Name) -> Option<&str> {
    let word = word.to_str()?.strip_prefix('-')?;
    let Some(word) = word.strip_prefix('-') else { return word.strip_prefix(letter?) };
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    (!name.is_empty() && long.starts_with(name)).then_some(value)
}

#[test]
fn options_are_known_in_each_spelling() {
    let parse = |line: &str| Options::parse(&Vec::from_iter(line.split(' ').map(OsString::from)));
    let options = parse("-HQoa --qui --qos=Q -JQ -e b --out c --error=d --open-mode=append --exclusive").unwrap();
    assert_eq!(Vec::from_iter(options.logs()), ["a", "b", "c", "d"].map(PathBuf::from));
    assert_eq!(Vec::from_iter(options.without_quiet().take(4)), ["-H", "-oa", "--qos=Q", "-JQ"]);
    assert!(["-a1-3", "-va 1", "--arr=1", "--wrap x", "--test"].iter().all(|line| parse(line).is_err()));
    assert!(parse("--account=a --verbose -Aa --hold --wait --time=1").is_ok());
}
