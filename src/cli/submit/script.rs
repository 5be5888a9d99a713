//! One shell script with three jobs: it sends itself to Slurm, renders a part, and merges the parts.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

pub struct Script<'a> {
    pub parts: u32,
    pub wait: bool,
    pub sbatch: &'a [OsString],
    pub merge_with: &'a [OsString],
    /// Flags of `gpurt render`.
    pub render: Vec<OsString>,
    pub scenes: &'a [PathBuf],
    pub work: Work<'a>,
}

pub enum Work<'a> {
    /// With the flags of `gpurt merge`.
    Image { output: &'a Path, merge: Vec<OsString> },
    /// None of a new batch's images is on disk, so any that a requeued task finds are its own.
    Batch { is_new: bool },
}

/// `{}` stands for the next of the values. sbatch stops reading `#SBATCH` lines at the first command, and with
/// `--ignore-pbs` reads no others, so no name can pass for an option.
const HEAD: &str = r#"#!/bin/sh
# Run this file to send its jobs to Slurm.
set -e
script=$(realpath -- "$0")
gpurt={}
cd -- {}
"#;

const IMAGE: &str = r#"parts={}
case ${1:-send} in
send)
    command -v sbatch >/dev/null || exit 127
    mkdir -p -- "$parts"
    : >"$parts/unmerged"
    array=$(sbatch --parsable --ignore-pbs --job-name=gpurt --requeue --open-mode=append {} "$script" render)
    array=${array%%;*}
    echo "Submitted batch job $array"
    sbatch --ignore-pbs --job-name=gpurt-merge {} --dependency="afterok:$array" --kill-on-invalid-dep=yes "$script" merge
    {} ;;
render)
    part=$SLURM_ARRAY_TASK_ID
    exec "$gpurt" render --part="$part"/{} --output="$parts/$part.exr" --skip-existing {} ;;
merge)
    set --
    for part in $(seq {}); do set -- "$@" "$parts/$part.exr"; done
    "$gpurt" merge {} "$@"
    rm -f -- "$@" "$parts/unmerged"
    rmdir -- "$parts" || true ;;
esac
"#;

const BATCH: &str = r#"case ${1:-send} in
send)
    command -v sbatch >/dev/null || exit 127
    sbatch --ignore-pbs --job-name=gpurt --requeue --open-mode=append {} "$script" render ;;
render)
    exec "$gpurt" render --part="$SLURM_ARRAY_TASK_ID"/{} {} {} ;;
esac
"#;

impl Script<'_> {
    pub fn text(&self) -> io::Result<Vec<u8>> {
        let (program, folder) = (std::env::current_exe()?, std::env::current_dir()?);
        let head = fill(HEAD, [quote([&program])?, quote([&folder])?]);
        let (count, array) = (self.parts.to_string().into_bytes(), format!("--array=1-{}", self.parts).into());
        let wait = self.wait.then(|| OsString::from("--wait"));
        let scenes = self.scenes.iter().map(|scene| scene.as_os_str());
        let render = quote(self.render.iter().map(OsString::as_os_str).chain(["--".as_ref()]).chain(scenes))?;
        let body = match &self.work {
            Work::Image { output, merge } => fill(
                IMAGE,
                [
                    quote([output.with_added_extension("parts")])?,
                    quote(self.sbatch.iter().chain([&array]))?,
                    quote(self.sbatch.iter().chain(self.merge_with).chain(&wait))?,
                    // A merge that was cancelled before it began has no exit status to tell of it.
                    if self.wait { r#"test ! -e "$parts/unmerged""# } else { "" }.into(),
                    count.clone(),
                    render,
                    count,
                    quote(merge.iter().chain([&"--".into()]))?,
                ],
            ),
            &Work::Batch { is_new } => {
                let again = if is_new { "${SLURM_RESTART_COUNT:+--skip-existing}" } else { "" };
                fill(BATCH, [quote(self.sbatch.iter().chain([&array]).chain(&wait))?, count, again.into(), render])
            }
        };
        Ok([head, body].concat())
    }
}

fn quote(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Vec<u8>> {
    let words = Vec::from_iter(words);
    shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_encoded_bytes())).map_err(io::Error::other)
}

fn fill(template: &str, values: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let pieces = template.split("{}").zip(values.into_iter().chain([Vec::new()]));
    pieces.flat_map(|(text, value)| [text.into(), value].concat()).collect()
}
