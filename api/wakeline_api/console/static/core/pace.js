// When things are repeated. A hidden tab asks for nothing.

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export async function visible() {
  while (document.hidden) {
    await new Promise((resume) => addEventListener("visibilitychange", resume, { once: true }));
  }
}

/** Repeats `read` until `signal` aborts. While it fails, the page says that it is out of date. */
export async function poll(signal, everyMs, read) {
  for (;;) {
    await pause(everyMs);
    await visible();
    if (signal.aborted) return;
    const error = await read().then(
      () => null,
      (error) => error,
    );
    if (!signal.aborted) dispatchEvent(new CustomEvent("polled", { detail: error }));
  }
}

/** Calls of the result run `act` one at a time, `gapMs` apart, and the last is never lost. */
export function coalesced(act, gapMs) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await act();
        await pause(gapMs);
      }
    } finally {
      running = false;
    }
  };
}
