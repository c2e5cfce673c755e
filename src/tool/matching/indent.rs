//! Carries indentation over from the way that the model wrote a block to the way that the file has it.

use std::collections::BTreeMap;

use super::fold::{is_blank, lines};

const SPACES: [&str; 4] = ["    ", "  ", "        ", "   "];
const SAMPLE_LINES: usize = 5000;

/// Changes the unit of indentation, and then the depth. The default changes nothing.
#[derive(Default, PartialEq)]
pub struct Mapping {
    units: Option<(&'static str, &'static str)>,
    removed: String,
    added: String,
}

impl Mapping {
    /// The mapping that explains every pair of the model's indentation and the file's, if there is one.
    pub fn between(pairs: &[(&str, &str)], written: &str, file_unit: Option<&'static str>) -> Option<Mapping> {
        if pairs.iter().all(|(model, file)| model == file) {
            return Some(Mapping::default());
        }
        let own_unit = unit(written);
        let model_has_tabs = lines(written).any(|(line, _)| line.starts_with('\t'));
        let file_sample = pairs.iter().map(|(_, file)| *file).find(|file| !file.is_empty()).or(file_unit);
        let widths = |likely: Option<&'static str>| likely.into_iter().filter(|unit| *unit != "\t").chain(SPACES);
        let candidates: Vec<_> = match (model_has_tabs, file_sample.is_some_and(|file| file.starts_with('\t'))) {
            (false, true) => widths(own_unit).map(|spaces| Some((spaces, "\t"))).collect(),
            (true, false) => widths(file_unit).map(|spaces| Some(("\t", spaces))).collect(),
            (true, true) => vec![None],
            (false, false) => {
                let scalings = [Some((SPACES[1], SPACES[0])), Some((SPACES[0], SPACES[1]))];
                let likely = scalings.into_iter().filter(|scaling| *scaling == own_unit.zip(file_unit));
                likely.chain([None]).chain(scalings).collect()
            }
        };
        candidates.into_iter().find_map(|units| {
            let (model, file) = pairs.iter().min_by_key(|(model, _)| model.len())?;
            let converted = Mapping { units, ..Mapping::default() }.apply(model)?;
            let (_, shared) = super::fold::shared_ends(&format!("<{converted}"), &format!(">{file}"));
            let [removed, added] =
                [converted.as_str(), file].map(|indent| indent.split_at(indent.len() - shared).0.into());
            let mapping = Mapping { units, removed, added };
            pairs.iter().all(|(model, file)| mapping.apply(model).as_deref() == Some(file)).then_some(mapping)
        })
    }

    pub fn changes_depth(&self) -> bool {
        self.removed != self.added
    }

    pub fn adds_one_space(&self) -> bool {
        self.added == " " && self.removed.is_empty()
    }

    /// `None` if the line would begin left of the margin.
    pub fn apply(&self, indent: &str) -> Option<String> {
        let converted = self.units.map_or_else(|| indent.to_owned(), |(from, to)| indent.replace(from, to));
        Some(format!("{}{}", self.added, converted.strip_prefix(&self.removed)?))
    }
}

/// A line's indentation, and the rest.
pub fn split(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches(is_blank).len())
}

/// The commonest step from one line's indentation to the next.
pub fn unit(text: &str) -> Option<&'static str> {
    let (mut counts, mut previous) = (BTreeMap::new(), None);
    for (indent, _) in lines(text).take(SAMPLE_LINES).map(|(line, _)| split(line)).filter(|(_, rest)| !rest.is_empty())
    {
        let step = previous.replace(indent).and_then(|previous| indent.strip_prefix(previous));
        if let Some(unit) = SPACES.into_iter().chain(["\t"]).find(|unit| Some(*unit) == step) {
            *counts.entry(unit).or_insert(0) += 1;
        }
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(unit, _)| unit)
}
