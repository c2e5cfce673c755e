//! `sculler permissions` and `sculler trust`.

use super::args::PermissionsCommand;
use super::keyboard::{Keyboard, is_yes};
use super::output::{say, table, warn};
use crate::engine::Workspace;
use crate::session::{Failure, Outcome, Scope};
use crate::text;

pub async fn permissions(workspace: &Workspace, command: PermissionsCommand) -> Result<(), Failure> {
    match command {
        PermissionsCommand::Explain { action, resource, agent } => {
            let verdicts = workspace.explain(agent, &action, &resource).await?;
            verdicts.iter().take(1).for_each(|strictest| say(strictest.effect));
            verdicts.iter().for_each(|verdict| say(format!("  {:5}  {}", verdict.effect, verdict.explain())));
        }
        PermissionsCommand::List => match workspace.approvals().await?.as_slice() {
            [] => warn("This project has no \"always\" approvals."),
            scopes => table(
                &scopes.iter().map(|scope| vec![scope.action.clone(), scope.resource.clone()]).collect::<Vec<_>>(),
            ),
        },
        PermissionsCommand::Revoke { action, resource, all } => {
            match workspace.revoke(action.zip(resource).map(|(action, resource)| Scope { action, resource })).await? {
                0 if !all => {
                    return Err(Failure::invalid("There is no such approval. `sculler permissions list` shows them."));
                }
                count => say(format!("Revoked {}.", text::count(count, "approval"))),
            }
        }
    }
    Ok(())
}

pub async fn trust(workspace: &Workspace, yes: bool, revoke: bool) -> Result<Outcome, Failure> {
    let project = workspace.project.display();
    if revoke {
        workspace.distrust().await?;
        say(format!("{project} is no longer trusted."));
        return Ok(Outcome::Done);
    }
    let resolved = workspace.inspect().await;
    resolved.check()?;
    let Some(request) = &resolved.config.withheld else {
        say(format!("Nothing in {project} is held back."));
        return Ok(Outcome::Done);
    };
    say(format!("The config of {project} wants:"));
    request.wants.iter().for_each(|want| say(format!("  {want}")));
    if !yes && !Keyboard::open().is_some_and(|mut keyboard| is_yes(&keyboard.ask("Trust it? [y/N]"))) {
        warn("Not trusted. To trust it without being asked, run `sculler trust --yes`.");
        return Ok(Outcome::Refused);
    }
    workspace.trust(&request.digest).await?;
    say("Trusted, until these settings change.");
    Ok(Outcome::Done)
}
