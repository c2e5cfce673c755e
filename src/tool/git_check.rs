//! The sandbox cannot shield `.git`, so each command is followed by a look at what git would now run.

use super::Context;
use crate::host::git::Triggers;
use crate::session::{Confirmation, Subject};

/// Offers to undo whatever would now make git run a new program. Returns what the model should know.
pub async fn check_git(before: Triggers, cx: &Context<'_>) -> Option<String> {
    let after = Triggers::read(&cx.folders().root, &before);
    let found = after.tampering_since(&before).await;
    let has_jobs = cx.env.memory.jobs.all().iter().any(|job| !job.is_subagent && job.is_running());
    {
        let mut memory = cx.env.memory.lock();
        (memory.git, memory.has_unwatched_commands) = (after, has_jobs);
    }
    if found.is_empty() {
        return None;
    }
    let changes: Vec<&str> = found.iter().map(|tampering| tampering.description.as_str()).collect();
    let warning = format!("That command changed what git runs, also outside the sandbox.\n\n{}", changes.join("\n\n"));
    let confirmation = Confirmation {
        title: "Keep the change to git's hooks or config?".into(),
        body: warning.clone(),
        yes: "Keep the change".into(),
        no: "Restore git's files".into(),
        unattended: "Nobody could be asked, so git's files are restored.".into(),
    };
    // Only a yes keeps it: a dismissed or cancelled ask must not leave a planted hook behind.
    if cx.session.ask(cx.call, Subject::Confirmation(confirmation)).await.is_yes() {
        return None;
    }
    Some(match found.iter().try_for_each(|tampering| tampering.restore()) {
        Ok(()) => {
            "The command changed git's hooks or config. The user did not accept that, and they were restored".into()
        }
        Err(error) => {
            format!("The command changed git's hooks or config, and restoring them failed: {error}. Tell the user")
        }
    })
}
