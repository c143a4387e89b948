//! Memory that crosses the boundary: what the caller passes in, and what the library lends out.

use std::cmp::Ordering;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use frame_sync_client::{Seat, SeatSet};

use crate::status::{FscStatus, Result, required};

/// Bytes that the library lends. `data` is never null.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscBytes {
    /// The first byte. It has no particular alignment.
    pub data: *const u8,
    /// How many there are.
    pub len: usize,
}

/// UTF-8 text that the library lends. `data` is never null, and ends with a NUL.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FscText {
    /// The first byte.
    pub data: *const c_char,
    /// How many bytes there are, without the final NUL.
    pub len: usize,
}

/// A set of seats. See `fsc_seats_contain` and `fsc_seats_add`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FscSeats {
    /// Bit n stands for seat n.
    pub low: u64,
    /// Bit n stands for seat 64 + n.
    pub high: u64,
}

impl Default for FscBytes {
    fn default() -> Self {
        let data = c"".as_ptr().cast();
        Self { data, len: 0 }
    }
}

impl Default for FscText {
    fn default() -> Self {
        let data = c"".as_ptr();
        Self { data, len: 0 }
    }
}

impl From<SeatSet> for FscSeats {
    fn from(seats: SeatSet) -> Self {
        let bits = seats.iter().fold(0u128, |bits, seat| bits | 1 << seat.0);
        Self {
            low: bits as u64,
            high: (bits >> 64) as u64,
        }
    }
}

impl From<FscSeats> for SeatSet {
    fn from(seats: FscSeats) -> Self {
        let bits = u128::from(seats.high) << 64 | u128::from(seats.low);
        let members = (0..Seat::LIMIT as u8).filter(|seat| bits >> seat & 1 == 1);
        members.map(Seat).collect()
    }
}

/// Copies whose addresses the caller may keep until `recall`. Lending copies means that no other
/// call on a handle can move what the caller is reading.
#[derive(Debug, Default)]
pub(crate) struct Loans {
    buffers: Vec<Vec<u8>>,
    lent: usize,
}

impl Loans {
    pub(crate) fn recall(&mut self) -> &mut Self {
        self.lent = 0;
        self
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> FscBytes {
        if bytes.is_empty() {
            return FscBytes::default();
        }
        if self.lent == self.buffers.len() {
            self.buffers.push(Vec::new());
        }
        let buffer = &mut self.buffers[self.lent];
        self.lent += 1;
        buffer.clear();
        buffer.reserve(bytes.len() + 1);
        buffer.extend_from_slice(bytes);
        buffer.push(0);
        FscBytes {
            data: buffer.as_ptr(),
            len: bytes.len(),
        }
    }

    pub(crate) fn text(&mut self, text: &str) -> FscText {
        let FscBytes { data, len } = self.bytes(text.as_bytes());
        let data = data.cast();
        FscText { data, len }
    }
}

/// The caller's bytes; a null `data` will do for none.
///
/// # Safety
///
/// `data` is null or readable for `len` bytes, for the length of the call.
pub(crate) unsafe fn bytes<'a>(data: *const u8, len: usize, name: &str) -> Result<&'a [u8]> {
    if len == 0 {
        return Ok(&[]);
    }
    let data = required(NonNull::new(data.cast_mut()), name)?;
    if len > isize::MAX as usize {
        let message = format_args!("the length of `{name}` is {len}; was it negative?");
        return Err(FscStatus::InvalidArgument.because(message));
    }
    // SAFETY: it is not null, its length is possible, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(data.as_ptr(), len) })
}

/// The caller's text.
///
/// # Safety
///
/// `text` is null or ends with a NUL, and lasts for the length of the call.
pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    let text = required(NonNull::new(text.cast_mut()), name)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    let text = unsafe { CStr::from_ptr(text.as_ptr()) }.to_str();
    text.map_err(|error| {
        FscStatus::InvalidArgument.because(format_args!("`{name}` is not UTF-8: {error}"))
    })
}

/// Puts a new handle into `out`, which is left null if that fails.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Result {
    let out = required(out, "out")?.write(ptr::null_mut());
    *out = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// Copies what `make` gives into the caller's buffer. `len` gets its length even if it does not fit,
/// and 0 if `make` fails.
///
/// # Safety
///
/// `buffer` is null or writable for `capacity` bytes.
pub(crate) unsafe fn copy_out(
    buffer: *mut u8,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
    make: impl FnOnce() -> Result<Vec<u8>>,
) -> Result {
    let len = required(len, "len")?.write(0);
    let bytes = make()?;
    let needed = bytes.len();
    *len = needed;
    if capacity < needed {
        let message = format_args!("the buffer has {capacity} bytes, and {needed} are needed");
        return Err(FscStatus::ShortBuffer.because(message));
    }
    let buffer = required(NonNull::new(buffer), "buffer")?;
    // SAFETY: it is not null and has room, and `bytes` are the library's own, so they lie apart.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), buffer.as_ptr(), needed) };
    Ok(())
}

/// The caller's struct, for the library to fill in.
pub(crate) struct Out<T>(NonNull<T>);

impl<T: Copy> Out<T> {
    /// Call this before taking anything from a queue, so that a bad argument loses nothing.
    ///
    /// # Safety
    ///
    /// `out` is null or writable for `size` bytes, for the length of the call.
    pub(crate) unsafe fn new(out: *mut T, size: usize) -> Result<Self> {
        let out = required(NonNull::new(out), "out")?;
        let status = match size.cmp(&size_of::<T>()) {
            Ordering::Equal => return Ok(Self(out)),
            Ordering::Less => FscStatus::ShortBuffer,
            Ordering::Greater => FscStatus::InvalidArgument,
        };
        Err(status.because(format_args!(
            "`size` is {size}, and the struct has {} bytes; pass its sizeof, and compile against \
             this library's header",
            size_of::<T>()
        )))
    }

    pub(crate) fn put(self, value: T) -> Result {
        // SAFETY: `new` was promised as many writable bytes as a `T` has.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}
