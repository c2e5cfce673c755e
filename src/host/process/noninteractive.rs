//! Environment variables that keep programs from waiting for a user.
//!
//! A command has no stdin and no controlling terminal, so a prompt on either fails by itself. These variables cover
//! the programs that would open a window, use the user's own terminal, or retry a failed prompt.

use tokio::process::Command;

/// Set to `true`, which accepts the file unchanged.
const EDITOR_VARIABLES: &[&str] = &[
    "EDITOR",
    "VISUAL",
    "GIT_EDITOR",
    "HGEDITOR",
    "JJ_EDITOR",
    "SVN_EDITOR",
    "GH_EDITOR",
    "KUBE_EDITOR",
    "PSQL_EDITOR",
    "SUDO_EDITOR",
    "SYSTEMD_EDITOR",
    "npm_config_editor",
];

/// Set to `cat`.
const PAGER_VARIABLES: &[&str] =
    &["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "PSQL_PAGER", "AWS_PAGER", "BAT_PAGER"];

/// None of these answers "yes" to a confirmation on the user's behalf.
const PROMPT_VARIABLES: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // An empty value also disables `core.askPass` and git's use of `SSH_ASKPASS`. Credential helpers still run.
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("SSH_ASKPASS", "false"),
    // gpg-agent would otherwise start pinentry on the terminal that the editor was started from.
    ("GPG_TTY", "/dev/null"),
    ("GH_PROMPT_DISABLED", "1"),
    ("AWS_CLI_AUTO_PROMPT", "off"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("PIP_NO_INPUT", "1"),
    ("TF_INPUT", "0"),
];

/// Makes the editor for a rebase's todo list follow `GIT_EDITOR`, whatever the config files say. Setting
/// `GIT_SEQUENCE_EDITOR` instead would override a command's own `git -c sequence.editor=…` or `GIT_EDITOR=…`.
const SEQUENCE_EDITOR_PARAMETER: &str = r#"'sequence.editor=sh -c "${GIT_EDITOR:-true} \"\$@\"" sh'"#;

pub fn disable_prompts(command: &mut Command) {
    command.envs(EDITOR_VARIABLES.iter().map(|name| (name, "true")));
    command.envs(PAGER_VARIABLES.iter().map(|name| (name, "cat")));
    command.envs(PROMPT_VARIABLES.iter().copied());
    command.env_remove("GIT_SEQUENCE_EDITOR").env_remove("SUDO_ASKPASS");

    let mut git_parameters = std::env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    if !git_parameters.is_empty() {
        git_parameters.push(" ");
    }
    git_parameters.push(SEQUENCE_EDITOR_PARAMETER);
    command.env("GIT_CONFIG_PARAMETERS", git_parameters);
}
