//! Decides which waiting input goes into which turn.

use std::sync::Arc;

use crate::agent::command;
use crate::config::ImageLimits;
use crate::host::{self, image};
use crate::session::{Delivery, Failure, Input, InputId, Part};

const MAX_WAITING: usize = 100;
const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;
const MAX_IMAGES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Ready,
    /// A cancel or a crash came first. It goes in with the next input.
    Shelved,
    /// The running turn has taken it.
    Due,
}

#[derive(Default)]
pub struct Inbox(Vec<(Arc<Input>, Stage)>);

impl Inbox {
    pub fn restore(stored: Vec<Input>) -> Inbox {
        Inbox(stored.into_iter().map(|input| (Arc::new(input), Stage::Shelved)).collect())
    }

    /// Checks an input against the limits, and shrinks its images.
    pub async fn admit(&self, mut input: Input, limits: ImageLimits) -> Result<Input, Failure> {
        let is_image = |part: &&Part| matches!(part, Part::Image(_));
        // What is shelved or only news goes in with the next prompt, so it must not keep that out.
        let queued = self.0.iter().filter(|(input, stage)| *stage == Stage::Ready && input.delivery != Delivery::Aside);
        let refusal = if queued.count() >= MAX_WAITING {
            format!("{MAX_WAITING} prompts are waiting already.")
        } else if input.parts.iter().all(|part| matches!(part, Part::Text(text) if text.trim().is_empty())) {
            "The prompt is empty.".into()
        } else if input.parts.iter().filter(|part| !is_image(part)).map(Part::size).sum::<usize>() > MAX_TEXT_BYTES {
            "The prompt has more than 4 MiB of text. Put it in a file and name that instead.".into()
        } else if input.parts.iter().filter(is_image).count() > MAX_IMAGES {
            format!("A prompt can have at most {MAX_IMAGES} images.")
        } else {
            for part in &mut input.parts {
                if let Part::Image(picture) = part {
                    let data = std::mem::take(&mut picture.data);
                    let admitted = host::blocking(move || image::admit_base64(&data, limits)).await;
                    *picture = admitted.map_err(|cause| Failure::invalid(format!("Cannot use the image: {cause}.")))?;
                }
            }
            return Ok(input);
        };
        Err(Failure::invalid(refusal))
    }

    pub fn push(&mut self, input: Arc<Input>) {
        self.0.push((input, Stage::Ready));
    }

    /// Picks the input of the next turn: the steers, or else the first of the queue. False if there is none.
    pub fn begin_turn(&mut self) -> bool {
        if self.advance(Stage::Ready, Stage::Due, |input| input.delivery == Delivery::Steer).is_empty() {
            let queued =
                self.0.iter_mut().find(|(input, stage)| *stage == Stage::Ready && input.delivery == Delivery::Queue);
            let Some((_, stage)) = queued else { return false };
            *stage = Stage::Due;
        }
        // Whoever stops a turn and undoes it does not want the next one run.
        if !self.due().iter().all(|input| is_review(input)) {
            self.advance(Stage::Shelved, Stage::Due, |_| true);
        }
        true
    }

    /// Takes all that joins a running turn.
    pub fn take_steers(&mut self) {
        self.advance(Stage::Ready, Stage::Due, |input| input.delivery != Delivery::Queue);
    }

    pub fn shelve(&mut self) -> Vec<InputId> {
        self.advance(Stage::Ready, Stage::Shelved, |input| input.delivery != Delivery::Aside)
    }

    pub fn due(&self) -> Vec<Arc<Input>> {
        self.0.iter().filter(|(_, stage)| *stage == Stage::Due).map(|(input, _)| input.clone()).collect()
    }

    /// What can still be withdrawn.
    pub fn waiting(&self) -> Vec<Arc<Input>> {
        self.0.iter().filter(|(_, stage)| *stage != Stage::Due).map(|(input, _)| input.clone()).collect()
    }

    pub fn remove(&mut self, ids: &[InputId]) {
        self.0.retain(|(input, _)| !ids.contains(&input.id));
    }

    fn advance(&mut self, from: Stage, to: Stage, applies: impl Fn(&Input) -> bool) -> Vec<InputId> {
        let moving = self.0.iter_mut().filter(|(input, stage)| *stage == from && applies(input));
        let moved = moving.map(|(input, stage)| {
            *stage = to;
            input.id.clone()
        });
        moved.collect()
    }
}

fn is_review(input: &Input) -> bool {
    let Some(Part::Text(typed)) = input.parts.first() else { return false };
    command::invocation(typed).is_some_and(|(name, _)| command::REVIEWS.iter().any(|(known, _)| *known == name))
}
