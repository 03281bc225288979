//! Tokio and the actors catch panics, and go on. Here each must fail the run, be it the ledger's or the product's.

use std::{cell::Cell, panic, sync::Once};

thread_local! {
    static HAS_PANICKED: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread has panicked since the last call.
pub fn take() -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            HAS_PANICKED.set(true);
            report(panic);
        }));
    });
    HAS_PANICKED.take()
}
