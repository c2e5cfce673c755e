//! `repo_clone` and `repo_overview`: a first look at somebody else's code.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;

use super::glob::search_root;
use super::{Context, Tool, ToolResult};
use crate::host::clones::Repository;
use crate::host::{self, Folders};
use crate::permission::Access;
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const ECOSYSTEMS: &[(&str, &[&str])] = &[
    ("Rust", &["Cargo.toml", "Cargo.lock"]),
    ("JavaScript", &["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "deno.json"]),
    ("Python", &["pyproject.toml", "setup.py", "requirements.txt", "uv.lock", "poetry.lock"]),
    ("Go", &["go.mod"]),
    ("JVM", &["pom.xml", "build.gradle", "build.gradle.kts"]),
    ("Ruby", &["Gemfile"]),
    ("PHP", &["composer.json"]),
    ("C or C++", &["CMakeLists.txt", "meson.build", "configure.ac"]),
    ("Swift", &["Package.swift"]),
    ("Elixir", &["mix.exs"]),
];

const ENTRY_POINTS: &[&str] = &[
    "README.md",
    "src/lib.rs",
    "src/main.rs",
    "src/index.ts",
    "src/index.js",
    "src/main.ts",
    "index.ts",
    "index.js",
    "lib/index.js",
    "main.go",
    "cmd",
    "main.py",
    "__main__.py",
    "src/main",
    "bin",
];

#[derive(Deserialize, JsonSchema)]
pub struct RepoClone {
    /// owner/repo or a git address
    repository: String,
    /// Branch or tag
    branch: Option<String>,
    #[serde(default)]
    refresh: bool,
}

impl Tool for RepoClone {
    const NAME: &str = "repo_clone";
    const DESCRIPTION: &str = "Clone a repository into a cache that you can read and search. Returns its path.";

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Fetch, format!("Clone {}", text::headline(&self.repository, 200)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let repository = Repository::new(&self.repository, self.branch.as_deref(), &cx.folders().dirs)?;
        let local = repository.local.as_ref().map(|path| cx.folders().locate_path(path));
        // In a copy, the workspace's files would be out of reach of the rules that name them.
        if local.as_ref().is_some_and(|local| local.is_inside) {
            return Err("That is part of the workspace. Read it where it is.".into());
        }
        let outside = local.and_then(|local| cx.policy().outside(Access::Read, &local));
        cx.authorize(
            &outside.into_iter().chain([cx.policy().judge(Self::ACTION, &self.repository)]).collect::<Vec<_>>(),
            Preview::default,
        )
        .await?;

        let status = match repository.age() {
            Some(_) if !self.refresh => "Cached",
            age => {
                let fetched = cx.unless_cancelled(repository.fetch(&cx.env.processes, cx.env.session.as_str())).await?;
                fetched.map_err(|cause| format!("Cannot clone it: {cause}"))?;
                if age.is_some() { "Refreshed" } else { "Cloned" }
            }
        };
        Ok(Output::text(format!(
            "{status}: {}\nHEAD: {}",
            repository.path.display(),
            repository.head().unwrap_or_default()
        )))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RepoOverview {
    /// One that was cloned without a branch
    repository: Option<String>,
    path: Option<String>,
    /// 1 to 6, default 3
    depth: Option<usize>,
}

impl Tool for RepoOverview {
    const NAME: &str = "repo_overview";
    const DESCRIPTION: &str = "Show a repository's layout, ecosystems, dependency files and entry points.";
    const IS_CONCURRENT: bool = true;

    fn card(&self, _: &Folders) -> Card {
        Card::new(
            CallKind::Search,
            format!(
                "Survey {}",
                text::headline(self.path.as_ref().or(self.repository.as_ref()).map_or(".", String::as_str), 200)
            ),
        )
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let path = match self
            .repository
            .filter(|_| self.path.is_none())
            .map(|name| Repository::new(&name, None, &cx.folders().dirs))
            .transpose()?
        {
            Some(repository) if repository.age().is_none() => {
                return Err("It has not been cloned. Call repo_clone, and give the path that it returns.".into());
            }
            Some(repository) => Some(repository.path.to_string_lossy().into_owned()),
            None => self.path,
        };
        let root = search_root(Self::ACTION, None, path.as_deref(), cx).await?;
        let env = std::sync::Arc::clone(cx.env);
        let survey = move || {
            let options = super::list::List::with_depth(self.depth.unwrap_or(3).clamp(1, 6));
            let tree = options.format_tree(&root, &host::search::PathFilter::default(), env.folders());
            let root = root.real;
            let present = |names: &[&'static str]| {
                names.iter().copied().filter(|name| root.join(name).exists()).collect::<Vec<_>>().join(", ")
            };
            let mut report = format!("{}\n", root.display());
            for (ecosystem, files) in ECOSYSTEMS
                .iter()
                .map(|(ecosystem, files)| (ecosystem, present(files)))
                .filter(|(_, files)| !files.is_empty())
            {
                let _ = writeln!(report, "{ecosystem}: {files}");
            }
            format!("{report}Entry points: {}\nLayout:\n{tree}", present(ENTRY_POINTS))
        };
        Ok(Output::text(host::blocking(survey).await))
    }
}
