//! A file of Sculler's own in Neovim's `plugin` folder.

const TEMPLATE: &str = include_str!("neovim.lua");
const ASSIGNMENT: &str = "local binary = ";

/// Only the line that names the binary is replaced, so whatever else the user has changed stays.
pub fn merge(text: &str, binary: &str) -> Result<String, String> {
    let text = if text.trim().is_empty() { TEMPLATE } else { text };
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let Some(line) = lines.iter_mut().find(|line| line.starts_with(ASSIGNMENT)) else {
        return Err(format!("no line starts with `{ASSIGNMENT}`. Move the file away to get a new one."));
    };
    line.replace_range(ASSIGNMENT.len()..line.trim_end_matches(['\r', '\n']).len(), &quoted(binary));
    Ok(lines.concat())
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
