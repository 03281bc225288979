//! What Deskhand stores, and the rules that decide it.
//!
//! Each aggregate is a module with its events, its state and its decisions. The rules know no clock, randomness or
//! I/O: time and outside facts enter as data. Only [`log`] touches a disk or a network.

mod aggregate;
mod blob;
mod conversation;
mod credits;
mod name;
mod prompt;
mod record;
mod refusal;
mod stream;

pub mod agent;
pub mod allowance;
pub mod automation;
pub mod log;
pub mod market;
pub mod meter;
pub mod notebook;
pub mod outbox;
pub mod project;
pub mod session;
pub mod task;
#[doc(hidden)]
pub mod testing;
pub mod workflow;
pub mod workspace;

pub use aggregate::{Aggregate, Decision, Folded, Stamp};
pub use blob::BlobId;
pub use conversation::{Effect, Message, Reply, ToolCall, ToolResult, ToolSpec, Usage};
pub use credits::{Credits, Prices};
pub use name::{Id, InvalidName, Name};
pub use prompt::{as_data, fill, shorten};
pub use record::{Cause, CommandId, Head, Header, Origin, Position, Principal, Record, RecordError, StoredEvent, Wake};
pub use refusal::{Refusal, RefusalKind};
pub use stream::{Kind, StreamId};

/// A moment, always in UTC.
pub type Time = chrono::DateTime<chrono::Utc>;
