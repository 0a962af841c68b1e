// Everything that the element says. A key `error.CODE` takes the place of the agent's message for that code.
export const english = Object.freeze({
  locked: "Locked",
  connecting: "Connecting…",
  unprovisioned: "This device is not set up yet. Call a technician.",
  purpose: "{purpose}",
  forOperator: "Confirm as {name}",
  forAnyone: "Confirm",
  "for.operator": "An operator must approve",
  "for.manager": "A manager must approve",
  "for.technician": "A technician must approve",
  people: "{count} people must approve",
  touch: "Touch the fingerprint reader",
  working: "One moment…",
  miss: "Finger not recognised. Try again.",
  accepted: "Thank you, {name}. One more step.",
  repeated: "That answer is already in.",
  readerFault: "The reader cannot be used now.",
  "retry.general": "That scan was unclear. Try again.",
  "retry.too_short": "Keep your finger on a little longer.",
  "retry.center_finger": "Put your finger in the middle of the reader.",
  "retry.remove_finger": "Lift your finger, and try again.",
  fingerLockedOut: "Too many fingers were not recognised.",
  pinLockedOut: "Too many wrong PINs.",
  countdown: "Try again in {time}",
  waitIsOver: "You can try again.",
  name: "Name",
  chooseName: "Choose your name",
  pin: "PIN",
  newPin: "New PIN",
  repeatPin: "New PIN again",
  pinIsTemporary: "Your PIN is temporary, and must be replaced.",
  pinsDiffer: "The two PINs differ. Start again.",
  keypad: "Keypad",
  erase: "Erase",
  submit: "OK",
  usePin: "Use PIN",
  useFinger: "Use finger",
  wake: "Unlock",
  cancel: "Cancel",
  "error.wrong_pin": "Wrong PIN.",
  "error.name_required": "Say who you are first.",
});

/** The text for `key`, with `values` in its braces. Undefined if there is none. */
export function say(texts, key, values = {}) {
  const text = texts[key] ?? english[key];
  return typeof text === "function" ? text(values) : text?.replace(/\{(\w+)\}/g, (all, name) => values[name] ?? all);
}
