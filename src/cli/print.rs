//! `gpurt scene`, `gpurt schema` and `gpurt completions`, which each print a file.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use gpurt::Result;
use gpurt::scene::Scene;

use super::{Cli, Status, console};

const SCENE_EXAMPLES: &str = "\
Examples:
  gpurt scene cornell > room.toml    a starting point for a scene of your own";

const SCHEMA_EXAMPLES: &str = "\
Examples:
  gpurt schema > gpurt.schema.json    then start a scene with the line `#:schema ./gpurt.schema.json`";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  gpurt completions bash > ~/.local/share/bash-completion/completions/gpurt
  gpurt completions fish > ~/.config/fish/completions/gpurt.fish
  gpurt completions zsh > ~/.zfunc/_gpurt    or another folder in $fpath";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a built-in scene as a scene file
    #[command(after_help = SCENE_EXAMPLES)]
    Scene {
        /// Which one
        #[arg(default_value = Scene::DEFAULT_NAME, ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(Scene::built_in_names()))]
        name: String,
    },
    /// Print a JSON Schema of scene files, for editors
    #[command(after_help = SCHEMA_EXAMPLES)]
    Schema,
    /// Print a script that completes gpurt's commands and flags in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// Which one
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::Scene { name } => {
            console::write(Scene::built_in_text(name).expect("clap checked the name").as_bytes())
        }
        Command::Schema => console::print(Scene::schema()),
        Command::Completions { shell } => {
            // clap_complete panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "gpurt", &mut script);
            console::write(&script)
        }
    }?;
    Ok(Status::Done)
}
