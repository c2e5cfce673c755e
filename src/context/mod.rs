//! What the model is told of its surroundings. A baseline is frozen in the system prompt, and changes are
//! appended to the conversation, so the cached prefix is never touched.

mod environment;
mod instructions;
mod listings;
mod watch;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use instructions::find_instruction_files;
use watch::Watch;

use crate::session::SourceValues;
use crate::tool::Environment;

/// What sources load from.
pub struct Scene<'a> {
    pub env: &'a Environment,
    /// The text at each address of the `instructions` key, where it could be fetched.
    pub fetched: &'a [(String, Option<String>)],
}

enum Loaded<T> {
    Present(T),
    Absent,
    /// It could not be read this time, and why.
    Unavailable(String),
}

trait Source: Serialize + DeserializeOwned + PartialEq + Send + Sync + 'static {
    const KEY: &str;

    /// Tells `watch` of each path that it looks at. It is not called again until one of those changes.
    fn load(scene: &Scene, known: Option<&Self>, watch: &mut Watch) -> Loaded<Self>;

    /// Changes when something other than a watched path calls for a new load.
    fn revision(_: &Scene) -> u64 {
        0
    }

    fn first(&self) -> String;

    fn changed(&self, _old: &Self) -> String {
        format!("This replaces what you were told before.\n{}", self.first())
    }

    fn removed(&self) -> String {
        format!("What you were told about {} no longer applies.", Self::KEY)
    }
}

struct Tracked<S> {
    value: Option<S>,
    /// `None` before the first load.
    loaded: Option<(Watch, u64)>,
}

trait Track: Send + Sync {
    fn key(&self) -> &'static str;

    /// False if the stored value no longer decodes.
    fn restore(&mut self, stored: Option<&Value>) -> bool;

    /// What to tell the model, if the value changed, and the value to store.
    fn refresh(&mut self, scene: &Scene) -> Result<Option<(String, Value)>, String>;

    fn current(&self) -> Option<(String, Value)>;

    fn invalidate(&mut self);
}

impl<S: Source> Track for Tracked<S> {
    fn key(&self) -> &'static str {
        S::KEY
    }

    fn restore(&mut self, stored: Option<&Value>) -> bool {
        let decoded = stored.filter(|value| !value.is_null()).map(S::deserialize).transpose();
        let is_valid = decoded.is_ok();
        self.value = decoded.unwrap_or(None);
        is_valid
    }

    fn refresh(&mut self, scene: &Scene) -> Result<Option<(String, Value)>, String> {
        let revision = S::revision(scene);
        if self.loaded.as_ref().is_some_and(|(watch, loaded)| *loaded == revision && watch.is_unchanged()) {
            return Ok(None);
        }
        let mut watch = Watch::default();
        let new = match S::load(scene, self.value.as_ref(), &mut watch) {
            Loaded::Present(value) => Some(value),
            Loaded::Absent => None,
            Loaded::Unavailable(cause) => return Err(cause),
        };
        self.loaded = Some((watch, revision));
        let text = match (&self.value, &new) {
            (None, Some(new)) => new.first(),
            (Some(old), Some(new)) if old != new => new.changed(old),
            (Some(old), None) => old.removed(),
            _ => return Ok(None),
        };
        self.value = new;
        Ok(Some((text, serde_json::to_value(&self.value).unwrap_or_default())))
    }

    fn invalidate(&mut self) {
        self.loaded = None;
    }

    fn current(&self) -> Option<(String, Value)> {
        self.value.as_ref().map(|value| (value.first(), serde_json::to_value(value).unwrap_or_default()))
    }
}

/// Text for the model, and the values that it stands for.
#[derive(Default)]
pub struct Rendered {
    pub text: String,
    pub values: SourceValues,
}

impl Rendered {
    fn add(&mut self, key: &str, (text, value): (String, Value)) {
        self.text += if self.text.is_empty() { "" } else { "\n\n" };
        self.text += text.trim_end();
        self.values.insert(key.to_owned(), value);
    }
}

pub struct SystemContext {
    sources: Vec<Box<dyn Track>>,
    /// False if the stored values could not all be read, so that a new baseline is needed.
    pub is_intact: bool,
}

impl SystemContext {
    /// `stored` is what the model was last told.
    pub fn restore(stored: &SourceValues) -> SystemContext {
        fn track<S: Source>() -> Box<dyn Track> {
            Box::new(Tracked::<S> { value: None, loaded: None })
        }
        let mut sources = vec![
            track::<instructions::Instructions>(),
            track::<listings::Skills>(),
            track::<listings::References>(),
            track::<listings::McpGuidance>(),
            track::<environment::Place>(),
            track::<environment::Date>(),
        ];
        let broken = sources
            .iter_mut()
            .map(|source| source.restore(stored.get(source.key())))
            .filter(|is_valid| !is_valid)
            .count();
        SystemContext { sources, is_intact: broken == 0 }
    }

    /// Makes every source load again, for an agent that may see other things.
    pub fn invalidate(&mut self) {
        self.sources.iter_mut().for_each(|source| source.invalidate());
    }

    /// A whole baseline. It is blocked by any source that is unavailable and has no earlier value.
    pub fn initialize(&mut self, scene: &Scene) -> Result<Rendered, Vec<(&'static str, String)>> {
        let (mut baseline, mut blocked) = (Rendered::default(), Vec::new());
        for source in &mut self.sources {
            match (source.refresh(scene), source.current()) {
                (_, Some(current)) => baseline.add(source.key(), current),
                (Err(cause), None) => blocked.push((source.key(), cause)),
                (Ok(_), None) => {}
            }
        }
        self.is_intact = blocked.is_empty();
        if self.is_intact { Ok(baseline) } else { Err(blocked) }
    }

    /// What has changed, if anything. An unavailable source keeps its old value.
    pub fn reconcile(&mut self, scene: &Scene) -> Option<Rendered> {
        let mut update = Rendered::default();
        for source in &mut self.sources {
            if let Ok(Some(change)) = source.refresh(scene) {
                update.add(source.key(), change);
            }
        }
        (!update.values.is_empty()).then_some(update)
    }
}
