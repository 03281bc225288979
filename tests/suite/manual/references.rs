//! Links and lists.

use std::{collections::BTreeSet, path::Path};

use deskhand_events::Code;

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

#[test]
fn every_error_code_is_in_the_manual() {
    // Faults of HTTP itself are no refusals. Their codes follow a status.
    let sources: String =
        ["gateway/src", "libs/client/src"].iter().flat_map(|it| files(&root().join(it), "rs")).map(read).collect();
    let sources = sources.replace("(http::StatusCode::", "(StatusCode::");
    let of_http = sources.split("::new(StatusCode::").skip(1).filter_map(|rest| rest.split('"').nth(1));
    let codes: BTreeSet<_> = of_http.map(String::from).chain(Code::ALL.iter().map(Code::to_string)).collect();
    assert!(codes.contains("timeout"), "the search no longer finds the codes of HTTP");
    let page = read(root().join("docs/errors.md"));
    let missing: Vec<_> = codes.iter().filter(|code| !page.contains(&format!("`{code}`"))).collect();
    assert!(missing.is_empty(), "docs/errors.md lacks {missing:?}");
}
