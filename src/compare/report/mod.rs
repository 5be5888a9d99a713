//! A folder of pictures and one HTML page that holds them all.

mod heat;
mod viewer;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Case;
use crate::file::Inputs;
use crate::image::{Image, Look};
use crate::markup::escape;
use crate::{Error, Result, file};

const TEMPLATE: &str = include_str!("page.html");
/// The report of any release has this near its start.
const SIGNATURE: &str = "\n<title>gpurt compare: ";

/// A report in the making.
#[derive(Debug)]
pub struct Report {
    folder: PathBuf,
    spared: Inputs,
    /// Whether each case passed, and its part of the page.
    sections: Vec<(bool, String)>,
}

impl Report {
    /// The page's name in the folder.
    pub const PAGE: &str = "index.html";

    /// Makes the folder, and replaces an earlier report there with a page that says that this one is unfinished.
    ///
    /// It fails if the folder has an `index.html` that is no report.
    pub fn new(folder: impl Into<PathBuf>) -> Result<Self> {
        Self::sparing(folder, &[])
    }

    /// As [`Report::new`], for a report that fails rather than replace one of the `spared` files.
    pub fn sparing(folder: impl Into<PathBuf>, spared: &[PathBuf]) -> Result<Self> {
        let report = Self { folder: folder.into(), spared: Inputs::from_iter(spared), sections: Vec::new() };
        fs::create_dir_all(&report.folder).map_err(|cause| Error::Write { path: report.folder.clone(), cause })?;
        let earlier = report.earlier_page()?;
        report.write_page("unfinished", &format!("<p>{}.</p>\n", Case::UNFINISHED))?;
        report.remove_pictures_of(&earlier);
        Ok(report)
    }

    /// Adds a case, and writes its reference, its candidate and their heat map, if it has images.
    pub fn add(&mut self, case: &Case, images: Option<(&Image, &Image, &Look)>) -> Result<()> {
        let stem: String =
            case.name.chars().take(60).map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect();
        let number = self.sections.len() + 1;
        let save =
            |role: &str, png: &[u8]| self.write(&self.folder.join(format!("{number:02}-{stem}-{role}.png")), png);
        let viewer = images
            .map(|(old, new, look)| viewer::viewer(case, [old, new], look, save))
            .transpose()?
            .unwrap_or_default();

        let item = |class: &str, line: &String| format!(r#"<li class="{class}">{}</li>"#, escape(line));
        let reasons = case.comparison.as_ref().map_or(1, |comparison| comparison.reasons.len());
        let lines = case.details().into_iter().enumerate();
        let details: String =
            lines.map(|(at, line)| item(if at < reasons { "reason" } else { "figure" }, &line)).collect();
        let [name, sources] = [&case.name, &case.sources()].map(|text| escape(text));
        let (outcome, status) = (case.outcome(), if case.pass { "pass" } else { "fail" });
        let open = if case.pass { "" } else { " open" };
        let section = format!(
            r#"<details class="{status}"{open}>
<summary><span class="verdict">{outcome}</span> <b>{name}</b> <span>{sources}</span></summary>
<ul>{details}</ul>{viewer}
</details>
"#
        );
        self.sections.push((case.pass, section));
        Ok(())
    }

    /// Writes the page, with failures first, and returns its path.
    pub fn finish(mut self) -> Result<PathBuf> {
        self.sections.sort_by_key(|&(pass, _)| pass);
        let title = match (self.sections.iter().filter(|(pass, _)| !pass).count(), self.sections.len()) {
            (0, all) => format!("{all} of {all} passed"),
            (failed, all) => format!("{failed} of {all} failed"),
        };
        self.write_page(&title, &String::from_iter(self.sections.iter().map(|(_, section)| section.as_str())))?;
        Ok(self.page())
    }

    fn page(&self) -> PathBuf {
        self.folder.join(Self::PAGE)
    }

    fn write_page(&self, title: &str, sections: &str) -> Result<()> {
        self.write(&self.page(), TEMPLATE.replace("{title}", title).replace("{sections}", sections).as_bytes())
    }

    fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        self.spared.check_apart_from(&[path.into()])?;
        file::write(path, contents)
    }

    /// Empty if there is none.
    fn earlier_page(&self) -> Result<String> {
        let path = self.page();
        let page = match crate::input::read_text(&path, u32::MAX.into()) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|cause| Error::reading(&path, cause))?,
        };
        if page.is_empty() || page.split("<style>").next().is_some_and(|head| head.contains(SIGNATURE)) {
            return Ok(page);
        }
        Err(Error::Invalid(format!(
            "{} is no report of gpurt's, and would be lost: name another folder",
            path.display()
        )))
    }

    /// They would be published beside the new page. A file is known for one of them by being inside the old page too.
    fn remove_pictures_of(&self, page: &str) {
        for path in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let is_named_so = |role| path.to_string_lossy().ends_with(&format!("-{role}.png"));
            if viewer::ROLES.iter().any(is_named_so)
                && self.spared.check_apart_from(std::slice::from_ref(&path)).is_ok()
                && fs::read(&path).is_ok_and(|png| page.contains(&viewer::source(&png)))
            {
                _ = fs::remove_file(path);
            }
        }
    }
}
