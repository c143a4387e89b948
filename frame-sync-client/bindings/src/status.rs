//! Status codes, their messages, and the guard that keeps panics on this side.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use frame_sync_client::{Error, SendError};

/// What a call came to. Errors are negative. `fsc_last_error` has their message.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FscStatus {
    /// It was done.
    Ok = 0,
    /// There is nothing to give: no more tasks or events, or no item at that index.
    Empty = 1,
    /// An error that has no code of its own.
    Other = -1,
    /// A required pointer is null.
    NullPointer = -2,
    /// An argument or a setting is out of range, or text is not UTF-8.
    InvalidArgument = -3,
    /// A buffer or a struct is too small.
    ShortBuffer = -4,
    /// The call does not fit this client or its current task.
    WrongState = -5,
    /// The ticket cannot be used.
    BadTicket = -6,
    /// The bytes are not a replay that this version can read.
    BadReplay = -7,
    /// Too much is waiting to be sent. Nothing was sent; try again later.
    Full = -8,
    /// The command or message is larger than the limit.
    TooLarge = -9,
    /// Only a player may send this.
    NotAPlayer = -10,
    /// The client is no longer in the match, or the room.
    Closed = -11,
    /// The relay turned the client away.
    Refused = -12,
    /// No relay would carry the match in time.
    Unreachable = -13,
    /// The start of the match is no longer kept, and the game has no snapshots.
    HistoryLost = -14,
    /// The operating system refused a socket, a thread or a file.
    System = -15,
    /// The library was built without the feature that this needs.
    Unsupported = -16,
    /// A bug in the library. A client that returned this can only be freed.
    Panic = -17,
    /// The command aims at a frame further ahead than the relay allows.
    TooFar = -18,
    /// The saved game is damaged, or is not for this match or this build of the game.
    BadSave = -19,
    /// The text cannot be a room's code.
    BadCode = -20,
    /// The room's relay has gone, and no other could bring the room back.
    RoomLost = -21,
}

/// Why a call returns something other than `Ok`.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) status: FscStatus,
    message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) const EMPTY: Failure = Failure {
    status: FscStatus::Empty,
    message: String::new(),
};

impl FscStatus {
    pub(crate) fn because(self, message: impl Display) -> Failure {
        Failure {
            status: self,
            message: message.to_string(),
        }
    }

    pub(crate) fn of(error: &Error) -> Self {
        match error {
            Error::Ticket(_) => Self::BadTicket,
            Error::Config(_) => Self::InvalidArgument,
            Error::Refused(_) => Self::Refused,
            Error::Unreachable { .. } => Self::Unreachable,
            Error::HistoryLost => Self::HistoryLost,
            Error::Forged { .. } => Self::BadReplay,
            Error::Save(_) => Self::BadSave,
            Error::Code(_) => Self::BadCode,
            Error::RoomLost(_) => Self::RoomLost,
            Error::System(_) => Self::System,
            _ => Self::Other,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        FscStatus::of(&error).because(error)
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        let status = match error {
            SendError::Full => FscStatus::Full,
            SendError::TooLarge { .. } => FscStatus::TooLarge,
            SendError::TooFar { .. } => FscStatus::TooFar,
            SendError::NotAPlayer => FscStatus::NotAPlayer,
            SendError::Speed(_) => FscStatus::InvalidArgument,
            SendError::NoState => FscStatus::WrongState,
            SendError::Closed => FscStatus::Closed,
            _ => FscStatus::Other,
        };
        status.because(format_args!("not sent: {error}"))
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::InvalidInput => FscStatus::InvalidArgument.because(error),
            _ => FscStatus::System.because(error),
        }
    }
}

pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| FscStatus::NullPointer.because(format_args!("`{name}` is null")))
}

#[cfg(not(all(feature = "lan", feature = "lan-host", feature = "sim")))]
pub(crate) fn built_without<T>(feature: &str) -> Result<T> {
    Err(FscStatus::Unsupported.because(format_args!(
        "this needs the feature `{feature}`; build the library with `--features {feature}`"
    )))
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Result) -> FscStatus {
    let result = catch_unwind(AssertUnwindSafe(body));
    let Err(failure) = result.unwrap_or_else(|panic| Err(panicked(panic.as_ref()))) else {
        return FscStatus::Ok;
    };
    if failure.status != FscStatus::Empty {
        let message = CString::new(failure.message.replace('\0', "\\0")).unwrap_or_default();
        // The slot is gone only while the thread exits.
        LAST_ERROR.try_with(|last| last.replace(message)).ok();
    }
    failure.status
}

fn panicked(panic: &(dyn Any + Send)) -> Failure {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let cause = formatted.or(panic.downcast_ref().copied()).unwrap_or("");
    FscStatus::Panic.because(format_args!(
        "a bug in the library, which we would like to hear of: {cause}"
    ))
}

/// Drops a handle, which may run any amount of code.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// The message of this thread's latest error, in English; empty if it has had none. It is never
/// null, and stays valid until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn fsc_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}
