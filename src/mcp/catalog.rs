//! What a server offers, made safe to pass on to any provider.

use serde_json::Value;

use super::schema::parameters;
use crate::session::{Image, Output, ToolSpec};
use crate::text;

pub const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 4096;

#[derive(Default)]
pub struct Catalog {
    pub tools: Vec<ToolInfo>,
    pub(super) prompts: Vec<Value>,
    pub has_resources: bool,
    pub instructions: Option<String>,
    /// What had to be left out, and why.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct ToolInfo {
    /// The server's own name for it.
    pub name: String,
    pub spec: ToolSpec,
    pub is_read_only: bool,
}

impl Catalog {
    /// `kind` is `tools` or `prompts`.
    pub(super) fn add(&mut self, server: &str, kind: &str, item: &Value) {
        match (item["name"].as_str().filter(|name| !name.is_empty()), kind, parameters(&item["inputSchema"])) {
            (None, ..) => self.warnings.push(format!("one of its {kind} has no name, and is left out")),
            (Some(_), "prompts", _) => self.prompts.push(item.clone()),
            (Some(name), _, None) => self
                .warnings
                .push(format!("its tool `{}` has no usable schema, and is left out", text::shorten(name, 100))),
            (Some(name), _, Some(parameters)) => {
                let mut offered = plain(&format!("{server}_{name}"));
                // The mark depends on the name alone, so it is the same in every session.
                if offered.len() > MAX_NAME_BYTES || self.tools.iter().any(|known| known.spec.name == offered) {
                    offered = marked(&offered, name);
                }
                let description =
                    text::shorten(item["description"].as_str().unwrap_or(name), MAX_DESCRIPTION_BYTES).into_owned();
                let spec = ToolSpec { name: offered, description, parameters };
                self.tools.push(ToolInfo {
                    name: name.into(),
                    spec,
                    is_read_only: item["annotations"]["readOnlyHint"] == true,
                });
            }
        }
    }
}

/// `name` within the length limit, told from its twins by a digest of `identity`.
pub fn marked(name: &str, identity: &str) -> String {
    format!("{}_{}", text::head(name, MAX_NAME_BYTES - 9), text::head(&text::digest(identity), 8))
}

pub(super) fn plain(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// MCP's content blocks or resource contents, as text and images that have not been checked yet.
pub fn content<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> Output {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in blocks.into_iter().map(|block| block.get("resource").unwrap_or(block)) {
        let mime = block["mimeType"].as_str().unwrap_or("unknown type");
        match (block["text"].as_str(), block["data"].as_str().or(block["blob"].as_str())) {
            (Some(text), _) => texts.push(text.to_owned()),
            (None, Some(data)) if mime.starts_with("image/") => {
                images.push(Image { mime: mime.into(), data: data.into() })
            }
            (None, Some(_)) => texts.push(format!("[Binary content ({mime}) is left out.]")),
            (None, None) => texts.push(block.to_string()),
        }
    }
    Output { images, ..Output::text(texts.join("\n")) }
}
