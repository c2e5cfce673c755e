use std::fmt::Display;

use super::here;
use super::output::say;
use crate::config::Severity;
use crate::engine::Engine;
use crate::host::sandbox;
use crate::session::Failure;
use crate::text;

#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn line(&self, mark: &str, topic: &str, detail: impl Display) {
        say(format!("{mark:5} {topic:9} {}", detail.to_string().replace('\n', "\n                ")));
    }

    fn check(&mut self, topic: &str, result: Result<impl Display, impl Display>) {
        self.faults += usize::from(result.is_err());
        match result {
            Ok(detail) => self.line("ok", topic, detail),
            Err(detail) => self.line("FAIL", topic, detail),
        }
    }
}

pub async fn run(engine: &Engine) -> Result<(), Failure> {
    let mut report = Report::default();
    report.line("ok", "version", env!("CARGO_PKG_VERSION"));
    let workspace = here(engine)?;
    let resolved = workspace.reload(&[]).await;
    let config = &resolved.config;
    match config.sources.join("\n").as_str() {
        "" if config.problems.is_empty() => report.line("ok", "config", "none; the defaults apply"),
        "" => {}
        sources => report.line("ok", "config", sources),
    }
    for problem in config.problems.iter().chain(&engine.audit_config(&workspace, &resolved).await) {
        match problem.severity {
            Severity::Error => report.check("config", Err::<&str, _>(problem)),
            Severity::Warning => report.line("warn", "config", problem),
            Severity::Unused => report.line("note", "config", problem),
        }
    }
    if let Err(failure) = resolved.get_default_agent() {
        report.check("config", Err::<&str, _>(failure));
    }
    if config.withheld.is_some() {
        report.line("warn", "trust", "some of this checkout's config is held back; `sculler trust` shows it");
    }

    let keys: Vec<String> =
        resolved.key_sources().iter().map(|(provider, source)| format!("{provider}, from {source}")).collect();
    report.line(
        if keys.is_empty() { "note" } else { "ok" },
        "keys",
        if keys.is_empty() { "none".into() } else { keys.join("\n") },
    );
    match resolved.connection().await {
        Ok(model) => {
            report.line(
                "ok",
                "model",
                format!("{}, {} tokens, over {}", model.reference, model.window, model.protocol),
            );
            let origin = &model.origin;
            report.check(
                "provider",
                model.reachability.map(|()| format!("{origin} answers")).map_err(|cause| format!("{origin}: {cause}")),
            );
        }
        Err(failure) => report.check("model", Err::<&str, _>(failure)),
    }

    match sandbox::is_available() {
        true => report.line("ok", "sandbox", "Landlock"),
        false => report.line("warn", "sandbox", "none on this machine, so a command not known to be read-only asks"),
    }
    let (path, health) = engine.check_store().await;
    report.check("store", health.map(|()| path.display()));
    let folders = [engine.dirs.data(), engine.dirs.undo()].map(|folder| folder.join("set-aside").read_dir());
    for aside in folders.into_iter().flatten().flatten().flatten() {
        report.line("warn", "store", format!("one that could not be used is kept in {}", aside.path().display()));
    }
    report.line("ok", "logs", engine.dirs.logs().display());
    match report.faults {
        0 => Ok(()),
        faults => Err(Failure::internal(format!("Found {}.", text::count(faults, "problem")))),
    }
}
