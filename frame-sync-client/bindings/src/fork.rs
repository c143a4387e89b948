//! Tells a handle that a forked child has inherited from one of its own. A child has none of its
//! parent's threads, and shares its sockets and files, so it must leave such a handle alone.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::status::{FscStatus, Result, free};

/// How many forks lie between this process and the one that made the first handle.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process that made a handle. Unlike its id, this costs no system call to compare.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        #[cfg(unix)]
        count_forks();
        Self(FORKS.load(Relaxed))
    }

    pub(crate) fn check(self) -> Result {
        if self.0 == FORKS.load(Relaxed) {
            return Ok(());
        }
        Err(FscStatus::WrongState.because("the handle was made before a fork, and is the parent's"))
    }
}

#[cfg(unix)]
fn count_forks() {
    type Hook = Option<extern "C" fn()>;
    unsafe extern "C" {
        fn pthread_atfork(prepare: Hook, parent: Hook, child: Hook) -> std::ffi::c_int;
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    static HOOKED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the hook only adds to an atomic, which a child may do.
    HOOKED.call_once(|| _ = unsafe { pthread_atfork(None, None, Some(in_child)) });
}

/// Drops a handle that has threads, unless they are the parent's.
pub(crate) fn free_own<T>(handle: Option<Box<T>>, maker: impl FnOnce(&T) -> Process) {
    match handle {
        Some(handle) if maker(&handle).check().is_err() => std::mem::forget(handle),
        handle => free(handle),
    }
}
