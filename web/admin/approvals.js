// Payments and offline receipts, with their proof.
import { get } from "./api.js";
import { ask, badge, button, code, deviceLink, el, facts, heading, link, panel, sentence, time, twoLines } from "./dom.js";
import { list } from "./list.js";

export const STATUSES = { completed: ["Paid", "good"], failed: ["Declined", "bad"], pending: ["Held", "warn"] };
const METHODS = { finger: "Finger", pin: "PIN", "finger-and-pin": "Finger and PIN" };
const FLAGS = {
  gap: "Gap: the receipt before this one has not come: ",
  fork: "Fork: another receipt follows the same one as this: ",
  replay: "Replay: another approval has the same counter or id: ",
};

const method = (envelope) => METHODS[envelope.method] ?? envelope.method;

/** The digits are grouped as text, since an amount must never pass through a float. */
export const grouped = (value) => value.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export function amount({ action, amount: value, currency }) {
  return `${action === "refund" ? "Refund " : ""}${grouped(value)} ${currency}`;
}

function marks({ status, envelope, flags }) {
  return [
    badge(...STATUSES[status]),
    envelope?.offline && badge("Offline"),
    flags.map((flag) => badge(sentence(flag.kind), "bad")),
  ];
}

function approver({ envelope }) {
  if (!envelope) return twoLines("Account PIN", "Nothing was signed");
  return twoLines(envelope.approver, [method(envelope), envelope.manager && `, as manager for ${envelope.operator}`]);
}

const COLUMNS = {
  Amount: (entry) => twoLines(link("approvals", entry.id, amount(entry)), entry.envelope?.reference),
  Status: marks,
  Payee: (entry) => entry.payee,
  "Approved by": approver,
  Account: (entry) => entry.user,
  Device: (entry) => deviceLink(entry.device, entry.deviceName),
  Received: (entry) => time(entry.time),
};

function approvalsOf(path, title, about, filters, query) {
  const only = query.device && [" Only those of ", deviceLink(query.device), "."];
  const hint = "Search by payee, person, reference or device";
  return [heading(title, [about, only]), list({ path, query, hint, filters, columns: COLUMNS, empty: "There are none yet." })];
}

export function payments(query) {
  const filters = { "": "All", completed: "Paid", failed: "Declined" };
  return approvalsOf("payments", "Approvals", "The ledger, newest first.", filters, query);
}

export function receipts(query) {
  const filters = { "": "All", held: "Held", flagged: "Flagged" };
  return approvalsOf("receipts", "Offline receipts", "What devices signed without the network.", filters, query);
}

function decisions(entry) {
  const decide = (verb, text, style) => {
    const question = {
      title: `${verb} ${amount(entry)}?`,
      text: `${text} This cannot be undone.`,
      verb,
      danger: style === "danger",
      command: `receipt ${verb.toLowerCase()}`,
      subject: entry.hash,
      done: "The receipt is no longer held.",
    };
    return button(verb, () => ask(question), style);
  };
  return [
    decide("Release", "It is settled like any other, and so may still be declined.", "primary"),
    decide("Decline", "No money moves.", "danger"),
  ];
}

function proof({ envelope, hash, publicKey }) {
  if (!envelope) return el("p.sub", {}, "The account's PIN paid this, so nothing was signed.");
  if (!publicKey) return el("p.sub", {}, "There is no receipt. This is only its device's word.");
  const href = `data:application/x-pem-file,${encodeURIComponent(publicKey)}`;
  const key = el("a", { href, download: `key-${hash.slice(0, 12)}.pem` }, "the public key");
  return [
    facts({
      "Asked by": envelope.operator,
      "Approved by": [envelope.approver, " ", badge(method(envelope))],
      Manager: envelope.manager ? [envelope.approver, " ", badge("Co-signed", "good")] : "None",
      "Device's clock": [time(envelope.time), !envelope.clockTrusted && [" ", badge("Not trusted", "warn")]],
      Counter: envelope.counter,
      Hash: code(hash),
      Follows: envelope.offline?.previous && link("approvals", envelope.offline.previous, code(envelope.offline.previous)),
    }),
    el("p.sub", {}, "Anyone can check the receipt with ", code("thumblatch payment verify"), " and ", key, "."),
  ];
}

export async function approval(id) {
  const path = `approvals/${encodeURIComponent(id)}`;
  const entry = await get(path);
  const fields = Object.entries(entry.envelope?.fields ?? {});
  return [
    heading(
      amount(entry),
      marks(entry),
      entry.publicKey && el("a.button", { href: `/admin/api/${path}/receipt`, download: "" }, "Download receipt"),
      entry.status === "pending" && decisions(entry),
    ),
    entry.reason && el("p.notice", {}, entry.reason),
    entry.flags.map(({ kind, other }) => el("p.notice", {}, FLAGS[kind], code(other))),
    el("div.pair", {}, [
      panel("Payment", facts({
        Payee: entry.payee,
        Account: entry.user,
        Device: deviceLink(entry.device, entry.deviceName),
        Received: time(entry.time),
        Reference: entry.envelope?.reference,
        Transaction: entry.payment && code(entry.payment),
        "Signed fields": fields.length > 0 && fields.map(([name, value]) => el("div", {}, code(name), " ", el("bdi", {}, value))),
      })),
      panel("Proof", proof(entry)),
    ]),
  ];
}
