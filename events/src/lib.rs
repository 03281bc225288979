//! What Deskhand stores, and the rules that decide it.
//!
//! Each aggregate is a module with its events, its state and its decisions. The rules know no clock, randomness or
//! I/O: time and outside facts enter as data.
//!
//! The items shown here read stored records, and last from one version to the next. The hidden ones serve Deskhand's
//! other crates, and may change in any version.

mod aggregate;
mod arguments;
mod blob;
mod code;
mod conversation;
mod credits;
mod duration;
mod indirect_call;
mod name;
mod nesting;
mod prompt;
mod record;
mod refusal;
mod stream;
mod tool_spec;
mod version;
mod wait;

#[doc(hidden)]
pub mod agent;
#[doc(hidden)]
pub mod allowance;
#[doc(hidden)]
pub mod automation;
#[doc(hidden)]
pub mod erasure;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod market;
#[doc(hidden)]
pub mod meter;
#[doc(hidden)]
pub mod note;
#[doc(hidden)]
pub mod notebook;
#[doc(hidden)]
pub mod outbox;
#[doc(hidden)]
pub mod project;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod sources;
#[doc(hidden)]
pub mod task;
#[doc(hidden)]
pub mod templates;
#[doc(hidden)]
pub mod testing;
#[doc(hidden)]
pub mod workflow;
#[doc(hidden)]
pub mod workspace;

#[doc(hidden)]
pub use aggregate::{Aggregate, Decision, Folded, Stamp};
pub use blob::BlobId;
#[doc(hidden)]
pub use code::Code;
#[doc(hidden)]
pub use conversation::{Effect, Message, Reply, ToolCall, ToolResult, Usage};
pub use credits::{Credits, Prices};
#[doc(hidden)]
pub use duration::parse_duration;
pub use name::{Id, InvalidName, Name};
#[doc(hidden)]
pub use nesting::{MAX_NESTING, is_too_deep};
#[doc(hidden)]
pub use prompt::{as_data, fill, shorten, word};
pub use record::{Cause, CommandId, Head, Header, Origin, Position, Principal, Record, RecordError, StoredEvent, Wake};
#[doc(hidden)]
pub use refusal::{Refusal, RefusalKind};
pub use stream::{Kind, StreamId};
#[doc(hidden)]
pub use tool_spec::ToolSpec;
#[doc(hidden)]
pub use version::{Expected, Version};
#[doc(hidden)]
pub use wait::{CLOCK_CORRECTION, Wait};

/// A moment, always in UTC.
pub type Time = chrono::DateTime<chrono::Utc>;
