//! Splits the text of an OBJ, MTL, PLY or STL file into lines, words and numbers.
//!
//! It works on bytes, because names in these files are in whatever code page the exporter's system had.

use std::borrow::Cow;
use std::fmt::Display;

use glam::DVec3;

use super::area::{self, Unusable};

/// The text without its byte order mark, and in UTF-8 if that mark said UTF-16.
pub(super) fn unmarked(bytes: &[u8]) -> Cow<'_, [u8]> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned().into_bytes().into(),
        None => bytes.into(),
    }
}

/// The start of a word, fit to show in a message.
pub(super) fn quoted(word: &[u8]) -> String {
    format!("`{}`", String::from_utf8_lossy(&word[..word.len().min(60)]).escape_debug())
}

/// A file's name, without the quotes that some exporters put around it.
pub(super) fn file_name(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\"").and_then(|text| text.strip_suffix(b"\"")).unwrap_or(text)
}

/// A place in a text. Only [`Words::next_line`] moves past the end of a line, which is LF, CRLF or CR.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    text: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Words<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, rest: text }
    }

    /// All that is still unread.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// A message about the current line. Lines are counted only now, to keep reading fast.
    #[cold]
    pub fn problem(&self, problem: impl Display) -> String {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let count = |end| read.iter().filter(|&&byte| byte == end).count();
        format!("line {}: {problem}", 1 + count(b'\n').max(count(b'\r')))
    }

    /// Says what stands here in place of `expected`.
    #[cold]
    pub fn unexpected(mut self, expected: &str) -> String {
        let found = match self.word() {
            Some(word) if word.contains(&b',') => {
                format!("{}; numbers take a decimal point, and no comma", quoted(word))
            }
            Some(word) => quoted(word),
            None if self.rest.is_empty() => "the end of the file; is it cut short?".to_owned(),
            None => "the end of the line".to_owned(),
        };
        self.problem(format_args!("expected {expected}, found {found}"))
    }

    /// Skips spaces, and line ends that a backslash escapes.
    #[inline]
    fn skip_spaces(&mut self) {
        while let [b' ' | b'\t', rest @ ..] | [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', b'\n', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// Whether the line holds nothing more, but for a comment.
    #[inline]
    pub fn line_is_done(&mut self) -> bool {
        self.skip_spaces();
        matches!(self.rest, [] | [b'\n' | b'\r' | b'#', ..])
    }

    #[inline]
    fn take_until(&mut self, is_end: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) =
            self.rest.split_at(self.rest.iter().position(|&byte| is_end(byte)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// The line's next word.
    #[inline]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        if self.line_is_done() { None } else { Some(self.take_until(|byte| byte.is_ascii_whitespace())) }
    }

    /// The line's next word in lower case.
    pub fn keyword(&mut self) -> String {
        String::from_utf8_lossy(self.word().unwrap_or_default()).to_ascii_lowercase()
    }

    /// The rest of the line, as a name that may hold spaces and `#`.
    #[inline]
    pub fn name(&mut self) -> &'a [u8] {
        self.take_until(|byte| byte == b'\n' || byte == b'\r').trim_ascii()
    }

    /// A name that may hold spaces and `#`. It ends with the line, before a `#` that stands alone, or after a word for
    /// which `is_last` holds. That gets the word and what follows, and may read on.
    pub fn name_up_to(&mut self, mut is_last: impl FnMut(&[u8], &mut Self) -> bool) -> Option<&'a [u8]> {
        self.skip_spaces();
        let (start, mut length) = (self.rest, 0);
        loop {
            let word = self.take_until(|byte| byte.is_ascii_whitespace());
            if word.is_empty() || word == b"#" {
                self.name();
                break;
            }
            length = start.len() - self.rest.len();
            if is_last(word, self) {
                break;
            }
            self.skip_spaces();
        }
        (length > 0).then(|| &start[..length])
    }

    /// Skips blank lines, and returns whether any text is left.
    #[inline]
    pub fn skip_blank_lines(&mut self) -> bool {
        self.rest = self.rest.trim_ascii_start();
        !self.rest.is_empty()
    }

    /// Moves to the next line that is not blank, and returns whether there is one.
    #[inline]
    pub fn next_line(&mut self) -> bool {
        self.name();
        self.skip_blank_lines()
    }

    /// Takes `byte` if it comes next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the integer that comes next, whatever follows it.
    #[inline]
    pub fn leading_integer(&mut self) -> Option<i64> {
        let (sign, digits) = match self.rest {
            [b'-', digits @ ..] => (-1, digits),
            [b'+', digits @ ..] | digits => (1, digits),
        };
        // 18 digits always fit.
        let digit_values = digits.iter().take(18).map_while(|byte| char::from(*byte).to_digit(10));
        let (length, value) =
            digit_values.fold((0, 0), |(length, value), digit| (length + 1, value * 10 + i64::from(digit)));
        (length > 0).then(|| {
            self.rest = &digits[length..];
            sign * value
        })
    }

    /// Whether a word ends here.
    #[inline]
    pub fn at_word_end(&self) -> bool {
        matches!(self.rest, [] | [b' ' | b'\t' | b'\n' | b'\r' | b'#' | b'\\', ..])
    }

    /// Takes the next word if it is a number, which need not be finite.
    #[inline]
    pub fn try_number(&mut self) -> Option<f64> {
        self.skip_spaces();
        let (number, length) = fast_float2::parse_partial(self.rest).ok()?;
        let mut after = Self { rest: &self.rest[length..], ..*self };
        // Microsoft's C library prints NaN as `-1.#IND00`, `1.#QNAN0` or `-nan(ind)`.
        let windows_nan = matches!(after.rest, [b'#', b'I' | b'Q', b'N', ..] | [b'(', b'i' | b's', b'n', ..]);
        if windows_nan {
            after.take_until(|byte| byte.is_ascii_whitespace());
        }
        after.at_word_end().then(|| {
            *self = after;
            if windows_nan { f64::NAN } else { number }
        })
    }

    /// Takes a number, which need not be finite.
    #[inline]
    pub fn number(&mut self) -> Result<f64, String> {
        self.try_number().ok_or_else(|| self.unexpected("a number"))
    }

    /// Takes a number that is likely to be whole, which is quicker to read.
    #[inline]
    pub fn likely_integer(&mut self) -> Result<f64, String> {
        self.skip_spaces();
        let mut after = *self;
        match after.leading_integer() {
            Some(integer) if after.at_word_end() => {
                *self = after;
                Ok(integer as f64)
            }
            _ => self.number(),
        }
    }

    /// Takes three numbers.
    #[inline]
    pub fn vector(&mut self) -> Result<DVec3, String> {
        Ok(DVec3::new(self.number()?, self.number()?, self.number()?))
    }
}

/// Vertices' positions. One that cannot be rendered is an error only if a face turns out to need it.
#[derive(Default)]
pub(super) struct Positions<'a> {
    pub list: Vec<DVec3>,
    /// The index and the line of each such position.
    unusable: Vec<(usize, Words<'a>)>,
}

impl<'a> Positions<'a> {
    #[inline]
    pub fn read(&mut self, words: &mut Words<'a>) -> Result<(), String> {
        let position = words.vector()?;
        if !area::is_usable(position) {
            self.unusable.push((self.list.len(), *words));
        }
        self.list.push(position);
        Ok(())
    }

    /// The problem, with the line of its vertex.
    pub fn place(&self, problem: Unusable) -> String {
        let line = self.unusable.iter().find(|&&(vertex, _)| vertex == problem.vertex);
        line.map_or_else(|| problem.to_string(), |(_, words)| words.problem(&problem))
    }
}
