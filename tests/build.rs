//! Looks for the recorded market data, which is not ours to ship. Without it, the tests that read it are ignored.

use std::{env, path::Path};

fn main() {
    let folder = env::var("DESKHAND_TEST_RECORDINGS").unwrap_or_else(|_| "../shared/market".into());
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR").unwrap()).parent().unwrap().join(folder);
    println!("cargo::rerun-if-env-changed=DESKHAND_TEST_RECORDINGS");
    println!("cargo::rerun-if-changed={}", folder.display());
    println!("cargo::rustc-env=RECORDINGS={}", folder.display());
    println!("cargo::rustc-check-cfg=cfg(has_recordings)");
    if folder.is_dir() {
        println!("cargo::rustc-cfg=has_recordings");
    }
}
