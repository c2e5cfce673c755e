use std::io::{IsTerminal, Read};

use super::args::AuthCommand;
use super::here;
use super::keyboard::Keyboard;
use super::output::{say, table, warn};
use crate::engine::Engine;
use crate::engine::manage::known_providers;
use crate::session::Failure;
use crate::text;

pub async fn run(engine: &Engine, command: AuthCommand) -> Result<(), Failure> {
    match command {
        AuthCommand::Login { provider } => login(engine, provider).await?,
        AuthCommand::List => match here(engine)?.inspect().await.key_sources().as_slice() {
            [] => warn("No provider has a key. Add one with `sculler auth login`."),
            keys => table(
                &keys
                    .iter()
                    .map(|(provider, source)| vec![provider.clone(), format!("from {source}")])
                    .collect::<Vec<_>>(),
            ),
        },
        AuthCommand::Logout { provider } => match engine.forget_keys(Some(&provider_id(&provider)))? {
            0 => {
                return Err(Failure::invalid(format!(
                    "Sculler has no saved key for `{provider}`. `sculler auth list` shows where keys come from."
                )));
            }
            _ => say(format!("Forgot the key for {provider}.")),
        },
    }
    Ok(())
}

pub async fn login(engine: &Engine, provider: Option<String>) -> Result<(), Failure> {
    let provider = provider_id(&provider.map_or_else(pick_provider, Ok)?);
    let is_configured = here(engine)?.inspect().await.config.settings.provider.contains_key(&provider);
    let similar = text::nearest(&provider, known_providers().map(|(id, _)| id));
    if let Some(meant) = similar.filter(|meant| *meant != provider && !is_configured && provider.len() > 3) {
        return Err(Failure::invalid(format!("There is no provider `{provider}`. Did you mean `{meant}`?")));
    }
    let key = if std::io::stdin().is_terminal() {
        let terminal = console::Term::stderr();
        terminal.write_str(&format!("API key for {provider}: ")).and_then(|()| terminal.read_secure_line())
    } else {
        let mut piped = Vec::new();
        std::io::stdin().take(64 * 1024).read_to_end(&mut piped).map(|_| text::decode(&piped).into_owned())
    };
    let file = engine.save_key(&provider, key.map_err(Failure::internal)?.trim())?;
    say(format!("Saved the key for {provider} in {}.", file.display()));
    Ok(())
}

/// `Gemini` is `google`.
fn provider_id(name: &str) -> String {
    let known = known_providers().find(|(id, label)| id.eq_ignore_ascii_case(name) || label.eq_ignore_ascii_case(name));
    known.map_or(name, |(id, _)| id).to_owned()
}

fn pick_provider() -> Result<String, Failure> {
    let missing = || Failure::invalid("Name the provider, as in `sculler auth login anthropic`.");
    let mut keyboard = Keyboard::open().ok_or_else(missing)?;
    known_providers().zip(1..).for_each(|((_, name), number)| warn(format!("{number:>3}  {name}")));
    let answer = keyboard.ask("Provider (a number, or an id from your config):");
    match answer.parse::<usize>() {
        Ok(number) => known_providers().nth(number.wrapping_sub(1)).map(|(id, _)| id.to_owned()).ok_or_else(missing),
        Err(_) if answer.is_empty() => Err(missing()),
        Err(_) => Ok(answer),
    }
}
