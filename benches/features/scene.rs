//! A scratch home, a workspace and a model, and inputs that follow from the seed.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::client::{Client, Face};
use crate::model::Model;
use crate::reply::{Protocol, Reply};

pub const REPEATS: usize = 7;

pub struct Scene {
    pub face: Face,
    pub size: usize,
    pub seed: u64,
    pub model: Model,
    pub home: tempfile::TempDir,
    pub workspace: PathBuf,
    /// Takes the place of the home folder, above which no repository is looked for.
    pub ceiling: Option<PathBuf>,
    random: Cell<u64>,
}

pub fn scratch() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// In milliseconds.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures: Vec<f64> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

impl Scene {
    pub fn new(face: Face, size: usize, seed: u64) -> Scene {
        let home = tempfile::tempdir_in(scratch()).unwrap();
        let (workspace, model) = (home.path().join("project"), Model::start(Protocol::Chat));
        std::fs::create_dir(&workspace).unwrap();
        let scene = Scene { face, size, seed, model, home, workspace, ceiling: None, random: Cell::new(seed) };
        scene.configure(json!({}));
        scene
    }

    pub fn configure(&self, mut config: Value) {
        let package = match self.model.protocol {
            Protocol::Anthropic => "@ai-sdk/anthropic",
            Protocol::Responses => "@ai-sdk/openai",
            Protocol::Chat => "@ai-sdk/openai-compatible",
        };
        let model = json!({"limit": {"context": 100_000_000, "output": 8000}});
        let options = json!({"baseURL": format!("{}/v1", self.model.url), "apiKey": "none"});
        config["provider"] =
            json!({"mock": {"npm": package, "options": options, "models": {"m": model, "gpt-5": model}}});
        // A step is timed by repeating one call.
        config["permission"]["doom_loop"] = "allow".into();
        config.as_object_mut().unwrap().entry("model").or_insert("mock/m".into());
        self.write(self.home.path().join(".config/sculler/sculler.json"), &config.to_string());
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) {
        let path = self.workspace.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.workspace).env_clear();
        let own = [("CONFIG", ".config"), ("DATA", "data"), ("STATE", "state"), ("CACHE", "cache")];
        command.envs(own.map(|(kind, folder)| (format!("XDG_{kind}_HOME"), self.home.path().join(folder))));
        command
            .env("HOME", self.ceiling.as_deref().unwrap_or(self.home.path()))
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.envs(
            ["OLLAMA_HOST", "LMSTUDIO_HOST", "LLAMACPP_HOST", "SCULLER_MODELS_URL"].map(|name| (name, &self.model.url)),
        );
        command
    }

    pub fn commit(&self) {
        // With that threshold the objects go straight into a pack, as those of a clone are.
        let script = "git init -q && git -c core.bigFileThreshold=1 add -A && \
            git -c user.name=n -c user.email=n@example.com -c gc.auto=0 commit -qm all";
        assert!(self.program("sh", &["-c", script]).status().unwrap().success());
    }

    pub fn sculler(&self, arguments: &[&str]) -> Command {
        self.program(
            &std::env::var("SCULLER_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_sculler").into()),
            arguments,
        )
    }

    pub fn word(&self) -> String {
        self.random
            .set(self.random.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
        format!("w{:x}", self.random.get() >> 40)
    }

    /// Lines of about 50 bytes.
    pub fn code(&self, lines: usize) -> String {
        (0..lines)
            .map(|_| format!("    let {} = {}({}, {});     \n", self.word(), self.word(), self.word(), self.word()))
            .collect()
    }

    /// Has the model make one call a step. Returns the time from each reply to the next request.
    pub fn steps_of(&self, client: &mut Client, calls: impl IntoIterator<Item = Reply>) -> Vec<f64> {
        self.model.script(calls);
        client.prompt("go");
        let log = self.model.log.lock().unwrap();
        log.exchanges.windows(2).map(|pair| (pair[1].0 - pair[0].1).as_secs_f64() * 1000.0).collect()
    }

    /// The usual time of a step, whose result must have `expected` in it.
    pub fn step(&self, expected: &str, call: impl Fn(usize) -> Reply) -> f64 {
        let steps = self.steps_of(&mut Client::start(self), (0..REPEATS).map(call));
        self.model.expect(expected);
        median(steps)
    }
}
