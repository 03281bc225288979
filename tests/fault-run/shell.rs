//! The system's own commands do the damage.

use tokio::process::Command;

/// Panics if it fails, since a fault that was not made proves nothing.
pub async fn run(script: impl AsRef<str>) {
    let script = script.as_ref();
    let output = Command::new("sh").args(["-ec", script]).output().await.unwrap();
    assert!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
}
