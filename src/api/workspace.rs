//! The methods about a workspace: agents, models, approvals and trust.

use std::sync::Arc;

use super::Table;
use super::types::*;
use crate::engine::Workspace;
use crate::engine::manage::ModelInfo;
use crate::session::Failure;

pub fn declare(table: &mut impl Table) {
    table.add("sculler/agent/list", "", |api, InWorkspace { cwd }| async move {
        Ok(Agents { agents: api.engine.workspace(&cwd)?.inspect().await.agents.list().map(agent).collect() })
    });
    table.add("sculler/agent/get", "", |api, OfAgent { cwd, name }| async move {
        api.engine.workspace(&cwd)?.inspect().await.agent(&name).map(agent)
    });
    table.add("sculler/agent/default", "", |api, InWorkspace { cwd }| async move {
        api.engine.workspace(&cwd)?.inspect().await.agent_in_force(&Default::default()).map(agent)
    });
    table.add(
        "sculler/agent/update",
        "Patches an agent or adds one. Changes to agents last as long as the process.",
        |api, UpdateAgentParams { cwd, name, patch }| async move {
            let workspace = api.engine.workspace(&cwd)?;
            workspace.update_agent(&name, patch).await.map(|()| api.engine.announce(&workspace)).map(|()| Empty {})
        },
    );
    table.add("sculler/agent/remove", "", |api, OfAgent { cwd, name }| async move {
        let workspace = api.engine.workspace(&cwd)?;
        workspace.remove_agent(&name).await.map(|()| api.engine.announce(&workspace)).map(|()| Empty {})
    });
    table.add("sculler/agent/setDefault", "", |api, OfAgent { cwd, name }| async move {
        let workspace = api.engine.workspace(&cwd)?;
        workspace.set_default_agent(&name).await.map(|()| api.engine.announce(&workspace)).map(|()| Empty {})
    });
    table.add("sculler/model/list", "Local servers are asked too.", |api, InWorkspace { cwd }| async move {
        Ok(Models { models: api.engine.workspace(&cwd)?.models().await?.into_iter().map(model).collect() })
    });
    table.add("sculler/approval/list", "What was answered with \"always\".", |api, InWorkspace { cwd }| async move {
        Ok(Approvals { approvals: api.engine.workspace(&cwd)?.approvals().await? })
    });
    table.add("sculler/approval/revoke", "", |api, RevokeParams { cwd, approval }| async move {
        Ok(Revoked { revoked: api.engine.workspace(&cwd)?.revoke(approval).await? })
    });
    table.add("sculler/trust/status", "", |api, InWorkspace { cwd }| async move {
        Ok(trust(&*api.engine.workspace(&cwd)?).await)
    });
    table.add("sculler/trust/set", "", |api, TrustParams { cwd, trusted, digest }| async move {
        let workspace = api.engine.workspace(&cwd)?;
        match trust(&workspace).await.digest {
            _ if !trusted => workspace.distrust().await?,
            Some(now) if digest.as_ref() == Some(&now) => workspace.trust(&now).await?,
            Some(_) => return Err(Failure::invalid("That is not the digest of the settings as they are now.")),
            None => {}
        }
        Ok(trust(&workspace).await)
    });
}

async fn trust(workspace: &Workspace) -> Trust {
    let resolved = workspace.inspect().await;
    let request = resolved.config.withheld.as_ref();
    Trust {
        withheld: request.map(|request| request.wants.clone()).unwrap_or_default(),
        digest: request.map(|request| request.digest.clone()),
    }
}

fn agent(agent: &Arc<crate::agent::Agent>) -> Agent {
    let settings = agent.settings.clone();
    Agent {
        name: agent.name.clone(),
        description: settings.description,
        mode: agent.mode(),
        hidden: agent.is_hidden(),
        color: settings.color,
        model: settings.model,
        variant: settings.variant,
        temperature: settings.temperature,
        steps: settings.steps.map(Into::into),
        toolset: settings.toolset,
        prompt: agent.prompt().into(),
    }
}

fn model(model: ModelInfo) -> Model {
    let (input_price, output_price) = model.price.unzip();
    let ModelInfo { reference: id, window, efforts, is_default: default, .. } = model;
    Model { id, window, input_price, output_price, efforts, default }
}
