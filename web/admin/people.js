// The roster and the join codes: who and what belongs to the fleet.
import {
  ask, badge, button, choice, code, deviceLink, dialog, el, field, heading, sentence, time, twoLines,
} from "./dom.js";
import { list } from "./list.js";

const ROLES = { operator: "Operator", manager: "Manager", technician: "Technician" };
const LIFETIMES = { "1h": "An hour", "1d": "A day", "7d": "A week", "30d": "30 days" };

function personFields(name, person = {}) {
  return [
    field("Name", name, { required: true, value: person.name ?? "" }),
    choice("Role", "role", ROLES, person.role),
    field("Account, which is disabled when they leave", "account", {
      value: person.account ?? "",
      required: Boolean(person.account),
      placeholder: "Optional",
    }),
  ];
}

function addPerson() {
  ask({
    title: "Add a person",
    text: "They appear on every device. At each, a technician must give them a PIN or a finger.",
    fields: personFields("subject"),
    verb: "Add",
    command: "roster add",
    done: "They are on the roster.",
  });
}

function personActions(person) {
  const edit = {
    title: `Change ${person.name}`,
    text: "Each device takes the change when it is next online.",
    verb: "Save",
    command: "roster set",
    subject: person.name,
    done: "The roster is changed.",
  };
  const leave = {
    title: `Has ${person.name} left?`,
    text:
      "Their account is disabled now. Each device erases their fingers, PIN, keys and secrets " +
      "when it is next online. This cannot be undone.",
    verb: "Remove everywhere",
    danger: true,
    command: "roster leave",
    subject: person.name,
    done: `${person.name} has left.`,
  };
  return el("div.actions", {}, [
    button("Change", () => ask({ ...edit, fields: personFields("name", person) })),
    button("Mark as left", () => ask(leave)),
  ]);
}

export function people(query) {
  return [
    heading("People", "The roster that every device of the fleet follows.", button("Add a person", addPerson, "primary")),
    list({
      path: "people",
      query,
      hint: "Search by name, role or account",
      filters: { "": "On the roster", left: "Have left" },
      empty: "Nobody is on the roster yet.",
      columns: {
        Name: (person) => el("strong", {}, person.name),
        Role: (person) => ROLES[person.role],
        Account: (person) => person.account,
        Added: (person) => time(person.added),
        "": (person) => (person.left ? ["Left ", time(person.left)] : personActions(person)),
      },
    }),
  ];
}

function showCode(made) {
  const href = URL.createObjectURL(new Blob([`${made.code}\n`], { type: "application/octet-stream" }));
  const box = dialog(
    "Your join code",
    el("p", {}, "It is shown only this once. Give its file to ", code("thumblatch setup --join-file"), " on the device."),
    el("p.secret", {}, code(made.code)),
    el("div.actions", {}, [
      el("a.button", { href, download: `${made.id}.join` }, "Download"),
      button("Done", () => box.close(), "primary"),
    ]),
  );
  box.addEventListener("close", () => URL.revokeObjectURL(href));
}

function addCode() {
  ask({
    title: "Make a join code",
    text: "One device can join the fleet with it.",
    fields: [field("Name of the device", "name", { placeholder: "Optional" }), choice("Good for", "lifetime", LIFETIMES, "1d")],
    verb: "Make code",
    command: "join-code add",
    done: showCode,
  });
}

function cancelCode({ id }) {
  ask({
    title: "Withdraw this join code?",
    text: "No device will be able to join with it.",
    verb: "Withdraw code",
    danger: true,
    command: "join-code cancel",
    subject: id,
    done: "The join code is cancelled.",
  });
}

export function joinCodes(query) {
  return [
    heading("Join codes", "Each lets one device into the fleet.", button("Make a join code", addCode, "primary")),
    list({
      path: "join-codes",
      query,
      hint: "Search by name or id",
      filters: { "": "All", open: "Open", spent: "Spent" },
      empty: "There are no join codes yet.",
      columns: {
        For: (entry) => twoLines(entry.name ?? "Any name", code(entry.id)),
        State: (entry) => badge(sentence(entry.state), entry.state === "open" ? "good" : "plain"),
        Made: (entry) => time(entry.created),
        Expires: (entry) => time(entry.expires),
        Device: (entry) => deviceLink(entry.device),
        "": (entry) => entry.state === "open" && el("div.actions", {}, button("Withdraw", () => cancelCode(entry))),
      },
    }),
  ];
}
