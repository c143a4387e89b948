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
