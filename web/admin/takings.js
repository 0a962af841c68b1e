// The payments of some days by their time of sale, with totals and an export.
import { get } from "./api.js";
import { STATUSES, amount, grouped } from "./approvals.js";
import { badge, choice, deviceLink, el, field, heading, link, number, panel, table, twoLines } from "./dom.js";
import { list } from "./list.js";
import { ownSites } from "./sites.js";

const TOTALS = {
  Day: (line) => line.date ?? el("strong", {}, "All days"),
  Currency: (line) => line.currency,
  Sales: (line) => number(line.sales),
  Sold: (line) => grouped(line.sold),
  Refunds: (line) => number(line.refunds),
  Refunded: (line) => grouped(line.refunded),
  Net: (line) => el("strong", {}, grouped(line.net)),
  Declined: (line) => number(line.declined),
};

const COLUMNS = {
  Sold: (entry) => entry.sold,
  Amount: (entry) => twoLines(link("approvals", entry.id, amount(entry)), entry.reference),
  Status: (entry) => badge(...STATUSES[entry.status]),
  Payee: (entry) => entry.payee,
  "Approved by": (entry) => entry.approver ?? "Account PIN",
  Device: (entry) => twoLines(deviceLink(entry.device, entry.deviceName), entry.site),
};

/** The backend reads a plus as itself, so a space must not be written as one. */
const encoded = (query) => new URLSearchParams(query).toString().replaceAll("+", "%20");

function filters(query, sites, devices) {
  const named = (all, items) => Object.fromEntries([["", all], ...items.map(({ id, name }) => [id, name ?? id])]);
  const onsubmit = (event) => {
    event.preventDefault();
    const hash = `#/takings?${encoded(new FormData(event.target))}`;
    if (hash === location.hash) dispatchEvent(new Event("refresh"));
    else location.hash = hash;
  };
  // A device that the list's first page lacks comes by the link on its own page.
  const chosen = query.device && !devices.some(({ id }) => id === query.device) ? [{ id: query.device }] : [];
  return el("form.card.filters", { onsubmit }, [
    field("From", "from", { type: "date", value: query.from }),
    field("To", "to", { type: "date", value: query.to }),
    field("Time zone", "zone", { value: query.zone, required: true }),
    choice("Site", "site", named("All sites", sites), query.site),
    choice("Device", "device", named("All devices", [...chosen, ...devices]), query.device),
    el("button.primary", {}, "Show"),
  ]);
}

async function results(query) {
  const { days, totals } = await get("takings/totals", query);
  return [
    totals.length > 0 && panel("Totals", table(TOTALS, [...days, ...totals])),
    list({ path: "takings", query, columns: COLUMNS, hint: "Find by the app's whole id", empty: "Nothing was sold." }),
  ];
}

export async function takings(given) {
  const now = new Date();
  const today = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const query = { from: today, to: today, zone: Intl.DateTimeFormat().resolvedOptions().timeZone, ...given, search: "" };
  const [sites, devices] = await Promise.all([ownSites(), get("devices", { site: query.site ?? "" })]);
  const download = el("a.button", { href: `/admin/api/takings/csv?${encoded(query)}`, download: "" }, "Export CSV");
  const shown = await results(query).catch((failure) => {
    download.hidden = true;
    return el("p.notice", { role: "alert" }, failure.message);
  });
  return [heading("Takings", "Payments by the time of their sale.", download), filters(query, sites, devices.items), shown];
}
