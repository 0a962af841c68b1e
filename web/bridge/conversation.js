// One request as a person goes through it: its prompts, its waits, and the change between finger and PIN.
// It knows nothing of the page. The agent decides everything; this only asks again in another way.
import { cancelled } from "./client.js";

/** The parameter with which a method says who is to answer. */
const WHO = { Unlock: "name", Verify: "name", Approve: "manager", Authorize: "manager" };
/** A prompt that times out this soon after a key is opened again. */
const TYPING_MS = 10_000;
/** After this, a temporary PIN must be given again: its owner may have walked away. */
const REPLACING_MS = 60_000;

export class Conversation {
  /** The agent's open prompt, and the last one that there was. */
  prompt = null;
  subject = null;
  /** "finger", "pin", "new-pin" or "repeat-pin". */
  view = "finger";
  /** The latest feedback: a text's `key` and `values`, or an `error`. `isBad` sets its tone. */
  note = null;
  /** When each kind of lockout ends, by `performance.now()`. */
  waits = { finger: 0, pin: 0 };
  isVisible = false;
  isArmed = false;
  isCheckingPin = false;
  takesPin = true;
  takesFinger = true;

  #client;
  #method;
  #parameters;
  #options;
  #variant = {};
  #next = null;
  #pause = null;
  #isGivenUp = false;
  #needsName = false;
  #lastKey = -Infinity;
  #offered = null;
  #newPin = null;
  #timers = {};

  /** `options` has `onChange`, and may have `signal`, `onEvent` and `isLockScreen`, which never gives up. */
  constructor(client, method, parameters, options) {
    [this.#client, this.#method, this.#parameters, this.#options] = [client, method, parameters, options];
  }

  /** No call is open, and the person is to choose what comes next. */
  get isPaused() {
    return this.#pause !== null;
  }

  async run() {
    const { signal } = this.#options;
    const giveUp = () => this.cancel();
    signal?.addEventListener("abort", giveUp);
    try {
      for (;;) {
        if (signal?.aborted) throw cancelled();
        try {
          // Other requests end through CancelPrompt, so that one which was granted just then still has its answer.
          const options = { signal: this.#options.isLockScreen ? signal : undefined, onEvent: (e) => this.#hear(e) };
          return await this.#client.call(this.#method, { ...this.#parameters, ...this.#variant }, options);
        } catch (error) {
          this.#update({ prompt: null, isArmed: false });
          this.#variant = await this.#recover(error);
          this.#update({});
        }
      }
    } finally {
      signal?.removeEventListener("abort", giveUp);
      Object.values(this.#timers).forEach(clearTimeout);
      this.#offered = this.#newPin = null;
    }
  }

  cancel() {
    this.#isGivenUp = true;
    this.#pause?.reject(cancelled());
    this.#endPrompt();
  }

  /** Only a watch hears this. */
  promptEnded({ id, outcome }) {
    if (id === this.prompt?.id && outcome === "granted") this.#update({ prompt: null, isArmed: false, note: null });
  }

  noteTyping() {
    this.#lastKey = performance.now();
  }

  /** A wait after wrong PINs is one person's. */
  nameChanged() {
    this.waits.pin = 0;
    this.#update({ note: null });
  }

  usePin() {
    this.#update({ view: "pin", note: null });
    if (!this.prompt) this.#askAgain({ use_pin: true });
  }

  useFinger(name) {
    this.#offered = this.#newPin = null;
    this.#update({ view: "finger", note: null });
    if (this.isArmed || this.prompt?.methods.includes("finger")) return;
    this.#askAgain(this.#needsName && name && WHO[this.#method] ? { [WHO[this.#method]]: name } : {});
  }

  async submit(name, pin) {
    if (this.view === "new-pin") {
      this.#newPin = pin;
      return this.#update({ view: "repeat-pin", note: null });
    }
    this.#update({ isCheckingPin: true, note: null });
    try {
      await (this.view === "repeat-pin" ? this.#replacePin(pin) : this.#answer(name, pin));
    } finally {
      this.#update({ isCheckingPin: false });
    }
  }

  async #answer(name, pin) {
    this.#offered = { name, pin };
    try {
      await this.#client.call("AnswerPrompt", { id: this.prompt.id, name, pin });
      this.#offered = null;
    } catch (error) {
      // The request itself ends with this one too, and goes on from there.
      if (error.code === "pin_change_required") return;
      this.#offered = null;
      if (error.retry_after) this.#wait("pin", error.retry_after);
      if (error.code !== "not_found" || this.prompt) this.#update({ note: { error, isBad: true } });
    }
  }

  async #replacePin(repeated) {
    const [chosen, { name, pin }] = [this.#newPin, this.#offered];
    this.#newPin = null;
    if (repeated !== chosen) return this.#update({ view: "new-pin", note: { key: "pinsDiffer", isBad: true } });
    try {
      await this.#client.call("SetPin", { name, pin, new_pin: chosen });
    } catch (error) {
      return this.#update({ view: this.#offered ? "new-pin" : "finger", note: { error, isBad: true } });
    }
    this.#offered = null;
    this.view = "pin";
    this.#askAgain({ name, pin: chosen });
  }

  #hear(event) {
    const { methods, proof } = event;
    switch (event.event) {
      case "prompt":
        this.takesPin = methods.includes("pin");
        this.takesFinger = proof !== "pin" && (methods.includes("finger") || this.#variant.use_pin === true);
        if (!methods.includes("finger")) this.view = "pin";
        if (!this.takesPin) this.view = "finger";
        this.#update({ prompt: event, subject: event, isVisible: true, isArmed: false });
        if (this.#isGivenUp) this.#endPrompt();
        break;
      case "touch":
        if (this.note?.key === "readerFault") this.note = null;
        this.#update({ isArmed: true, takesFinger: true });
        break;
      case "retry":
        this.#update({ isArmed: false, note: { key: `retry.${event.reason}`, fallback: "retry.general" } });
        break;
      case "miss":
        if (event.method === "finger") this.#update({ isArmed: false, note: { key: "miss", isBad: true } });
        break;
      case "accepted":
        if (this.subject.proof === "finger-and-pin") this.view = event.method === "finger" ? "pin" : "finger";
        this.#update({ note: { key: "accepted", values: { name: event.operator } } });
        break;
      case "repeated":
        this.#update({ note: { key: "repeated" } });
        break;
      case "fault":
      case "reader":
        if (this.takesPin) this.view = "pin";
        this.#update({ isArmed: false, note: { key: "readerFault", isBad: true } });
        break;
      case "sign_in_code":
      case "sign_in_page":
        // The app shows these itself.
        this.#update({ isVisible: false });
        break;
    }
    this.#options.onEvent?.(event);
  }

  /** The parameters with which to ask again. It throws what ends the conversation. */
  #recover(error) {
    const { code, action, retry_after } = error;
    const [next, wasByPin] = [this.#next, this.#variant.use_pin === true];
    this.#next = null;
    if (this.#isGivenUp) throw error;
    if (next && code === "cancelled") return next;
    if (code === "timed_out" && this.view === "pin" && performance.now() - this.#lastKey < TYPING_MS) {
      return { use_pin: true };
    }
    const note = { error, isBad: true };
    if (code === "locked_out") {
      const isOfPin = this.view === "pin" && action !== "use_pin";
      this.#wait(isOfPin ? "pin" : "finger", retry_after ?? 1);
      if (this.view === "pin" && !isOfPin && !wasByPin) return { use_pin: true };
      const why = { key: isOfPin ? "pinLockedOut" : "fingerLockedOut", isBad: true };
      return this.#rest({ note: why, takesPin: isOfPin || action === "use_pin" });
    }
    const isTemporary = code === "pin_change_required" && this.#method === "Unlock";
    if (isTemporary && this.#offered) return this.#askForNewPin();
    if (!wasByPin && (action === "use_pin" || code === "name_required" || isTemporary)) {
      this.#needsName ||= code === "name_required";
      this.#update({ view: "pin", note: isTemporary ? { key: "pinIsTemporary" } : note });
      return { use_pin: true };
    }
    if (!this.#options.isLockScreen) throw error;
    // The reader stays off until somebody comes.
    return this.#rest({ view: "finger", note: ["timed_out", "cancelled"].includes(code) ? null : note });
  }

  #askForNewPin() {
    clearTimeout(this.#timers.replacing);
    this.#timers.replacing = setTimeout(() => {
      if (!["new-pin", "repeat-pin"].includes(this.view)) return;
      this.#offered = this.#newPin = null;
      this.#update({ view: "finger", note: null });
    }, REPLACING_MS);
    return this.#rest({ view: "new-pin", note: { key: "pinIsTemporary" } });
  }

  #rest(changes) {
    return new Promise((resolve, reject) => {
      this.#pause = { resolve, reject };
      this.#update({ ...changes, isVisible: true });
    });
  }

  #askAgain(variant) {
    const pause = this.#pause;
    this.#pause = null;
    if (pause) return pause.resolve(variant);
    if (this.prompt) this.#next = variant;
    this.#endPrompt();
  }

  #endPrompt() {
    // If it has ended already, the request's own answer says how.
    if (this.prompt) this.#client.call("CancelPrompt", { id: this.prompt.id }).catch(() => {});
  }

  #wait(kind, seconds) {
    this.waits[kind] = performance.now() + seconds * 1000;
    clearTimeout(this.#timers[kind]);
    this.#timers[kind] = setTimeout(() => {
      this.waits[kind] = 0;
      if (this.view !== kind) return;
      this.#update({ note: { key: "waitIsOver" } });
      if (this.isPaused) this.#askAgain(kind === "pin" ? { use_pin: true } : {});
    }, seconds * 1000);
  }

  #update(changes) {
    Object.assign(this, changes);
    this.#options.onChange();
  }
}
