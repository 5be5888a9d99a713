//! `gpurt submit`, on the private cluster of `.ci/with-slurm`.

use std::process::Command;

use libtest_mimic::Trial;

use crate::folder::{Folder, wait_until};

const CLUSTER: &str = "GPURT_SLURM_CONF";
const SMALL: &str = "--backend cpu --width 43 --height 29";
const ODD_NAME: &str = "it's \"$(touch x)\" `touch x` é {} %j;\n#SBATCH --hold\n";

pub fn tests() -> Vec<Trial> {
    let plain = crate::tests! { cpu: [the_printed_script_keeps_names_as_text] };
    let on_slurm = crate::tests! { cpu: [
        a_requeued_task_goes_on_to_the_same_bits, a_batch_is_shared_out, waiting_tells_of_a_failure,
        a_refusal_leaves_nothing_queued, a_quiet_array_is_merged, the_limit_on_tasks_reaches_slurm,
    ] };
    let plain = plain.into_iter().map(|test| test.with_ignored_flag(!cfg!(target_os = "linux")));
    plain.chain(on_slurm.into_iter().map(|test| test.with_ignored_flag(std::env::var_os(CLUSTER).is_none()))).collect()
}

/// Returns what it printed.
fn on_cluster(command: &mut Command, status: i32) -> String {
    let output = command.env("SLURM_CONF", std::env::var_os(CLUSTER).unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn a_requeued_task_goes_on_to_the_same_bits() {
    let folder = Folder::new();
    let flags = format!("suite/glass {SMALL} --samples 16000 --threads 1 --aov normal --checkpoint-every 0.02");
    let said = on_cluster(&mut folder.command(&format!("submit {flags} --parts 7 -o a.exr -- --output=%a.log")), 0);
    let task = format!("{}_3", said.lines().next().unwrap().rsplit(' ').next().unwrap());
    // Held still, the task cannot finish before Slurm ends it.
    wait_until(|| folder.path("a.exr.parts/3.exr.checkpoint.exr").exists());
    on_cluster(Command::new("scancel").args(["--batch", "--signal=STOP", &task]), 0);
    on_cluster(Command::new("scontrol").args(["requeue", &task]), 0);
    folder.run(&format!("render {flags} -o whole.exr"), 0);

    wait_until(|| !folder.path("a.exr.parts").exists());
    folder.assert_same("a.exr", "whole.exr");
    assert!(folder.text("3.log").contains("going on from"), "{}", folder.text("3.log"));
}

fn a_batch_is_shared_out() {
    let folder = Folder::new();
    let line = |name| format!("cornell whitted {SMALL} --samples 2 --views 2 -o {name}/{{name}}{{view}}.png");
    on_cluster(&mut folder.command(&format!("submit {} --parts 3 --wait", line("sent"))), 0);
    folder.run(&format!("render {}", line("here")), 0);
    assert_eq!(folder.names("sent"), folder.names("here"));
    folder.assert_same("sent/whitted001.png", "here/whitted001.png");
}

fn waiting_tells_of_a_failure() {
    let folder = Folder::new();
    folder.write("a.png", "old");
    on_cluster(&mut folder.command("submit cornell --backend metal --parts 2 --wait -o a.png"), 2);
    assert_eq!(folder.text("a.png"), "old");
}

/// The jobs of that name that are queued or running, each with its limit on tasks at once.
fn queue(name: &str) -> String {
    on_cluster(Command::new("squeue").args(["--noheader", "--format=%i", &format!("--name={name}")]), 0)
}

fn a_refusal_leaves_nothing_queued() {
    // It would take hours.
    let line = |options| format!("submit cornell {SMALL} --samples 9000000 --parts 2 {options} -Jrefused -o/dev/null");
    let folder = Folder::new();
    for options in [
        "--merge-with=--mem=16G -- --mem-per-cpu=1M",
        "--merge-with=--partition=none -- -vQ",
        "--merge-with=--no-such-option --wait --",
        "--merge-with=--test-only --",
        "-- --partition=none",
    ] {
        on_cluster(&mut folder.command(&format!("{} --begin=now+1hour", line(options))), 2);
        assert_eq!((queue("refused"), folder.names("")), (String::new(), Vec::new()), "{options}");
    }
    // A task that has begun may leave its checkpoint.
    on_cluster(&mut folder.command(&line("--merge-with=--partition=none --")), 2);
    assert_eq!(queue("refused"), "");
}

fn a_quiet_array_is_merged() {
    let folder = Folder::new();
    let line = format!("submit cornell {SMALL} --samples 2 --parts 2 --wait -o a.png -- --quiet");
    assert_eq!(on_cluster(&mut folder.command(&line), 0), "");
    assert_eq!(folder.image("a.png").width, 43);
}

fn the_limit_on_tasks_reaches_slurm() {
    let folder = Folder::new();
    for output in ["a.png", "{name}.png"] {
        on_cluster(&mut folder.command(&format!("submit --parts 5 --max-running 2 -o {output} -- --hold -Jheld")), 0);
    }
    let held = queue("held");
    on_cluster(Command::new("scancel").arg("--name=held"), 0);
    assert_eq!(held.matches("_[1-5%2]").count(), 2, "{held}");
}

/// Runs the script's steps as Slurm would.
fn the_printed_script_keeps_names_as_text() {
    let folder = Folder::new();
    let (scene, output) = (format!("./-{ODD_NAME}.toml"), format!("-{ODD_NAME}.png"));
    folder.write(&scene, include_str!("../fixtures/flag.toml"));
    let run = |line: &str, output: &str| {
        let result = folder.command(line).arg(format!("--output={output}")).arg(&scene).output().unwrap();
        assert!(result.status.success(), "{result:?}");
        String::from_utf8(result.stdout).unwrap()
    };
    let flags = "--backend cpu --exposure -1 --aov id,depth --transparent --skip-existing";
    folder.write("job.sh", &run(&format!("submit {flags} --parts 2 --print"), &output));
    std::fs::create_dir(folder.path(&format!("{output}.parts"))).unwrap();
    for (step, task) in [("render", "1"), ("render", "2"), ("merge", "")] {
        let result = Command::new("sh").arg(folder.path("job.sh")).arg(step).env("SLURM_ARRAY_TASK_ID", task).output();
        assert!(result.as_ref().unwrap().status.success(), "{result:?}");
    }
    run(&format!("render {flags}"), "whole.png");
    folder.assert_same(&output, "whole.png");
    // The scene, the script, and two images with two passes each.
    assert_eq!(folder.names("").len(), 8);
}
