//! A scratch home, a workspace and a scripted model.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::editor::Wire;
use super::{Editor, Model, Protocol, Reply, as_plugin, with_buffers};

/// Set to `lsp`, it makes the tests that ask for no particular client use a plugin.
pub const WIRE_VARIABLE: &str = "SCULLER_TEST_WIRE";

pub const KEY: &str = "secret-test-key";

pub struct World {
    pub model: Model,
    pub root: PathBuf,
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub env: Vec<(String, String)>,
    _folder: tempfile::TempDir,
}

pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn package(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Anthropic => "@ai-sdk/anthropic",
        Protocol::Responses => "@ai-sdk/openai",
        Protocol::Chat => "@ai-sdk/openai-compatible",
    }
}

impl World {
    /// With no config at all.
    pub fn bare() -> World {
        // Not under the system's temporary folder, which commands may write to.
        let is_temporary = |path: &Path| {
            sculler::host::sandbox::temporary_folders()
                .iter()
                .any(|folder| sculler::host::resolve(path).starts_with(folder))
        };
        let target = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
        let base = if is_temporary(&target) { std::env::home_dir().unwrap().join(".cache") } else { target };
        std::fs::create_dir_all(&base).unwrap();
        let folder = tempfile::Builder::new().prefix("sculler-test-").tempdir_in(base).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let world = World {
            model: Model::start(),
            home: root.join("home"),
            workspace: root.join("work"),
            root,
            env: Vec::new(),
            _folder: folder,
        };
        std::fs::create_dir(&world.home).unwrap();
        // Without this the workspace would count as part of the repository that the tests run in.
        std::fs::create_dir_all(world.workspace.join(".git")).unwrap();
        world
    }

    pub fn new() -> World {
        World::speaking(Protocol::Chat)
    }

    pub fn speaking(protocol: Protocol) -> World {
        let world = World::bare();
        let config = json!({"model": "mock/m", "provider": {"mock": world.provider(protocol)}});
        world.write("../home/.config/opencode/opencode.json", config.to_string());
        world
    }

    pub fn with(config: Value) -> World {
        let world = World::new();
        world.configure(config);
        world
    }

    pub fn provider(&self, protocol: Protocol) -> Value {
        let model = json!({"limit": {"context": 1_000_000, "output": 8000}, "cost": {"input": 1000, "output": 2000, "cache_read": 100}});
        json!({"npm": package(protocol), "options": {"baseURL": format!("{}/v1", self.model.url), "apiKey": KEY}, "models": {"m": model}})
    }

    /// Replaces the user's `sculler.json`, which lies over the mock provider's config.
    pub fn configure(&self, config: Value) {
        self.write("../home/.config/sculler/sculler.json", config.to_string());
    }

    pub fn set_env(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.into(), value.to_string()));
    }

    /// Paths start at the workspace.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = sculler::host::resolve(&self.workspace.join(path));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.workspace.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.workspace.join(path).exists()
    }

    pub fn link(&self, target: &str, name: &str) {
        std::os::unix::fs::symlink(target, self.workspace.join(name)).unwrap();
    }

    pub fn copy_fixture(&self, fixture: &str, to: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(fixture);
        self.shell(&format!("mkdir -p {to} && cp -R '{}/.' {to}", source.display()));
    }

    /// Runs set-up in the workspace, as the user.
    pub fn shell(&self, script: &str) {
        let output = self.program("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn git_init(&self) {
        self.write("../home/.gitconfig", "[user]\nname = t\nemail = t@example.com\n[init]\ndefaultBranch = main\n");
        self.shell("git init -q && git add -A && git commit -q --allow-empty -m start");
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(&self.workspace);
        // Discovery must only ever meet a server that a test started.
        command.envs(
            ["OLLAMA_HOST", "LMSTUDIO_HOST", "LLAMACPP_HOST", "SCULLER_MODELS_URL"].map(|name| (name, &self.model.url)),
        );
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn sculler(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&super::binary());
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Finished {
        let mut child = self
            .sculler(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Finished { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Initialized, with no session yet.
    pub fn connect(&self, capabilities: Value) -> Editor {
        Editor::start(self.sculler(&["acp"]), self.workspace.clone(), capabilities)
    }

    pub fn editor(&self) -> Editor {
        self.editor_with(json!({}))
    }

    pub fn editor_with(&self, capabilities: Value) -> Editor {
        let is_neutral = capabilities == json!({}) || capabilities == with_buffers();
        let is_over_lsp = std::env::var(WIRE_VARIABLE).is_ok_and(|wire| wire == "lsp");
        let mut editor = if is_neutral && is_over_lsp { self.bridged(json!({})) } else { self.connect(capabilities) };
        editor.new_session();
        editor
    }

    /// For a test of what only ACP has.
    pub fn acp_editor(&self) -> Editor {
        let mut editor = self.connect(json!({}));
        editor.new_session();
        editor
    }

    /// A plugin with a session, which takes the same calls as `editor`. `options` go to `as_plugin`.
    pub fn plugin(&self, options: Value) -> Editor {
        let mut editor = self.bridged(options);
        editor.new_session();
        editor
    }

    fn bridged(&self, options: Value) -> Editor {
        let mut editor = Editor::spawn(self.sculler(&["lsp"]), self.workspace.clone(), Wire::Bridged(Box::default()));
        editor.initialize(as_plugin(options));
        editor
    }

    /// An LSP client whose frames are as they were sent.
    pub fn lsp(&self, hello: Value) -> Editor {
        let mut editor = self.unopened_lsp();
        editor.initialize(hello);
        editor
    }

    pub fn unopened_lsp(&self) -> Editor {
        Editor::spawn(self.sculler(&["lsp"]), self.workspace.clone(), Wire::Lsp)
    }

    /// Kills the agent, starts another and loads the session.
    pub fn restart(&self, editor: Editor) -> Editor {
        let (session, is_acp) = (editor.session.clone(), editor.speaks_acp());
        drop(editor);
        let mut editor = if is_acp { self.connect(json!({})) } else { self.bridged(json!({})) };
        editor.load(&session);
        editor
    }

    /// Has the model make one call in a turn of its own, and returns what the model was told.
    pub fn result_of(&self, editor: &mut Editor, call: Reply) -> String {
        let before = self.model.requests().len();
        self.model.script([call]);
        assert_eq!(editor.prompt("go on"), "end_turn");
        // Subagents in the background make requests too, and only the session's own have this prompt.
        let own = || {
            self.model
                .requests()
                .into_iter()
                .skip(before)
                .filter(|request| request.mentions("go on"))
                .collect::<Vec<_>>()
        };
        // A refusal ends the turn, so the result comes with the next one.
        if own().len() == 1 {
            editor.prompt("and then?");
        }
        own().pop().unwrap().results().pop().expect("the model got a tool result")
    }
}
