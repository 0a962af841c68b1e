// Calls and events, over the bridge.

const TOKEN = "thumblatch-token";
// If the answer to one of these is lost, it may still have been carried out.
const IRREVERSIBLE = ["Approve", "AcceptConfirmation", "RejectConfirmation"];
const RECONNECT_MS = [250, 500, 1000, 2000, 4000];

export class ThumblatchError extends Error {
  constructor({ code, title, message, action, retry_after }) {
    super(message);
    Object.assign(this, { name: "ThumblatchError", code, title, action, retry_after });
  }
}

export const cancelled = () =>
  new ThumblatchError({ code: "cancelled", title: "Cancelled", message: "The request was cancelled.", action: "none" });

const unreachable = () =>
  new ThumblatchError({
    code: "agent_unreachable",
    title: "Agent unreachable",
    message: "The fingerprint service does not answer, or does not allow this page.",
    action: "call_technician",
  });

const outcomeUnknown = () =>
  new ThumblatchError({
    code: "outcome_unknown",
    title: "Outcome unknown",
    message: "The answer was lost. Repeat the request with the same id to learn the outcome.",
    action: "retry",
  });

/** Moves `#thumblatch-token=…` from the address to this tab's storage, where a reload finds it. */
export function takeToken() {
  const parts = location.hash.slice(1).split("&");
  const given = parts.find((part) => part.startsWith(`${TOKEN}=`));
  if (given) {
    sessionStorage.setItem(TOKEN, decodeURIComponent(given.slice(TOKEN.length + 1)));
    const address = new URL(location.href);
    address.hash = parts.filter((part) => part !== given).join("&");
    history.replaceState(history.state, "", address);
  }
  return sessionStorage.getItem(TOKEN) ?? "";
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const found = (rest + piece.value).split("\n");
    rest = found.pop();
    yield* found;
  }
}

/** A listener's mistake is reported like any other, and does not cost the call its answer. */
function tell(listener, event) {
  try {
    listener?.(event);
  } catch (error) {
    reportError(error);
  }
}

export class Thumblatch {
  #url;
  #token;

  constructor({ token = takeToken(), url = import.meta.url } = {}) {
    this.#url = new URL("/v1/", url);
    this.#token = token.trim();
  }

  async call(method, parameters = {}, { signal, onEvent } = {}) {
    if (signal?.aborted) throw cancelled();
    const body = JSON.stringify(parameters);
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    signal?.addEventListener("abort", hangUp);
    // A page that is kept for the Back button would otherwise keep its prompt too.
    addEventListener("pagehide", hangUp);
    let last;
    try {
      const response = await fetch(new URL(encodeURIComponent(method), this.#url), {
        method: "POST",
        headers: { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" },
        body,
        credentials: "omit",
        signal: connection.signal,
      });
      for await (const line of lines(response.body)) {
        const message = JSON.parse(line);
        if (message.continues) tell(onEvent, message.parameters);
        else last = message;
      }
    } catch {
      hangUp();
    } finally {
      signal?.removeEventListener("abort", hangUp);
      removeEventListener("pagehide", hangUp);
    }
    if (last?.error) throw new ThumblatchError(last.parameters);
    if (last) return last.parameters;
    if (IRREVERSIBLE.includes(method)) throw outcomeUnknown();
    throw signal?.aborted ? cancelled() : unreachable();
  }

  watch(listener) {
    const stop = new AbortController();
    let failures = 0;
    const onEvent = (event) => {
      failures = 0;
      if (!stop.signal.aborted) listener(event);
    };
    const connect = async () => {
      const error = await this.call("Watch", {}, { signal: stop.signal, onEvent }).then(unreachable, (why) => why);
      if (stop.signal.aborted) return;
      setTimeout(connect, RECONNECT_MS[Math.min(failures++, RECONNECT_MS.length - 1)]);
      tell(listener, { event: "disconnected", error });
    };
    connect();
    return () => stop.abort();
  }
}
