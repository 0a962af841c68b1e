// The roster and the join codes: who and what belongs to the fleet.
import { me } from "./api.js";
import {
  ask, badge, button, choice, code, deviceLink, dialog, el, field, heading, sentence, table, time, twoLines,
} from "./dom.js";
import { list } from "./list.js";
import { onlyAt, ownSites, siteField } from "./sites.js";

const ROLES = { operator: "Operator", manager: "Manager", technician: "Technician" };
const LIFETIMES = { "1h": "An hour", "1d": "A day", "7d": "A week", "30d": "30 days" };

function personFields(nameMember, person = {}) {
  // Neither a number nor an account can be taken away again.
  const kept = (value) => ({ value: value ?? "", required: Boolean(value), placeholder: "Optional" });
  return [
    field("Name", nameMember, { required: true, value: person.name ?? "" }),
    field("Staff number", "number", kept(person.number)),
    choice("Role", "role", ROLES, person.role),
    me.hasWholeFleet && field("Account, which is disabled when they leave", "account", kept(person.account)),
  ];
}

function addPerson(sites, query) {
  ask({
    title: "Add a person",
    text:
      "They appear on each device of the site, and need a PIN or a finger to get in. " +
      "For someone who works at another site already, give the name and number that they have there.",
    fields: [siteField(sites, query.site), personFields("subject")],
    verb: "Add",
    command: "roster add",
    done: "They are on the roster.",
  });
}

function personActions(person) {
  const record = { subject: person.id, fixed: { site: person.site } };
  const edit = {
    title: `Change ${person.name}`,
    text: `The role is the one at ${person.siteName}. The rest holds at each of their sites.`,
    onlyChanges: true,
    verb: "Save",
    command: "roster set",
    done: "The roster is changed.",
  };
  const leave = {
    title: `Has ${person.name} left ${person.siteName}?`,
    text:
      "Each device there erases their fingers, PIN, keys and secrets when it is next online. " +
      "If they work at no other site, their account is disabled now. This cannot be undone.",
    verb: "Remove from the site",
    danger: true,
    command: "roster leave",
    done: `${person.name} has left.`,
  };
  return el("div.actions", {}, [
    button("Change", () => ask({ ...edit, ...record, fields: personFields("name", person) })),
    button("Mark as left", () => ask({ ...leave, ...record })),
  ]);
}

function showPlacements(person) {
  const state = ({ pending, revoked }) => {
    if (revoked) return twoLines(badge("Revoked", "bad"), "Keeps this until it is reset");
    return pending ? badge("Yet to confirm", "warn") : badge("Up to date", "good");
  };
  const columns = {
    Device: (place) => deviceLink(place.device, place.deviceName),
    Fingers: (place) => place.fingers,
    PIN: (place) => (place.pin ? "Yes" : "No"),
    State: state,
  };
  const about = person.left ? "They have left, and these devices last reported that they still have:" : "As each device last reported it.";
  const done = el("div.actions", {}, button("Done", () => box.close(), "primary"));
  const box = dialog(`${person.name} at ${person.siteName}`, el("p", {}, about), table(columns, person.placements), done);
}

function enrolledOn(person) {
  const { placements, left } = person;
  if (placements.length === 0) return left ? null : badge("Nowhere");
  const having = placements.filter(({ pin, fingers }) => pin || fingers > 0).length;
  const pending = placements.filter((place) => place.pending).length;
  return [
    button(`${having} device${having === 1 ? "" : "s"}`, () => showPlacements(person)),
    pending > 0 && [" ", badge(`${pending} yet to confirm`, "warn")],
  ];
}

export async function people(query) {
  const sites = await ownSites();
  return [
    heading(
      "People",
      ["The roster that each site's devices follow.", onlyAt(sites, query), query.device && [" Only those on ", deviceLink(query.device), "."]],
      button("Add a person", () => addPerson(sites, query), "primary"),
    ),
    list({
      path: "people",
      query,
      hint: "Search by name, number, site, role or account",
      filters: { "": "On the roster", unenrolled: "Not enrolled", pending: "Yet to confirm", left: "Have left" },
      empty: "Nobody is on the roster yet.",
      columns: {
        Name: (person) => twoLines(el("strong", {}, person.name), person.number),
        Site: (person) => person.siteName,
        Role: (person) => ROLES[person.role],
        Account: (person) => person.account,
        "Enrolled on": enrolledOn,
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

function addCode(sites) {
  ask({
    title: "Make a join code",
    text: "As many devices as you say can join the site with it. Several each get a number after the name.",
    fields: [
      siteField(sites),
      field("Name of the device", "name", { placeholder: "Optional" }),
      field("How many devices", "devices", { type: "number", min: 1, placeholder: "1" }),
      choice("Good for", "lifetime", LIFETIMES, "1d"),
    ],
    verb: "Make code",
    command: "join-code add",
    done: showCode,
  });
}

function cancelCode({ id }) {
  ask({
    title: "Withdraw this join code?",
    text: "No further device will be able to join with it.",
    verb: "Withdraw code",
    danger: true,
    command: "join-code cancel",
    subject: id,
    done: "The join code is cancelled.",
  });
}

export async function joinCodes(query) {
  const sites = await ownSites();
  return [
    heading("Join codes", "Each lets devices into one site.", button("Make a join code", () => addCode(sites), "primary")),
    list({
      path: "join-codes",
      query,
      hint: "Search by name, site or id",
      filters: { "": "All", open: "Open", spent: "Spent" },
      empty: "There are no join codes yet.",
      columns: {
        For: (entry) => twoLines(entry.name ?? "Any name", code(entry.id)),
        Site: (entry) => entry.siteName,
        State: (entry) => badge(sentence(entry.state), entry.state === "open" ? "good" : "plain"),
        Made: (entry) => time(entry.created),
        Expires: (entry) => time(entry.expires),
        Devices: (entry) => (entry.admits > 1 ? `${entry.used} of ${entry.admits}` : deviceLink(entry.device)),
        "": (entry) => entry.state === "open" && el("div.actions", {}, button("Withdraw", () => cancelCode(entry))),
      },
    }),
  ];
}
