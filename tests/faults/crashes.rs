//! `kill -9` at random moments of a workload with edits, commands, a subagent, compaction and undo.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::*;

const KILLS_PER_STORE: usize = 10;
const END: &str = "THE END\n";

fn body() -> String {
    "A line that no edit touches.\n".repeat(2000)
}

/// Each call leaves a mark that no other call has.
fn act(request: &Request) -> Reply {
    static MARKS: AtomicU64 = AtomicU64::new(0);
    let mark = || format!("mark-{}-", MARKS.fetch_add(1, Ordering::Relaxed));
    let append = |path| edit(path, END, &format!("{}\n{END}", mark()));
    let command = |rest| bash(&format!("echo {} >> ledger; {rest}", mark()));
    match progress(request) {
        _ if is_for_summary(request) => say("A summary."),
        (said, _) if said.contains("ping") => say("pong"),
        (said, 0) if said.contains("errand") => append("b.txt").with(command("true")),
        (said, _) if said.contains("errand") => say("Done."),
        (_, 0) => say("Editing.").thinking("Hm.").with(append("a.txt")).with(command("date +%N > by-command")),
        (_, 2) => task("general", "errand", json!({})),
        (_, 3) => command("setsid sleep 600 >/dev/null 2>&1 & sleep 0.02").with(append("a.txt")),
        _ => say("All done."),
    }
}

struct Trial {
    world: World,
    session: Option<String>,
    acknowledged: Vec<String>,
    inputs: usize,
}

/// Where the kill comes: a pause after so many frames.
struct Fuse {
    frames: usize,
    pause: Duration,
    /// What the workload was doing.
    stage: &'static str,
}

impl Trial {
    fn new(protocol: Protocol) -> Trial {
        let mut world = World::speaking(protocol);
        use_server(&world, &lean_model(protocol, move |request| stream_of(&act(request), protocol, 2000)), json!({}));
        // The reaper's command line has the temporary folder, and so tells whose it is.
        world.set_env("TMPDIR", world.write("../tmp/keep", "").parent().unwrap().display());
        world.write(".gitignore", "ledger\n");
        world.write("ledger", "");
        ["a.txt", "b.txt"].iter().for_each(|path| drop(world.write(path, body() + END)));
        Trial { world, session: None, acknowledged: Vec::new(), inputs: 0 }
    }

    fn words(&mut self, words: &str) -> String {
        self.inputs += 1;
        format!("{words} (input {})", self.inputs)
    }

    /// `None` as soon as the fuse has burnt down.
    fn work(&mut self, editor: &mut Editor, fuse: &mut Fuse) -> Option<()> {
        let mut wait = |editor: &mut Editor, id: &Value, stage| loop {
            if let Some(frame) = editor.frames.iter().find(|frame| frame["id"] == *id) {
                return Some(frame.get("result").unwrap_or_else(|| panic!("{stage}: {frame}")).clone());
            }
            fuse.stage = stage;
            fuse.frames = fuse.frames.checked_sub(1)?;
            editor.next();
        };
        let params = json!({"sessionId": self.session, "cwd": self.world.workspace, "mcpServers": []});
        let opening = editor.send(if self.session.is_some() { "session/resume" } else { "session/new" }, params);
        let opened = wait(editor, &opening, "opening")?;
        editor.session = self.session.get_or_insert_with(|| opened["sessionId"].as_str().unwrap().into()).clone();

        let (first, steer) = (self.words("work"), self.words("steer"));
        let prompt = editor.begin(&first);
        let steering = json!({"sessionId": editor.session, "prompt": [{"type": "text", "text": steer}]});
        let steering = editor.send("_session/steering", steering);
        wait(editor, &steering, "input")?;
        // Input is stored in order, so this acknowledges both.
        self.acknowledged.extend([first, steer]);
        wait(editor, &prompt, "tools")?;
        for command in ["/undo", "/redo", "/compact"] {
            let prompt = editor.begin(command);
            wait(editor, &prompt, command)?;
        }
        Some(())
    }

    fn check_what_is_left(&self) {
        let world = &self.world;
        eventually("no process is left", || machine::processes_of(world).is_empty());
        sound_copy(&data(world).join("undo/undo.db"));
        let (db, _folder) = sound_copy(&database(world));
        assert!(!all_below(&data(world)).iter().any(|path| path.ends_with("set-aside")));

        let mut marks = Vec::from_iter(world.read("ledger").lines().map(str::to_owned));
        for path in ["a.txt", "b.txt"] {
            let text = world.read(path);
            let added = text.strip_prefix(&body()).and_then(|rest| rest.strip_suffix(END));
            marks.extend(added.unwrap_or_else(|| panic!("{path} is half written")).lines().map(str::to_owned));
        }
        assert_eq!(marks.iter().collect::<HashSet<_>>().len(), marks.len(), "a tool ran twice: {marks:?}");
        if self.session.is_none() {
            return;
        }
        let started = "
            SELECT block.value ->> '$.call.arguments' FROM records AS reply, json_each(reply.body, '$.reply.blocks') AS block
            WHERE block.value ->> '$.call.id' IN (SELECT body ->> '$.started' FROM records WHERE kind = 'started')";
        let started = column::<String>(&db, started).concat();
        marks.iter().for_each(|mark| assert_has(&started, mark));
        let inputs =
            column::<String>(&db, "SELECT body FROM records WHERE kind = 'prompt' UNION ALL SELECT body FROM inbox");
        for words in &self.acknowledged {
            assert_eq!(inputs.iter().filter(|input| input.contains(words)).count(), 1, "{words}");
        }
    }

    fn check_the_next_prompt(&mut self) {
        let (Some(session), ping) = (self.session.clone(), self.words("ping")) else { return };
        let mut editor = approving(&self.world);
        editor.load(&session);
        editor.frames.clear();
        assert_eq!(editor.prompt(&ping), "end_turn");
        assert_has(editor.text(), "pong");
        self.acknowledged.push(ping);
        drop(editor);

        let (db, _folder) = sound_copy(&database(&self.world));
        let own = format!("session = (SELECT key FROM sessions WHERE id = '{session}')");
        let calls = format!(
            "SELECT value ->> '$.call.id' FROM records, json_each(body, '$.reply.blocks') WHERE {own} AND value ->> '$.call' NOT NULL ORDER BY 1"
        );
        let results =
            format!("SELECT body ->> '$.result.call' FROM records WHERE {own} AND kind = 'result' ORDER BY 1");
        assert_eq!(column::<String>(&db, &calls), column::<String>(&db, &results));
        assert_eq!(
            column::<String>(&db, "SELECT body FROM inbox WHERE body LIKE '%(input %' AND body NOT LIKE '%errand%'"),
            [""; 0]
        );
    }
}

#[test]
fn a_kill_at_any_moment_loses_nothing() {
    let (mut dice, mut trial, mut stages) = (Dice::new(), Trial::new(Protocol::Chat), BTreeMap::new());
    let mut endless = Fuse { frames: usize::MAX, pause: Duration::ZERO, stage: "" };
    trial.work(&mut approving(&trial.world), &mut endless).unwrap();
    let frames = usize::MAX - endless.frames;
    assert!(trial.world.read("ledger").lines().count() >= 3 && trial.world.read("b.txt").contains("mark"));

    for kill in 0..size(15, 1000) {
        if kill % KILLS_PER_STORE == 0 {
            trial = Trial::new(PROTOCOLS[kill / KILLS_PER_STORE % 3]);
        }
        let pause = Duration::from_micros(dice.below(100) as u64 * (1 << dice.below(10)));
        // Creating a store and recovering one are over soon, and get more than their share.
        let mut fuse = Fuse { frames: if dice.below(8) == 0 { 0 } else { dice.below(frames) }, pause, stage: "" };
        let mut editor = approving(&trial.world);
        let stage = if trial.work(&mut editor, &mut fuse).is_some() { "idle" } else { fuse.stage };
        std::thread::sleep(fuse.pause);
        drop(editor);
        *stages.entry(stage).or_insert(0) += 1;

        trial.check_what_is_left();
        // Otherwise the next kill may hit the recovery.
        if dice.below(4) > 0 || (kill + 1) % KILLS_PER_STORE == 0 {
            trial.check_the_next_prompt();
        }
    }
    eprintln!("Kills by stage: {stages:?}");
}
