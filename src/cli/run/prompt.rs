//! Asks at the keyboard, or says how to get a yes where there is none.

use console::style;
use serde_json::{Map, Value, json};

use crate::cli::keyboard::{Keyboard, is_yes};
use crate::cli::output::{harmless, show_diffs, styled, warn};
use crate::session::{Answer, Ask, Permission, Preview, Subject};

pub fn ask(ask: &Ask, keyboard: &mut Keyboard) -> Answer {
    let heading = |title: &str| styled(style(harmless(title)).for_stderr().yellow().bold());
    match &ask.subject {
        Subject::Permission(permission) => {
            match &permission.preview {
                Preview::Command(command) => heading(&format!("$ {command}")),
                _ => heading(&ask.card.title),
            }
            if let Preview::Diffs(diffs) = &permission.preview {
                show_diffs(diffs);
            }
            permission.reasons.iter().for_each(|reason| warn(format!("  {reason}")));
            let always = permission.always_label().map(|label| format!("  a  {label}\n")).unwrap_or_default();
            match keyboard.ask(&format!("  y  Allow once\n{always}  n  Refuse, or type what to do instead\n>")).as_str()
            {
                answer if is_yes(answer) => Answer::Once,
                "a" | "A" | "always" if permission.lasting => Answer::Always,
                answer if answer.len() <= 2 => Answer::Refuse,
                message => Answer::Redirect(message.to_owned()),
            }
        }
        Subject::Confirmation(confirmation) => {
            warn(&confirmation.body);
            heading(&confirmation.title);
            let answer = keyboard.ask(&format!("  y  {}\n  n  {}\n>", confirmation.yes, confirmation.no));
            if is_yes(&answer) { Answer::Once } else { Answer::Refuse }
        }
        Subject::Questions(questions) => {
            let answers = questions.iter().map(|question| {
                heading(&question.to_string());
                let typed = keyboard.ask("Numbers or your own words, or nothing to dismiss it >");
                let label =
                    |word: &str| Some(question.options.get(word.parse::<usize>().ok()?.checked_sub(1)?)?.label.clone());
                let picked: Option<Vec<String>> =
                    typed.split([',', ' ']).filter(|word| !word.is_empty()).map(label).collect();
                (!typed.is_empty()).then(|| picked.unwrap_or_else(|| vec![typed.clone()]))
            });
            answers.collect::<Option<_>>().map_or(Answer::Refuse, Answer::Chosen)
        }
    }
}

/// The answer when there is no terminal, and what to tell the user of it.
pub fn unattended(ask: &Ask) -> (Answer, String) {
    let advice = match &ask.subject {
        Subject::Questions(_) => {
            return (Answer::Later, "The model has a question. Answer it with `sculler run --continue`.".into());
        }
        Subject::Permission(permission) => {
            let by_rule =
                rules_for(permission).map(|rules| format!("add {rules} to your sculler.json, or ")).unwrap_or_default();
            let reasons = permission.reasons.join("\n  ");
            format!(
                "Refused, as there is no terminal to ask on:\n  {reasons}\nTo allow it, {by_rule}pass --approve-all."
            )
        }
        Subject::Confirmation(confirmation) => format!("{}\n{}", confirmation.body, confirmation.unattended),
    };
    (Answer::Refuse, advice)
}

fn rules_for(permission: &Permission) -> Option<Value> {
    let mut rules = Value::Object(Map::new());
    permission.scopes.iter().for_each(|scope| rules[&scope.action][&scope.resource] = "allow".into());
    permission.lasting.then(|| json!({"permission": rules}))
}
