//! Skills: a project's methods, as `skills/NAME/SKILL.md` files in the Agent Skills format.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use deskhand_events::{BlobId, Effect, Name, Refusal, files::PresentFile, files::Sight, templates};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Files, Invocation, Terms, Tool, ToolError, ToolResult};

pub const READ_SKILL: &str = "read_skill";
const FOLDER: &str = "skills";
const MAX_SKILLS: usize = 100;
/// A skill's folder may hold other files for it to refer to.
const MAX_FILES_SEARCHED: usize = 5000;
const MAX_SKILL_BYTES: u64 = 256 << 10;
const MAX_DESCRIPTION: usize = 1024;
const SKILLS_CACHED: usize = 256;

static SHIPPED: LazyLock<[Arc<Skill>; 3]> = LazyLock::new(|| {
    let skill = |name: &str, text: &str| Arc::new(Skill::read(name, None, Ok(text.into())));
    [
        skill("earnings-review", templates::EARNINGS_REVIEW),
        skill("morning-briefing", templates::MORNING_BRIEFING),
        skill("price-move", templates::PRICE_MOVE),
    ]
});

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Skill {
    pub name: String,
    /// Absent for one that comes with Deskhand.
    pub path: Option<String>,
    pub description: String,
    /// All of its file.
    pub text: String,
    /// Why agents are not offered it, and the remedy.
    pub problem: Option<String>,
}

impl Skill {
    /// Why agents would not be offered a skill that had this file.
    pub fn check(path: &str, text: &str) -> Result<(), String> {
        name_in(path).map_or(Ok(()), |_| description_in(text).map(drop))
    }

    fn read(name: &str, path: Option<String>, text: Result<String, String>) -> Self {
        let (description, problem) = match text.as_deref().map_err(String::clone).and_then(description_in) {
            Ok(description) => (description, None),
            Err(problem) => (String::new(), Some(problem)),
        };
        Self { name: name.into(), path, description, text: text.unwrap_or_default(), problem }
    }
}

fn description_in(text: &str) -> Result<String, String> {
    #[derive(Deserialize)]
    struct FrontMatter {
        description: String,
    }

    let mut lines = text.trim_start().lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return Err("It has no front matter. Start it with name: and description: between two lines of ---.".into());
    }
    let yaml = Vec::from_iter(lines.take_while(|line| *line != "---")).join("\n");
    let unreadable = |error: serde_saphyr::Error| {
        let cause = error.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        format!("Its front matter cannot be read ({cause}). It needs a description, in quotes if that has a colon.")
    };
    let FrontMatter { description } = serde_saphyr::from_str(&yaml).map_err(unreadable)?;
    Refusal::check_text("description", &description, MAX_DESCRIPTION).map_err(|refusal| refusal.detail)?;
    Ok(Vec::from_iter(description.split_whitespace()).join(" "))
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Skills {
    files: Files,
    read: Arc<Cache<(String, BlobId), Arc<Skill>>>,
}

impl Skills {
    pub(super) fn new(files: Files) -> Self {
        Self { files, read: Arc::new(Cache::new(SKILLS_CACHED)) }
    }

    /// By name. A project's own skill takes the place of the shipped one with its name.
    pub async fn of(&self, project: &Name, sight: Sight) -> Result<Vec<Arc<Skill>>, Refusal> {
        let mut skills = BTreeMap::from_iter(SHIPPED.iter().map(|skill| (skill.name.clone(), skill.clone())));
        let files = self.files.present(project, FOLDER, sight, MAX_FILES_SEARCHED).await?;
        let named = Vec::from_iter(files.iter().filter_map(|file| Some((name_in(&file.path)?, file))).take(MAX_SKILLS));
        for (name, file) in named {
            let key = (file.path.clone(), file.blob.clone());
            skills.insert(name.into(), self.read.get_or_insert_async(&key, self.load(name, file)).await?);
        }
        Ok(skills.into_values().collect())
    }

    async fn load(&self, name: &str, file: &PresentFile) -> Result<Arc<Skill>, Refusal> {
        let text = if file.bytes > Some(MAX_SKILL_BYTES) {
            Err(format!("It is over {} KiB. Move the detail to files beside it.", MAX_SKILL_BYTES >> 10))
        } else {
            let bytes = self.files.log().get_blob(&file.blob).await?.unwrap_or_default();
            deskhand_documents::text::decode_strictly(&bytes)
        };
        Ok(Arc::new(Skill::read(name, Some(file.path.clone()), text)))
    }
}

fn name_in(path: &str) -> Option<&str> {
    let (name, file) = path.strip_prefix(FOLDER)?.strip_prefix('/')?.split_once('/')?;
    file.eq_ignore_ascii_case("SKILL.md").then_some(name)
}

/// Read one of the desk's skills.
#[derive(Deserialize, ToSchema)]
pub(super) struct ReadSkill {
    name: String,
}

impl Tool for ReadSkill {
    type Needs = Skills;

    fn terms(_: &Skills) -> Terms {
        Terms::of::<Self>(READ_SKILL, Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, skills: &Skills, call: &Invocation) -> ToolResult {
        let mut skills = skills.of(&call.project, call.files).await?;
        skills.retain(|skill| skill.problem.is_none());
        let Some(skill) = skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(self.name.trim())) else {
            let names = Vec::from_iter(skills.iter().map(|skill| skill.name.as_str())).join(", ");
            return Err(ToolError::Failed(format!("There is no such skill. There are: {names}.")));
        };
        let folder =
            skill.path.as_ref().map(|_| format!("\n\nThe files that it names are in {FOLDER}/{}/.", skill.name));
        Ok((skill.text.clone() + &folder.unwrap_or_default()).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_read_however_it_is_wrapped_and_a_fault_says_what_to_do() {
        for text in [
            "---\nname: a\ndescription: Rates a bank.\n---\nBody",
            "\n--- \ndescription: >\n  Rates\n  a bank.\nlicense: x\n---",
        ] {
            assert_eq!(description_in(text).as_deref(), Ok("Rates a bank."));
        }
        assert!(description_in("# Banks").unwrap_err().contains("no front matter"));
        assert!(description_in("---\nname: a\n---").unwrap_err().contains("needs a description"));
        assert!(
            SHIPPED
                .iter()
                .all(|skill| skill.problem.is_none() && skill.text.contains(&format!("name: {}\n", skill.name)))
        );
    }
}
