//! Looks for the recorded filings, which are not ours to ship. Without them, the tests that read them are ignored.

use std::{env, path::Path};

fn main() {
    let folder = env::var("DESKHAND_TEST_FILINGS").unwrap_or_else(|_| "../shared/filings".into());
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR").unwrap()).join("../..").join(folder);
    println!("cargo::rerun-if-env-changed=DESKHAND_TEST_FILINGS");
    println!("cargo::rustc-env=FILINGS={}", folder.display());
    println!("cargo::rustc-check-cfg=cfg(has_filings)");
    // Watching a path that is not there would rebuild this crate, and all that use it, every time.
    if folder.is_dir() {
        println!("cargo::rerun-if-changed={}", folder.display());
        println!("cargo::rustc-cfg=has_filings");
    }
}
