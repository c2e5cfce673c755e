use std::fmt::Write;
use std::io::{self, BufRead, Read as _};
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Context, Environment, Tool, ToolResult};
use crate::host::files::{CONFLICT, Opened};
use crate::host::{self, Folders, Location, Stamp, image};
use crate::permission::Access;
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const MAX_LINE_BYTES: usize = 2000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Read {
    file_path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
    /// Only to continue a truncated line
    column: Option<usize>,
    end_line: Option<usize>,
}

impl Tool for Read {
    const NAME: &str = "read";
    const DESCRIPTION: &str = "Read a text file, an image or a folder. Each line comes as `N: text`; the prefix is not \
        part of the file. Long files come in pages.";
    const IS_CONCURRENT: bool = true;
    const UNLISTED_PARAMETERS: &[&str] = &["endLine"];

    fn card(&self, folders: &Folders) -> Card {
        let path = folders.locate(&self.file_path).path;
        let line = self.offset.and_then(|line| line.max(1).try_into().ok());
        Card { line, ..Card::new(CallKind::Read, format!("Read {}", folders.display(&path))).at(path) }
    }

    async fn run(mut self, cx: &Context<'_>) -> ToolResult {
        if let Some(end_line) = self.end_line.filter(|line| *line > 0) {
            let first_line = self.offset.unwrap_or(1).max(1);
            if end_line < first_line {
                return Err(format!("endLine {end_line} is before offset {first_line}.").into());
            }
            self.limit =
                Some((end_line - first_line + 1).min(self.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX)));
        }
        let location = cx.folders().locate(&self.file_path);
        cx.authorize(&cx.policy().file(Access::Read, &location), Preview::default).await?;
        let buffer = match image::has_image_extension(&location.real) {
            true => None,
            false => cx.unless_cancelled(cx.env.journal.files.open_buffer(&location)).await?,
        };
        let (env, cancel) = (Arc::clone(cx.env), cx.cancel.clone());
        Ok(cx.unless_cancelled(host::blocking(move || self.read(&location, buffer, &env, &cancel))).await??)
    }
}

/// Reads what the user mentioned, under the rules for the tool.
pub async fn attach(path: &Path, lines: Option<(usize, usize)>, cx: &Context<'_>) -> ToolResult {
    let (offset, limit) = lines.map(|(first, last)| (first, last.saturating_sub(first) + 1)).unzip();
    Read { file_path: path.to_string_lossy().into_owned(), offset, limit, column: None, end_line: None }.run(cx).await
}

impl Read {
    fn read(
        &self,
        location: &Location,
        buffer: Option<Opened>,
        env: &Environment,
        cancel: &CancellationToken,
    ) -> Result<Output, String> {
        let name = env.folders().display(&location.path);
        let result = if location.real.is_dir() {
            self.folder(&location.real, env).map(Output::text)
        } else if image::has_image_extension(&location.real) {
            picture(&location.real, &name, env)
        } else if let Some((buffer, stamp)) = buffer.as_ref().and_then(|buffer| Some((buffer, buffer.stamp?))) {
            let warning = if buffer.is_conflicted() {
                format!("\n(This is the file on the disk. You cannot change it now: {CONFLICT}.)")
            } else {
                String::new()
            };
            self.lines(location, (&buffer.content.bytes()[..], stamp), env, cancel)
                .map(|page| Output::text(page + &warning))
        } else {
            host::open_regular(&location.real)
                .and_then(|file| self.lines(location, file, env, cancel))
                .map(Output::text)
        };
        result.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => not_found(location, env.folders()),
            _ => format!("Cannot read {name}: {error}."),
        })
    }

    /// The first line or entry, and how many to give.
    fn page(&self, env: &Environment) -> (usize, usize) {
        let most = env.limits().max_lines.max(1);
        (self.offset.unwrap_or(1).max(1), self.limit.filter(|limit| *limit > 0).map_or(most, |limit| limit.min(most)))
    }

    fn lines(
        &self,
        location: &Location,
        (file, stamp): (impl io::Read, Stamp),
        env: &Environment,
        cancel: &CancellationToken,
    ) -> io::Result<String> {
        let (first, limit) = self.page(env);

        let (mut reader, line_break) = host::stream_text(Cancellable { file, cancel })?;
        let mut number = 0;
        while number + 1 < first && reader.skip_until(line_break)? > 0 {
            number += 1;
        }
        let (mut page, mut is_every_line_whole) = (String::new(), true);
        let max_bytes = env.limits().max_bytes;
        // Some models fill in every parameter, so a column at the start of the line asks for nothing special.
        let skipped = self.column.unwrap_or(1).saturating_sub(1);
        let (limit, width) =
            if skipped > 0 { (1, max_bytes.saturating_sub(200).max(200)) } else { (limit, MAX_LINE_BYTES) };
        while number + 1 - first.min(number + 1) < limit && (page.is_empty() || page.len() + width < max_bytes) {
            let Some((line, next)) = stretch_of_line(&mut reader, line_break, skipped, width)? else { break };
            number += 1;
            is_every_line_whole &= skipped == 0 && next.is_none();
            let note =
                next.map(|next| format!(" [line truncated; continue with offset {number}, column {}]", next + 1));
            let _ = writeln!(page, "{number}: {line}{}", note.unwrap_or_default());
        }
        let has_more = !reader.fill_buf()?.is_empty();
        if page.is_empty() && number > 0 {
            return Err(io::Error::other(format!(
                "offset {first} is past its end; it has {}",
                text::count(number, "line")
            )));
        }

        let mut memory = env.memory.lock();
        memory.folders.extend(location.path.parent().filter(|_| location.is_inside).map(Path::to_owned));
        if is_every_line_whole {
            memory.saw(&location.real, stamp, first, if has_more { number } else { usize::MAX });
        }
        Ok(match number {
            0 => "(The file is empty.)".into(),
            _ if has_more => format!("{page}(More follows. Continue with offset {}.)", number + 1),
            _ => format!("{page}(End of file, {}.)", text::count(number, "line")),
        })
    }

    fn folder(&self, real: &Path, env: &Environment) -> io::Result<String> {
        let entries = real.read_dir()?.flatten();
        let slash = |entry: &std::fs::DirEntry| if entry.path().is_dir() { "/" } else { "" };
        let mut names: Vec<String> =
            entries.map(|entry| format!("{}{}\n", entry.file_name().display(), slash(&entry))).collect();
        names.sort();
        let (first, limit) = self.page(env);
        let mut room = env.limits().max_bytes as isize;
        let fitting = names.iter().skip(first - 1).take(limit).take_while(|name| {
            room -= name.len() as isize;
            room >= 0
        });
        let page: Vec<&str> = fitting.map(String::as_str).collect();
        let next = first + page.len();
        let more = if next <= names.len() { format!(" Continue with offset {next}.") } else { String::new() };
        Ok(format!("{}(A folder with {}.{more})", page.concat(), text::count(names.len(), "item")))
    }
}

/// Stops the reading of a huge file when the turn is cancelled.
struct Cancellable<'a, R> {
    file: R,
    cancel: &'a CancellationToken,
}

impl<R: io::Read> io::Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() { Err(io::Error::other("cancelled")) } else { self.file.read(buffer) }
    }
}

/// Passes one line. Returns up to `width` bytes of it after `skipped`, and where the rest begins if there is more.
fn stretch_of_line(
    reader: &mut impl BufRead,
    line_break: u8,
    skipped: usize,
    width: usize,
) -> io::Result<Option<(String, Option<usize>)>> {
    if reader.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut bytes, mut to_skip) = (Vec::new(), skipped);
    while to_skip > 0 {
        to_skip -= reader.take(to_skip.min(64 * 1024) as u64).read_until(line_break, &mut bytes)?;
        if bytes.last().is_none_or(|last| *last == line_break) {
            return Err(io::Error::other(format!("column {} is past the end of that line", skipped + 1)));
        }
        bytes.clear();
    }
    reader.take(width as u64 + 8).read_until(line_break, &mut bytes)?;
    if bytes.last() != Some(&line_break) {
        reader.skip_until(line_break)?;
    }
    let inside_character = bytes.iter().take_while(|byte| (0x80..0xc0).contains(*byte)).count();
    let line = String::from_utf8_lossy(&bytes[inside_character..]);
    let line = line.trim_end_matches(['\n', '\r']);
    let shown = text::head(line, width);
    Ok(Some((shown.into(), (shown.len() < line.len()).then_some(skipped + inside_character + shown.len()))))
}

fn picture(real: &Path, name: &str, env: &Environment) -> io::Result<Output> {
    let mut bytes = Vec::new();
    host::open_regular(real)?.0.take(image::MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes)?;
    let picture = image::admit(&bytes, env.config.settings.attachment.image).map_err(io::Error::other)?;
    Ok(Output { images: vec![picture], ..Output::text(format!("The image {name}.")) })
}

pub fn not_found(location: &Location, folders: &Folders) -> String {
    if let Err(error) = host::unicode_names::find_stored_path(&location.path) {
        return format!("Cannot resolve {}: {error}.", folders.display(&location.path));
    }
    let wanted = location.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let siblings = location.path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let is_similar = |entry: &std::fs::DirEntry| {
        strsim::jaro_winkler(&entry.file_name().to_string_lossy().to_lowercase(), &wanted) > 0.87
    };
    let similar: Vec<String> =
        siblings.filter(is_similar).take(3).map(|entry| folders.display(&entry.path())).collect();
    let hint = if similar.is_empty() { String::new() } else { format!(" Did you mean {}?", similar.join(" or ")) };
    format!("{} does not exist.{hint}", folders.display(&location.path))
}
