use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Tool, ToolError, ToolResult};
use crate::host::Folders;
use crate::session::{Answer, CallKind, Card, MessageId, Output, Question, Record, Subject};
use crate::text;

const MAX_QUESTIONS: usize = 10;
const MAX_OPTIONS: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct AskQuestions {
    questions: Vec<Question>,
}

impl Tool for AskQuestions {
    const NAME: &str = "question";
    const DESCRIPTION: &str =
        "Ask the user to decide something. They can always type their own answer. Put the option you recommend first.";

    fn card(&self, _: &Folders) -> Card {
        Card::new(
            CallKind::Other,
            text::headline(self.questions.first().map_or("Question", |first| &first.question), 200),
        )
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        Context::refuse_denied(&[cx.policy().judge(Self::ACTION, "*")])?;
        if !(1..=MAX_QUESTIONS).contains(&self.questions.len())
            || self.questions.iter().any(|question| question.options.len() > MAX_OPTIONS)
        {
            return Err(format!("Ask 1 to {MAX_QUESTIONS} questions, each with at most {MAX_OPTIONS} options.").into());
        }
        match cx.session.ask(cx.call, Subject::Questions(self.questions.clone())).await {
            Answer::Chosen(answers) => {
                let line = |(at, question): (usize, &Question)| {
                    let answer = answers
                        .get(at)
                        .filter(|words| !words.is_empty())
                        .map_or("(no answer)".into(), |words| words.join("; "));
                    format!("{}\nAnswer: {answer}", question.question)
                };
                Ok(Output::text(
                    cx.env.clip(&self.questions.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")),
                ))
            }
            Answer::Later => {
                let text = self.questions.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n");
                cx.session.commit(Record::Said { id: MessageId::mint(), text }).await?;
                Err(ToolError::Yield("The user has been shown the questions. Their next message is the answer.".into()))
            }
            other => cx.accept(other).and(Err(ToolError::Refused)),
        }
    }
}
