use crate::config::PathStyle;

/// OpenCode's patterns: `*` is any run of characters, `/` too, and `?` is one. A final ` *` may match nothing.
pub fn matches(pattern: &str, text: &str) -> bool {
    matches_whole(pattern, text) || pattern.strip_suffix(" *").is_some_and(|shorter| matches_whole(shorter, text))
}

/// `relative` is the path from its workspace folder, or all of it for one outside.
pub fn matches_path(style: PathStyle, pattern: &str, relative: &str, absolute: &str) -> bool {
    let (pattern, relative) = (style.key(pattern), style.key(relative));
    // `**/secrets/*` holds at the top of the workspace too.
    let from_top = match pattern.strip_prefix('*') {
        Some(rest) => rest.trim_start_matches('*').strip_prefix('/'),
        None => pattern.strip_prefix("./"),
    };
    matches(&pattern, &relative)
        || from_top.is_some_and(|pattern| matches(pattern, &relative))
        || (style.is_absolute(&pattern) && matches(&pattern, &style.key(absolute)))
}

fn matches_whole(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Only the last star ever needs to take more, which keeps this from being exponential.
    let mut after_star = None;
    loop {
        let before = text.clone();
        match (pattern.next(), text.next()) {
            (Some('*'), _) if pattern.as_str().is_empty() => return true,
            (Some('*'), _) => {
                text = before;
                after_star = Some((pattern.clone(), text.clone()));
            }
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            _ => {
                let Some((rest, from)) = &mut after_star else { return false };
                if from.next().is_none() {
                    return false;
                }
                (pattern, text) = (rest.clone(), from.clone());
            }
        }
    }
}
