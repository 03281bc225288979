//! A host's disk: a real ext4 file system on an image in memory, which can fill up and lose its power.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::shell;

pub struct Disk {
    pub folder: PathBuf,
    image: String,
}

impl Disk {
    pub async fn mount(name: &str, folder: &Path) -> Self {
        fs::create_dir_all(folder).unwrap();
        let (image, shown) = (format!("/run/{name}.img"), folder.display());
        // With no blocks set aside for root, a full disk is full for the server too.
        shell::run(format!(
            "truncate -s 2G {image}; mkfs.ext4 -q -m 0 -J size=16 {image}; mount -o loop {image} {shown}"
        ))
        .await;
        Self { folder: folder.into(), image }
    }

    /// Drops whatever has not been synced. The file system stops without writing its journal, and recovers as after a crash.
    pub async fn lose_power(&self) {
        let (image, folder) = (&self.image, self.folder.display());
        shell::run(format!("xfs_io -x -c shutdown {folder}; umount {folder}; mount -o loop {image} {folder}")).await;
    }

    pub async fn fill(&self) {
        // It fails once it has taken all that there is.
        shell::run(format!("! fallocate -l 2G {}", self.filler().display())).await;
    }

    pub fn make_room(&self) {
        fs::remove_file(self.filler()).unwrap();
        // Or a power cut would bring the filler back.
        fs::File::open(&self.folder).and_then(|folder| folder.sync_all()).unwrap();
    }

    fn filler(&self) -> PathBuf {
        self.folder.join("filler")
    }
}
