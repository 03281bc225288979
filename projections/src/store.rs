//! The folded state of every stream: in memory while it is new or in use, and otherwise in the file.

use std::{collections::HashMap, hash::Hash, path::Path, sync::Arc};

use deskhand_events::{BlobId, Id, Kind, Name, StreamId, Wake, files::PresentFile};
use foldhash::fast::RandomState;
use parking_lot::{Mutex, MutexGuard};
use quick_cache::{UnitWeighter, Weighter, unsync};
use rusqlite::{Connection, OpenFlags, config::DbConfig, params};

use crate::{
    ViewError,
    aggregates::{State, maker},
    sql::{Columns, Json, Statements, Text},
};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE progress (fingerprint TEXT NOT NULL, sequence INTEGER NOT NULL, hash TEXT NOT NULL);
    CREATE TABLE streams (number INTEGER PRIMARY KEY, key TEXT NOT NULL, kind TEXT NOT NULL, project TEXT NOT NULL);
    CREATE UNIQUE INDEX streams_by_name ON streams (key, kind, project);
    CREATE TABLE snapshots (stream INTEGER PRIMARY KEY, state BLOB NOT NULL);
    CREATE TABLE unreadable (stream INTEGER PRIMARY KEY, reason TEXT NOT NULL);
    CREATE TABLE commands (stream INTEGER, key TEXT, content TEXT, PRIMARY KEY (stream, key)) WITHOUT ROWID;
    CREATE TABLE wakes (project TEXT, stream INTEGER, wake TEXT NOT NULL, PRIMARY KEY (project, stream)) WITHOUT ROWID;
";

/// How many queries run at once.
pub(crate) const QUERY_CONNECTIONS: usize = 3;
const LOOKUP_CONNECTIONS: usize = 2;
/// Bounds the cache of saved states, as estimated from the size of their snapshots.
const CACHE_BYTES: u64 = 3 << 20;
const ABSENT_STREAMS_KEPT: u64 = 2048;
const LISTINGS_KEPT: u64 = 128;
const ENTRY_OVERHEAD: u64 = 1024;

/// With a quick hash, since each decision of an actor makes several look-ups.
type Cache<K, V, W = UnitWeighter> = unsync::Cache<K, V, W, RandomState>;

fn cache<K: Eq + Hash, V, W: Weighter<K, V>>(capacity: u64, weighter: W) -> Cache<K, V, W> {
    Cache::with(capacity, weighter, RandomState::default(), Default::default())
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// The sequence of the stream's first record.
    pub number: u64,
    /// The state, or why the stream cannot be folded.
    pub state: Result<Arc<dyn State>, Arc<str>>,
    pub wake: Wake,
    /// What the file holds, if it holds this stream at all.
    pub saved: Option<Saved>,
}

#[derive(Clone, Copy)]
pub(crate) struct Saved {
    pub wake: Wake,
    pub bytes: usize,
}

#[derive(Clone)]
pub(crate) struct BySnapshotSize;

impl Weighter<StreamId, Entry> for BySnapshotSize {
    fn weight(&self, _: &StreamId, entry: &Entry) -> u64 {
        // One huge state must still fit, or it would be decoded on every use.
        (ENTRY_OVERHEAD + entry.saved.map_or(0, |saved| 2 * saved.bytes as u64)).min(CACHE_BYTES / 16)
    }
}

pub(crate) struct Memory {
    /// Ahead of the file, so never evicted.
    pub unsaved: HashMap<StreamId, Entry, RandomState>,
    /// The content of each command that is not in the file yet.
    pub commands: HashMap<(StreamId, Id), Id>,
    /// The project of each task that is not in the file yet.
    pub new_tasks: HashMap<Name, Name>,
    /// The content of each project's files whose latest version is not in the file yet.
    pub files: HashMap<(Name, String), Option<BlobId>>,
    /// The sequence of the last record that changed a file.
    pub last_file: u64,
    /// Present files by project, place and limit, each with the `last_file` that it holds for. Most steps ask for some.
    pub listings: Cache<(Name, String, usize), (u64, Vec<PresentFile>)>,
    pub cache: Cache<StreamId, Entry, BySnapshotSize>,
    /// Streams that the file does not hold. Each step asks for several, such as the caps that nobody has set.
    pub absent: Cache<StreamId, ()>,
    /// The sequence of the last record that may have changed a session's chat.
    pub last_chat: u64,
    /// And that of the last record of a note.
    pub last_note: u64,
    pub commits: u64,
}

pub(crate) struct Store {
    memory: Mutex<Memory>,
    /// Apart from `queries`, so that a long report never delays an actor.
    lookups: Readers,
    queries: Readers,
    /// This process wrote the whole file, so a snapshot that cannot be decoded would come out the same again.
    is_new: bool,
}

impl Store {
    pub fn open(path: &Path, is_new: bool) -> Result<Self, ViewError> {
        let memory = Memory {
            unsaved: HashMap::default(),
            commands: HashMap::default(),
            new_tasks: HashMap::default(),
            files: HashMap::default(),
            last_file: 0,
            listings: cache(LISTINGS_KEPT, UnitWeighter),
            cache: cache(CACHE_BYTES, BySnapshotSize),
            absent: cache(ABSENT_STREAMS_KEPT, UnitWeighter),
            last_chat: 0,
            last_note: 0,
            commits: 0,
        };
        Ok(Self {
            memory: Mutex::new(memory),
            lookups: Readers::open(path, LOOKUP_CONNECTIONS)?,
            queries: Readers::open(path, QUERY_CONNECTIONS)?,
            is_new,
        })
    }

    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock()
    }

    pub fn entry(&self, stream: &StreamId) -> Result<Option<Entry>, ViewError> {
        let commits = {
            let memory = self.memory();
            if let Some(entry) = memory.unsaved.get(stream).or_else(|| memory.cache.get(stream)) {
                return Ok(Some(entry.clone()));
            } else if memory.absent.get(stream).is_some() {
                return Ok(None);
            }
            memory.commits
        };
        let entry = self.load(&self.lookups.any(), stream)?;
        let mut memory = self.memory();
        // A commit in between may have made what was loaded stale, which is fine to return but not to keep.
        match &entry {
            _ if memory.commits != commits => {}
            Some(entry) => memory.cache.insert(stream.clone(), entry.clone()),
            None => memory.absent.insert(stream.clone(), ()),
        }
        Ok(entry)
    }

    pub fn load(&self, db: &Connection, stream: &StreamId) -> Result<Option<Entry>, ViewError> {
        let mut statement = db.prepare_cached(
            "SELECT number, state, reason, wake FROM streams
             LEFT JOIN snapshots ON snapshots.stream = number
             LEFT JOIN unreadable ON unreadable.stream = number
             LEFT JOIN wakes ON wakes.project = streams.project AND wakes.stream = number
             WHERE key = ? AND kind = ? AND streams.project = ?",
        )?;
        let mut rows = statement.query([stream.key.as_str(), stream.kind.as_str(), stream.project.as_str()])?;
        let Some(row) = rows.next()? else { return Ok(None) };
        let snapshot = row.get_ref(1)?.as_bytes().unwrap_or_default();
        let state = match row.get::<_, Option<Arc<str>>>(2)? {
            Some(reason) => Err(reason),
            None => match maker(stream.kind).decode(snapshot) {
                Ok(state) => Ok(state),
                Err(error) if self.is_new => Err(format!("its snapshot cannot be decoded: {error}").into()),
                Err(error) => return Err(ViewError::Damaged(format!("snapshot of {stream}: {error}"))),
            },
        };
        let wake = row.get::<_, Option<Json<Wake>>>(3)?.map_or(Wake::Never, |Json(wake)| wake);
        Ok(Some(Entry { number: row.unsigned(0)?, state, wake, saved: Some(Saved { wake, bytes: snapshot.len() }) }))
    }

    pub fn command(&self, stream: &StreamId, key: Id) -> Result<Option<Id>, ViewError> {
        if let Some(content) = self.memory().commands.get(&(stream.clone(), key)) {
            return Ok(Some(*content));
        }
        let content = self.lookups.any().first(
            "SELECT content FROM streams JOIN commands ON stream = number
             WHERE streams.key = ? AND kind = ? AND project = ? AND commands.key = ?",
            params![stream.key.as_str(), stream.kind.as_str(), stream.project.as_str(), Text(key)],
            |row| row.optional_text(0),
        )?;
        Ok(content.map(|content| content.unwrap_or(key)))
    }

    pub fn task_stream(&self, task: Id) -> Result<Option<StreamId>, ViewError> {
        let key = Name::from(task);
        let unsaved = self.memory().new_tasks.get(&key).cloned();
        let project = match unsaved {
            Some(project) => Some(project),
            None => self.lookups.any().first(
                "SELECT project FROM streams WHERE key = ? AND kind = 'task'",
                [key.as_str()],
                |row| row.text(0),
            )?,
        };
        Ok(project.map(|project| StreamId::new(&project, Kind::Task, key)))
    }

    pub fn file_content(&self, project: &Name, path: &str) -> Result<Option<BlobId>, ViewError> {
        if let Some(blob) = self.memory().files.get(&(project.clone(), path.to_owned())) {
            return Ok(blob.clone());
        }
        let sql = "SELECT blob FROM file_versions WHERE project = ? AND path = ? ORDER BY version DESC LIMIT 1";
        let blob = self.lookups.any().first(sql, [project.as_str(), path], |row| row.get::<_, Option<String>>(0))?;
        Ok(blob.flatten().and_then(|blob| blob.try_into().ok()))
    }

    /// Runs `query` against one moment of the file.
    pub fn query<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, ViewError> {
        let mut connection = self.queries.any();
        let transaction = connection.transaction()?;
        Ok(query(&transaction)?)
    }
}

/// Read-only connections. All are opened at once, so they keep working if the file is removed or replaced.
struct Readers(Vec<Mutex<Connection>>);

impl Readers {
    fn open(path: &Path, count: usize) -> rusqlite::Result<Self> {
        let open = |_| {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(path, flags)?;
            connection.execute_batch("PRAGMA cache_size = -256")?;
            // Otherwise SQLite plans a statement again whenever a value such as its limit is bound.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            connection.set_prepared_statement_cache_capacity(64);
            connection.query_row("SELECT 1 FROM progress", [], |_| Ok(()))?;
            Ok(Mutex::new(connection))
        };
        (0..count).map(open).collect::<Result<_, _>>().map(Self)
    }

    fn any(&self) -> MutexGuard<'_, Connection> {
        self.0.iter().find_map(Mutex::try_lock).unwrap_or_else(|| self.0[0].lock())
    }
}
