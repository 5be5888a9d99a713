//! One shell script with three jobs: it sends itself to Slurm, renders a part, and merges the parts.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::sbatch::Options;

pub struct Script<'a> {
    pub parts: u32,
    pub max_running: Option<u32>,
    pub wait: bool,
    pub sbatch: Options,
    pub merge_with: Options,
    /// Flags of `gpurt render`.
    pub render: Vec<OsString>,
    pub scenes: &'a [PathBuf],
    pub work: Work,
}

pub enum Work {
    /// With the folder that the parts wait in, and the flags of `gpurt merge`.
    Image { folder: PathBuf, merge: Vec<OsString> },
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
# Cancels the array, gives its tasks a moment to end, and removes the folder if it is new and empty.
give_up() {
    if [ -n "$array" ] && scancel $cluster "$array"; then
        echo "Cancelled batch job $array" >&2
        for _ in $(seq 10); do
            [ -n "$(squeue $cluster --noheader --jobs="$array" 2>/dev/null | grep -v ^CLUSTER)" ] || break
            sleep 1
        done
    fi
    $had_parts || { rm -f -- "$parts/unmerged" && rmdir -- "$parts" 2>/dev/null; }
    exit 1
}
case ${1:-send} in
send)
    command -v sbatch >/dev/null || exit 127
    # A closed pipe must not end the script between its two jobs.
    trap '' PIPE
    array= cluster= had_parts=true
    [ -d "$parts" ] || { had_parts=false && mkdir -- "$parts"; }
    : >"$parts/unmerged"
    array=$(sbatch --parsable --ignore-pbs --job-name=gpurt --requeue --open-mode=append {} "$script" render) || give_up
    case $array in *\;*) cluster=--clusters=${array#*;} array=${array%%;*} ;; esac
    {} "Submitted batch job $array" || give_up
    sbatch --ignore-pbs --job-name=gpurt-merge {} --dependency="afterok:$array" --kill-on-invalid-dep=yes "$script" merge || give_up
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
        let limit = self.max_running.map_or(String::new(), |most| format!("%{most}"));
        let (count, array) = (self.parts.to_string().into_bytes(), format!("--array=1-{}{limit}", self.parts).into());
        let wait = self.wait.then(|| OsString::from("--wait"));
        let scenes = self.scenes.iter().map(|scene| scene.as_os_str());
        let render = quote(self.render.iter().map(OsString::as_os_str).chain(["--".as_ref()]).chain(scenes))?;
        let body = match &self.work {
            Work::Image { folder, merge } => fill(
                IMAGE,
                [
                    quote([folder])?,
                    quote(self.sbatch.without_quiet().chain([&array]))?,
                    if self.sbatch.is_quiet() { ":" } else { "echo" }.into(),
                    quote(self.sbatch.0.iter().chain(&self.merge_with.0).chain(&wait))?,
                    // A merge that was cancelled before it began has no exit status to tell of it.
                    if self.wait { r#"test ! -e "$parts/unmerged" || give_up"# } else { "" }.into(),
                    count.clone(),
                    render,
                    count,
                    quote(merge.iter().chain([&"--".into()]))?,
                ],
            ),
            &Work::Batch { is_new } => {
                let again = if is_new { "${SLURM_RESTART_COUNT:+--skip-existing}" } else { "" };
                fill(BATCH, [quote(self.sbatch.0.iter().chain([&array]).chain(&wait))?, count, again.into(), render])
            }
        };
        Ok([head, body].concat())
    }
}

/// What the jobs of one image write in its folder of parts, but for their checkpoints.
pub fn files_in(folder: &Path, parts: u32) -> impl Iterator<Item = PathBuf> {
    (1..=parts).map(|part| folder.join(format!("{part}.exr"))).chain([folder.join("unmerged")])
}

fn quote(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Vec<u8>> {
    let words = Vec::from_iter(words);
    shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_encoded_bytes())).map_err(io::Error::other)
}

fn fill(template: &str, values: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let pieces = template.split("{}").zip(values.into_iter().chain([Vec::new()]));
    pieces.flat_map(|(text, value)| [text.into(), value].concat()).collect()
}
