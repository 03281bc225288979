//! What a node remembers of its log, in files beside it: the newest record that it saw, and any damage it found.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Log, LogError};

/// The head is padded to this, so that one write within a sector replaces all of it.
const HEAD_BYTES: usize = 200;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SavedHead {
    pub identity: String,
    pub sequence: u64,
    pub hash: String,
}

pub(super) struct Witness {
    head_file: PathBuf,
    damage_file: PathBuf,
    head: Mutex<Option<SavedHead>>,
}

impl Witness {
    pub fn beside(log_file: &Path) -> Self {
        let head_file = log_file.with_extension("head");
        // The file is not synced, so a power cut may leave it empty.
        let head = fs::read(&head_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { head_file, damage_file: log_file.with_extension("damage"), head: Mutex::new(head) }
    }

    pub fn head(&self) -> Option<SavedHead> {
        self.head.lock().clone()
    }

    /// Why the log must not be written to, if there is a reason.
    pub async fn objection(&self, log: &dyn Log) -> Result<Option<String>, LogError> {
        if log.epoch_start() > 0 && self.head.lock().take_if(|head| head.identity != log.identity()).is_some() {
            // A restore replaces a log on purpose.
            self.remember_damage(None)?;
        }
        if let Ok(damage) = fs::read_to_string(&self.damage_file) {
            return Ok(Some(damage));
        }
        let Some(head) = self.head() else { return Ok(None) };
        let found = match log.read_all(head.sequence.saturating_sub(1), 1).await {
            Err(LogError::Damaged(damage)) => return Ok(Some(damage)),
            found => found?,
        };
        let is_there = found.first().is_some_and(|record| record.sequence == head.sequence && record.hash == head.hash);
        Ok((!is_there).then(|| {
            format!("it no longer holds record {}, which this server has seen: it was rolled back", head.sequence)
        }))
    }

    pub async fn save_head(&self, log: &dyn Log) -> Result<(), LogError> {
        let last = *log.readable().borrow();
        let Some(record) = log.read_all(last.saturating_sub(1), 1).await?.pop() else { return Ok(()) };
        let mut saved = self.head.lock();
        if saved.as_ref().is_none_or(|saved| saved.sequence < record.sequence) {
            let head =
                SavedHead { identity: log.identity().into(), sequence: record.sequence, hash: record.hash.clone() };
            let text = serde_json::to_string(&head).map_err(io::Error::from)?;
            let mut file = File::options().write(true).create(true).truncate(false).open(&self.head_file)?;
            file.write_all(format!("{text:HEAD_BYTES$}\n").as_bytes())?;
            *saved = Some(head);
        }
        Ok(())
    }

    pub fn remember_damage(&self, damage: Option<&str>) -> io::Result<()> {
        match damage {
            Some(damage) => fs::write(&self.damage_file, damage),
            None if self.damage_file.exists() => fs::remove_file(&self.damage_file),
            None => Ok(()),
        }
    }
}
