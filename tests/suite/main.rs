//! The tests that render. They share one binary, whose harness can mark a test as ignored at run time.

mod agreement;
mod batches;
#[cfg(feature = "view")]
mod browser;
mod checkpoints;
mod closed_forms;
mod commands;
mod contents;
mod docs;
mod flags;
mod folder;
mod formats;
mod gpu;
mod hard_scenes;
mod harness;
mod input;
mod intersection;
mod languages;
mod materials;
mod models;
mod other_seeds;
mod outputs;
mod parts;
mod props;
mod quality;
mod random_scenes;
mod range;
mod real_files;
mod references;
mod released;
mod report;
mod rounding;
mod sampling;
mod schema;
mod shader;
mod sides;
mod slurm;
mod sources;
mod translator;
mod tutorial;
mod unseen;
mod verdicts;
#[cfg(feature = "view")]
mod view;
mod whitted;

#[path = "../../benches/corpus/furnace.rs"]
mod furnace;

fn main() -> std::process::ExitCode {
    // Before a driver loads the system's C++ library, which may be too old for the denoiser.
    let _denoiser = gpurt::Denoiser::load();
    let tests = [
        agreement::tests(),
        batches::tests(),
        checkpoints::tests(),
        closed_forms::tests(),
        commands::trials(),
        contents::tests(),
        docs::tests(),
        flags::tests(),
        formats::tests(),
        gpu::tests(),
        hard_scenes::tests(),
        input::tests(),
        intersection::tests(),
        languages::tests(),
        materials::tests(),
        models::tests(),
        other_seeds::tests(),
        outputs::tests(),
        parts::tests(),
        quality::tests(),
        random_scenes::tests(),
        range::tests(),
        references::tests(),
        released::tests(),
        report::tests(),
        rounding::tests(),
        sampling::tests(),
        schema::tests(),
        sides::tests(),
        slurm::tests(),
        real_files::tests(),
        sources::tests(),
        translator::tests(),
        tutorial::tests(),
        unseen::tests(),
        verdicts::trials(),
        #[cfg(feature = "view")]
        view::tests(),
        whitted::tests(),
    ];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), tests.into_iter().flatten().collect()).exit_code()
}
