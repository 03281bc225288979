//! Files, the notes that rest on them, and their erasure.

use deskhand_tests::*;

use super::Kind;
use crate::{client::Client, facts::Fact, front::Outcome, ledger::mark};

const ENDING: &str = "The end.";
const EDITED: &str = "One more line.\nThe end.";

/// What the job's agent does, in order. An edit that was made twice would show.
pub fn calls(job: usize, kind: Kind) -> Vec<(&'static str, Value)> {
    let write = |name, content| ("write_file", json!({"path": format!("{job}/{name}"), "content": content}));
    match kind {
        Kind::Files => vec![
            ("edit_file", json!({"path": format!("{job}/journal.md"), "old": ENDING, "new": EDITED})),
            write("kept.md", "Kept.".to_owned()),
            write("spare.md", "Spare.".to_owned()),
        ],
        Kind::Note => vec![
            write(
                "draft.md",
                format!("# On {}\n\nSales are {{{{ cell(\"{job}/plan.csv\", \"\", \"B1\") }}}}.", mark(job)),
            ),
            ("publish", json!({"path": format!("{job}/draft.md")})),
        ],
        _ => vec![("read_file", json!({"path": format!("{job}/secret.md")}))],
    }
}

impl Client<'_> {
    pub async fn write_and_delete(&mut self) -> Outcome {
        // The longer ones are stored in chunks.
        let lines = self.random.choice([10, 5_000]).unwrap();
        let journal = String::from_iter((0..lines).map(|_| format!("{:x}\n", self.random.u64(..)))) + ENDING;
        self.upload("journal.md", &journal).await?;
        self.give_until("agents/solo", &["done"]).await?;
        self.front.command(Method::DELETE, &self.file("spare.md"), json!({})).await?;

        let expected = [
            ("journal.md", Some(journal.replace(ENDING, EDITED))),
            ("kept.md", Some("Kept.".into())),
            ("spare.md", None),
        ];
        for (name, text) in expected {
            self.rely_on(Fact::Reads { path: self.file(name), text });
        }
        self.rely_on(Fact::Lists {
            path: self.path(&format!("/file-versions/{}/journal.md", self.job)),
            text: String::new(),
            items: 2,
        });
        Ok(())
    }

    pub async fn publish_and_restate(&mut self) -> Outcome {
        self.upload("plan.csv", "Sales,100\n").await?;
        self.give_until("agents/solo", &["done"]).await?;
        self.logged_once("note_published", self.mark());
        self.hear_of("note_published").await?;
        self.upload("plan.csv", "Sales,90\n").await?;
        self.hear_of("note_changed").await
    }

    pub async fn erase(&mut self) -> Outcome {
        let secret = format!("secret-{:032x}", self.random.u128(..));
        self.upload("secret.md", &secret).await?;
        self.give_until("agents/solo", &["done"]).await?;
        // The answer waits for the erasure, and faults may never leave it the time. The tombstone shows that it is ordered.
        let (erase, erasures) = (self.file("secret.md?erase=true"), self.path("/erasures"));
        tokio::select! {
            ordered = self.front.command(Method::DELETE, &erase, json!({})) => drop(ordered?),
            ordered = self.front.find(&erasures, |page| page["items"].get(0).map(drop)) => ordered?,
        }
        let is_done = async || {
            let page = self.front.get(&erasures).await?;
            Ok(if page["items"][0]["state"] == "done" { Ok(()) } else { Err(format!("{erasures} gives {page}")) })
        };
        self.front.until_erased(is_done).await?;
        self.rely_on(Fact::Reads { path: self.file("secret.md"), text: None });
        self.rely_on(Fact::Lists { path: erasures, text: "secret.md".into(), items: 1 });
        self.ledger.lock().erased.push(secret);
        Ok(())
    }

    fn file(&self, name: &str) -> String {
        self.path(&format!("/files/{}/{name}", self.job))
    }

    async fn upload(&self, name: &str, content: &str) -> Outcome {
        let path = self.file(name);
        self.front.send(&path, |node| node.request(Method::PUT, &path).body(content.to_owned())).await.map(drop)
    }

    async fn hear_of(&self, topic: &str) -> Outcome {
        let heard = async || Ok(self.entry().notices.get(topic).map(drop).ok_or_else(|| format!("no {topic} comes")));
        self.front.until(heard).await
    }
}
