use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

/// A coding agent that lives behind the editor.
#[derive(Parser)]
#[command(name = "sculler", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve an editor over the Agent Client Protocol on stdio
    Acp {
        #[command(flatten)]
        approval: Approval,
        /// What an editor adds for a terminal login
        #[arg(long, hide = true)]
        login: bool,
    },
    /// Serve an editor over the Language Server Protocol on stdio
    Lsp {
        #[command(flatten)]
        approval: Approval,
        /// What some LSP clients add
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Run one prompt and stream the answer
    #[command(after_help = "Exit codes: 0 done, 1 failed, 2 bad usage, config or key, 3 an ask was refused, \
        4 a token or step limit was reached, 5 the model declined, 130 cancelled.")]
    Run(RunOptions),
    #[command(flatten)]
    Undo(UndoCommand),
    /// Save, list and forget API keys
    #[command(subcommand)]
    Auth(AuthCommand),
    /// List the models that can be used
    Models {
        /// Fetch the models.dev catalog first
        #[arg(long)]
        refresh: bool,
    },
    /// List the agents
    Agents,
    /// List, show, export and delete stored sessions
    #[command(subcommand)]
    Sessions(SessionsCommand),
    /// Show the resolved config, or its schema
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Explain a verdict, or list and revoke "always" approvals
    #[command(subcommand)]
    Permissions(PermissionsCommand),
    /// Show what this checkout's config wants, and trust it
    Trust {
        /// Trust it without asking
        #[arg(long, short)]
        yes: bool,
        /// Take the trust back
        #[arg(long, conflicts_with = "yes")]
        revoke: bool,
    },
    /// Print the settings that add Sculler to an editor, or write them
    Setup(super::setup::Options),
    /// Check the config, keys, provider, sandbox and store
    Doctor,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = crate::host::reaper::SUBCOMMAND, hide = true)]
    Reap { marker: String, scratch: PathBuf },
}

#[derive(Args)]
pub struct Approval {
    /// Answer yes to every permission ask, for use in a container. Denies still hold
    #[arg(long)]
    pub approve_all: bool,
}

#[derive(Args)]
pub struct RunOptions {
    /// What to do. Piped input is added to it
    pub prompt: Vec<String>,
    /// provider/model, with an optional #variant
    #[arg(long, short)]
    pub model: Option<String>,
    /// The agent, such as build or plan
    #[arg(long, short)]
    pub agent: Option<String>,
    /// Continue this folder's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    pub resume: bool,
    /// Continue the session with this id
    #[arg(long, short, value_name = "ID")]
    pub session: Option<String>,
    /// Print one JSON event per line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub approval: Approval,
}

#[derive(Subcommand)]
pub enum UndoCommand {
    /// Take back the last turn: its file changes and its messages
    Undo {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        taking: Taking,
    },
    /// Bring back what was undone
    Redo {
        #[command(flatten)]
        which: Which,
    },
    /// Go back to before a prompt, or list the prompts
    Rewind {
        /// The prompt's number
        prompt: Option<usize>,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        taking: Taking,
    },
    /// Print what a session has changed
    Diff {
        /// Only the turn of the prompt with this number
        prompt: Option<usize>,
        /// Only the last turn
        #[arg(long, conflicts_with = "prompt")]
        last: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Copy a conversation to a new session, and print its id
    Fork {
        /// Only what came before the prompt with this number
        prompt: Option<usize>,
        #[command(flatten)]
        which: Which,
    },
    /// List the versions of files that an undo or a revert replaced, or print one
    Recover {
        /// The version's number in the list
        number: Option<usize>,
        #[command(flatten)]
        which: Which,
    },
    /// Shrink the store of file copies that undo uses
    Gc {
        /// Drop the copies that were made this many days ago or more
        #[arg(long, value_name = "DAYS", default_value_t = crate::engine::undo::RETENTION_DAYS)]
        older_than: u32,
    },
}

#[derive(Args)]
pub struct Which {
    /// The session with this id, and not this folder's latest
    #[arg(long, short, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(Args)]
pub struct Taking {
    /// Take back only the files
    #[arg(long, conflicts_with = "conversation")]
    pub files: bool,
    /// Take back only the conversation
    #[arg(long)]
    pub conversation: bool,
    /// Leave this file or folder as it is
    #[arg(long, value_name = "PATH")]
    pub keep: Vec<String>,
    /// Do not ask about files that changed while a command ran
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum AuthCommand {
    /// Save a key, typed or piped in
    Login {
        /// Such as anthropic or openai. Without it, you are asked
        provider: Option<String>,
    },
    /// Show which providers have a key, and where it comes from
    List,
    /// Forget a saved key
    Logout {
        /// As `list` prints it
        provider: String,
    },
}

#[derive(Subcommand)]
pub enum SessionsCommand {
    /// List this folder's sessions, newest first
    List {
        /// List those of every folder
        #[arg(long)]
        all: bool,
    },
    /// Print a conversation
    Show {
        /// As `list` prints it
        id: String,
    },
    /// Print a session and all its records as JSON
    Export {
        /// As `list` prints it
        id: String,
    },
    /// Delete sessions and give their space back
    Delete {
        /// As `list` prints them
        #[arg(required_unless_present = "older_than")]
        ids: Vec<String>,
        /// Delete every session, of any folder, that has not been used for this many days
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
    },
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Print each value with its source. Secrets are hidden
    Show,
    /// Print the JSON Schema
    Schema,
}

#[derive(Subcommand)]
pub enum PermissionsCommand {
    /// Print the verdict on an action, and the rule behind it
    Explain {
        /// Such as bash, read or edit
        action: String,
        /// A command line, a path, a name
        #[arg(default_value = "*")]
        resource: String,
        /// Judge it for this agent, and not the default one
        #[arg(long, short)]
        agent: Option<String>,
    },
    /// List this project's "always" approvals
    List,
    /// Revoke an approval, as `list` prints it
    Revoke {
        /// The first column
        #[arg(required_unless_present = "all", requires = "resource")]
        action: Option<String>,
        /// The second column
        resource: Option<String>,
        /// Revoke all of this project's approvals
        #[arg(long, conflicts_with = "action")]
        all: bool,
    },
}
