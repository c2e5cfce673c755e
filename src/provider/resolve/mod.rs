//! Which providers and models can be used, from the built-in table, the catalog, local servers and the config.

mod environment;
mod model;
mod route;

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use self::environment::list_key_variables;
use super::builtin::Builtin;
use super::credentials::SavedKeys;
use super::{BUILTIN, catalog, local};
use crate::config::{Config, Dirs, Effect, ModelSettings, Price, ProviderSettings, USE_PROVIDER, read_text, variable};
use crate::permission::matches;

pub struct Providers {
    dirs: Dirs,
    config: Arc<Config>,
    keys: SavedKeys,
    local: local::Found,
}

pub struct Listing {
    pub reference: String,
    pub window: Option<u64>,
    pub price: Option<Price>,
    pub efforts: Vec<String>,
}

/// `provider/model#variant`, as the part before the `#` and the variant.
pub fn split_reference(reference: &str) -> (&str, Option<&str>) {
    reference.split_once('#').map_or((reference, None), |(model, variant)| (model, Some(variant)))
}

/// What is known of one provider, from weakest to strongest.
struct Layers<'a> {
    id: &'a str,
    layers: Vec<ProviderSettings>,
}

impl Layers<'_> {
    fn pick<'a, T>(&'a self, field: impl Fn(&'a ProviderSettings) -> Option<T>) -> Option<T> {
        self.layers.iter().rev().find_map(field)
    }

    fn model_layers<'a>(&'a self, model: &'a str) -> impl DoubleEndedIterator<Item = &'a ModelSettings> {
        // An alias is also all that is known of the model that it stands for.
        let wire_id = self.pick(|layer| layer.models.get(model)?.id.as_deref()).filter(|id| *id != model);
        wire_id
            .into_iter()
            .chain([model])
            .flat_map(|id| self.layers.iter().filter_map(move |layer| layer.models.get(id)))
    }

    fn pick_for<'a, T>(&'a self, model: &'a str, field: impl Fn(&'a ModelSettings) -> Option<T>) -> Option<T> {
        self.model_layers(model).rev().find_map(field)
    }

    fn allows(&self, model: &str) -> bool {
        let has = |list: &[String]| list.iter().any(|listed| listed == model);
        self.layers.iter().all(|layer| layer.whitelist.as_deref().is_none_or(has) && !has(&layer.blacklist))
            && self.model_layers(model).all(|settings| !settings.disabled)
    }

    fn efforts(&self, model: &str) -> Vec<String> {
        let listed = self
            .pick_for(model, |settings| settings.reasoning_options.iter().find(|option| option["type"] == "effort"));
        let mut efforts: IndexSet<String> = match listed.and_then(|option| option["values"].as_array()) {
            Some(values) => values.iter().filter_map(Value::as_str).map(Into::into).collect(),
            None if self.pick_for(model, |settings| settings.reasoning) == Some(true) => {
                ["low", "medium", "high"].map(Into::into).into()
            }
            None => IndexSet::new(),
        };
        for (name, options) in self.model_layers(model).flat_map(|settings| &settings.variants) {
            match options.get("disabled") {
                Some(Value::Bool(true)) => efforts.shift_remove(name),
                _ => efforts.insert(name.clone()),
            };
        }
        efforts.into_iter().collect()
    }
}

impl Providers {
    pub fn new(dirs: &Dirs, config: Arc<Config>) -> Providers {
        Providers { dirs: dirs.clone(), keys: SavedKeys::read(dirs), config, local: local::Found::new() }
    }

    /// Looks for local servers: all of them if there is no other model, else those that `references` or the config name.
    pub async fn discover(&mut self, references: &[&str]) {
        let has_no_model = references.is_empty() && self.config.settings.model.is_none() && self.listed().is_empty();
        self.discover_where(|id, providers| {
            let settings = &providers.config.settings;
            let configured = settings
                .agent
                .values()
                .map(|agent| &agent.model)
                .chain([&settings.model, &settings.small_model])
                .flatten()
                .chain(&settings.fallback_models);
            let mut named = references.iter().copied().chain(configured.map(String::as_str));
            has_no_model || settings.provider.contains_key(id) || named.any(|name| name.split('/').next() == Some(id))
        })
        .await;
    }

    pub async fn discover_all(&mut self) {
        self.discover_where(|_, _| true).await;
    }

    async fn discover_where(&mut self, should_query: impl Fn(&str, &Providers) -> bool) {
        let server_ids = local::list_server_ids().filter(|id| self.is_allowed(id) && should_query(id, self));
        let endpoints = server_ids.map(|id| self.get_local_endpoint(id)).collect();
        let found = local::discover(endpoints).await;
        self.local.extend(found);
    }

    /// Returns the address and credentials with which to query the local server `id`.
    fn get_local_endpoint(&self, id: &str) -> local::Endpoint {
        let configured = self.config.settings.provider.get(id);
        let layers = [local::get_default_settings(id)].into_iter().chain(configured.cloned()).collect();
        let key = self.key(&Layers { id, layers }).map(|(key, _source)| key);
        local::Endpoint::new(id, configured, key)
    }

    /// The models that can be used now, best first. `with_catalog` adds all that the catalog knows.
    pub fn listings(&self, with_catalog: bool) -> Vec<Listing> {
        let mut listings = Vec::new();
        let fetched = if with_catalog { catalog::fetched_ids(&self.dirs) } else { Vec::new() };
        let mut ids = self.ids();
        ids.extend(fetched.iter().map(String::as_str));
        for id in ids.into_iter().filter(|id| self.is_allowed(id) && self.may_be_usable(id)) {
            let layers = self.layers(id, with_catalog);
            let names = self
                .config
                .settings
                .provider
                .get(id)
                .into_iter()
                .chain(&layers.layers)
                .flat_map(|layer| layer.models.keys());
            let names: IndexSet<&String> = names.filter(|name| layers.allows(name)).collect();
            let describe = |name: &String| Listing {
                reference: format!("{id}/{name}"),
                window: layers.pick_for(name, |model| model.limit.input.or(model.limit.context)),
                price: layers.pick_for(name, |model| model.cost.clone()),
                efforts: layers.efforts(name),
            };
            if self.is_usable(&layers) {
                listings.extend(names.into_iter().map(describe));
            }
        }
        listings
    }

    pub fn listed(&self) -> Vec<String> {
        self.listings(false).into_iter().map(|listing| listing.reference).collect()
    }

    /// Spares start-up the building of tables for providers that have no key.
    fn may_be_usable(&self, id: &str) -> bool {
        let has_variable = |builtin: &Builtin| builtin.variables.iter().any(|name| variable(name).is_some());
        self.config.settings.provider.contains_key(id)
            || [&self.keys.own, &self.keys.opencode].iter().any(|keys| keys.contains_key(id))
            || BUILTIN.iter().find(|builtin| builtin.id == id).is_none_or(has_variable)
    }

    /// The configured model, else the one last used in OpenCode, else the best that can be used.
    pub fn default_model(&self) -> Option<String> {
        let recent = || {
            let state: Value =
                serde_json::from_str(&read_text(&self.dirs.state_home.join("opencode/model.json")).ok()?).ok()?;
            state["recent"].as_array()?.iter().find_map(|recent| {
                let (id, model) = (recent["providerID"].as_str()?, recent["modelID"].as_str()?);
                let layers = self.layers(id, false);
                (self.is_allowed(id) && self.is_usable(&layers) && layers.allows(model))
                    .then(|| format!("{id}/{model}"))
            })
        };
        self.config.settings.model.clone().or_else(recent).or_else(|| self.listed().into_iter().next())
    }

    pub fn efforts(&self, reference: &str) -> Vec<String> {
        reference.split_once('/').map(|(id, model)| self.layers(id, false).efforts(model)).unwrap_or_default()
    }

    /// Each provider that has a key, and where that key comes from.
    pub fn key_sources(&self) -> Vec<(String, String)> {
        self.ids().into_iter().filter_map(|id| Some((id.to_owned(), self.key(&self.layers(id, false))?.1))).collect()
    }

    /// The variables that hold a key for any provider in use.
    pub fn key_variables(&self) -> Vec<String> {
        let configured =
            self.config.settings.provider.values().flat_map(list_key_variables).chain(&self.config.key_variables);
        super::key_variables().map(str::to_owned).chain(configured.cloned()).collect()
    }

    fn ids(&self) -> IndexSet<&str> {
        let configured = self.config.settings.provider.keys().map(String::as_str);
        let saved = self.keys.own.keys().chain(self.keys.opencode.keys()).chain(self.local.keys()).map(String::as_str);
        configured.chain(BUILTIN.iter().map(|builtin| builtin.id)).chain(saved).collect()
    }

    fn is_allowed(&self, id: &str) -> bool {
        self.config.ceilings.iter().all(|rules| {
            let last = rules.iter().rfind(|rule| rule.action == USE_PROVIDER && matches(&rule.resource, id));
            last.is_none_or(|rule| rule.effect == Effect::Allow)
        })
    }

    /// It has a key, or an address of the user's choosing that may need none.
    fn is_usable(&self, layers: &Layers) -> bool {
        let own = self.config.settings.provider.get(layers.id);
        self.key(layers).is_some()
            || self.local.contains_key(layers.id)
            || own.is_some_and(|own| {
                own.options.base_url.is_some() || own.api.is_some() || !own.options.headers.is_empty()
            })
    }

    fn layers<'a>(&self, id: &'a str, with_catalog: bool) -> Layers<'a> {
        let builtin = BUILTIN.iter().find(|builtin| builtin.id == id).map(|builtin| builtin.settings());
        let fetched = (with_catalog && !local::is_server(id)).then(|| catalog::fetched(&self.dirs, id)).flatten();
        let own = [self.local.get(id), self.config.settings.provider.get(id)].map(Option::<&_>::cloned);
        Layers { id, layers: [builtin, fetched].into_iter().chain(own).flatten().collect() }
    }

    /// The key, and where it comes from.
    fn key(&self, layers: &Layers) -> Option<(String, String)> {
        let configured =
            layers.pick(|layer| layer.options.auth_token.clone().or_else(|| layer.options.api_key.clone()));
        let in_environment = || {
            let mut names = layers.layers.iter().rev().flat_map(list_key_variables);
            names.find_map(|name| Some((variable(name)?, format!("${name}"))))
        };
        let (key, source) = (configured.filter(|key| !key.is_empty()).map(|key| (key, "the config".into())))
            .or_else(|| Some((self.keys.own.get(layers.id)?.clone(), "`sculler auth login`".into())))
            .or_else(in_environment)
            .or_else(|| Some((self.keys.opencode.get(layers.id)?.clone(), "OpenCode's auth.json".into())))?;
        Some((key.trim().to_owned(), source))
    }
}
