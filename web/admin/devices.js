// The fleet, and one device.
import { get } from "./api.js";
import {
  ago, ask, badge, button, code, deviceLink, el, facts, heading, muted, number, panel, sentence, table, time, twoLines,
} from "./dom.js";
import { list } from "./list.js";
import { onlyAt, ownSites } from "./sites.js";

const CONCERNS = {
  held: ["Held receipts", "warn"],
  clone: ["Cloned", "bad"],
  reader: ["Reader down", "bad"],
  silent: ["Silent", "warn"],
  unknown: ["Unknown outcomes", "warn"],
  technician: ["No technician", "warn"],
  full: ["Cannot take everyone", "bad"],
  audit: ["Audit log broken", "bad"],
  chain: ["Receipt chain flagged", "bad"],
};

function state(device) {
  const concerns = device.concerns.map((concern) => badge(...CONCERNS[concern]));
  if (device.revoked) return [badge("Revoked"), concerns];
  if (concerns.length > 0) return concerns;
  return device.health ? badge("Healthy", "good") : badge("No report");
}

function misses({ touches, misses: count }) {
  if (touches === 0) return null;
  return el("span", { title: `${count} of the last ${touches} touches` }, `${Math.round((100 * count) / touches)}%`);
}

const anchor = ({ health }) => health && (health.anchor === "tpm" ? "TPM" : sentence(health.anchor));

export async function devices(query) {
  const [counts, sites] = await Promise.all([get("summary"), query.site ? ownSites() : []]);
  const tile = (count, text, href, alarms) =>
    el(`a.card.tile${alarms && count ? ".alarm" : ""}`, { href }, el("strong", {}, number(count)), text);
  return [
    heading("Devices", ["Each one's health, as it last reported it.", onlyAt(sites, query)]),
    !query.site && el("div.tiles", {}, [
      tile(counts.active, "In service", "#/devices?filter=active"),
      tile(counts.attention, "Need attention", "#/devices?filter=attention", true),
      tile(counts.queued, "Payments queued offline", "#/devices?filter=active"),
      tile(counts.held, "Receipts held for you", "#/receipts?filter=held", true),
    ]),
    list({
      path: "devices",
      query,
      hint: "Search by name, id or version",
      filters: { "": "All", active: "In service", attention: "Need attention", revoked: "Revoked" },
      empty: "There are no devices yet. Make a join code for the first.",
      columns: {
        Device: (device) => twoLines(deviceLink(device.id, device.name), device.name && code(device.id.slice(0, 12))),
        Site: (device) => device.site,
        State: state,
        "Last heard": (device) => ago(device.heard),
        Reader: ({ health }) => health && sentence(health.reader),
        Misses: misses,
        Queued: ({ health }) => health && number(health.queued),
        Anchor: anchor,
        Version: ({ health }) => health?.version,
      },
    }),
  ];
}

function actions({ id, name, revoked }) {
  const called = name ?? "this device";
  const lock = () =>
    ask({
      title: `Lock ${called}?`,
      text: "Its session ends when it is next online. Any of its operators can unlock it again.",
      verb: "Lock",
      command: "device lock",
      subject: id,
      done: "The device will lock when it is next online.",
    });
  const revoke = () =>
    ask({
      title: `Revoke ${called}?`,
      text: [
        "Every login and key on ",
        code(id),
        " is revoked at once, and it stops when it is next online. This cannot be undone.",
      ],
      verb: "Revoke device",
      danger: true,
      command: "device revoke",
      subject: id,
      done: "The device is revoked.",
    });
  return [
    el("a.button", { href: `#/people?device=${id}` }, "Who is enrolled"),
    el("a.button", { href: `#/approvals?device=${id}` }, "Approvals"),
    el("a.button", { href: `#/takings?device=${id}` }, "Takings"),
    el("a.button", { href: `#/receipts?device=${id}` }, "Offline receipts"),
    !revoked && [button("Lock", lock), button("Revoke", revoke, "danger")],
  ];
}

function revokeKey(key) {
  ask({
    title: `Revoke the key of ${key.user}?`,
    text: "It signs nothing from now on, and the device destroys it. This cannot be undone.",
    verb: "Revoke key",
    danger: true,
    command: "key revoke",
    subject: key.id,
    done: "The key is revoked.",
  });
}

export async function device(id) {
  const { device, keys, orders, log, breaks } = await get(`devices/${encodeURIComponent(id)}`);
  const { health } = device;
  const tableOr = (nothing, columns, items) => (items.length > 0 ? table(columns, items) : el("p.sub", {}, nothing));
  const roster = device.hasRoster ? "The newest" : "Has not taken the newest";
  return [
    heading(device.name ?? "Unnamed device", state(device), actions(device)),
    el("div.pair", {}, [
      panel("Device", facts({
        Id: code(device.id),
        Site: device.site,
        Registered: time(device.registered),
        Joined: device.joined ? time(device.joined) : "No: it only registered with a login",
        "Last heard": ago(device.heard),
        Revoked: time(device.revoked),
        Version: health?.version,
        Anchor: anchor(device),
      })),
      panel("Health", health ? facts({
        Reader: sentence(health.reader),
        Misses: device.touches > 0 && `${device.misses} of the last ${device.touches} touches`,
        "Queued offline": number(health.queued),
        "Unknown outcomes": number(health.outcomeUnknown),
        Technicians: number(health.technicians),
        Roster: roster,
      }) : el("p.sub", {}, "It has sent no report.")),
    ]),
    panel("Keys", tableOr("No key is registered on it.", {
      Account: (key) => key.user,
      Dialect: (key) => key.dialect,
      Registered: (key) => time(key.created),
      State: (key) => (key.revoked ? badge("Revoked") : badge("Active", "good")),
      "": (key) => !key.revoked && el("div.actions", {}, button("Revoke key", () => revokeKey(key))),
    }, keys)),
    panel("Latest orders", tableOr("It has been given no orders.", {
      Issued: (order) => time(order.issued),
      Order: (order) => sentence(order.type),
      Account: (order) => order.user,
      State: (order) => badge(sentence(order.state), order.state === "done" ? "good" : "warn"),
    }, orders)),
    panel(
      "Latest audit entries",
      breaks.map((at) => el("p.notice", {}, `The log breaks at entry ${at.entry}: ${at.fault}. Found `, time(at.found))),
      tableOr("It has sent no entries.", {
        Entry: (entry) => muted(entry.sequence),
        Time: (entry) => time(entry.time),
        Event: (entry) => entry.event,
        By: (entry) => entry.by,
        Details: (entry) => entry.details,
      }, log),
    ),
  ];
}
