//! A command sees only the disk, and undo sees only what was there before it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Context, ToolError};
use crate::host::files::Unseen;
use crate::host::sandbox;
use crate::permission::CommandReview;
use crate::session::{Level, Live};

const LONG_WAIT: Duration = Duration::from_secs(5);

/// Gets the agent's edits out of the editor. Returns a note on what the command will not see.
pub async fn save_edits(cx: &Context<'_>) -> Result<Option<String>, ToolError> {
    let names =
        |files: Vec<PathBuf>| files.iter().take(10).map(|file| cx.folders().show(file)).collect::<Vec<_>>().join(", ");
    let is_inside = |real: &Path| cx.folders().spell(real).is_inside;
    match cx.unless_cancelled(cx.env.journal.files.save_edits(is_inside)).await? {
        Ok(Unseen { typed, discarded }) => {
            let notes = [
                ("The command does not see the user's unsaved text in", typed),
                ("The user has discarded your unsaved edits to", discarded),
            ];
            let notes = notes.into_iter().filter(|(_, files)| !files.is_empty());
            Ok(notes
                .map(|(what, files)| format!("{what} {}", names(files)))
                .reduce(|one, other| format!("{one}. {other}")))
        }
        Err(edited) => Err(ToolError::Yield(format!(
            "The command was not run: your edits to {} are only in the editor, and have not been saved. The user has to save them.",
            names(edited)
        ))),
    }
}

/// What a shell line may change where undo does not look, a sentence each.
pub fn out_of_sight(review: &CommandReview) -> Vec<String> {
    let outside = review
        .outside_writes
        .iter()
        .map(|path| format!("A command wrote to {}, which is outside the workspace and not covered.", path.display()));
    let unconfined = (!review.is_sandboxed && sandbox::is_available())
        .then(|| "A command ran outside the sandbox. Only what it did in the workspace is covered.".into());
    outside.chain(unconfined).collect()
}

/// Returns once all that the call changes from now on will be known. `Journal::finish` ends that.
pub async fn follow(mut gaps: Vec<String>, is_background: bool, cx: &Context<'_>) -> Result<(), ToolError> {
    let (journal, roots) = (&cx.env.journal, cx.env.followed_roots());
    gaps.extend(roots.is_empty().then(|| "What commands changed is not covered, as `snapshot` is off.".into()));
    let watching = journal.watch(&cx.call.id, &cx.env.session, roots, is_background, gaps);
    let explain = async {
        tokio::time::sleep(LONG_WAIT).await;
        let text = "Waiting for undo to look at the workspace. `\"snapshot\": false` turns that off.".into();
        cx.session.show(Live::Notice { level: Level::Info, text });
        std::future::pending().await
    };
    let watching = async {
        tokio::select! { recorded = watching => recorded, never = explain, if !roots.is_empty() => never }
    };
    cx.unless_cancelled(watching).await.and_then(|recorded| Ok(recorded?)).inspect_err(|_| journal.abandon(&cx.call.id))
}
