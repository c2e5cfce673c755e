//! What the installed Helix says of its defaults, which are compiled into it and change with each release.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

/// Earlier releases print a server's command where its name is needed.
const OLDEST: (u32, u32) = (25, 7);
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Helix(&'static str);

impl Helix {
    /// Some distributions install it as `helix`, and have another program called `hx`.
    pub async fn find() -> Option<Helix> {
        for helix in [Helix("hx"), Helix("helix")] {
            if helix.version().await >= Some(OLDEST) {
                return Some(helix);
            }
        }
        None
    }

    async fn version(&self) -> Option<(u32, u32)> {
        let said = self.ask(&["--version"]).await?;
        let mut numbers = said.strip_prefix("helix ")?.split(['.', ' ', '\n']).map(|number| number.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    }

    /// `None` for a language that it does not know.
    pub async fn servers(&self, language: &str) -> Option<Vec<String>> {
        let health = self.ask(&["--health", language]).await?;
        let mut lines = health.lines().skip_while(|line| !line.starts_with("Configured language servers:"));
        lines.next()?;
        // Each is like "  ✓ rust-analyzer: /usr/bin/rust-analyzer".
        let name = |line: &str| Some(line.trim_start().split_once(' ')?.1.split_once(": ")?.0.to_owned());
        lines.take_while(|line| line.starts_with(' ')).map(name).collect()
    }

    async fn ask(&self, arguments: &[&str]) -> Option<String> {
        let mut command = Command::new(self.0);
        // In a project's folder it would add that project's own settings.
        command.args(arguments).current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(PATIENCE, command.output()).await.ok()?.ok()?;
        Some(console::strip_ansi_codes(&String::from_utf8_lossy(&output.stdout)).into_owned())
    }
}
