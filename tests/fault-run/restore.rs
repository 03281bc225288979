//! Backups that are taken among the faults. Each is restored beside the site, and must hold all that came before it.

use std::{fs, path::Path, process::Stdio, time::Duration};

use deskhand_tests::*;
use tokio::time::sleep;

use crate::{
    facts::{self, Exported},
    front::{Front, Outcome},
    ledger::Ledger,
};

const FIRST_AFTER_FAULTS: usize = 5;
const FAULTS_PER_BACKUP: usize = 125;
const ONE_TRY: Duration = Duration::from_secs(30);

pub async fn keep_trying_backups(front: &Front, ledger: &Ledger, evidence: &Path) {
    let mut due = FIRST_AFTER_FAULTS;
    while !front.is_calm() {
        let faults = ledger.lock().fault_count();
        if faults >= due {
            due = faults + FAULTS_PER_BACKUP;
            try_backup(front, ledger, evidence).await;
        }
        sleep(Duration::from_millis(100)).await;
    }
}

pub async fn try_backup(front: &Front, ledger: &Ledger, evidence: &Path) {
    let file = evidence.join(format!("backup-{}.jsonl", ledger.lock().fault_count()));
    let found = examine(front, ledger, &file).await.unwrap_or_else(|what| vec![what]);
    if found.is_empty() {
        fs::remove_file(&file).unwrap();
    }
    let mut books = ledger.lock();
    books.count("backups restored", 1);
    found.iter().for_each(|what| books.breach(format!("{}: {what}", file.display())));
}

async fn examine(front: &Front, ledger: &Ledger, file: &Path) -> Outcome<Vec<String>> {
    let (facts, erased) = {
        let books = ledger.lock();
        (books.facts.clone(), books.erased.clone())
    };
    let (backup, _) = front.ask("/v1/backup", ONE_TRY, |node| node.request(Method::GET, "/v1/backup")).await?;
    fs::write(file, backup.as_str().ok_or("the backup has only one line")?).unwrap();

    let idle_model = Provider::script([]);
    // It may not reach the sink, or readers would hear from two servers.
    let mut copy = Server::with(&idle_model).sqlite().prepare();
    let restore = || {
        let mut command = deskhand();
        command.arg("restore").arg(file).arg("--data").arg(copy.data());
        command
    };
    // The first try is killed somewhere on its way.
    let mut first =
        tokio::process::Command::from(restore()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    sleep(Duration::from_millis(fastrand::u64(..1000))).await;
    first.kill().await.unwrap();
    let second = Output::of(restore()).await;
    if second.code != Some(0) && !second.stderr.contains("already") {
        return Err(format!("it cannot be restored: {}", second.stderr));
    }
    copy.restart().await;

    let mut found = facts::check(&facts, &copy, &Exported::from(&copy).await).await;
    found.extend(crate::judge::damage(&copy).await);
    found.extend(crate::judge::traces(&erased, &copy.data()).await);
    found.extend(
        idle_model.requests().first().map(|request| format!("it called the model unasked: {}", request.news())),
    );
    Ok(found)
}
