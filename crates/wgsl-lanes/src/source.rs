//! WGSL files joined into one module, with errors traced back to their file and line.

use std::error::Error;
use std::ops::Range;
use std::path::{Path, PathBuf};

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Handle, Module, Span, StructMember, Type, TypeInner};

/// The text of several files, one after another.
#[derive(Default)]
pub struct Source {
    text: String,
    files: Vec<(PathBuf, Range<usize>)>,
}

/// A validated module.
pub struct Shader {
    pub(crate) source: Source,
    pub(crate) module: Module,
    pub(crate) info: ModuleInfo,
}

/// A struct that a file declares.
pub(crate) struct Struct<'a> {
    pub handle: Handle<Type>,
    pub name: &'a str,
    pub members: &'a [StructMember],
    pub bytes: u32,
    pub file: &'a Path,
}

impl Source {
    /// Appends a file. Its path is only a name, for errors and for picking what to translate.
    pub fn add(&mut self, path: &Path, text: &str) {
        let start = self.text.len();
        self.text += text;
        self.text += "\n";
        self.files.push((path.into(), start..self.text.len()));
    }

    /// All of the files.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The named files alone.
    pub fn only(&self, paths: &[&str]) -> Source {
        let mut source = Source::default();
        for (path, range) in self.files.iter().filter(|(path, _)| paths.iter().any(|name| path == Path::new(name))) {
            source.add(path, &self.text[range.clone()]);
        }
        source
    }

    /// Parses and validates the files as one module.
    pub fn compile(self) -> Result<Shader, String> {
        let module = naga::front::wgsl::parse_str(&self.text).map_err(|error| {
            let labels = error.labels().map(|(span, label)| self.report(span, label));
            format!("{}\n{}", error.message(), labels.collect::<String>())
        })?;
        let info =
            Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).map_err(|error| {
                let causes = std::iter::successors(Some(error.as_inner() as &dyn Error), |&cause| cause.source());
                let labels = error.spans().map(|(span, label)| self.report(*span, label));
                causes.map(|cause| format!("{cause}\n")).chain(labels).collect::<String>()
            })?;
        Ok(Shader { source: self, module, info })
    }

    /// The file that a span starts in, and the line within it.
    pub(crate) fn locate(&self, span: Span) -> (&Path, usize) {
        let at = span.to_range().map_or(0, |range| range.start);
        let (path, range) = &self.files[self.files.partition_point(|(_, range)| range.start <= at) - 1];
        (path, self.text[range.start..at].matches('\n').count() + 1)
    }

    pub(crate) fn report(&self, span: Span, message: &str) -> String {
        let (path, line) = self.locate(span);
        format!("{}:{line}: {message}\n", path.display())
    }
}

impl Shader {
    /// What it was compiled from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// An error at a struct's declaration.
    pub(crate) fn report(&self, record: &Struct, message: &str) -> String {
        self.source.report(self.module.types.get_span(record.handle), message)
    }

    pub(crate) fn structs(&self) -> impl Iterator<Item = Struct<'_>> {
        self.module.types.iter().filter_map(|(handle, ty)| {
            let TypeInner::Struct { members, span } = &ty.inner else { return None };
            let file = self.source.locate(self.module.types.get_span(handle)).0;
            Some(Struct { handle, name: ty.name.as_deref()?, members, bytes: *span, file })
        })
    }
}
