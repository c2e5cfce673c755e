//! `sculler setup`: what an editor needs in its settings to start this binary.

mod agent_servers;
mod file;
mod helix;
mod neovim;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::output::{print, say, warn};
use crate::config::{Dirs, variable};
use crate::host::resolve;
use crate::session::Failure;
use file::Settings;

#[derive(Args)]
pub struct Options {
    editor: Editor,
    /// Merge them into the editor's settings, and keep a backup
    #[arg(long)]
    write: bool,
    /// The settings file, if it is not in the usual place
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// For Helix: these languages and Markdown, instead of the common ones and those that you have set up
    #[arg(long = "language", value_name = "NAME", value_delimiter = ',')]
    languages: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Editor {
    Zed,
    Jetbrains,
    Helix,
    Neovim,
}

impl Editor {
    fn settings_path(self, dirs: &Dirs) -> PathBuf {
        match self {
            Editor::Zed if cfg!(target_os = "macos") => dirs.home.join(".config/zed/settings.json"),
            Editor::Zed => dirs.config_home.join("zed/settings.json"),
            Editor::Jetbrains => dirs.home.join(".jetbrains/acp.json"),
            Editor::Helix => dirs.config_home.join("helix/languages.toml"),
            Editor::Neovim => {
                let app = variable("NVIM_APPNAME").unwrap_or_else(|| "nvim".into());
                dirs.config_home.join(app).join("plugin/sculler-setup.lua")
            }
        }
    }

    fn next_step(self) -> &'static str {
        match self {
            Editor::Zed => "In Zed's agent panel, press + and choose Sculler.",
            Editor::Jetbrains => "In AI Chat, choose Sculler from the list of agents.",
            Editor::Helix => "Restart Helix. Sculler is among the code actions (space a).",
            Editor::Neovim => {
                "Restart Neovim. Sculler is :Sculler with its plugin, or else among the code actions (gra)."
            }
        }
    }
}

pub async fn run(options: &Options) -> Result<(), Failure> {
    let editor = options.editor;
    if editor != Editor::Helix && !options.languages.is_empty() {
        return Err(Failure::invalid("--language is only for Helix."));
    }
    let usual = || Dirs::from_env().map(|dirs| editor.settings_path(&dirs));
    let path = options.file.as_ref().map_or_else(usual, std::path::absolute).map_err(Failure::invalid)?;
    let (binary, shown) = (own_path()?, path.display());
    let untouched = |why: String| Failure::invalid(format!("{shown} was left as it is: {why}"));

    // Only Helix's snippet depends on what the settings hold already.
    let needs_settings = options.write || editor == Editor::Helix;
    let settings = needs_settings.then(|| Settings::read(&path)).transpose().map_err(untouched)?;
    let current = settings.as_ref().map_or("", Settings::text);
    let base = if options.write { current } else { "" };
    let mut is_usable = true;
    let merged = match editor {
        Editor::Zed => agent_servers::merge(base, &binary, Some("custom")),
        Editor::Jetbrains => agent_servers::merge(base, &binary, None),
        Editor::Neovim => neovim::merge(base, &binary),
        Editor::Helix => {
            let lists = helix::server_lists(current, &options.languages).await.map_err(untouched)?;
            is_usable = !lists.is_empty();
            helix::merge(base, &binary, lists)
        }
    };
    let merged = merged.map_err(untouched)?;

    match settings.as_ref().filter(|_| options.write) {
        None => {
            print(&merged);
            warn(format!("This belongs in {shown}. Add --write to have it merged in."));
            return Ok(());
        }
        Some(_) if merged == current => say(format!("{shown} has Sculler already.")),
        Some(settings) => match settings.replace(merged).map_err(|error| {
            Failure::invalid(format!("Cannot write {shown}: {error}. Without --write, you get the lines to add."))
        })? {
            Some(backup) => say(format!("Added Sculler to {shown}. The old file is {}.", backup.display())),
            None => say(format!("Created {shown}.")),
        },
    }
    say(if is_usable { editor.next_step() } else { "No language uses it yet." });
    Ok(())
}

/// A link on the `PATH` is preferred, since a package manager's link outlives the version that it leads to.
fn own_path() -> Result<String, Failure> {
    let real = resolve(&std::env::current_exe().map_err(Failure::internal)?);
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&search).map(|folder| folder.join("sculler"));
    let path = candidates.find(|path| path.is_absolute() && resolve(path) == real).unwrap_or(real);
    path.into_os_string().into_string().map_err(|path| {
        Failure::invalid(format!("Settings cannot hold {}, which is not UTF-8. Move the binary.", path.display()))
    })
}

/// The number of the line on which `before` ends.
fn line_after(before: &str) -> usize {
    before.matches('\n').count() + 1
}
