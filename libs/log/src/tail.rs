//! The newest records, kept in memory so that following the log costs no I/O and no parsing.

use std::{collections::VecDeque, sync::Arc};

use deskhand_events::{Record, StreamId};
use parking_lot::Mutex;
use tokio::sync::watch;

const TAIL_BYTES: usize = 2 << 20;
/// About what a parsed header holds beside the record's bytes.
const PARSED_BYTES: usize = size_of::<Record>() + 320;

pub(super) struct Tail {
    window: Mutex<Window>,
    readable: watch::Sender<u64>,
}

struct Window {
    /// Every record that comes after this sequence is in `records`.
    after: u64,
    records: VecDeque<Arc<Record>>,
    bytes: usize,
}

fn weight(record: &Record) -> usize {
    record.bytes().len() + PARSED_BYTES
}

impl Tail {
    pub fn new(last_sequence: u64) -> Self {
        let window = Window { after: last_sequence, records: VecDeque::new(), bytes: 0 };
        Self { window: Mutex::new(window), readable: watch::Sender::new(last_sequence) }
    }

    pub fn readable(&self) -> watch::Receiver<u64> {
        self.readable.subscribe()
    }

    pub fn last_sequence(&self) -> u64 {
        *self.readable.borrow()
    }

    pub fn newest(&self) -> Option<Arc<Record>> {
        self.window.lock().records.back().cloned()
    }

    pub fn extend(&self, records: &[Arc<Record>]) {
        let Some(last) = records.last() else { return };
        let mut window = self.window.lock();
        // Trimming first keeps a batch whole, however large, until the next one comes.
        while window.bytes > TAIL_BYTES
            && let Some(oldest) = window.records.pop_front()
        {
            window.bytes -= weight(&oldest);
            window.after = oldest.sequence;
        }
        window.bytes += records.iter().map(|record| weight(record)).sum::<usize>();
        window.records.extend(records.iter().cloned());
        drop(window);
        self.readable.send_replace(last.sequence);
    }

    /// Puts each in the place of the record with its sequence, if that is still here.
    pub fn replace(&self, records: &[Arc<Record>]) {
        let mut window = self.window.lock();
        for record in records {
            if let Ok(at) = window.records.binary_search_by_key(&record.sequence, |held| held.sequence) {
                let old = std::mem::replace(&mut window.records[at], record.clone());
                window.bytes = window.bytes + weight(record) - weight(&old);
            }
        }
    }

    /// `None` when the records that follow `sequence` have left memory.
    pub fn read(&self, sequence: u64, limit: usize) -> Option<Vec<Arc<Record>>> {
        Some(self.window.lock().following(sequence)?.take(limit).cloned().collect())
    }

    /// The same, for the records of one stream.
    pub fn read_stream(&self, stream: &StreamId, sequence: u64) -> Option<Vec<Arc<Record>>> {
        Some(self.window.lock().following(sequence)?.filter(|it| it.header.stream == *stream).cloned().collect())
    }
}

impl Window {
    fn following(&self, sequence: u64) -> Option<impl Iterator<Item = &Arc<Record>>> {
        let first = self.records.partition_point(|record| record.sequence <= sequence);
        (sequence >= self.after).then(|| self.records.range(first..))
    }
}
