// Finds the errors that would end a Deno process: a rejection that nobody handles, and a throw in a timer, microtask or listener.

export type Uncaught = { kind: "unhandled rejection" | "uncaught error"; error: unknown; handled: boolean };

/** Passes on each such error, and keeps it from ending Deno, which runs every simulated process. */
export function watchUncaught(found: (uncaught: Uncaught) => void) {
  function intercept(event: Event, uncaught: Uncaught) {
    event.preventDefault();
    // A listener of the val's own runs after this one, and takes charge of the error by the same call.
    event.preventDefault = () => void (uncaught.handled = true);
    found(uncaught);
  }
  addEventListener("unhandledrejection", (event) => {
    const handled = process.emit("unhandledRejection", event.reason, event.promise);
    intercept(event, { kind: "unhandled rejection", error: event.reason, handled });
  });
  addEventListener("error", (event) => {
    intercept(event, { kind: "uncaught error", error: event.error, handled: process.listenerCount("uncaughtException") > 0 });
  });
}
