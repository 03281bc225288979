//! Links and lists.

use std::{collections::BTreeSet, path::Path};

use super::{files, pages, read, root};

/// A page without its code blocks.
fn prose(page: &Path) -> String {
    read(page).split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    let outside_code: String = prose(page).split('`').step_by(2).collect();
    outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next()).map(Into::into).collect()
}

fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|it| it.is_alphanumeric() || "-_".contains(*it)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in links(&page).into_iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_of_limits_links_to_every_page_that_has_some() {
    let index = links(&root().join("docs/limits.md"));
    let has_limits = |page: &Path| anchors(page).iter().any(|anchor| anchor == "limits");
    let pages = files(&root().join("docs"), "md").into_iter().filter(|page| has_limits(page.as_path()));
    let wanted = pages.map(|page| format!("{}#limits", page.file_name().unwrap().display()));
    let missing: Vec<_> = wanted.filter(|link| link != "limits.md#limits" && !index.contains(link)).collect();
    assert!(missing.is_empty(), "docs/limits.md lacks {missing:?}");
}

/// A code is the literal or the constant that follows a refusal's kind or a status, or that opens a conflict.
fn codes_in(source: &str) -> Vec<String> {
    let source: String = source.split("#[cfg(test)]\nmod tests {").next().unwrap().split_whitespace().collect();
    let after = |marker| source.split(marker).skip(1);
    let kinds = after("(RefusalKind::").chain(after("::new(StatusCode::"));
    let seconds =
        kinds.filter_map(|rest| rest.trim_start_matches(|it: char| it.is_alphabetic() || it == '_').strip_prefix(','));
    let code = |arguments: &str| {
        let argument = arguments.split([',', ')']).next()?;
        let is_constant = argument.chars().all(|it| it.is_ascii_uppercase() || it == '_');
        argument
            .strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'))
            .or(is_constant.then_some(argument))
            .map(str::to_lowercase)
    };
    seconds.chain(after("::conflict(")).filter_map(code).collect()
}

#[test]
fn every_error_code_is_in_the_manual() {
    let sources =
        ["events", "projections", "actors", "gateway"].map(|name| files(&root().join(name).join("src"), "rs"));
    let codes: BTreeSet<_> = sources.iter().flatten().flat_map(|file| codes_in(&read(file))).collect();
    for of_each_form in ["busy", "invalid", "disk_full", "malformed", "slot_changed", "idempotency_key_reused"] {
        assert!(codes.contains(of_each_form), "the search no longer finds {of_each_form}");
    }
    let page = read(root().join("docs/errors.md"));
    let missing: Vec<_> = codes.iter().filter(|code| !page.contains(&format!("`{code}`"))).collect();
    assert!(missing.is_empty(), "docs/errors.md lacks {missing:?}");
}
