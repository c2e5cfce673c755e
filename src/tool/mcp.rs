//! The tools of MCP servers: one each while they are few, and behind one fixed tool once they are many.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::before_command::{follow, save_edits};
use super::{Context, Environment, Handler, Offered, Tool, ToolResult};
use crate::config::Effect;
use crate::host::{self, Folders, image};
use crate::mcp::{self, Server, ToolInfo};
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const MAX_FOUND: usize = 8;
const MAX_IMAGES: usize = 10;

#[derive(Clone)]
pub struct ServerTool {
    pub server: Arc<Server>,
    pub info: ToolInfo,
}

/// The servers' tools that the agent may use, in a fixed order and with no name twice.
pub fn server_tools(env: &Environment) -> Vec<ServerTool> {
    let mut tools: Vec<ServerTool> = Vec::new();
    for server in &env.servers {
        for mut info in server.catalog().tools.clone() {
            let name = &mut info.spec.name;
            if tools.iter().any(|known| known.info.spec.name == *name)
                || crate::config::ACTIONS.contains(&name.as_str())
                || name.ends_with("mcp_resource")
                || name.ends_with("mcp_resources")
            {
                *name = mcp::marked(name, &format!("{}/{}", server.spec.name, info.name));
            }
            tools.push(ServerTool { server: server.clone(), info });
        }
    }
    tools.retain(|tool| env.policy.offers(&tool.info.spec.name) && env.has_tool(&tool.info.spec.name));
    tools.sort_by(|a, b| a.info.spec.name.cmp(&b.info.spec.name));
    tools
}

/// Whether the tools are too many to send with every request.
pub fn is_deferred(tools: &[ServerTool], env: &Environment) -> bool {
    let bytes: usize = tools.iter().map(|tool| json!(tool.info.spec).to_string().len()).sum();
    tools.len() > 64 || bytes as u64 > (env.window / 3).min(32 * 1024)
}

pub fn offer(env: &Environment) -> Vec<Offered> {
    let tools = server_tools(env);
    if is_deferred(&tools, env) {
        return vec![Offered::of::<Lookup>()];
    }
    let offer = |tool: ServerTool| {
        let spec = tool.info.spec.clone();
        Offered {
            action: spec.name.clone(),
            spec,
            is_concurrent: tool.info.is_read_only,
            is_lasting: false,
            is_available: |_| true,
            handler: Box::new(tool),
        }
    };
    tools.into_iter().map(offer).collect()
}

impl Handler for ServerTool {
    fn card(&self, _: Value, _: &Folders) -> Option<Card> {
        Some(Card::new(CallKind::Other, text::headline(&format!("{}: {}", self.server.spec.name, self.info.name), 200)))
    }

    fn run<'a>(&'a self, arguments: Value, cx: &'a Context) -> BoxFuture<'a, ToolResult> {
        Box::pin(async move {
            let name = &self.info.spec.name;
            let mut verdict = cx.policy().judge(name, "*");
            // A server runs outside the sandbox, so it could do what the agent itself may not.
            if verdict.effect == Effect::Allow && !cx.policy().may_edit() && !self.info.is_read_only {
                (verdict.effect, verdict.scope) = (Effect::Ask, None);
                verdict.reason = "this agent may not edit, and the server does not say that the tool only reads".into();
            }
            cx.authorize(&[verdict], || Preview::Command(format!("{name} {arguments:#}"))).await?;
            if !self.server.spec.settings.command.is_empty() && !self.info.is_read_only {
                save_edits(cx).await?;
            }
            cx.begin().await?;
            if !self.info.is_read_only {
                follow(Vec::new(), false, cx).await?;
            }
            let result = self
                .server
                .request("tools/call", json!({"name": self.info.name, "arguments": arguments}), cx.cancel)
                .await;
            cx.env.journal.finish(&cx.call.id).await;
            let result = result?;
            let mut output = mcp::content(result["content"].as_array().into_iter().flatten());
            if output.text.is_empty()
                && let Some(structured) = result.get("structuredContent")
            {
                output.text = structured.to_string();
            }
            if result["isError"] == true {
                return Err(cx.env.clip(&self.server.spec.strike_secrets(&output.text)).into());
            }
            Ok(capped(output, cx).await)
        })
    }
}

pub async fn capped(output: Output, cx: &Context<'_>) -> Output {
    let env = Arc::clone(cx.env);
    host::blocking(move || {
        let mut capped = Output::text(env.clip(&output.text));
        for picture in output.images.iter().take(MAX_IMAGES) {
            match image::admit_base64(&picture.data, env.config.settings.attachment.image) {
                Ok(picture) => capped.images.push(picture),
                Err(cause) => capped.text += &format!("\n[An image is left out: {cause}.]"),
            }
        }
        capped
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct Lookup {
    /// Words or a name, to get the parameters of matching tools
    search: Option<String>,
    /// The tool to call
    tool: Option<String>,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Tool for Lookup {
    const NAME: &str = "mcp";
    const DESCRIPTION: &str =
        "Find or call a tool of the MCP servers. Search for a tool's parameters before you first call it.";

    fn card(&self, _: &Folders) -> Card {
        let title = self
            .tool
            .clone()
            .unwrap_or_else(|| format!("Find MCP tools for {}", self.search.as_deref().unwrap_or_default()));
        Card::new(CallKind::Other, text::headline(&title, 200))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let tools = server_tools(cx.env);
        if let Some(name) = self.tool.filter(|name| !name.is_empty()) {
            let tool = tools
                .iter()
                .find(|tool| tool.info.spec.name == name)
                .ok_or("There is no such tool, or it is denied. Search for it.")?;
            return Handler::run(tool, self.arguments.into(), cx).await;
        }
        let search = self.search.unwrap_or_default().to_lowercase();
        let score = |tool: &ServerTool| -> usize {
            let (name, description) = (tool.info.spec.name.to_lowercase(), tool.info.spec.description.to_lowercase());
            search
                .split_whitespace()
                .map(|word| {
                    9 * usize::from(name == word)
                        + 3 * usize::from(name.contains(word))
                        + usize::from(description.contains(word))
                })
                .sum()
        };
        let mut found: Vec<&ServerTool> = tools.iter().filter(|tool| score(tool) > 0).collect();
        found.sort_by_key(|tool| std::cmp::Reverse(score(tool)));
        let specs: Vec<String> = found.iter().take(MAX_FOUND).map(|tool| json!(tool.info.spec).to_string()).collect();
        Ok(Output::text(if specs.is_empty() { "No tool matches.".into() } else { cx.env.clip(&specs.join("\n")) }))
    }
}

fn with_resources(env: &Environment) -> impl Iterator<Item = &Arc<Server>> {
    env.servers.iter().filter(|server| server.catalog().has_resources)
}

#[derive(Deserialize, JsonSchema)]
pub struct ListResources {
    server: Option<String>,
}

impl Tool for ListResources {
    const NAME: &str = "list_mcp_resources";
    const ACTION: &str = "read";
    const DESCRIPTION: &str = "List the resources and resource templates of the MCP servers.";
    const IS_CONCURRENT: bool = true;

    fn is_available(env: &Environment) -> bool {
        with_resources(env).next().is_some()
    }

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Search, "List MCP resources")
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let mut lines = Vec::new();
        for server in
            with_resources(cx.env).filter(|server| self.server.as_ref().is_none_or(|name| server.spec.name == *name))
        {
            cx.authorize(&[cx.policy().judge(Self::ACTION, &format!("mcp:{}:", server.spec.name))], Preview::default)
                .await?;
            for (method, key) in [("resources/list", "resources"), ("resources/templates/list", "resourceTemplates")] {
                let page = server.request(method, json!({}), cx.cancel).await.unwrap_or_default();
                lines.extend(page[key].as_array().into_iter().flatten().map(|resource| {
                    let fields = ["uri", "uriTemplate", "name", "description"]
                        .into_iter()
                        .filter_map(|field| resource[field].as_str());
                    format!("{}: {}", server.spec.name, fields.collect::<Vec<_>>().join(" | "))
                }));
            }
        }
        Ok(Output::text(if lines.is_empty() {
            "No server listed a resource.".into()
        } else {
            cx.env.clip(&lines.join("\n"))
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadResource {
    server: String,
    uri: String,
}

impl Tool for ReadResource {
    const NAME: &str = "read_mcp_resource";
    const ACTION: &str = "read";
    const DESCRIPTION: &str = "Read a resource of an MCP server.";
    const IS_CONCURRENT: bool = true;

    fn is_available(env: &Environment) -> bool {
        ListResources::is_available(env)
    }

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Read, format!("Read {}", text::headline(&self.uri, 200)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let server = with_resources(cx.env)
            .find(|server| server.spec.name == self.server)
            .ok_or("No MCP server of that name has resources.")?;
        cx.authorize(
            &[cx.policy().judge(Self::ACTION, &format!("mcp:{}:{}", self.server, self.uri))],
            Preview::default,
        )
        .await?;
        let result = server.request("resources/read", json!({"uri": self.uri}), cx.cancel).await?;
        Ok(capped(mcp::content(result["contents"].as_array().into_iter().flatten()), cx).await)
    }
}
