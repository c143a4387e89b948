/** What went wrong, for a program to act on. Later versions may add kinds. */
export type ErrorKind =
  // A client could not be made, or lost its match.
  | "ticket"
  | "config"
  | "refused"
  | "unreachable"
  | "historyLost"
  | "forged"
  | "save"
  | "system"
  // A room's code is mistyped, or the room is gone.
  | "code"
  | "roomLost"
  // Something was not sent. The match goes on.
  | "full"
  | "tooLarge"
  | "tooFar"
  | "notAPlayer"
  | "closed"
  | "speed"
  | "noState"
  // A replay does not open, or fails a check.
  | "replay"
  | "unverified"
  | "nondeterministic";

/** An error of the library. Its message can be shown to the player. */
export class FrameSyncError extends Error {
  override readonly name = "FrameSyncError";

  constructor(
    readonly kind: ErrorKind,
    message: string,
    /** With the kind `"refused"`, the relay's reason, such as `"expired"` or `"full"`. */
    readonly refusal?: string,
  ) {
    super(message);
  }
}

/** An error as the WebAssembly gives it. */
export interface Fault {
  kind: ErrorKind;
  message: string;
  refusal?: string;
}

export function fromFault({ kind, message, refusal }: Fault): FrameSyncError {
  return new FrameSyncError(kind, message, refusal);
}

/** Makes a call into the WebAssembly, and throws its errors as {@link FrameSyncError}. */
export function attempt<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    throw thrown instanceof Error ? thrown : fromFault(thrown as Fault);
  }
}

/** Calls a method of an object of the WebAssembly, as {@link attempt} does. */
export function invoke<Name extends string, Core extends Record<Name, (...values: never[]) => unknown>>(
  core: Core,
  name: Name,
  ...values: Parameters<Core[Name]>
): ReturnType<Core[Name]> {
  return attempt(() => core[name](...values) as ReturnType<Core[Name]>);
}
