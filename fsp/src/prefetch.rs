//! Asking the processor for memory ahead of its use.
//!
//! With thousands of connections, each has left the cache by its next packet. Waiting for its
//! parts one after another then costs more than the packet's encryption.

use std::collections::VecDeque;

const LINE: usize = 64;

/// Starts to fetch the line that holds the byte. Any address will do, since nothing is read.
fn line(byte: *const u8) {
    branches::prefetch_read_data::<_, 1>(byte);
}

pub(crate) fn value<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in (0..size_of::<T>()).step_by(LINE) {
        line(start.wrapping_add(offset));
    }
    line(start.wrapping_add(size_of::<T>().saturating_sub(1)));
}

/// The ends of a queue, where it is read and written.
pub(crate) fn ends<T>(queue: &VecDeque<T>) {
    let (front, back) = queue.as_slices();
    let last = if back.is_empty() { front } else { back };
    let (start, end) = (
        front.as_ptr().cast::<u8>(),
        last.as_ptr_range().end.cast::<u8>(),
    );
    if queue.capacity() > 0 {
        for byte in [
            start,
            start.wrapping_add(LINE),
            end,
            end.wrapping_add(LINE - 1),
        ] {
            line(byte);
        }
    }
}
