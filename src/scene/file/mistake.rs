//! Mistakes in a scene file, and how they are shown.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term;
use serde::de::{Expected, Unexpected};
use toml::Spanned;
use toml::de::DeValue;

use crate::Error;
use crate::scene::validate::Fault;

/// A longer line is not quoted.
const LONGEST_QUOTE: usize = 400;

pub const BACKSLASHES: &str = "write a path with `/`, or in single quotes to keep its backslashes";

/// What is wrong, where, and the likely fix.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    message: String,
    notes: Vec<String>,
    span: Option<Range<usize>>,
    /// Narrows `span`, which is that of a table, to this key's value.
    key: Option<&'static str>,
}

pub type Result<T> = std::result::Result<T, Mistake>;

impl Mistake {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), notes: Vec::new(), span: None, key: None }
    }

    /// A name that is none of the `known` ones.
    pub fn unknown(what: &str, name: &str, known: &[&str]) -> Self {
        let mistake = Self::new(format_args!("unknown {what} `{}`", name.escape_debug()));
        if known.is_empty() { mistake } else { mistake.help(suggest(name, known)) }
    }

    /// A place where `text` is not TOML.
    pub fn syntax(error: &toml::de::Error, text: &str) -> Self {
        let mistake = Self { span: error.span(), ..Self::new(error.message()) };
        match error.span().and_then(|span| text.get(span)) {
            Some(found) if found.contains(['\u{a0}', '“', '”', '‘', '’']) => {
                mistake.help("this has a curly quote or a no-break space; type a plain one")
            }
            _ if error.message().contains("escaped value") || error.message().contains("unicode value") => {
                mistake.help(BACKSLASHES)
            }
            _ => mistake,
        }
    }

    /// Gives the likely fix.
    pub fn help(mut self, help: impl Display) -> Self {
        self.notes.push(format!("help: {help}"));
        self
    }

    pub fn is_at(&self, span: Range<usize>) -> bool {
        self.span == Some(span)
    }

    /// Gives the place, unless a closer one is known.
    pub fn at(self, span: Range<usize>) -> Self {
        Self { span: self.span.or(Some(span)), ..self }
    }

    /// Blames one key of the table.
    pub fn in_key(self, key: &'static str) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Narrows the place from a table of `document` to the key that is to blame.
    pub fn narrow(self, document: &Spanned<DeValue>) -> Self {
        let narrowed = self.span.as_ref().zip(self.key).and_then(|(table, key)| find_key(document, table, key));
        Self { span: narrowed.or(self.span), ..self }
    }

    /// The message, over the line of `text` that it is about.
    pub fn report(mut self, text: &str, path: &Path) -> Error {
        let span = self.span.take().unwrap_or_default();
        let line_number = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        let line = text.lines().nth(line_number).unwrap_or_default();
        if line.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            self =
                self.help("this line is in another encoding, such as UTF-16 or Windows-1252; save the file as UTF-8");
        }
        let quotable = line.len() <= LONGEST_QUOTE && !line.contains(|c: char| c.is_control() && c != '\t');
        let diagnostic = Diagnostic::error()
            .with_message(&self.message)
            .with_label(Label::primary((), span))
            .with_notes(self.notes.clone());
        let config = term::Config { chars: term::Chars::ascii(), ..term::Config::default() };
        let quoted = term::emit_into_string(&config, &SimpleFile::new(path.display().to_string(), text), &diagnostic);
        let problem = match quoted {
            Ok(quoted) if quotable => quoted.trim_start_matches("error: ").to_owned(),
            _ => format!("line {}: {}\n{}", line_number + 1, self.message, self.notes.join("\n")),
        };
        Error::Malformed { path: path.to_owned(), problem: problem.trim_end().to_owned() }
    }
}

fn find_key(value: &Spanned<DeValue>, table_span: &Range<usize>, key: &str) -> Option<Range<usize>> {
    match value.get_ref() {
        DeValue::Array(items) => items.iter().find_map(|item| find_key(item, table_span, key)),
        DeValue::Table(table) => table.iter().find_map(|(name, child)| {
            let found = value.span() == *table_span && name.get_ref().eq_ignore_ascii_case(key);
            if found { Some(child.span()) } else { find_key(child, table_span, key) }
        }),
        _ => None,
    }
}

/// The known name that `name` most resembles, or else a list of them.
pub fn suggest(name: &str, known: &[&str]) -> String {
    const SIMILAR: f64 = 0.8;
    const LONGEST_LIST: usize = 30;
    let name = name.chars().take(100).collect::<String>().to_lowercase();
    let scored = known.iter().map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, best)) if score >= SIMILAR => format!("did you mean `{best}`?"),
        _ if known.len() > LONGEST_LIST => format!("use one of `{}`, ...", known[..LONGEST_LIST].join("`, `")),
        _ => format!("use one of `{}`", known.join("`, `")),
    }
}

impl From<Fault> for Mistake {
    fn from(fault: Fault) -> Self {
        Self::new(&fault).in_key(fault.key)
    }
}

impl serde::de::Error for Mistake {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "an array".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Self::new(format_args!("expected {expected}, found {found}"))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("name", name, known)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", key, known)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format_args!("this table needs `{key}`")).help(format_args!("add `{key} = ...`"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::new(format_args!("`{key}` is given twice")).in_key(key)
    }
}

/// Runs `step` on a table's contents, and places its mistake at that table.
pub fn within<T, U>(table: super::Spanned<T>, step: impl FnOnce(T) -> Result<U>) -> Result<U> {
    let span = table.span();
    step(table.into_inner()).map_err(|mistake| mistake.at(span))
}
