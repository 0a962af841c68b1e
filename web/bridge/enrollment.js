// The dialog in which a manager gives operators a finger or a temporary PIN, one person after another.
// The agent decides who may; its prompts are shown by the element's other dialog.
import { cancelled } from "./client.js";
import { NameField, keypad, make, nodeMaker, pinField, write } from "./parts.js";
import { english, say, sayNote } from "./texts.js";

/** The likeliest first. */
const FINGERS = Object.keys(english).flatMap((key) => key.match(/^finger\.(.*)/)?.[1] ?? []);

export class Enrollment {
  #gate;
  #nodes = {};
  #who;
  /** Settles what `run` returns. */
  #end = null;
  #stop = new AbortController();
  #changes = [];
  #people = [];
  #person = null;
  #consent = null;
  #firstPin = null;
  /** "who", "what", "consent" or "pin". Null while the agent is being asked. */
  #step = null;

  constructor(gate) {
    this.#gate = gate;
    const node = nodeMaker(this.#nodes, "enroll-");
    const button = (name, onclick) => Object.assign(node(name, "button", { type: "button" }), { onclick });
    this.#who = new NameField(node, () => this.#choose());
    const card = node(
      "card",
      "div",
      { tabindex: -1 },
      node("heading", "h2", { dir: "auto" }),
      node("note", "p", { role: "status" }),
      node("consent", "div", { tabindex: 0 }),
      node(
        "form",
        "form",
        {},
        this.#who.node,
        (this.#nodes.fingerField = make("label", {}, node("finger-label", "span"), node("finger", "select"))),
        (this.#nodes.pinField = pinField(node)),
        keypad(node, () => this.#nodes[this.#step === "who" ? "name" : "pin"]),
      ),
      node(
        "actions",
        "div",
        {},
        button("add-finger", () => this.#showConsent()),
        button("give-pin", () => this.#show("pin")),
        button("decline", () => this.#show("what", { key: "enroll.declined", values: this.#person })),
        button("only-here", () => this.#showConsent({ local: true })),
        button("agree", () => this.#addFinger()),
        button("back", () => this.#goBack()),
      ),
    );
    const dialog = node("dialog", "dialog", { "aria-labelledby": "enroll-heading" }, card);
    dialog.oncancel = (event) => (event.preventDefault(), this.#goBack());
    // Browsers close a dialog on a second request, whatever the page says.
    dialog.onclose = () => this.#step && !dialog.open && this.#end.resolve(this.#changes);
    this.#nodes.form.onsubmit = (event) => {
      event.preventDefault();
      this.#step === "who" ? this.#choose() : this.#takePin();
    };
  }

  /** Resolves to the changes that were made, once the manager closes the dialog. */
  async run() {
    const { dialog } = this.#nodes;
    try {
      await this.#listPeople();
      this.#gate.shadowRoot.append(dialog);
      this.#show("who");
      return await new Promise((resolve, reject) => (this.#end = { resolve, reject }));
    } finally {
      this.#stop.abort();
      dialog.remove();
    }
  }

  cancel() {
    this.#stop.abort();
    this.#end?.reject(cancelled());
  }

  async #listPeople() {
    const { operators } = await this.#gate.client.call("ListOperators", {}, { signal: this.#stop.signal });
    const hasFinger = (person) => Number(person.fingers.length > 0);
    this.#people = operators.filter(({ role }) => role === "operator").sort((one, other) => hasFinger(one) - hasFinger(other));
  }

  /** A failure is shown on the step `fallback`. */
  async #attempt(fallback, work) {
    try {
      await work();
    } catch (error) {
      this.#show(fallback, error.code === "cancelled" ? null : { error, isBad: true });
    }
  }

  #goBack() {
    if (this.#step === "who") return this.#end.resolve(this.#changes);
    this.#show(this.#step === "what" ? "who" : "what");
  }

  #choose() {
    return this.#attempt("who", async () => {
      // Only the agent knows whom a name or a number means.
      this.#person = (await this.#gate.client.call("Status", { name: this.#who.value })).enrollment;
      this.#show("what", this.#person.pin_missing && { key: "enroll.hasNoPin" });
    });
  }

  /** The text's version tells the agent whether the finger may roam. */
  #showConsent(parameters = {}) {
    return this.#attempt("what", async () => {
      this.#consent = await this.#gate.client.call("GetConsentText", parameters);
      this.#show("consent");
    });
  }

  #addFinger() {
    const request = { finger: this.#nodes.finger.value, consent: true, consent_version: this.#consent.version };
    return this.#change("Enroll", request, "enroll.fingerDone");
  }

  #takePin() {
    const [first, typed] = [this.#firstPin, this.#nodes.pin.value];
    if (!typed) return;
    if (first === null) return this.#show("pin", null, typed);
    if (first !== typed) return this.#show("pin", { key: "pinsDiffer", isBad: true });
    this.#change("SetPin", { new_pin: typed }, "enroll.pinDone");
  }

  #change(method, parameters, doneKey) {
    const { name } = this.#person;
    const ask = (more) => this.#gate.ask(method, { name, ...parameters, ...more }, { signal: this.#stop.signal });
    this.#show(null);
    return this.#attempt("what", async () => {
      const change = await ask().catch((error) => {
        // The agent refuses, before any prompt, to destroy items that their owner's proof would keep.
        if (error.code !== "not_permitted" || error.action === "call_technician") throw error;
        return ask({ ask_operator: true });
      });
      this.#changes.push(change);
      await this.#listPeople();
      this.#person = this.#people.find((person) => person.name === name) ?? this.#person;
      // A newcomer needs both a PIN and a finger.
      const lacksMore = this.#person.pin_missing || this.#person.fingers.length === 0;
      this.#show(lacksMore ? "what" : "who", { key: doneKey, values: { name } });
    });
  }

  #show(step, note = null, firstPin = null) {
    if (this.#stop.signal.aborted) return;
    const nodes = this.#nodes;
    const text = (key, values = this.#person) => say(this.#gate.texts, key, values ?? {});
    const isNew = step !== this.#step;
    [this.#step, this.#firstPin, nodes.pin.value] = [step, firstPin, ""];
    if (!step) return nodes.dialog.close();

    const headings = { who: "enroll.who", consent: "enroll.read", pin: "enroll.pinFor" };
    write(nodes.heading, step === "what" ? this.#person.name : text(headings[step]));
    write(nodes.note, sayNote(this.#gate.texts, note));
    nodes.note.className = note?.isBad ? "bad" : "";
    if (isNew) this.#who.clear();
    this.#who.show(this.#people, text);
    if (step === "what") this.#drawFingers(text);
    if (step === "consent") this.#drawConsent(text);
    const labels = {
      "finger-label": "enroll.finger",
      "pin-label": firstPin === null ? "newPin" : "repeatPin",
      submit: step === "who" ? "enroll.next" : "submit",
      "add-finger": "enroll.addFinger",
      "give-pin": "enroll.givePin",
      agree: "enroll.agree",
      "only-here": "enroll.onlyHere",
      decline: "enroll.decline",
      back: step === "who" ? "enroll.close" : "enroll.back",
    };
    for (const [name, key] of Object.entries(labels)) write(nodes[name], text(key));
    [nodes.keypad.ariaLabel, nodes.erase.ariaLabel] = [text("keypad"), text("erase")];
    // The first of each step gets the focus.
    const shown = {
      who: ["name", "form", "who", "keypad", "back"],
      what: ["finger", "form", "fingerField", "add-finger", "give-pin", "back"],
      consent: ["consent", "decline", "agree"],
      pin: ["pin", "form", "pinField", "keypad", "back"],
    };
    for (const name of Object.values(shown).flat()) nodes[name].hidden = !shown[step].includes(name);
    nodes["only-here"].hidden = !(step === "consent" && this.#consent.roaming);
    nodes.name.disabled = step !== "who";
    if (!nodes.dialog.open) nodes.dialog.showModal();
    nodes[shown[step][0]].focus();
  }

  #drawFingers(text) {
    const { fingers, needs_enrollment: stale = [] } = this.#person;
    const free = FINGERS.filter((finger) => !fingers.includes(finger) || stale.some((one) => one.finger === finger));
    this.#nodes.finger.replaceChildren(...free.map((finger) => new Option(text(`finger.${finger}`), finger)));
    this.#nodes["add-finger"].disabled = free.length === 0;
  }

  #drawConsent(text) {
    const { text: terms, retention_days: days } = this.#consent;
    const paragraphs = [terms, days && text("enroll.retention", { days }), text("enroll.losses")];
    this.#nodes.consent.replaceChildren(...paragraphs.filter(Boolean).map((words) => make("p", {}, words)));
  }
}
