//! One project's passages, in a SQLite file with a full-text index. All of it can be made again from the log.

use std::{collections::HashSet, path::Path};

use rusqlite::{Connection, Result, params};

use super::passages::Passage;

/// A file of another version is thrown away. Raise it when the tables, or how text is read or cut, change.
const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE);
    CREATE VIRTUAL TABLE passages USING fts5(
        text, about, section UNINDEXED, part UNINDEXED, heading UNINDEXED, tokenize = 'porter unicode61'
    );";
/// A passage's row is its document's id, and then this many bits that count the document's passages.
const PASSAGE_BITS: u32 = 20;
/// Ranking costs far more than matching, so of more matches than this only the last indexed are ranked.
const MAX_RANKED: i64 = 2000;
/// How many of the best passages that have all the words are looked through for the very phrase.
const MAX_COMPARED: usize = 100;
const MAX_WORDS: usize = 16;
const STOP_WORDS: &str = "a an and are as at be by did do does for from has have how in is it its of on or our that \
    the their to was we were what when which who why will with";

pub struct Index(Connection);

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        let connect = || {
            let db = Connection::open(path)?;
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
            let version: i64 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
            Ok::<_, rusqlite::Error>((db, version))
        };
        if let Ok((db, VERSION)) = connect() {
            return Ok(Self(db));
        }
        Self::discard(path);
        let (db, _) = connect()?;
        db.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"))?;
        Ok(Self(db))
    }

    pub fn discard(path: &Path) {
        for suffix in ["", "-wal", "-shm"] {
            std::fs::remove_file(format!("{}{suffix}", path.display())).ok();
        }
    }

    /// Each document's key and id.
    pub fn documents(&self) -> Result<Vec<(String, i64)>> {
        self.0.prepare("SELECT key, id FROM documents")?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    /// A passage is also found by the words of `title` and of its heading. Gives the document's id.
    pub fn add(&mut self, key: &str, title: &str, passages: impl Iterator<Item = Passage>) -> Result<i64> {
        let transaction = self.0.transaction()?;
        let id: i64 =
            transaction.query_row("INSERT INTO documents (key) VALUES (?) RETURNING id", [key], |row| row.get(0))?;
        let sql = "INSERT INTO passages (rowid, text, about, section, part, heading) VALUES (?, ?, ?, ?, ?, ?)";
        for (Passage { section, part, heading, text }, row) in
            passages.zip(id << PASSAGE_BITS..(id + 1) << PASSAGE_BITS)
        {
            let about = format!("{title} {}", heading.as_deref().unwrap_or_default());
            transaction.prepare_cached(sql)?.execute(params![row, text, about, section, part, heading])?;
        }
        transaction.commit().map(|()| id)
    }

    pub fn remove(&mut self, id: i64) -> Result<()> {
        let transaction = self.0.transaction()?;
        let rows = [id << PASSAGE_BITS, (id + 1) << PASSAGE_BITS];
        transaction.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", rows)?;
        transaction.execute("DELETE FROM documents WHERE id = ?", [id])?;
        transaction.commit()
    }

    /// The best passages of the documents `among`, each with its document's id: those that have the query as a phrase,
    /// then those with all of its words, and only if there are none, those with any.
    pub fn find(&self, query: &str, among: &[i64], limit: usize) -> Result<Vec<(i64, Passage)>> {
        let (query, among) = (Query::new(query), serde_json::json!(among).to_string());
        let mut rows =
            query.phrase().map(|phrase| self.ranked(&phrase, &among, limit)).transpose()?.unwrap_or_default();
        if rows.len() < limit {
            rows.extend(self.ranked(&query.joined(" "), &among, MAX_COMPARED.max(2 * limit))?);
        }
        if rows.is_empty() {
            rows = self.ranked(&query.joined(" OR "), &among, limit)?;
        }
        let mut read = self.0.prepare_cached("SELECT section, part, heading, text FROM passages WHERE rowid = ?")?;
        let passage = |row: i64| {
            read.query_row([row], |it| {
                let passage = Passage { section: it.get(0)?, part: it.get(1)?, heading: it.get(2)?, text: it.get(3)? };
                Ok((row >> PASSAGE_BITS, passage))
            })
        };
        let mut seen = HashSet::new();
        let mut found = rows.into_iter().filter(|row| seen.insert(*row)).map(passage).collect::<Result<Vec<_>>>()?;
        let literal = query.words.join(" ").to_lowercase();
        found.sort_by_cached_key(|(_, passage)| !passage.text.to_lowercase().contains(&literal));
        found.truncate(limit);
        Ok(found)
    }

    fn ranked(&self, expression: &str, among: &str, limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM (
                       SELECT rowid AS id, bm25(passages, 1.0, 0.3) AS score FROM passages
                       WHERE passages MATCH ? AND (rowid >> ?) IN (SELECT value FROM json_each(?))
                       ORDER BY rowid DESC LIMIT ?
                   ) ORDER BY score, id DESC LIMIT ?";
        let values = params![expression, PASSAGE_BITS, among, MAX_RANKED, limit as i64];
        self.0.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect()
    }
}

/// Every word is quoted in what it gives, so nothing in a query is an operator.
struct Query<'a> {
    words: Vec<&'a str>,
    /// Without stop words, unless it has no others.
    telling: Vec<&'a str>,
}

impl<'a> Query<'a> {
    fn new(text: &'a str) -> Self {
        let words =
            text.split(|character: char| character.is_whitespace() || character.is_control() || character == '"');
        let words =
            words.map(|word| word.trim_end_matches(['?', '.', ',']).trim_end_matches("'s").trim_end_matches("’s"));
        let words: Vec<_> = words.filter(|word| word.contains(char::is_alphanumeric)).take(MAX_WORDS).collect();
        let is_telling = |word: &&str| !STOP_WORDS.split(' ').any(|stop| stop.eq_ignore_ascii_case(word));
        let telling: Vec<_> = words.iter().copied().filter(is_telling).collect();
        Self { telling: if telling.is_empty() { words.clone() } else { telling }, words }
    }

    /// A stop word is in nearly every passage, so a phrase that has one would be slow to look up.
    fn phrase(&self) -> Option<String> {
        (self.telling == self.words).then(|| format!("text: \"{}\"", self.words.join(" ")))
    }

    fn joined(&self, by: &str) -> String {
        format!("\"{}\"", self.telling.join(&format!("\"{by}\"")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{search::passages::passages, sections::Outline};

    #[test]
    fn a_phrase_comes_first_no_query_is_syntax_and_a_damaged_file_starts_afresh() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index");
        std::fs::write(&path, "not a database, though long enough to be taken for one").unwrap();
        let mut index = Index::open(&path).unwrap();
        let texts = ["China is greater than before.", "Sales in Greater China were 66,952.", "Greater China, unseen."];
        let ids = texts.map(|text| index.add(text, "memo.md", passages(&Outline::of(text.into()))).unwrap());
        let found = |index: &Index, query| {
            Vec::from_iter(index.find(query, &ids[..2], 9).unwrap().into_iter().map(|(id, _)| id))
        };
        assert_eq!(found(&index, "greater china"), [ids[1], ids[0]]);
        for query in ["66,952", "what were the sale's?", "memo sales", "sales NOT \"anvils* (", "text:sales OR sales"] {
            assert_eq!(found(&index, query), [ids[1]], "{query}");
        }
        index.remove(ids[1]).unwrap();
        assert!(found(&index, "sales").is_empty() && found(&index, "\0\"").is_empty());
    }
}
