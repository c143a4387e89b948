/** The longest wait for the display, which a hidden page lacks. Its browser may make it far longer. */
const HIDDEN_MS = 100;
const WITHOUT_DISPLAY_MS = 16;

/** Calls `turn` for each frame of the display, or now and then without one, until it gives false. */
export function eachFrame(turn: (isShown: boolean) => boolean): void {
  const hasDisplay = typeof requestAnimationFrame === "function";
  const next = (isShown: boolean) => {
    if (hasDisplay) cancelAnimationFrame(frame);
    clearTimeout(timer);
    if (turn(isShown)) eachFrame(turn);
  };
  const timer = setTimeout(next, hasDisplay ? HIDDEN_MS : WITHOUT_DISPLAY_MS, !hasDisplay);
  const frame = hasDisplay
    ? requestAnimationFrame(() => {
        next(true);
      })
    : 0;
}
