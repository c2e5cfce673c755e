//! Runs the user's login shell to read the `PATH` that its profiles set.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStdout, Command};

use crate::config::{Dirs, variable};
use crate::host::process::Processes;

const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_OUTPUT_BYTES: u64 = 4 * 1024 * 1024;

const PATH_MARKER: &[u8] = b"SCULLER_LOGIN_PATH=";
/// Valid in POSIX shells, fish and csh. `exec` skips logout scripts, and `sh` prints fish's list with colons.
const PRINT_PATH_SCRIPT: &str = r#"exec /bin/sh -c 'printf "\nSCULLER_LOGIN_PATH=%s\n" "$PATH"'"#;
/// A bash login shell reads `.bashrc` only if a profile sources it.
const SOURCE_BASHRC_SCRIPT: &str = "[ -f ~/.bashrc ] && . ~/.bashrc\n";

/// The inherited `PATH` can include directories of the checkout, whose programs a profile would then run unsandboxed.
const INITIAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// The probe inherits only these, so it gets no provider key and no variable such as `BASH_ENV` that names a script.
const INHERITED_VARIABLES: &[&str] =
    &["USER", "LOGNAME", "LANG", "ZDOTDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"];

const HOME_PROFILES: &[&str] = &[".profile", ".bash_profile", ".bash_login", ".bashrc", ".cshrc", ".tcshrc", ".login"];
const ZSH_PROFILES: &[&str] = &[".zshenv", ".zprofile", ".zshrc", ".zlogin"];
const FISH_PROFILES: &[&str] = &["fish/config.fish", "fish/conf.d", "fish/fish_variables"];
const SYSTEM_PROFILES: &[&str] = &["/etc/profile", "/etc/profile.d", "/etc/paths.d"];

pub struct LoginShell {
    program: PathBuf,
    dirs: Dirs,
}

impl LoginShell {
    /// `$SHELL` if it is the absolute path of a file, else the shell in the user database.
    pub fn find(dirs: &Dirs) -> Option<LoginShell> {
        let from_environment = variable("SHELL").map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
        Some(LoginShell { program: from_environment.or_else(read_account_shell)?, dirs: dirs.clone() })
    }

    /// Changes when the shell or one of the standard profile files changes.
    pub fn fingerprint_profiles(&self) -> u64 {
        let zsh_directory = variable("ZDOTDIR").map_or_else(|| self.dirs.home.clone(), PathBuf::from);
        let groups = [
            (self.dirs.home.as_path(), HOME_PROFILES),
            (&zsh_directory, ZSH_PROFILES),
            (&self.dirs.config_home, FISH_PROFILES),
            (Path::new("/"), SYSTEM_PROFILES),
        ];
        let paths = groups.into_iter().flat_map(|(directory, names)| names.iter().map(|name| directory.join(name)));
        let versions =
            paths.map(|path| path.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len())));
        crate::text::fingerprint((&self.program, versions.collect::<Vec<_>>()))
    }

    /// The directories of the shell's `PATH`. Empty if the shell fails or exceeds `PROBE_TIMEOUT`.
    pub async fn probe_path(&self, is_interactive: bool) -> Vec<PathBuf> {
        // A separate instance, so that its reaper process and temporary directory last only as long as the probe.
        let processes = Arc::new(Processes::default());
        let probe = async {
            // Dropping the group stops the shell and every process that its profiles started.
            let (mut child, _group) = processes.spawn(self.build_command(is_interactive), "login-shell").ok()?;
            read_marked_path(child.stdout.take()?).await
        };
        let directories = tokio::time::timeout(PROBE_TIMEOUT, probe).await.ok().flatten();
        tokio::task::spawn_blocking(move || processes.stop_all());
        if directories.is_none() {
            tracing::warn!(shell = %self.program.display(), is_interactive, "the login shell did not report its PATH");
        }
        directories.unwrap_or_default()
    }

    fn build_command(&self, is_interactive: bool) -> Command {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let mut command = Command::new(&self.program);
        // csh accepts `-l` only as the sole argument.
        if name.ends_with("csh") {
            command.arg0(format!("-{name}"));
        } else {
            command.arg("-l").args(is_interactive.then_some("-i"));
        }
        let prelude = if is_interactive && name == "bash" { SOURCE_BASHRC_SCRIPT } else { "" };
        command.arg("-c").arg(format!("{prelude}{PRINT_PATH_SCRIPT}"));
        // Hooks such as direnv's run code from the working directory, so it must not be the checkout.
        command.current_dir("/").env_clear();
        command.envs(INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("HOME", &self.dirs.home).env("SHELL", &self.program).env("PATH", INITIAL_PATH);
        // An interactive bash truncates its history file to `HISTFILESIZE`.
        command.env("HISTFILE", "/dev/null").env("TERM", "dumb").env("SCULLER_RESOLVING_ENVIRONMENT", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    }
}

/// Skips what the profiles print. It does not wait for the end of `output`, which a daemon can keep open.
async fn read_marked_path(output: ChildStdout) -> Option<Vec<PathBuf>> {
    let mut lines = BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(b'\n');
    loop {
        if let Some(path) = lines.next_segment().await.ok()??.strip_prefix(PATH_MARKER) {
            return Some(std::env::split_paths(OsStr::from_bytes(path)).collect());
        }
    }
}

fn read_account_shell() -> Option<PathBuf> {
    let mut buffer = vec![0; 16 * 1024];
    let mut entry = std::mem::MaybeUninit::<libc::passwd>::uninit();
    let mut result = std::ptr::null_mut();
    // SAFETY: every pointer is valid for the call. On success `result` points to the initialized `entry`, whose
    // strings are NUL-terminated and stored in `buffer`, which outlives their use.
    unsafe {
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &raw mut result);
        let shell = result.as_ref().map(|entry| entry.pw_shell).filter(|shell| !shell.is_null())?;
        Some(OsStr::from_bytes(CStr::from_ptr(shell).to_bytes()).into())
    }
}
