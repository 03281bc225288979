//! Paths as people and models write them, checked and given one spelling.

use std::fmt;

use crate::Refusal;

/// The first part of every path in a task's scratch folder.
pub const SCRATCH: &str = "scratch";
const MAX_PATH_BYTES: usize = 1024;
const MAX_PART_BYTES: usize = 255;
const MAX_DEPTH: usize = 32;

/// Parts joined by `/`, none of them empty, `.` or `..`. The empty path is the project's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FilePath(String);

impl FilePath {
    pub fn folder(text: &str) -> Result<Self, Refusal> {
        let refuse = |why: &str| {
            let shown = &text[..text.floor_char_boundary(100)];
            Err(Refusal::invalid(format!("The path {shown:?} {why}.")))
        };
        if text.len() > MAX_PATH_BYTES {
            return refuse(&format!("is too long. Use at most {MAX_PATH_BYTES} bytes"));
        }
        if text.contains(char::is_control) {
            return refuse("has a control character. Remove it");
        }
        let parts: Vec<_> = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.contains(&"..") || (text.starts_with(['/', '\\']) && !parts.is_empty()) {
            return refuse(
                "leads outside the project's folder. Use a relative path without \"..\", such as notes/a.md",
            );
        }
        if parts.len() > MAX_DEPTH || parts.iter().any(|part| part.len() > MAX_PART_BYTES) {
            return refuse(&format!("must have at most {MAX_DEPTH} parts, each of at most {MAX_PART_BYTES} bytes"));
        }
        Ok(Self(parts.join("/")))
    }

    pub fn file(text: &str) -> Result<Self, Refusal> {
        let path = Self::folder(text)?;
        if path.inner().is_empty() || text.ends_with('/') {
            return Err(Refusal::invalid(format!("The path {text:?} is a folder. Name a file, such as notes/a.md.")));
        }
        Ok(path)
    }

    pub fn scratch() -> Self {
        Self(SCRATCH.into())
    }

    /// `None` for a name on disk that no checked path could reach.
    pub fn child(&self, name: &str) -> Option<Self> {
        let child = Self::folder(format!("{self}/{name}").trim_start_matches('/')).ok()?;
        (!name.contains('\\') && child.is_scratch() == self.is_scratch()).then_some(child)
    }

    pub fn is_scratch(&self) -> bool {
        self.0.split('/').next() == Some(SCRATCH)
    }

    /// The path inside the folder that holds it, whether the project's or the scratch folder.
    pub fn inner(&self) -> &str {
        if self.is_scratch() { self.0[SCRATCH.len()..].trim_start_matches('/') } else { &self.0 }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Checks the path of a project's file, and gives the spelling under which the log knows it.
pub fn project_path(text: &str) -> Result<String, Refusal> {
    match FilePath::file(text)? {
        path if path.is_scratch() => {
            Err(Refusal::invalid(format!("{SCRATCH}/ is each task's own temporary folder. Choose another folder.")))
        }
        path => Ok(path.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        for spelling in ["notes/a.md", "./notes//a.md", "notes\\a.md"] {
            assert_eq!(project_path(spelling).unwrap(), "notes/a.md");
        }
        assert_eq!(FilePath::file("./scratch/a/b").unwrap().inner(), "a/b");
        assert_eq!(project_path("scratchpad/a").unwrap(), "scratchpad/a");
    }

    #[test]
    fn a_path_cannot_leave_the_project() {
        for bad in ["", ".", "/a", "../a", "a/../../b", "a\\..\\b", "a\0", "a/", "scratch/a", &"a/".repeat(40)] {
            assert!(project_path(bad).is_err(), "{bad}");
        }
    }
}
