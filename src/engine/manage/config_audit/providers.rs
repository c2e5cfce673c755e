//! Configured providers and model references that cannot be used.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{create_warning, find_origin};
use crate::config::{AgentSettings, Config, Dirs, Problem};
use crate::engine::Resolved;
use crate::provider::{Providers, split_reference};
use crate::session::{Failure, FailureKind};

pub async fn find_unusable_models(resolved: &Resolved, dirs: &Dirs) -> Vec<Problem> {
    let config = &resolved.config;
    // Keyed by message, so that an unsupported provider is reported once and not for each of its models.
    let mut problems = IndexMap::new();
    for (keys, reference) in list_model_references(config) {
        if let Some(failure) = find_resolution_failure(resolved, dirs, &reference).await {
            problems.entry(failure.message).or_insert_with(|| find_origin(config, &keys));
        }
    }
    problems.into_iter().map(|(message, origin)| create_warning(&origin, message)).collect()
}

/// Each `provider/model` of the config with its key path, except `model`, which `doctor` connects to.
fn list_model_references(config: &Config) -> Vec<(Vec<&str>, String)> {
    let settings = &config.settings;
    let mut references = Vec::new();
    for (id, provider) in &settings.provider {
        let mut models: Vec<&str> =
            provider.models.keys().chain(provider.whitelist.iter().flatten()).map(String::as_str).collect();
        if models.is_empty() {
            // A provider's protocol and address do not depend on the model name.
            models.push("*");
        }
        models.retain(|model| {
            let is_listed = |list: &Vec<String>| list.iter().any(|listed| listed == model);
            provider.models.get(*model).is_none_or(|settings| !settings.disabled)
                && provider.whitelist.as_ref().is_none_or(is_listed)
                && !is_listed(&provider.blacklist)
        });
        references.extend(models.into_iter().map(|model| (vec!["provider", id], format!("{id}/{model}"))));
    }
    references.extend(settings.small_model.iter().map(|model| (vec!["small_model"], model.clone())));
    references.extend(settings.fallback_models.iter().map(|model| (vec!["fallback_models"], model.clone())));
    for (name, agent) in settings.agent.iter().filter(|(_, agent)| agent.disable != Some(true)) {
        references.extend(agent.model.iter().map(|model| (vec!["agent", name, "model"], model.clone())));
    }
    for (name, command) in &settings.command {
        references.extend(command.model.iter().map(|model| (vec!["command", name, "model"], model.clone())));
    }
    references
}

async fn find_resolution_failure(resolved: &Resolved, dirs: &Dirs, reference: &str) -> Option<Failure> {
    let (model, variant) = split_reference(reference);
    let agent = AgentSettings::default();
    let failure = resolved.providers.resolve(model, variant, &agent).await.err()?;
    if failure.kind != FailureKind::Credentials {
        return Some(failure);
    }
    // A missing key hides an unsupported protocol, which adding a key would not fix. Resolving sends no key.
    let mut config = Config::clone(&resolved.config);
    let provider = config.settings.provider.entry(model.split('/').next()?.to_owned()).or_default();
    provider.options.api_key = Some("placeholder".into());
    Providers::new(dirs, Arc::new(config)).resolve(model, variant, &agent).await.err().or(Some(failure))
}
