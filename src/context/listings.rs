//! What else there is to draw on: skills, references and MCP servers.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Loaded, Scene, Source, Watch};
use crate::config;
use crate::text::{self, escape_markup};
use crate::tool;

/// Descriptions by name.
type Listing = IndexMap<String, String>;

fn loaded<T>(listing: Listing, wrap: fn(Listing) -> T) -> Loaded<T> {
    if listing.is_empty() { Loaded::Absent } else { Loaded::Present(wrap(listing)) }
}

fn render<'a>(tag: &str, items: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    let lines: Vec<String> = items
        .map(|(name, description)| escape_markup(&format!("- {name}: {description}")).replace("&quot;", "\""))
        .collect();
    format!("<{tag}>\n{}\n</{tag}>", lines.join("\n"))
}

fn render_change(tag: &str, new: &Listing, old: &Listing) -> String {
    let mut changed = new.iter().filter(|(name, description)| old.get(*name) != Some(description)).peekable();
    let added = changed.peek().is_some().then(|| format!("New or changed:\n{}", render(tag, changed)));
    let gone =
        old.keys().filter(|name| !new.contains_key(*name)).map(|name| format!("{name} is no longer in <{tag}>."));
    added.into_iter().chain(gone).collect::<Vec<_>>().join("\n")
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Skills(Listing);

impl Source for Skills {
    const KEY: &str = "skills";

    fn load(scene: &Scene, _: Option<&Skills>, watch: &mut Watch) -> Loaded<Skills> {
        let (env, folders) = (scene.env, scene.env.folders());
        if !env.has_tool("skill") {
            return Loaded::Absent;
        }
        // A folder's stamp changes when a skill comes or goes. An edited description waits for the next turn.
        for (folder, _) in config::skill_folders(&env.config, &folders.dirs, &folders.cwd) {
            watch.add(&folder);
        }
        let skills = env.listed_skills();
        // A long list gets shorter lines, so that it never takes more than a tenth or so of the window.
        let room = (env.window as usize / 3 / skills.len().max(1)).max(40);
        let line = |skill: config::Skill| {
            (skill.name, text::shorten(&skill.description.unwrap_or_default(), room).replace('\n', " "))
        };
        loaded(skills.into_iter().map(line).collect(), Skills)
    }

    fn first(&self) -> String {
        format!(
            "When a task fits one of these skills, load it with the skill tool first.\n{}",
            render("available_skills", self.0.iter())
        )
    }

    fn changed(&self, old: &Skills) -> String {
        render_change("available_skills", &self.0, &old.0)
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct References(Listing);

impl Source for References {
    const KEY: &str = "references";

    fn load(scene: &Scene, _: Option<&References>, watch: &mut Watch) -> Loaded<References> {
        let described = tool::references(&scene.env.config, &scene.env.folders().dirs).filter_map(|reference| {
            let description = reference.settings.description.as_ref().filter(|_| !reference.settings.hidden)?;
            // A clone that is still under way is mentioned once it is there.
            watch
                .add(&reference.path)
                .then(|| (reference.alias.to_owned(), format!("{description} ({})", reference.path.display())))
        });
        loaded(described.collect(), References)
    }

    fn first(&self) -> String {
        format!("You can read and search these folders too.\n{}", render("available_references", self.0.iter()))
    }

    fn changed(&self, old: &References) -> String {
        render_change("available_references", &self.0, &old.0)
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct McpGuidance(Listing);

impl Source for McpGuidance {
    const KEY: &str = "MCP servers";

    fn load(scene: &Scene, _: Option<&McpGuidance>, _: &mut Watch) -> Loaded<McpGuidance> {
        let tools = tool::server_tools(scene.env);
        let is_deferred = tool::is_deferred(&tools, scene.env);
        let describe = |server: &std::sync::Arc<crate::mcp::Server>| {
            let own = tools.iter().filter(|tool| tool.server.spec.name == server.spec.name);
            let names = own.map(|tool| tool.info.spec.name.as_str()).collect::<Vec<_>>().join(", ");
            let listed = is_deferred.then(|| {
                format!(
                    "Its tools, through the mcp tool: {}",
                    text::shorten(&names, (scene.env.window as usize / 8).min(6000))
                )
            });
            let words = server.catalog().instructions.clone().into_iter().chain(listed).collect::<Vec<_>>().join("\n");
            (!names.is_empty() && !words.is_empty()).then(|| (server.spec.name.clone(), words))
        };
        loaded(scene.env.servers.iter().filter_map(describe).collect(), McpGuidance)
    }

    fn first(&self) -> String {
        render("mcp_servers", self.0.iter())
    }

    fn changed(&self, old: &McpGuidance) -> String {
        render_change("mcp_servers", &self.0, &old.0)
    }
}
