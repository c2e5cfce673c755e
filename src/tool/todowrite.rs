use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Tool, ToolResult};
use crate::host::Folders;
use crate::session::{CallKind, Card, Output, Preview, Record, Todo};
use crate::text;

const MAX_TODOS: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct TodoWrite {
    todos: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    content: String,
    #[schemars(extend("enum" = ["pending", "in_progress", "completed", "cancelled"]))]
    status: String,
    #[schemars(extend("enum" = ["high", "medium", "low"]))]
    priority: Option<String>,
}

impl Tool for TodoWrite {
    const NAME: &str = "todowrite";
    const DESCRIPTION: &str =
        "Replace the todo list that the user sees. Use it for work of three or more steps, and keep it current.";

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Think, "Update the todo list")
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        cx.authorize(&[cx.policy().judge(Self::ACTION, "*")], Preview::default).await?;
        if self.todos.len() > MAX_TODOS {
            return Err(format!("A todo list holds at most {MAX_TODOS} items.").into());
        }
        let todo = |item: Item| Todo {
            content: text::shorten(&item.content, 500).into_owned(),
            status: text::head(&item.status, 20).to_owned(),
            priority: text::head(item.priority.as_deref().unwrap_or("medium"), 20).to_owned(),
        };
        let todos: Vec<Todo> = self.todos.into_iter().map(todo).collect();
        let open = todos.iter().filter(|todo| !matches!(todo.status.as_str(), "completed" | "cancelled")).count();
        cx.session.commit(Record::Todos(todos)).await?;
        Ok(Output::text(format!("Saved. {} open.", text::count(open, "item"))))
    }
}
