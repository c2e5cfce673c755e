use std::collections::HashMap;

use serde_json::json;

use super::args::SessionsCommand;
use super::here;
use super::output::{diff_lines, print, say, table, warn};
use crate::engine::Engine;
use crate::session::{Failure, FailureKind, Outcome, Record, SessionId, SessionState, typed_text};
use crate::text;

pub async fn run(engine: &Engine, command: SessionsCommand) -> Result<(), Failure> {
    match command {
        SessionsCommand::List { all } => list(engine, all).await,
        SessionsCommand::Show { id } => show(engine, &id.as_str().into()).await,
        SessionsCommand::Export { id } => export(engine, &id.as_str().into()).await,
        SessionsCommand::Delete { ids, older_than } => delete(engine, &ids, older_than).await,
    }
}

pub async fn named_or_latest(engine: &Engine, id: Option<&str>) -> Result<SessionId, Failure> {
    if let Some(id) = id {
        return Ok(id.into());
    }
    let latest = engine.list(Some(&here(engine)?.cwd), None).await?.0.into_iter().next();
    latest.map(|state| state.id).ok_or_else(|| Failure::invalid("This folder has no session to continue."))
}

async fn every_session(engine: &Engine, cwd: Option<&std::path::Path>) -> Result<Vec<SessionState>, Failure> {
    let (mut all, mut cursor) = engine.list(cwd, None).await?;
    while cursor.is_some() {
        let page;
        (page, cursor) = engine.list(cwd, cursor.as_deref()).await?;
        all.extend(page);
    }
    Ok(all)
}

async fn list(engine: &Engine, all: bool) -> Result<(), Failure> {
    let cwd = if all { None } else { Some(here(engine)?.cwd.clone()) };
    let zone = jiff::tz::TimeZone::system();
    let row = |state: SessionState| {
        let when = state.updated_at().to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M").to_string();
        let folder = all.then(|| state.cwd.display().to_string());
        [state.id.to_string(), when, format!("${:.2}", state.cost)]
            .into_iter()
            .chain(folder)
            .chain(state.title)
            .collect()
    };
    let rows: Vec<Vec<String>> = every_session(engine, cwd.as_deref()).await?.into_iter().map(row).collect();
    if rows.is_empty() {
        warn(if all {
            "There are no sessions."
        } else {
            "This folder has no sessions. `--all` lists those of every folder."
        });
    }
    table(&rows);
    Ok(())
}

async fn each_record(engine: &Engine, id: &SessionId, mut visit: impl FnMut(u64, &Record)) -> Result<(), Failure> {
    let mut seq = 0;
    loop {
        let page = engine.history(id, seq).await?;
        if page.is_empty() {
            return Ok(());
        }
        (seq + 1..).zip(&page).for_each(|(seq, record)| visit(seq, record));
        seq += page.len() as u64;
    }
}

async fn show(engine: &Engine, id: &SessionId) -> Result<(), Failure> {
    let state = engine.state(id).await?;
    say(format!("# {}\n{} in {}", state.title.as_deref().unwrap_or("Untitled"), state.id, state.cwd.display()));
    say(format!(
        "{} tokens in ({} from the cache), {} out, ${:.4}",
        state.usage.input, state.usage.cache_read, state.usage.output, state.cost
    ));
    let mut unvisited: Vec<_> = engine.children(id).await?.into_iter().rev().map(|child| (1, child)).collect();
    while let Some((depth, child)) = unvisited.pop() {
        say(format!("{}{}  ${:.4}  {}", "  ".repeat(depth), child.id, child.cost, child.title.unwrap_or_default()));
        unvisited.extend(engine.children(&child.id).await?.into_iter().rev().map(|child| (depth + 1, child)));
    }
    let mut titles = HashMap::new();
    each_record(engine, id, |seq, record| match record {
        _ if state.undone.hides(seq) => {}
        Record::Said { text, .. } => say(text),
        Record::Compacted(_) => say("[Compacted.]"),
        Record::Prompt(prompt) => say(format!("\n> {}\n", typed_text(&prompt.parts).replace('\n', "\n> "))),
        Record::Reply(reply) => {
            Some(reply.text()).iter().filter(|text| !text.trim().is_empty()).for_each(|text| say(text.trim()));
            titles.extend(reply.calls().map(|call| (call.id.clone(), text::headline(&call.card.title, 200))));
        }
        Record::Result(result) => {
            let failure =
                if result.failed { format!(": {}", text::headline(&result.output.text, 200)) } else { String::new() };
            say(format!("  - {}{failure}", titles.remove(&result.call).unwrap_or_default()));
            result.output.diffs().iter().flat_map(diff_lines).for_each(|(_, line)| say(line));
        }
        Record::TurnEnded { outcome: Outcome::Failed(failure), .. } => say(format!("[{failure}]")),
        Record::TurnEnded { outcome: Outcome::Cancelled, .. } => say("[Cancelled.]"),
        _ => {}
    })
    .await
}

async fn export(engine: &Engine, id: &SessionId) -> Result<(), Failure> {
    print(&format!("{{\"session\":{},\"records\":[", json!(engine.state(id).await?)));
    let mut separator = "";
    each_record(engine, id, |_, record| {
        print(&format!("{}\n{}", std::mem::replace(&mut separator, ","), json!(record)));
    })
    .await?;
    say("\n]}");
    Ok(())
}

async fn delete(engine: &Engine, ids: &[String], older_than: Option<u32>) -> Result<(), Failure> {
    let mut ids: Vec<SessionId> = ids.iter().map(|id| id.as_str().into()).collect();
    if let Some(days) = older_than {
        let cutoff = jiff::Timestamp::now().as_millisecond() - i64::from(days) * 86_400_000;
        ids.extend(
            every_session(engine, None).await?.into_iter().filter(|state| state.updated < cutoff).map(|state| state.id),
        );
    }
    for id in &ids {
        if !engine.check_deletable(id).await? {
            return Err(Failure::new(FailureKind::UnknownSession, format!("There is no session {id}.")));
        }
    }
    for id in &ids {
        engine.delete(id).await?;
    }
    say(format!("Deleted {}.", text::count(ids.len(), "session")));
    Ok(())
}
