//! A log file for each day, capped in size and number. It holds no key and no prompt.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::variable;

const MAX_FILES: usize = 7;
const MAX_BYTES_PER_DAY: usize = 8 * 1024 * 1024;

pub fn start(folder: PathBuf) {
    let level = variable("SCULLER_LOG").and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::INFO);
    let log = Mutex::new(Log { folder, file: None, day: 0, written: 0 });
    // Libraries log addresses, headers and whole messages, any of which can hold a key, so they are never heard.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_writer(log).log_internal_errors(false);
    let _ = tracing_subscriber::registry().with(lines).with(own).try_init();
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // A panic's message can quote the text that was being handled, so only its place is logged.
        tracing::error!(at = panic.location().map(ToString::to_string), "panic");
        default_hook(panic);
    }));
}

/// Opens its file for the first line, so that a run with nothing to say touches no disk.
struct Log {
    folder: PathBuf,
    file: Option<RollingFileAppender>,
    day: i64,
    written: usize,
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let day = jiff::Timestamp::now().as_second() / 86_400;
        self.written = line.len() + if std::mem::replace(&mut self.day, day) == day { self.written } else { 0 };
        if self.file.is_none() && crate::host::private::create_folder(&self.folder).is_ok() {
            // The appender cannot set its files' mode, so the folder guards them, whoever made it.
            let _ = crate::host::disk::set_mode(&self.folder, 0o700);
            let daily = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(MAX_FILES);
            self.file = daily.filename_prefix("sculler").filename_suffix("log").build(&self.folder).ok();
        }
        match &mut self.file {
            Some(file) if self.written <= MAX_BYTES_PER_DAY => file.write(line),
            _ => Ok(line.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
