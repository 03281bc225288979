//! Which crate and which folder may import which.

use std::{collections::BTreeSet, path::Path};

use crate::manual::{files, read, root};

const CRATES: [(&str, &str); 12] = [
    ("events", ""),
    ("libs/io", "events"),
    ("libs/documents", "events"),
    ("libs/log", "events io"),
    ("libs/models", "events io"),
    ("libs/market", "events io documents log"),
    ("libs/tools", "events io documents log"),
    ("libs/research", "events io documents log market tools"),
    ("libs/notes", "events research"),
    ("libs/client", "events io documents log market projections"),
    ("projections", "events log"),
    ("actors", "events io log market models tools projections"),
];

/// What the faces of the gateway stand on. They never import each other.
const FOUNDATION: &str = "access check data folder routing";
const FACES: &str = "audit backups console doctor erasure esdb http market notes notices setup slack sso traces";
const FOLDERS: [(&str, &str); 5] = [
    ("gateway/src/data", "check folder"),
    ("gateway/src/access", "data"),
    ("gateway/src/routing", "access"),
    // The node keeps the cache of tool lists for its tasks.
    ("actors/src/runtime", "task"),
    ("events/src/task/types", "allowance files meter name sources"),
];

fn assert_within(what: &str, used: &BTreeSet<String>, allowed: &str) {
    let extra = Vec::from_iter(used.iter().filter(|name| !allowed.split(' ').any(|it| it == *name)));
    assert!(extra.is_empty(), "{what} imports {extra:?}, and may import only: {allowed}");
}

/// The modules at the top of its crate that a folder names, outside its tests.
fn modules_used_by(folder: &str) -> BTreeSet<String> {
    let source_root = root().join(folder.split_inclusive("src/").next().unwrap());
    let is_module = |name: &&str| {
        name.starts_with(char::is_lowercase)
            && (source_root.join(name).is_dir() || source_root.join(format!("{name}.rs")).exists())
    };
    let mut used = BTreeSet::new();
    for file in files(&root().join(folder), "rs") {
        let text = read(&file).replace("pub(in crate::", "");
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: String = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        used.extend(code.split("crate::").skip(1).flat_map(first_segments).filter(is_module).map(String::from));
    }
    used.retain(|name| Path::new(folder).file_name().unwrap() != name.as_str());
    used
}

/// Of the path, or of each path in the braces, that the text starts with.
fn first_segments(text: &str) -> Vec<&str> {
    let name = |at: usize| text[at..].trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap();
    let (mut names, mut depth) = (vec![name(0)], 0);
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name(at + 1)),
            _ => {}
        }
    }
    names
}

#[test]
fn each_crate_and_folder_imports_only_what_lies_below_it() {
    for (folder, allowed) in CRATES {
        let manifest = read(root().join(folder).join("Cargo.toml"));
        let dependencies = manifest.split("[dev-dependencies]").next().unwrap().lines();
        let names = dependencies.filter_map(|line| line.strip_prefix("deskhand-")?.split('.').next());
        assert_within(folder, &names.map(String::from).collect(), allowed);
    }
    let pure = read(root().join("events/Cargo.toml"));
    assert!(["tokio", "async-nats", "rusqlite"].iter().all(|name| !pure.contains(name)), "events does no I/O");

    assert!(modules_used_by("gateway/src/serve").contains("slack"), "the search no longer finds imports");
    for face in FACES.split(' ') {
        assert_within(face, &modules_used_by(&format!("gateway/src/{face}")), FOUNDATION);
    }
    for (folder, allowed) in FOLDERS {
        assert_within(folder, &modules_used_by(folder), allowed);
    }
}
