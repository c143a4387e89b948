/*
 * The Frame Sync lockstep client, for C99 and C++11. The manual is docs/c.md.
 * Generated from the library's source by bindings/generate; do not edit.
 *
 * Errors    A function returns a negative FscStatus if it fails, and fsc_last_error() has the
 *           message. Nothing unwinds or calls back into the program.
 * Handles   One that a function puts into `out` is the caller's, until its _free function. It is
 *           null after an error. Any thread may use a handle, but only one at a time.
 * Input     The library copies what it keeps. Text is UTF-8 and ends with a NUL. Bytes may be null
 *           if their length is 0; other pointers only where their function says so.
 * Output    Pass a struct with its sizeof, which the library checks against its own. FscBytes and
 *           FscText are lent: each function says for how long, and freeing the handle ends it.
 * Lists     Ask for index 0, 1, 2 and so on, until the status is FSC_STATUS_EMPTY.
 * Enums     Skip the tasks and events that you do not handle.
 */

#ifndef FRAME_SYNC_H
#define FRAME_SYNC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of the ABI that this header describes.
#define FSC_ABI_VERSION 2

// How many instances of the game the determinism checker uses at a time.
#define FSC_CHECK_GAMES 3

// Every slot of a Keep task is below this, and at most `fsc_config_set_max_rollback`.
#define FSC_SLOT_LIMIT 128

// What a call came to. Errors are negative. `fsc_last_error` has their message.
enum FscStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It was done.
    FSC_STATUS_OK = 0,
    // There is nothing to give: no more tasks or events, or no item at that index.
    FSC_STATUS_EMPTY = 1,
    // An error that has no code of its own.
    FSC_STATUS_OTHER = -1,
    // A required pointer is null.
    FSC_STATUS_NULL_POINTER = -2,
    // An argument or a setting is out of range, or text is not UTF-8.
    FSC_STATUS_INVALID_ARGUMENT = -3,
    // A buffer or a struct is too small.
    FSC_STATUS_SHORT_BUFFER = -4,
    // The call does not fit this client or its current task.
    FSC_STATUS_WRONG_STATE = -5,
    // The ticket cannot be used.
    FSC_STATUS_BAD_TICKET = -6,
    // The bytes are not a replay that this version can read.
    FSC_STATUS_BAD_REPLAY = -7,
    // Too much is waiting to be sent. Nothing was sent; try again later.
    FSC_STATUS_FULL = -8,
    // The command or message is larger than the limit.
    FSC_STATUS_TOO_LARGE = -9,
    // Only a player may send this.
    FSC_STATUS_NOT_A_PLAYER = -10,
    // The client is no longer in the match, or the room.
    FSC_STATUS_CLOSED = -11,
    // The relay turned the client away.
    FSC_STATUS_REFUSED = -12,
    // No relay would carry the match in time.
    FSC_STATUS_UNREACHABLE = -13,
    // The start of the match is no longer kept, and the game has no snapshots.
    FSC_STATUS_HISTORY_LOST = -14,
    // The operating system refused a socket, a thread or a file.
    FSC_STATUS_SYSTEM = -15,
    // The library was built without the feature that this needs.
    FSC_STATUS_UNSUPPORTED = -16,
    // A bug in the library. A client that returned this can only be freed.
    FSC_STATUS_PANIC = -17,
    // The command aims at a frame further ahead than the relay allows.
    FSC_STATUS_TOO_FAR = -18,
    // The saved game is damaged, or is not for this match or this build of the game.
    FSC_STATUS_BAD_SAVE = -19,
    // The text cannot be a room's code.
    FSC_STATUS_BAD_CODE = -20,
    // The room's relay has gone, and no other could bring the room back.
    FSC_STATUS_ROOM_LOST = -21,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscStatus FscStatus;
#else
typedef int32_t FscStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where a client stands with its match.
enum FscState
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_STATE_OTHER = 0,
    // Looking for the match.
    FSC_STATE_CONNECTING = 1,
    // Waiting for the start.
    FSC_STATE_LOBBY = 2,
    // In the match.
    FSC_STATE_PLAYING = 3,
    // Out of touch with the relay, and trying again by itself.
    FSC_STATE_RECONNECTING = 4,
    // Waiting for the history or a snapshot to build its state from.
    FSC_STATE_RESTORING = 5,
    // The match is over, and all of its steps have run.
    FSC_STATE_ENDED = 6,
    // It has given up its seat.
    FSC_STATE_LEFT = 7,
    // It has given up; an event says why.
    FSC_STATE_FAILED = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscState FscState;
#else
typedef int32_t FscState;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a client may do.
enum FscRole
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Not known until an open relay has let the client in.
    FSC_ROLE_OTHER = 0,
    // It plays in a seat.
    FSC_ROLE_PLAYER = 1,
    // It watches a match or a replay.
    FSC_ROLE_SPECTATOR = 2,
    // It runs the game without playing, and is believed over the players.
    FSC_ROLE_REFEREE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscRole FscRole;
#else
typedef int32_t FscRole;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Who may set a match's speed.
enum FscSpeedBy
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // No player.
    FSC_SPEED_BY_NOBODY = 0,
    // The lowest seat that has joined and not gone for good.
    FSC_SPEED_BY_HOST = 1,
    // Every player.
    FSC_SPEED_BY_ANYONE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscSpeedBy FscSpeedBy;
#else
typedef int32_t FscSpeedBy;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an event is about. Skip one whose kind you do not know.
enum FscEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    FSC_EVENT_KIND_OTHER = 0,
    // A relay has let the client in, for the first time.
    FSC_EVENT_KIND_CONNECTED = 1,
    // The connection has been silent for about a second.
    FSC_EVENT_KIND_INTERRUPTED = 2,
    // The interruption is over.
    FSC_EVENT_KIND_RESTORED = 3,
    // The match goes on with another relay, or with the same one restarted.
    FSC_EVENT_KIND_MOVED = 4,
    // The match went on without some frames that this client had, so its state is built anew.
    FSC_EVENT_KIND_REWOUND = 5,
    // A command's outcome. Each command gets one, in the order of sending.
    FSC_EVENT_KIND_COMMAND = 6,
    // The players' checksums differ. A client that is named as diverged repairs itself.
    FSC_EVENT_KIND_VERDICT = 7,
    // This client's diverged state has been replaced.
    FSC_EVENT_KIND_REPAIRED = 8,
    // A snapshot failed the agreed checksum, and another donor is asked.
    FSC_EVENT_KIND_SNAPSHOT_REJECTED = 9,
    // A message outside the frames.
    FSC_EVENT_KIND_SIDE = 10,
    // The match allows no pause, or this seat has used up its own.
    FSC_EVENT_KIND_PAUSE_DENIED = 11,
    // A file about a desync has been written: a `.state` as the game saved it, or a `.desync`.
    FSC_EVENT_KIND_DUMPED = 12,
    // The recording has stopped, or a dump was not written. The match goes on.
    FSC_EVENT_KIND_WRITE_FAILED = 13,
    // The state differs from the one that the replay recorded. Playback goes on.
    FSC_EVENT_KIND_REPLAY_DIVERGED = 14,
    // The match is over, and all of its steps have run.
    FSC_EVENT_KIND_ENDED = 15,
    // The client has given up.
    FSC_EVENT_KIND_FAILED = 16,
    // The game has executed every command that its seat gave before this client took it.
    FSC_EVENT_KIND_HISTORY_KNOWN = 17,
    // This seat may not set the match's speed.
    FSC_EVENT_KIND_SPEED_DENIED = 18,
    // The game has been saved, as was asked.
    FSC_EVENT_KIND_SAVED = 19,
    // It could not be saved, because its state is too large.
    FSC_EVENT_KIND_SAVE_FAILED = 20,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscEventKind FscEventKind;
#else
typedef int32_t FscEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What became of a command.
enum FscCommandOutcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_COMMAND_OUTCOME_OTHER = 0,
    // Every client executes it.
    FSC_COMMAND_OUTCOME_EXECUTED = 1,
    // It missed the frame that it aimed at, or the end of the match. Nobody executes it.
    FSC_COMMAND_OUTCOME_DISCARDED = 2,
    // The client lost the match before it could find out.
    FSC_COMMAND_OUTCOME_UNKNOWN = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscCommandOutcome FscCommandOutcome;
#else
typedef int32_t FscCommandOutcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What the relay made of checksums that differ.
enum FscVerdictKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_VERDICT_KIND_OTHER = 0,
    // The seats named are wrong, and repair themselves.
    FSC_VERDICT_KIND_DIVERGED = 1,
    // No checksum has a majority. The match plays on.
    FSC_VERDICT_KIND_DISPUTED = 2,
    // Too few checksums came in time to tell who is right.
    FSC_VERDICT_KIND_INCONCLUSIVE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscVerdictKind FscVerdictKind;
#else
typedef int32_t FscVerdictKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a match ended.
enum FscEndReason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_END_REASON_OTHER = 0,
    // The players reported their results.
    FSC_END_REASON_FINISHED = 1,
    // No player was left.
    FSC_END_REASON_ABANDONED = 2,
    // Too few seats were ready in time.
    FSC_END_REASON_LOAD_TIMEOUT = 3,
    // It reached the relay's longest duration.
    FSC_END_REASON_TOO_LONG = 4,
    // An operator ended it, or the relay shut down.
    FSC_END_REASON_STOPPED = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscEndReason FscEndReason;
#else
typedef int32_t FscEndReason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How far the players agree about the result.
enum FscOutcomeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, as when the relay was lost before it said.
    FSC_OUTCOME_KIND_OTHER = 0,
    // The referee, or a majority, reported one result.
    FSC_OUTCOME_KIND_AGREED = 1,
    // No result has a majority.
    FSC_OUTCOME_KIND_DISPUTED = 2,
    // Too few players reported one.
    FSC_OUTCOME_KIND_ABANDONED = 3,
    // The match may have gone on at another relay; this says nothing of how it came out.
    FSC_OUTCOME_KIND_UNKNOWN = 4,
    // Those who stayed reported one result, and the others were gone.
    FSC_OUTCOME_KIND_FORFEIT = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscOutcomeKind FscOutcomeKind;
#else
typedef int32_t FscOutcomeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a relay turned a client away.
enum FscRefusalKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_REFUSAL_KIND_OTHER = 0,
    // The ticket's claims are missing or out of range.
    FSC_REFUSAL_KIND_BAD_TICKET = 1,
    // The ticket was signed with another secret.
    FSC_REFUSAL_KIND_WRONG_KEY = 2,
    // The ticket has expired.
    FSC_REFUSAL_KIND_EXPIRED = 3,
    // The ticket is not valid yet.
    FSC_REFUSAL_KIND_NOT_YET_VALID = 4,
    // The ticket disagrees with the others of its match.
    FSC_REFUSAL_KIND_MISMATCH = 5,
    // Client and relay share no protocol version.
    FSC_REFUSAL_KIND_VERSION = 6,
    // The relay or the match has no room.
    FSC_REFUSAL_KIND_FULL = 7,
    // The relay is shutting down.
    FSC_REFUSAL_KIND_DRAINING = 8,
    // The match has ended.
    FSC_REFUSAL_KIND_ENDED = 9,
    // Another client took the seat with the same ticket.
    FSC_REFUSAL_KIND_REPLACED = 10,
    // The seat was removed.
    FSC_REFUSAL_KIND_REMOVED = 11,
    // The seat has left.
    FSC_REFUSAL_KIND_LEFT = 12,
    // A limit of the relay was passed.
    FSC_REFUSAL_KIND_LIMIT = 13,
    // The client broke the protocol.
    FSC_REFUSAL_KIND_PROTOCOL = 14,
    // The client's log does not carry this relay's seal.
    FSC_REFUSAL_KIND_FORGED = 15,
    // No room has that code, or the room has closed.
    FSC_REFUSAL_KIND_NO_ROOM = 16,
    // The room's match has started, so a newcomer can only watch.
    FSC_REFUSAL_KIND_STARTED = 17,
    // The room does not allow it: it is locked, or only its host may, or not everybody is ready.
    FSC_REFUSAL_KIND_DENIED = 18,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscRefusalKind FscRefusalKind;
#else
typedef int32_t FscRefusalKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How much is logged. Each level includes those before it.
enum FscLogLevel
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    FSC_LOG_LEVEL_OFF = 0,
    // Faults.
    FSC_LOG_LEVEL_ERROR = 1,
    // What may need attention.
    FSC_LOG_LEVEL_WARN = 2,
    // Milestones, such as a connection.
    FSC_LOG_LEVEL_INFO = 3,
    // Details.
    FSC_LOG_LEVEL_DEBUG = 4,
    // Every packet.
    FSC_LOG_LEVEL_TRACE = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscLogLevel FscLogLevel;
#else
typedef int32_t FscLogLevel;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a path is doing.
enum FscPathState
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It has not answered yet, or has stopped.
    FSC_PATH_STATE_DOWN = 0,
    // It works, and carries only what shows that.
    FSC_PATH_STATE_STANDBY = 1,
    // It carries the match.
    FSC_PATH_STATE_ACTIVE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscPathState FscPathState;
#else
typedef int32_t FscPathState;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What takes a path's datagrams across the network.
enum FscCarrier
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // There is no link.
    FSC_CARRIER_NONE = 0,
    // UDP itself.
    FSC_CARRIER_UDP = 1,
    // A WebSocket, since UDP gets no answer. Each lost packet holds up the frames behind it.
    FSC_CARRIER_WEB_SOCKET = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscCarrier FscCarrier;
#else
typedef int32_t FscCarrier;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a check of a replay has found.
enum FscFindingKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // A fault that has no kind of its own.
    FSC_FINDING_KIND_OTHER = 0,
    // No fault.
    FSC_FINDING_KIND_PASSED = 1,
    // Two instances that ran the same steps differ.
    FSC_FINDING_KIND_RUNS = 2,
    // A state that was saved and loaded differs from the original.
    FSC_FINDING_KIND_RESTORE = 3,
    // A predicted step changed the state in another way than the confirmed one.
    FSC_FINDING_KIND_PREDICTED = 4,
    // The game could not load what it had saved, or the saved game that the match starts from.
    FSC_FINDING_KIND_LOAD = 5,
    // An instance that was started again differs from a new one.
    FSC_FINDING_KIND_RESTART = 6,
    // Nothing could be compared: the game has no checksum, or the replay no frames.
    FSC_FINDING_KIND_UNCHECKED = 7,
    // Steps that were run again after a rollback gave another state.
    FSC_FINDING_KIND_ROLLBACK = 8,
    // Verifying: the file is cut or damaged.
    FSC_FINDING_KIND_FLAWED = 9,
    // Verifying: the recording stops before the end of the match.
    FSC_FINDING_KIND_UNFINISHED = 10,
    // Verifying: the recording has what no match can.
    FSC_FINDING_KIND_FORGED = 11,
    // Verifying: the state differs from the recorded one.
    FSC_FINDING_KIND_CHECKSUM = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscFindingKind FscFindingKind;
#else
typedef int32_t FscFindingKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What to do about an effect. Each Play is followed by one Confirm or one Cancel.
enum FscEffectKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    FSC_EFFECT_KIND_OTHER = 0,
    // It has happened, as far as is known: play it now.
    FSC_EFFECT_KIND_PLAY = 1,
    // It did not happen after all: stop it, if it is still playing.
    FSC_EFFECT_KIND_CANCEL = 2,
    // It has happened for every player.
    FSC_EFFECT_KIND_CONFIRM = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscEffectKind FscEffectKind;
#else
typedef int32_t FscEffectKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a room's event is about. Skip one whose kind you do not know.
enum FscRoomEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    FSC_ROOM_EVENT_KIND_OTHER = 0,
    // The player is in the room, whose code and members can now be read.
    FSC_ROOM_EVENT_KIND_ENTERED = 1,
    // Someone else has come.
    FSC_ROOM_EVENT_KIND_JOINED = 2,
    // Someone has left, was removed, or was away for too long.
    FSC_ROOM_EVENT_KIND_LEFT = 3,
    // The state, a member, the host or the parameters have changed.
    FSC_ROOM_EVENT_KIND_CHANGED = 4,
    // A line of chat, the player's own included.
    FSC_ROOM_EVENT_KIND_CHAT = 5,
    // A match has started, and the text is the ticket to join it with.
    FSC_ROOM_EVENT_KIND_STARTED = 6,
    // Something that the player asked for was not done.
    FSC_ROOM_EVENT_KIND_DENIED = 7,
    // The player was not let in, or is out of the room. A match that is running goes on.
    FSC_ROOM_EVENT_KIND_FAILED = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscRoomEventKind FscRoomEventKind;
#else
typedef int32_t FscRoomEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a room stands.
enum FscRoomState
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_ROOM_STATE_OTHER = 0,
    // No relay has let the player in yet.
    FSC_ROOM_STATE_CONNECTING = 1,
    // No match is running.
    FSC_ROOM_STATE_WAITING = 2,
    // Its match is running.
    FSC_ROOM_STATE_PLAYING = 3,
    // The relay is out of reach. What is asked for meanwhile is done afterwards.
    FSC_ROOM_STATE_RECONNECTING = 4,
    // The player is out of it for good; an event says why.
    FSC_ROOM_STATE_CLOSED = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscRoomState FscRoomState;
#else
typedef int32_t FscRoomState;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a seat is doing, as the relay sees it.
enum FscSeatState
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_SEAT_STATE_OTHER = 0,
    // Nobody has taken it.
    FSC_SEAT_STATE_FREE = 1,
    // Connected, and not ready.
    FSC_SEAT_STATE_LOADING = 2,
    // Waiting for the start.
    FSC_SEAT_STATE_READY = 3,
    // In the match.
    FSC_SEAT_STATE_PLAYING = 4,
    // In the match, but unheard for over two seconds.
    FSC_SEAT_STATE_SILENT = 5,
    // Being repaired after a desync.
    FSC_SEAT_STATE_REPAIRING = 6,
    // Without a connection, and free to return.
    FSC_SEAT_STATE_DROPPED = 7,
    // It left, or was removed.
    FSC_SEAT_STATE_GONE = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscSeatState FscSeatState;
#else
typedef int32_t FscSeatState;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a task asks of the game. Skip one whose kind you do not know.
enum FscTaskKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    FSC_TASK_KIND_OTHER = 0,
    // Build the initial state, leaving nothing of an earlier one. See `fsc_task_player` and
    // `fsc_task_match`.
    FSC_TASK_KIND_START = 1,
    // Run one step. See `fsc_task_event`, `fsc_task_command`, `fsc_task_held` and `fsc_task_input`.
    FSC_TASK_KIND_STEP = 2,
    // Hash the state, if the game can. Answer with `fsc_task_set_checksum`.
    FSC_TASK_KIND_CHECKSUM = 3,
    // Write out the state. Answer with `fsc_task_save`.
    FSC_TASK_KIND_SAVE = 4,
    // Replace the state. Answer with `fsc_task_set_loaded`.
    FSC_TASK_KIND_LOAD = 5,
    // Give each local player's input for `frame`, with `fsc_task_push_input`. This and the kinds
    // below come only after `fsc_client_set_rollback`.
    FSC_TASK_KIND_INPUT = 6,
    // Copy the state into `slot`.
    FSC_TASK_KIND_KEEP = 7,
    // Replace the state with the copy in `slot`.
    FSC_TASK_KIND_RESTORE = 8,
    // The predicted steps from `step` on are void. A game may ignore this.
    FSC_TASK_KIND_UNDO = 9,
    // `step` is final, as it was last run. A game may ignore this.
    FSC_TASK_KIND_CONFIRM = 10,
    // Give the state as JSON, if the game can. Answer with `fsc_task_set_description`.
    FSC_TASK_KIND_DESCRIBE = 11,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscTaskKind FscTaskKind;
#else
typedef int32_t FscTaskKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happens in a step besides commands. Skip a kind that you do not know.
enum FscStepEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    FSC_STEP_EVENT_KIND_OTHER = 0,
    // A player took a free seat after the start.
    FSC_STEP_EVENT_KIND_JOINED = 1,
    // A player lost its connection, and may return.
    FSC_STEP_EVENT_KIND_DROPPED = 2,
    // A dropped player is back.
    FSC_STEP_EVENT_KIND_RETURNED = 3,
    // A player left for good.
    FSC_STEP_EVENT_KIND_LEFT = 4,
    // The relay took a player out for good.
    FSC_STEP_EVENT_KIND_REMOVED = 5,
    // This is the last step before a pause, which the seat asked for.
    FSC_STEP_EVENT_KIND_PAUSED = 6,
    // This is the first step after a pause.
    FSC_STEP_EVENT_KIND_RESUMED = 7,
    // This is the last step of the match.
    FSC_STEP_EVENT_KIND_ENDED = 8,
    // Comes just before Resumed if the pause had its longest time, and no player ended it.
    FSC_STEP_EVENT_KIND_PAUSE_EXPIRED = 9,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscStepEventKind FscStepEventKind;
#else
typedef int32_t FscStepEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why the relay took a player out.
enum FscRemovalReason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // None, or one that has no value of its own.
    FSC_REMOVAL_REASON_OTHER = 0,
    // Its state diverged again after every repair.
    FSC_REMOVAL_REASON_KEPT_DIVERGING = 1,
    // An operator kicked it.
    FSC_REMOVAL_REASON_KICKED = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FscRemovalReason FscRemovalReason;
#else
typedef int32_t FscRemovalReason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Keeps a list of the games on the local network.
typedef struct FscBrowser FscBrowser;

// One participant in one match: a player, a spectator, a referee, or the viewer of a replay.
typedef struct FscClient FscClient;

// A client's settings. A client copies them when it is made, and checks them then.
typedef struct FscConfig FscConfig;

// An open relay inside this process, announced on the local network.
typedef struct FscHost FscHost;

// The parameters of an offline match, or of a room's. Other matches have theirs in
// the ticket. A client copies them when it is made, and checks them then.
typedef struct FscParams FscParams;

// A recorded match.
typedef struct FscReplay FscReplay;

// One player's place in a room, where friends meet by a code and are given their tickets. What is
// asked of it is done once and in order, or is denied by an event. Keep it while its match is played.
typedef struct FscRoom FscRoom;

// Where a game's rooms are, and who the player is. A room copies it when it is entered, and checks
// it then.
typedef struct FscRoomConfig FscRoomConfig;

// A saved game.
typedef struct FscSavedGame FscSavedGame;

// Where a client stands.
typedef struct {
    // Its state.
    FscState state;
    // What it may do.
    FscRole role;
    // Its seat, if it is a player.
    uint32_t seat;
    // An estimate of the frame that the relay had closed last, at the last update.
    uint32_t relay_frame;
    // An estimate of the frame in which a command sent just after the last update runs.
    uint32_t landing_frame;
    // Whether those two estimates exist; they do not before the start.
    bool has_frames;
    // Whether it has ended, left or failed, so that the game can stop updating.
    bool over;
} FscStanding;

// UTF-8 text that the library lends. `data` is never null, and ends with a NUL.
typedef struct {
    // The first byte.
    const char *data;
    // How many bytes there are, without the final NUL.
    size_t len;
} FscText;

// What every client of a match agrees on.
typedef struct {
    // The match's id.
    FscText id;
    // The game's version; empty if none was given.
    FscText build;
    // Text that only the game reads, such as the map.
    FscText data;
    // How many seats it has.
    uint32_t seats;
    // The time between server frames, rounded down if `tick_hz` gives it.
    uint32_t tick_ms;
    // The steps that one frame makes.
    uint32_t multiple;
    // The frames from one checksum to the next.
    uint32_t checksum_frames;
    // How long frames are held back from spectators.
    uint32_t spectator_delay_ms;
    // The longest pause; 0 if there are none.
    uint32_t max_pause_ms;
    // How often each seat may pause.
    uint32_t pauses;
    // How long the start waits for seats that are not ready.
    uint32_t load_timeout_ms;
    // The fewest ready seats with which it may start.
    uint32_t min_seats;
    // Whether it starts only on `fsc_client_begin`.
    bool host_starts;
    // The server frames in a second, or 0 if that is no whole number.
    uint32_t tick_hz;
    // Who may change its speed.
    FscSpeedBy speed_by;
    // The percent of normal speed down to which it follows its slowest machine; 0 if it does not.
    uint32_t slow_down_to;
    // The id of the saved game that it goes on from; empty if there is none.
    FscText save;
} FscMatch;

// A set of seats. See `fsc_seats_contain` and `fsc_seats_add`.
typedef struct {
    // Bit n stands for seat n.
    uint64_t low;
    // Bit n stands for seat 64 + n.
    uint64_t high;
} FscSeats;

// Bytes that the library lends. `data` is never null.
typedef struct {
    // The first byte. It has no particular alignment.
    const uint8_t *data;
    // How many there are.
    size_t len;
} FscBytes;

// News for the game's UI. It must not steer the simulation, since each client learns it at another
// moment. Fields that are not for its kind are zero or empty.
typedef struct {
    // Command: its id.
    uint64_t command;
    // Verdict: the seats named. Ended: those that reported another result than the agreed one.
    FscSeats seats;
    // Side: the message. Ended: the agreed result. Saved: the contents of the saved game's file.
    FscBytes data;
    // Connected, Moved: the relay. Saved: its id. Verdict, WriteFailed, SaveFailed, Ended, Failed:
    // a sentence in English.
    FscText text;
    // Dumped, WriteFailed: the file.
    FscText path;
    // What it is about.
    FscEventKind kind;
    // Command, if executed; Verdict; Repaired, if from a snapshot; Dumped; ReplayDiverged.
    uint32_t frame;
    // Side: the sender, unless it is the referee.
    uint32_t seat;
    // Command: what became of it.
    FscCommandOutcome command_outcome;
    // Verdict: the finding.
    FscVerdictKind verdict;
    // Ended: why.
    FscEndReason end_reason;
    // Ended: how far the players agree about the result.
    FscOutcomeKind outcome;
    // Failed: why.
    FscStatus error;
    // Failed: why the relay refused, if it did.
    FscRefusalKind refusal;
    // Whether `frame` is set.
    bool has_frame;
    // Whether `seat` is set.
    bool has_seat;
    // Ended: whether checksums were disputed during the match.
    bool flagged;
} FscEvent;

// A game that a host announces. Anyone on the network can write its texts.
typedef struct {
    // Tells hosts of one name apart, and stays the same while the host runs.
    FscText id;
    // The name to show.
    FscText name;
    // What the host adds, such as the map.
    FscText info;
    // The `relay` to give to `fsc_client_join_open`.
    FscText address;
} FscLanGame;

// A line of the log.
typedef struct {
    // When it was logged, in milliseconds since 1970.
    uint64_t unix_ms;
    // What it says.
    FscText text;
    // Its level.
    FscLogLevel level;
} FscLogLine;

// How a path is doing, and all that it has carried since the client was made.
typedef struct {
    // UDP payload sent. IP and UDP add 28 bytes to each packet, or 48 with IPv6.
    uint64_t bytes_sent;
    // UDP payload received.
    uint64_t bytes_received;
    // Datagrams sent.
    uint64_t packets_sent;
    // Datagrams received.
    uint64_t packets_received;
    // What it is doing.
    FscPathState state;
    // The smoothed round trip.
    float rtt_ms;
    // The share of the relay's recent packets that were lost, from 0 to 1.
    float loss_in;
    // The same for this client's packets.
    float loss_out;
    // What carries it.
    FscCarrier carrier;
} FscPathStats;

// What a replay holds.
typedef struct {
    // The recorded result.
    FscBytes result;
    // Where and how the file is cut or damaged; empty if it is whole. It plays up to there.
    FscText flaw;
    // How many frames it has.
    uint32_t frame_count;
    // Why the match ended.
    FscEndReason end_reason;
    // Whether the recording reaches the end of the match.
    bool ended;
    // Whether `result` is set.
    bool has_result;
} FscReplayInfo;

// What a check of a replay has found, and where.
typedef struct {
    // From the determinism checker: the step after which the state differed.
    uint64_t step;
    // The same in English, with what to look for. It is empty if the game has passed.
    FscText text;
    // What it is.
    FscFindingKind kind;
    // The server frame, for the kinds that have one.
    uint32_t frame;
} FscFinding;

// News of something that a step emitted.
typedef struct {
    // What `fsc_task_emit` was given.
    uint64_t id;
    // What to do.
    FscEffectKind kind;
} FscEffect;

// Something that happened in a room. Fields that are not for its kind are zero or empty.
typedef struct {
    // Chat: the line. Started: the ticket. Denied, Failed: a sentence in English.
    FscText text;
    // Joined, Left, Chat: that member's label.
    FscText label;
    // What it is about.
    FscRoomEventKind kind;
    // Joined, Left, Chat: that member's id.
    uint32_t member;
    // Failed: why.
    FscStatus error;
    // Denied, Failed: why the relay refused, if it did.
    FscRefusalKind refusal;
} FscRoomEvent;

// Where a player stands with a room.
typedef struct {
    // The code by which others join; empty until the player is in.
    FscText code;
    // Its state.
    FscRoomState state;
    // The player's own id.
    uint32_t me;
    // Whether the player is the host.
    bool is_host;
    // Whether, besides, all other players are there, ready and enough.
    bool can_start;
    // Whether the host keeps newcomers out.
    bool is_locked;
} FscRoomStanding;

// One member of a room.
typedef struct {
    // The name that they chose. Others may have the same. Show it as plain text.
    FscText label;
    // Their own bytes, which may be anything.
    FscBytes data;
    // Who it is.
    uint32_t id;
    // Their seat, or -1 for one who watches.
    int32_t seat;
    // Whether they are the host.
    bool is_host;
    // Whether they are ready for the next match.
    bool is_ready;
    // Whether they have lost their link. Their place is kept for a while.
    bool is_away;
} FscMember;

// What a saved game holds.
typedef struct {
    // The steps that had been run. The first step of a later match has this number.
    uint64_t steps;
    // The seats that had joined and not gone for good.
    FscSeats seats;
    // What the tickets of a later match name it by, in their claim `save`.
    FscText id;
    // The parameters of the match that was saved.
    FscMatch saved_match;
} FscSavedGameInfo;

// A command of this client that no confirmed step has run yet.
typedef struct {
    // The id that sending it gave.
    uint64_t id;
    // What was sent.
    FscBytes payload;
} FscUnconfirmed;

// What an update did.
typedef struct {
    // The confirmed steps that it ran: 0 while buffering, 1 at normal speed, more to catch up.
    uint32_t steps;
    // The predicted steps that it ran.
    uint32_t predicted_steps;
    // The server frame of the last confirmed step.
    uint32_t frame;
    // Where to draw between the state before the last step (0) and the state after it (1).
    float alpha;
    // How far a rejoin, a repair, a seek or a long backlog has got, from 0 to 1.
    float catch_up;
    // Whether `frame` is set. If not, the game has no state to draw.
    bool has_frame;
    // Whether `catch_up` is set.
    bool catching_up;
    // Whether the next step is overdue, other than in a pause.
    bool stalled;
    // The predicted steps that it undid: the depth of its rollback.
    uint32_t undone_steps;
    // Whether this machine takes too long over its steps for the match's chosen speed.
    bool too_slow;
} FscProgress;

// How the match has run on this client. The link's figures are zero without a connection.
typedef struct {
    // Confirmed steps run.
    uint64_t steps;
    // Updates while the match was running.
    uint64_t updates;
    // Those of them that were stalled.
    uint64_t stalled_updates;
    // Runs of stalled updates.
    uint64_t stalls;
    // Link: UDP payload sent.
    uint64_t bytes_sent;
    // Link: UDP payload received.
    uint64_t bytes_received;
    // Link: datagrams sent.
    uint64_t packets_sent;
    // Link: datagrams received.
    uint64_t packets_received;
    // Link: the smoothed round trip.
    float rtt_ms;
    // Link: the mean deviation of the round trip.
    float jitter_ms;
    // Link: the share of the relay's recent packets that were lost, from 0 to 1.
    float loss_in;
    // Link: the same for this client's packets.
    float loss_out;
    // Link: the time since the relay was last heard.
    float silence_ms;
    // The time from the latest frame's arrival to its first step.
    float wait_ms;
    // The mean of that time.
    float mean_wait_ms;
    // How long the buffer means to hold a frame of typical delay.
    float depth_ms;
    // How far the predicted state is ahead of the confirmed one.
    float lead_ms;
    // The speed of play: 0 is waiting for a frame, 1 is normal, and more is catching up.
    float speed_up;
    // Frames that have arrived and not begun.
    uint32_t queued_frames;
    // Whether the link's figures are set.
    bool has_link;
    // How long before its frame closed the relay had the latest input; 0 if that was late.
    float input_margin_ms;
    // How often the relay has reported an input as too late for its frame.
    uint64_t late_inputs;
    // Updates that undid predicted steps.
    uint64_t rollbacks;
    // The steps that they undid.
    uint64_t undone_steps;
    // Link: what carries the match.
    FscCarrier carrier;
} FscStats;

// One seat's connection, as the relay tells every client once a second.
typedef struct {
    // The seat.
    uint32_t seat;
    // What it is doing.
    FscSeatState state;
    // Its round trip to the relay.
    uint32_t ping_ms;
    // The share of its packets that are lost, in the worse direction, from 0 to 100.
    uint32_t loss_percent;
    // How many frames its game is behind the relay.
    uint32_t lag_frames;
    // Whether its machine cannot run the game at the speed that was chosen.
    bool slow;
} FscSeatLink;

// A match's speed and pause, for the game's UI. It must not steer the simulation.
typedef struct {
    // How fast frames come, in percent of normal speed.
    uint32_t speed;
    // What the players have set. It is more while the match follows a slow machine.
    uint32_t chosen_speed;
    // Who paused the match.
    uint32_t paused_by;
    // When the pause ends by itself, to the second.
    uint32_t pause_left_ms;
    // How often this seat may still pause.
    uint32_t pauses_left;
    // Whether the match is paused.
    bool paused;
    // Whether `paused_by` is set.
    bool has_paused_by;
    // Whether `pause_left_ms` is set, as it is in a pause for a player or a referee on a relay.
    bool has_pause_left;
    // Whether `pauses_left` is set, as it is for a player on a relay.
    bool has_pauses_left;
} FscTempo;

// One thing for the game to do. Fields that are not for its kind are zero or empty.
typedef struct {
    // Start: the match's random seed.
    uint64_t seed;
    // Step, Undo and Confirm: its number, from 0.
    uint64_t step;
    // Start: the seats that start. Step: those that have joined, and have not dropped or gone.
    FscSeats present;
    // Load: what a game saved. It may come from another player, so check it.
    FscBytes state;
    // Start: how many players there are.
    size_t player_count;
    // Step: how many events there are.
    size_t event_count;
    // Step: how many commands there are.
    size_t command_count;
    // What to do.
    FscTaskKind kind;
    // Step: the server frame that it belongs to. Input: the frame that the input counts in.
    uint32_t frame;
    // Step: whether it is a guess. It must change the state as a confirmed step would. In a game
    // without rollback it is run again, and sounds and results should wait for that.
    bool predicted;
    // Step: whether one of this number was confirmed before a repair, so that its sounds were played.
    bool repeated;
    // Keep and Restore: which copy, from 0.
    uint32_t slot;
    // Step: how many inputs there are.
    size_t input_count;
    // Which instance of the game it is for. It is 0, except under the determinism checker.
    uint32_t game;
    // Start, under the determinism checker: whether that instance must first be made anew.
    bool new_game;
} FscTask;

// A player who is there at the start.
typedef struct {
    // Its start data.
    FscBytes data;
    // Its seat.
    uint32_t seat;
} FscPlayer;

// Something other than a command that every client sees at the same step.
typedef struct {
    // Joined: the player's start data.
    FscBytes data;
    // What happens.
    FscStepEventKind kind;
    // Whom it is about, for every kind but Resumed, PauseExpired and Ended.
    uint32_t seat;
    // Removed: why.
    FscRemovalReason removal_reason;
    // Ended: why.
    FscEndReason end_reason;
} FscStepEvent;

// A player's command, as every client executes it.
typedef struct {
    // What was sent. Nobody has checked it: ignore one that is malformed or breaks the rules.
    FscBytes payload;
    // Who sent it. The relay vouches for this.
    uint32_t seat;
} FscCommand;

// One player's input in a step.
typedef struct {
    // What the player gave. Nobody has checked it.
    FscBytes bytes;
    // Its seat, which stands for its machine.
    uint32_t seat;
    // Which of the players on that machine it is, from 0 to 7.
    uint32_t player;
    // Whether it is a guess at another machine's input. The state must not depend on this.
    bool predicted;
} FscInput;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library's ABI. It must equal the `FSC_ABI_VERSION` that the program was
// compiled with.
uint32_t fsc_abi_version(void);

// Joins the match that `ticket` names, or rejoins it. This returns at once, and a thread keeps
// the connection going. `config` may be null. Free the client with `fsc_client_free`.
FscStatus fsc_client_join(const char *ticket, const FscConfig *config, FscClient **out);

// Joins a room on an open relay ("host:port"), such as a LAN host. The id in `params` names the
// room, and the first player's `params` are the match's. The name `player` gives no seat: to come
// back, keep `fsc_client_ticket` and give it to `fsc_client_join`. `config` may be null.
FscStatus fsc_client_join_open(const char *relay,
                               const FscParams *params,
                               const char *player,
                               const FscConfig *config,
                               FscClient **out);

// Plays a match with no relay, in seat 0. `config` may be null.
FscStatus fsc_client_offline(const FscParams *params, const FscConfig *config, FscClient **out);

// Ends the client's threads and frees it. Its seat is kept for a rejoin, unless
// `fsc_client_leave` came first. What was sent, reported or left is delivered first: this waits
// while that makes progress, and gives up after 3 s without any.
// Null is allowed.
void fsc_client_free(FscClient *client);

// Tells where the client stands.
FscStatus fsc_client_standing(FscClient *client, FscStanding *out, size_t size);

// Gives the match's parameters, whose texts last until the next call of this function. It returns
// `FSC_STATUS_EMPTY` until an open relay has let the client in.
FscStatus fsc_client_match(FscClient *client, FscMatch *out, size_t size);

// Copies the ticket with which a restarted app can rejoin, and a NUL. `len` gets the bytes needed,
// the NUL included, even if they do not fit. It returns `FSC_STATUS_EMPTY` if there is no ticket.
FscStatus fsc_client_ticket(FscClient *client, char *buffer, size_t capacity, size_t *len);

// Makes an offline client act for another seat, for players who share a screen. The seat joins
// with `fsc_client_ready`.
FscStatus fsc_client_switch_seat(FscClient *client, uint32_t seat);

// Makes the default settings, which suit most games. Free them with `fsc_config_free`.
FscStatus fsc_config_new(FscConfig **out);

// Frees settings. Null is allowed.
void fsc_config_free(FscConfig *config);

// Makes the client ready at once with this start data, such as a loadout, of up to 4 KiB. By
// default it is ready at once with none.
FscStatus fsc_config_set_start_data(FscConfig *config, const uint8_t *data, size_t len);

// States the game's own version. The client is refused if its ticket names another. Where tickets
// name none, the build of more than half of the seats is the match's.
FscStatus fsc_config_set_build(FscConfig *config, const char *build);

// Keeps the client loading until `fsc_client_ready`, which then gives the start data.
FscStatus fsc_config_set_manual_ready(FscConfig *config);

// Sets the input delay; see `fsc_client_set_input_delay`. It is 0 by default.
FscStatus fsc_config_set_input_delay(FscConfig *config, uint8_t frames);

// Sets the most steps that may be guesses, past which the game waits. The default is what fits
// into 600 ms and two ticks.
FscStatus fsc_config_set_max_rollback(FscConfig *config, uint8_t steps);

// Turns prediction on or off; see `fsc_client_set_prediction`. By default only a game with rollback
// has it.
FscStatus fsc_config_set_prediction(FscConfig *config, bool on);

// Holds back this many server frames to hide jitter. By default the buffer adapts to the link.
FscStatus fsc_config_set_fixed_buffer(FscConfig *config, uint8_t frames);

// Sets how long one update may spend on catching up: 8,000 microseconds by default.
FscStatus fsc_config_set_time_budget(FscConfig *config, uint32_t us);

// Lets acks wait about 200 ms for data to ride on, which suits Wi-Fi, instead of about 100 ms.
FscStatus fsc_config_set_wifi_acks(FscConfig *config, bool on);

// Sets how long the first attempt waits for a relay: 10 s by default.
FscStatus fsc_config_set_connect_timeout(FscConfig *config, uint32_t ms);

// Sets how long the client looks for a match that it has lost: 10 minutes by default.
FscStatus fsc_config_set_rejoin_timeout(FscConfig *config, uint32_t ms);

// Sets the most bytes of frames that the client keeps: 72 MiB by default.
FscStatus fsc_config_set_max_history(FscConfig *config, size_t len);

// Sets the most bytes that a snapshot may decompress to: 64 MiB by default.
FscStatus fsc_config_set_max_state(FscConfig *config, size_t len);

// Records the match in this replay file, which is complete once the client has been freed.
FscStatus fsc_config_set_record(FscConfig *config, const char *path);

// Puts a snapshot into the recording about this often, so that its viewers can seek at once.
FscStatus fsc_config_set_record_snapshots(FscConfig *config, uint32_t ms);

// After a desync, writes the client's state into this directory, for `relay-server explain`. For that
// the game is saved and described at every checksum frame.
FscStatus fsc_config_set_dump_dir(FscConfig *config,
                                  const char *path);

// Sets the seed of an offline match, which is random by default.
FscStatus fsc_config_set_offline_seed(FscConfig *config, uint64_t seed);

// Puts the client behind a simulated link, to try a game on a bad network: "lan", "wifi", "lte",
// "bad", "far", "burst", "narrow", "spells", "bloated", "shuffled", "policed" or "trace:PATH".
// "A+B" gives it two paths. It needs the feature `sim`.
FscStatus fsc_config_set_link(FscConfig *config, const char *link, uint64_t seed);

// Gives the next event, or returns `FSC_STATUS_EMPTY`. What it lends lasts until the next call of
// this function. Unread events are kept up to a limit, so a game need not ask.
FscStatus fsc_client_poll_event(FscClient *client, FscEvent *out, size_t size);

// Starts looking for hosts that announce `game`, by mDNS. It needs the feature `lan`. Free the
// browser with `fsc_browser_free`.
FscStatus fsc_browser_new(const char *game, FscBrowser **out);

// Ends the browser's threads and frees it. Null is allowed.
void fsc_browser_free(FscBrowser *browser);

// Gives one of the games, which are sorted by name. The list and its texts stay as they are until
// index 0 is next asked for.
FscStatus fsc_browser_game(FscBrowser *browser, size_t index, FscLanGame *out, size_t size);

// Starts a relay that anyone on the network may join, and announces it to the browsers of `game`
// under `name`. Each text may have 200 bytes. A `port` of 0 stands for 7777, or any other if that
// is taken. It needs the feature `lan-host`. Free the host with `fsc_host_free`.
FscStatus fsc_host_start(const char *game,
                         const char *name,
                         const char *info,
                         uint16_t port,
                         FscHost **out);

// Stops the relay, which ends its matches, and frees it. Null is allowed.
void fsc_host_free(FscHost *host);

// Gives the address at which the host's own player joins. It lasts as long as the host.
FscStatus fsc_host_address(const FscHost *host, FscText *out);

// Changes the `info` that browsers see.
FscStatus fsc_host_set_info(FscHost *host, const char *info);

// Sets how much is logged, to an `FscLogLevel`; by default nothing is. The latest 1,024 lines wait
// for `fsc_log_poll`.
FscStatus fsc_log_set_level(int32_t level);

// Gives the oldest line of the log, or returns `FSC_STATUS_EMPTY`. Its text lasts until this
// thread's next call of this function.
FscStatus fsc_log_poll(FscLogLine *out, size_t size);

// Makes the parameters of a match of 1 to 128 seats. Free them with `fsc_params_free`.
FscStatus fsc_params_new(const char *id, uint32_t seats, FscParams **out);

// Frees parameters. Null is allowed.
void fsc_params_free(FscParams *params);

// Sets the time between server frames: 10 to 1,000 ms, 66 by default.
FscStatus fsc_params_set_tick(FscParams *params, uint32_t ms);

// Sets the time between server frames by their exact rate: 1 to 240 a second.
FscStatus fsc_params_set_tick_hz(FscParams *params, uint32_t hertz);

// Sets the steps that one frame makes: 1 to 64, 2 by default.
FscStatus fsc_params_set_multiple(FscParams *params, uint32_t multiple);

// Sets the game's version. Players with different ones cannot meet.
FscStatus fsc_params_set_build(FscParams *params, const char *build);

// Sets text that only the game reads, such as the map.
FscStatus fsc_params_set_data(FscParams *params, const char *data);

// Sets the time between checksums: 10 ms to a minute, 1 s by default.
FscStatus fsc_params_set_checksum_interval(FscParams *params, uint32_t ms);

// Sets how long frames are held back from spectators: up to an hour, 0 by default.
FscStatus fsc_params_set_spectator_delay(FscParams *params, uint32_t ms);

// Allows pauses of up to this long, an hour at most. By default there are none.
FscStatus fsc_params_set_max_pause(FscParams *params, uint32_t ms);

// Sets how often each seat may pause: 10 times by default.
FscStatus fsc_params_set_pauses(FscParams *params, uint32_t pauses);

// Sets how long the start waits for seats that are not ready: up to an hour, 60 s by default.
FscStatus fsc_params_set_load_timeout(FscParams *params, uint32_t ms);

// Sets the fewest ready seats with which the match may start. The default is more than half of
// them, or 1 in a room.
FscStatus fsc_params_set_min_seats(FscParams *params, uint32_t seats);

// Makes the match wait until its lowest ready seat calls `fsc_client_begin`.
FscStatus fsc_params_set_host_starts(FscParams *params, bool on);

// Sets who may change the match's speed, to an `FscSpeedBy`: nobody by default.
FscStatus fsc_params_set_speed_by(FscParams *params, int32_t who);

// Has the match follow its slowest machine, down to this percent of normal speed: 25 to 400. By
// default it waits for no one.
FscStatus fsc_params_set_slow_down_to(FscParams *params, uint32_t percent);

// Adds a way to the relay: up to four, the preferred one first. `via` is the name of an interface,
// an IP address of this device, "any" for the system's choice, or "none" for a path that
// `fsc_client_set_path` or `fsc_client_set_path_socket` names later. By default there is one, "any".
FscStatus fsc_config_add_path(FscConfig *config,
                              const char *via);

// Has a second path carry frames and commands at all times. By default it does so only while the
// first is in doubt.
FscStatus fsc_config_set_always_both_paths(FscConfig *config, bool on);

// Changes what the path of that index is; see `fsc_config_add_path`.
FscStatus fsc_client_set_path(FscClient *client, uint32_t index, const char *via);

// Has that path use a bound UDP socket that the game has tied to a network, as Android requires:
// a file descriptor, or a `SOCKET` on Windows. The client takes a duplicate and makes it
// non-blocking. The game closes its own, and does not read it.
FscStatus fsc_client_set_path_socket(FscClient *client, uint32_t index, size_t socket);

// Tells how the path of that index is doing. There are none without a relay.
FscStatus fsc_client_path_stats(FscClient *client, uint32_t index, FscPathStats *out, size_t size);

// Reads a replay from the contents of its file. Free it with `fsc_replay_free`.
FscStatus fsc_replay_read(const uint8_t *data, size_t len, FscReplay **out);

// Frees a replay. Clients that are playing it go on. Null is allowed.
void fsc_replay_free(FscReplay *replay);

// Tells what the replay holds. What it lends lasts as long as the replay.
FscStatus fsc_replay_info(const FscReplay *replay, FscReplayInfo *out, size_t size);

// Gives the parameters of the recorded match. Their texts last as long as the replay.
FscStatus fsc_replay_match(const FscReplay *replay, FscMatch *out, size_t size);

// Makes a client that plays a replay. `config` may be null.
FscStatus fsc_client_replay(const FscReplay *replay, const FscConfig *config, FscClient **out);

// Sets the speed of a replay: 1 is that of the match, and 0 stands still.
FscStatus fsc_client_set_speed(FscClient *client, double speed);

// Has the next updates bring a replay, even one that has ended, to the state after `frame`.
FscStatus fsc_client_seek(FscClient *client, uint32_t frame);

// Copies the replay of an offline match so far. `len` gets its length even if it does not fit, so
// a first call with a capacity of 0 tells how much room it needs.
FscStatus fsc_client_replay_bytes(FscClient *client, uint8_t *buffer, size_t capacity, size_t *len);

// Makes a client whose update plays `replay` on several instances of the game, and compares their
// checksums after every step. Do each task on the instance that `FscTask.game` names, and then ask
// `fsc_client_finding`. It waits for a second in between, so that a game that reads a clock is found.
FscStatus fsc_client_check_determinism(const FscReplay *replay,
                                       bool snapshots,
                                       bool rollback,
                                       FscClient **out);

// Makes a client whose update runs all of `replay` on one game, and compares the recorded checksums.
// Then ask `fsc_client_finding`, and compare the game's result with the one in `fsc_replay_info`.
FscStatus fsc_client_verify(const FscReplay *replay,
                            bool rollback,
                            FscClient **out);

// Tells what a check has found, once all its tasks are done. The text lasts until the next call.
FscStatus fsc_client_finding(FscClient *client, FscFinding *out, size_t size);

// Says that the game does the tasks Input, Keep and Restore. It is then predicted by default, and a
// step that was guessed right is not run again; a Confirm task says that it is final.
FscStatus fsc_client_set_rollback(FscClient *client, bool on);

// Has a predicted player's input count this many frames after the one that is shown, which makes
// rollbacks that much shorter.
FscStatus fsc_client_set_input_delay(FscClient *client, uint8_t frames);

// Input: gives the input of the next player on this machine, of up to 255 bytes. There may be 8.
FscStatus fsc_task_push_input(FscClient *client, const uint8_t *data, size_t len);

// Step: says that an effect, such as a sound, happens in this step, for a game with rollback. The
// same `id` counts as the same effect when the step is run again, even if it moves to another.
FscStatus fsc_task_emit(FscClient *client, uint64_t id);

// Gives the next thing to do about an effect. Call it after each update, until `FSC_STATUS_EMPTY`.
FscStatus fsc_client_poll_effect(FscClient *client, FscEffect *out, size_t size);

// Makes a room with this player as its host. `params` are those of its matches, but for their id and
// build. This returns at once. Free the room with `fsc_room_free`.
FscStatus fsc_room_create(const FscParams *params,
                          const FscRoomConfig *config,
                          FscRoom **out);

// Enters the room of this code, as the player typed it.
FscStatus fsc_room_join(const char *code, const FscRoomConfig *config, FscRoom **out);

// On an open relay, as on a LAN: enters this game's room with no code, or makes it.
FscStatus fsc_room_open(const FscParams *params, const FscRoomConfig *config, FscRoom **out);

// After a restart of the game: goes back to the room and the seat of a ticket, by its relays.
FscStatus fsc_room_rejoin(const char *ticket, const FscRoomConfig *config, FscRoom **out);

// Leaves the room, ends its thread and frees it. Null is allowed.
void fsc_room_free(FscRoom *room);

// Changes the name that the others see: up to 100 bytes.
FscStatus fsc_room_set_label(FscRoom *room, const char *label);

// Changes the player's own data: up to 256 bytes.
FscStatus fsc_room_set_data(FscRoom *room, const uint8_t *data, size_t len);

// Says whether the player is ready for the next match. Each start clears that. Call it after a match
// with either value, to tell the room that the player is back.
FscStatus fsc_room_set_ready(FscRoom *room,
                             bool ready);

// Between matches, moves to a free seat, or with -1 to those who watch.
FscStatus fsc_room_take_seat(FscRoom *room, int32_t seat);

// Sends everybody a line of up to 500 bytes.
FscStatus fsc_room_chat(FscRoom *room, const char *line);

// For the host: sets the parameters of the next match.
FscStatus fsc_room_set_params(FscRoom *room, const FscParams *params);

// For the host: has the next match go on from a saved game, with its parameters. Give the same to
// the client, with `fsc_config_set_saved_game`.
FscStatus fsc_room_set_saved_game(FscRoom *room, const FscSavedGame *save);

// For the host: keeps newcomers out, or lets them in again.
FscStatus fsc_room_set_locked(FscRoom *room, bool locked);

// For the host: removes the member of this id from the room, though not from a running match.
FscStatus fsc_room_remove(FscRoom *room, uint32_t member);

// For the host: starts a match, or a rematch, if all other players are there and ready.
FscStatus fsc_room_start(FscRoom *room);

// Makes the settings for the game of this name and version. A room lets in only those who give the
// same two. Free them with `fsc_room_config_free`.
FscStatus fsc_room_config_new(const char *game, const char *build, FscRoomConfig **out);

// Frees a room's settings. Null is allowed.
void fsc_room_config_free(FscRoomConfig *config);

// Adds a relay: "host:port", the URL of its web port, or the two with a space between them. Rooms
// and matches move among up to eight that have one secret. The first is preferred.
FscStatus fsc_room_config_add_relay(FscRoomConfig *config, const char *relay);

// Sets the name that the others see: up to 100 bytes.
FscStatus fsc_room_config_set_label(FscRoomConfig *config, const char *label);

// Sets the player's own data, which the others see: up to 256 bytes.
FscStatus fsc_room_config_set_data(FscRoomConfig *config, const uint8_t *data, size_t len);

// Enters to watch, and takes no seat. That works when the room is full or playing too.
FscStatus fsc_room_config_set_watch(FscRoomConfig *config, bool on);

// For a new room: gives a latecomer a seat that the running match has never used.
FscStatus fsc_room_config_set_drop_in(FscRoomConfig *config, bool on);

// Takes the paths, the timeouts and any simulated link from a client's settings, which may be null.
FscStatus fsc_room_config_set_network(FscRoomConfig *config, const FscConfig *network);

// Gives the room's next event, or returns `FSC_STATUS_EMPTY`. What it lends lasts until the next
// call of this function.
FscStatus fsc_room_poll_event(FscRoom *room, FscRoomEvent *out, size_t size);

// Tells where the player stands. The code lasts until the next call of this function.
FscStatus fsc_room_standing(FscRoom *room, FscRoomStanding *out, size_t size);

// Gives a member, in the order in which they came, or returns `FSC_STATUS_EMPTY` past the last. Index
// 0 takes the list anew, and what was lent lasts until then.
FscStatus fsc_room_member(FscRoom *room,
                          size_t index,
                          FscMember *out,
                          size_t size);

// Gives the parameters of the next match, or returns `FSC_STATUS_EMPTY` until the player is in. What
// it lends lasts until the next call of this function.
FscStatus fsc_room_match(FscRoom *room,
                         FscMatch *out,
                         size_t size);

// Reads a saved game from the contents of its file. Free it with `fsc_saved_game_free`.
FscStatus fsc_saved_game_read(const uint8_t *data, size_t len, FscSavedGame **out);

// Frees a saved game. Settings and clients that were given it keep it. Null is allowed.
void fsc_saved_game_free(FscSavedGame *save);

// Tells what the saved game holds. Its texts last as long as the saved game.
FscStatus fsc_saved_game_info(const FscSavedGame *save, FscSavedGameInfo *out, size_t size);

// Brings the saved game that the match goes on from; players who lack it get it from one who has it.
// A ticket must name it. An offline match or `fsc_client_join_open` needs only this.
FscStatus fsc_config_set_saved_game(FscConfig *config,
                                    const FscSavedGame *save);

// Sends a command of up to 4 KiB. Every client executes it once, after this seat's earlier ones.
// `id`, which may be null, gets the id by which `FSC_EVENT_KIND_COMMAND` reports its outcome.
FscStatus fsc_client_send(FscClient *client, const uint8_t *data, size_t len, uint64_t *id);

// Like `fsc_client_send`, for a command that runs in `frame` and not before. If it comes too late,
// it runs in the next frame, or with `discard_late` not at all.
FscStatus fsc_client_send_at(FscClient *client,
                             uint32_t frame,
                             bool discard_late,
                             const uint8_t *data,
                             size_t len,
                             uint64_t *id);

// Sets the input that the player is holding, such as a stick, which `fsc_task_held` repeats in
// every step. Only changes are sent, and a frame keeps only its last change.
FscStatus fsc_client_hold(FscClient *client, const uint8_t *data, size_t len);

// Says that the player has loaded, with its start data. See `fsc_config_set_manual_ready`.
FscStatus fsc_client_ready(FscClient *client, const uint8_t *data, size_t len);

// Sends a message outside the frames, such as chat, to the seats `to`, or to all if that is null.
// It arrives as `FSC_EVENT_KIND_SIDE`, and must not steer the simulation.
FscStatus fsc_client_send_side(FscClient *client,
                               const FscSeats *to,
                               const uint8_t *data,
                               size_t len);

// Reports the match's result, worked out from confirmed steps alone. Keep updating until the
// match has ended.
FscStatus fsc_client_finish(FscClient *client, const uint8_t *data, size_t len);

// Starts a match whose host starts it, if this is its lowest ready seat.
FscStatus fsc_client_begin(FscClient *client);

// Asks for a pause, or pauses a replay. `FSC_EVENT_KIND_PAUSE_DENIED` follows if none is allowed.
FscStatus fsc_client_pause(FscClient *client);

// Ends a pause.
FscStatus fsc_client_resume(FscClient *client);

// Gives up the seat for good, after the commands already sent. Once the match is over it does
// nothing.
FscStatus fsc_client_leave(FscClient *client);

// Gives one of this client's commands that no confirmed step has run yet, oldest first, from which
// a game can answer a click at once. The payload lasts until the next call of this function.
FscStatus fsc_client_unconfirmed(FscClient *client, size_t index, FscUnconfirmed *out, size_t size);

// Saves the game, running or paused. An update then gives `FSC_EVENT_KIND_SAVED`, with the contents
// of the file. The game must have snapshots, and must have started.
FscStatus fsc_client_save(FscClient *client);

// Tells what the last finished update did.
FscStatus fsc_client_progress(FscClient *client, FscProgress *out, size_t size);

// Gives the client's statistics.
FscStatus fsc_client_stats(FscClient *client, FscStats *out, size_t size);

// Gives one seat of the roster, as it stood when index 0 was last asked for. There are none
// without a relay.
FscStatus fsc_client_roster(FscClient *client, size_t index, FscSeatLink *out, size_t size);

// The message of this thread's latest error, in English; empty if it has had none. It is never
// null, and stays valid until the thread's next error.
const char *fsc_last_error(void);

// Asks for frames to come at this percent of normal speed, from 25 to 400. The simulation does not
// change. `FSC_EVENT_KIND_SPEED_DENIED` follows if this seat may not set it.
FscStatus fsc_client_request_speed(FscClient *client, uint32_t percent);

// Tells the match's speed and pause, as far as the client has heard.
FscStatus fsc_client_tempo(FscClient *client, FscTempo *out, size_t size);

// Begins an update; call it once for each frame of the display. `snapshots` says whether the game
// can save and load its state. If the last update still has tasks, that one goes on instead.
FscStatus fsc_client_begin_update(FscClient *client, bool snapshots);

// Takes the last task as done, and gives the next; `FSC_STATUS_EMPTY` ends the update. All that a
// task lends, here and through the `fsc_task_` functions, lasts until the next call of this.
FscStatus fsc_client_next_task(FscClient *client, FscTask *out, size_t size);

// Start: gives the parameters of the match.
FscStatus fsc_task_match(FscClient *client, FscMatch *out, size_t size);

// Start: gives one of the players, lowest seat first.
FscStatus fsc_task_player(FscClient *client, size_t index, FscPlayer *out, size_t size);

// Step: gives one of its events. Handle them before the commands.
FscStatus fsc_task_event(FscClient *client, size_t index, FscStepEvent *out, size_t size);

// Step: gives one of its commands, which have the same order on every machine.
FscStatus fsc_task_command(FscClient *client, size_t index, FscCommand *out, size_t size);

// Step: gives one player's input, by seat and then by player. A player has none, which a game
// should read as neutral, before its first and while its seat is dropped.
FscStatus fsc_task_input(FscClient *client, size_t index, FscInput *out, size_t size);

// Step: gives the input that `seat` is holding. It has no bytes, which a game should read as
// neutral, until the seat sets one and after it drops.
FscStatus fsc_task_held(FscClient *client, uint32_t seat, FscBytes *out);

// Checksum: gives the hash of the state. Only what it covers is protected from desyncs.
FscStatus fsc_task_set_checksum(FscClient *client, uint64_t checksum);

// Describe: gives the state as `len` bytes of JSON in UTF-8, up to 8 MiB. With it, a desync is shown
// as the fields that differ.
FscStatus fsc_task_set_description(FscClient *client,
                                   const uint8_t *json,
                                   size_t len);

// Save: appends to the saved state. Call it as often as it takes.
FscStatus fsc_task_save(FscClient *client, const uint8_t *data, size_t len);

// Load: says whether the state was well-formed and is now loaded. No answer counts as false; the
// game's state may then be in any condition, since later tasks restore it.
FscStatus fsc_task_set_loaded(FscClient *client, bool loaded);

// Turns prediction on or off, for a player whose game has snapshots or rollback. With it, an update
// leaves the game ahead by the link's delay, with the player's unconfirmed commands and input applied.
FscStatus fsc_client_set_prediction(FscClient *client,
                                    bool on);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

/** Whether `seat` is in the set. */
static inline bool fsc_seats_contain(FscSeats seats, uint32_t seat) {
    return seat < 128 && ((seat < 64 ? seats.low : seats.high) >> seat % 64 & 1) != 0;
}

/** The set with `seat` added. */
static inline FscSeats fsc_seats_add(FscSeats seats, uint32_t seat) {
    if (seat < 128) *(seat < 64 ? &seats.low : &seats.high) |= (uint64_t)1 << seat % 64;
    return seats;
}

#endif /* FRAME_SYNC_H */
