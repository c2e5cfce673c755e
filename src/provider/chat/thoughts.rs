//! Separates reasoning that a server leaves at the start of the text, in `<think>` tags.

use crate::provider::{Channel, Draft};

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thought>", "</thought>")];

#[derive(Default)]
pub struct Thoughts {
    place: Place,
    /// Text that may turn out to be the start of a tag.
    held: String,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Inside {
        closing: &'static str,
    },
    Past,
}

impl Thoughts {
    pub fn push(&mut self, text: &str, draft: &mut Draft) {
        if let Place::Past = self.place {
            return draft.say(Channel::Text, text);
        }
        let text = std::mem::take(&mut self.held) + text;
        if let Place::Inside { closing } = self.place {
            if let Some((thought, rest)) = text.split_once(closing) {
                draft.say(Channel::Reasoning, thought);
                self.place = Place::Past;
                return self.push(rest.trim_start(), draft);
            }
            let partial = text.rfind('<').filter(|at| closing.starts_with(text.split_at(*at).1));
            let (thought, held) = text.split_at(partial.unwrap_or(text.len()));
            draft.say(Channel::Reasoning, thought);
            self.held = held.to_owned();
        } else if let Some((rest, closing)) =
            TAGS.iter().find_map(|(opening, closing)| Some((text.trim_start().strip_prefix(opening)?, closing)))
        {
            self.place = Place::Inside { closing };
            self.push(rest, draft);
        } else if text.len() < 64 && TAGS.iter().any(|(opening, _)| opening.starts_with(text.trim_start())) {
            self.held = text;
        } else {
            self.place = Place::Past;
            draft.say(Channel::Text, &text);
        }
    }

    pub fn flush(&mut self, draft: &mut Draft) {
        let channel = if let Place::Inside { .. } = self.place { Channel::Reasoning } else { Channel::Text };
        draft.say(channel, &std::mem::take(&mut self.held));
    }
}
