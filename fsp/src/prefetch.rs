//! Asking the processor for memory ahead of its use.
//!
//! With thousands of connections, each has left the cache by its next packet. Waiting for its
//! parts one after another then costs more than the packet's encryption.

const LINE: usize = 64;
/// How much of a queue's end a packet is likely to use.
const TAIL: usize = 3 * LINE;

/// What a connection is about to do, which decides the queues that it needs.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Send,
    Receive,
}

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

/// The newest items of a queue, and the place of the next.
pub(crate) fn tail<T>(queue: &[T]) {
    let end = queue.as_ptr_range().end.cast::<u8>();
    for back in (0..size_of_val(queue).min(TAIL) + 2 * LINE).step_by(LINE) {
        line(end.wrapping_add(LINE - 1).wrapping_sub(back));
    }
}
