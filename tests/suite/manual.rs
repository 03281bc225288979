//! The manual is true: its examples run, its links resolve and its lists are complete.

mod examples;
mod references;

use std::{
    fs,
    path::{Path, PathBuf},
};

/// Of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.as_ref().display()))
}

/// Those with this extension, at any depth.
pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { files(&path, extension) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// The README and the pages under `docs/`.
fn pages() -> Vec<PathBuf> {
    files(&root().join("docs"), "md").into_iter().chain([root().join("README.md")]).collect()
}

/// The code blocks of one language.
fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = read(page);
    let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(named, _)| *named == language).map(|(_, code)| code.into()).collect()
}
