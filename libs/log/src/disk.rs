//! Whether the data folder's disk has room for new work, and the reserve that is kept there for stopping old work.
//!
//! The reserve is a file that holds nothing. It is given up a slice at a time, and only when a write has just failed,
//! so that whatever is filling the disk cannot take all of it.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use rustix::{
    fs::{FallocateFlags, fallocate, fstatvfs},
    io::Errno,
};
use tokio::sync::watch;

use crate::LogError;

const RESERVE_FILE: &str = "reserve";
const RESERVE_BYTES: u64 = 16 << 20;
/// On a tiny file system the reserve is this part of it.
const SHARE_OF_DISK: u64 = 8;
const SLICE_BYTES: u64 = 256 << 10;
/// For SQLite's shared memory files and the server's address.
const START_UP_BYTES: u64 = 2 * SLICE_BYTES;
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Cheap to clone. The default watches nothing, and always has room.
#[derive(Clone, Default)]
pub struct Disk(Option<Arc<Watched>>);

struct Watched {
    reserve: Mutex<File>,
    /// Of a whole reserve. The disk is full once less than a quarter of this is free, and until half of it is.
    size: u64,
    is_full: watch::Sender<bool>,
}

impl Disk {
    /// Makes or tops up the folder's reserve. On a full disk it frees enough for the server to start.
    pub(crate) fn watch(folder: &Path) -> io::Result<Self> {
        let reserve = File::options().write(true).create(true).truncate(false).open(folder.join(RESERVE_FILE))?;
        let system = fstatvfs(&reserve)?;
        let size = RESERVE_BYTES.min(system.f_blocks.saturating_mul(system.f_frsize) / SHARE_OF_DISK);
        if size == 0 {
            // The file system does not tell its size.
            return Ok(Self::default());
        }
        let shortfall = START_UP_BYTES.saturating_sub(free_bytes(&reserve));
        give_up(&reserve, shortfall);
        let watched = Arc::new(Watched { reserve: Mutex::new(reserve), size, is_full: watch::Sender::new(false) });
        watched.look();
        tokio::spawn(keep_looking(Arc::downgrade(&watched)));
        Ok(Self(Some(watched)))
    }

    /// Looks at the disk now.
    pub fn check(&self) -> Result<(), LogError> {
        self.check_for(0)
    }

    /// The same, as if this much more had been written.
    pub(crate) fn check_for(&self, bytes: u64) -> Result<(), LogError> {
        let has_room = self.0.as_ref().is_none_or(|watched| watched.look().is_some_and(|spare| spare >= bytes));
        if has_room { Ok(()) } else { Err(LogError::Full) }
    }

    /// As of the last look.
    pub fn is_full(&self) -> bool {
        self.0.as_ref().is_some_and(|watched| *watched.is_full.borrow())
    }

    pub async fn until_room(&self) {
        if let Some(watched) = &self.0 {
            watched.is_full.subscribe().wait_for(|is_full| !is_full).await.ok();
        }
    }

    /// For a write that Stop needs, and that has just failed for lack of space. Says whether to try it again.
    pub fn draw_on_reserve(&self) -> bool {
        let Some(watched) = &self.0 else { return false };
        let reserve = watched.reserve.lock();
        watched.report(true);
        give_up(&reserve, SLICE_BYTES)
    }
}

impl Watched {
    /// How much can be written before the disk is full, unless it is.
    fn look(&self) -> Option<u64> {
        let reserve = self.reserve.lock();
        let missing = self.size.saturating_sub(held_bytes(&reserve));
        let is_recovering = missing > 0 || *self.is_full.borrow();
        let is_restored = !is_recovering || (free_bytes(&reserve) >= missing + self.size / 2 && self.refill(&reserve));
        let spare = free_bytes(&reserve).checked_sub(self.size / 4).filter(|_| is_restored);
        self.report(spare.is_none());
        spare
    }

    /// It takes more than it keeps, because a quota shows only when space is taken.
    fn refill(&self, reserve: &File) -> bool {
        let held = held_bytes(reserve);
        let taken = fallocate(reserve, FallocateFlags::empty(), 0, self.size + self.size / 2);
        reserve.set_len(if taken.is_ok() { self.size } else { held }).ok();
        // A file system that cannot set space aside is used without a reserve.
        !matches!(taken, Err(Errno::NOSPC | Errno::DQUOT))
    }

    fn report(&self, is_full: bool) {
        match (self.is_full.send_if_modified(|was| std::mem::replace(was, is_full) != is_full), is_full) {
            (true, true) => tracing::error!("the data folder's disk is full, so no work starts until there is room"),
            (true, false) => tracing::info!("the data folder's disk has room again"),
            (false, _) => {}
        }
    }
}

async fn keep_looking(watched: Weak<Watched>) {
    while watched.upgrade().map(|watched| watched.look()).is_some() {
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// A disk that cannot be asked is not called full: its writes will say what is wrong.
fn free_bytes(reserve: &File) -> u64 {
    fstatvfs(reserve).map_or(u64::MAX, |system| system.f_bavail.saturating_mul(system.f_frsize))
}

fn held_bytes(reserve: &File) -> u64 {
    reserve.metadata().map_or(0, |metadata| metadata.len())
}

fn give_up(reserve: &File, bytes: u64) -> bool {
    let held = held_bytes(reserve);
    held > 0 && reserve.set_len(held.saturating_sub(bytes)).is_ok()
}
