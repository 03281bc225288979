//! Looks for the recorded market data and filings, which are not ours to ship. Without them, the tests that read them
//! are ignored.

use std::{env, path::Path};

fn main() {
    look_for("RECORDINGS", "../shared/market");
    look_for("FILINGS", "../shared/filings");
}

fn look_for(name: &str, usual: &str) {
    let folder = env::var(format!("DESKHAND_TEST_{name}")).unwrap_or_else(|_| usual.into());
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR").unwrap()).parent().unwrap().join(folder);
    let flag = format!("has_{}", name.to_lowercase());
    println!("cargo::rerun-if-env-changed=DESKHAND_TEST_{name}");
    println!("cargo::rerun-if-changed={}", folder.display());
    println!("cargo::rustc-env={name}={}", folder.display());
    println!("cargo::rustc-check-cfg=cfg({flag})");
    if folder.is_dir() {
        println!("cargo::rustc-cfg={flag}");
    }
}
