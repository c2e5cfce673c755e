//! Where and when the model is.

use serde::{Deserialize, Serialize};

use super::{Loaded, Scene, Source, Watch};
use crate::host::process;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Place(String);

impl Source for Place {
    const KEY: &str = "environment";

    fn load(scene: &Scene, _: Option<&Place>, _: &mut Watch) -> Loaded<Place> {
        let folders = scene.env.folders();
        let mut lines = vec![format!("Working folder: {}", folders.cwd.display())];
        lines.push(match folders.root.join(".git").exists() {
            true if folders.root == folders.cwd => "It is a git repository.".into(),
            true => format!("Git repository: {}", folders.root.display()),
            false => "It is not a git repository.".into(),
        });
        lines.extend(
            folders.real_roots[1..].iter().map(|folder| format!("Also in the workspace: {}", folder.display())),
        );
        let shell = process::shell(scene.env.config.settings.shell.as_deref());
        lines.push(format!("Platform: {}. Shell: {}.", std::env::consts::OS, shell.display()));
        Loaded::Present(Place(lines.join("\n")))
    }

    fn first(&self) -> String {
        self.0.clone()
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Date(String);

impl Source for Date {
    const KEY: &str = "date";

    fn load(_: &Scene, _: Option<&Date>, _: &mut Watch) -> Loaded<Date> {
        Loaded::Present(Date(jiff::ZonedDateTime::now().date().to_string()))
    }

    /// Every time zone's midnight falls on a quarter of an hour.
    fn revision(_: &Scene) -> u64 {
        jiff::Timestamp::now().as_second().unsigned_abs() / 900
    }

    fn first(&self) -> String {
        format!("Today is {}.", self.0)
    }

    fn changed(&self, _: &Date) -> String {
        self.first()
    }
}
