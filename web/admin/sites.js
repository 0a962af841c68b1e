// The sites, and the choice of one in the other views.
import { get, me } from "./api.js";
import { ask, badge, button, choice, el, field, heading, number } from "./dom.js";
import { list } from "./list.js";

/** The sites that the administrator may see. */
export async function ownSites() {
  return (await get("sites")).items;
}

/** A field that must be answered where there are several sites. A fleet without any gets its first by itself. */
export function siteField(all, chosen) {
  if (all.length === 0) return null;
  const names = all.map(({ id, name }) => [id, name]);
  const label = choice("Site", "site", Object.fromEntries(all.length > 1 ? [["", "Choose a site"], ...names] : names), chosen);
  label.querySelector("select").required = true;
  return label;
}

/** For a list's heading, where its address names a site. */
export function onlyAt(all, query) {
  const site = all.find(({ id }) => id === query.site);
  return site && [" Only those of ", el("strong", {}, site.name), "."];
}

function settings(nameMember, site = {}) {
  const roaming = { no: "Stay on the device where they are set", yes: "Work on all its devices. This cannot be undone" };
  const enrolling = { no: "Technicians only", yes: "Technicians, and managers for operators" };
  return [
    me.hasWholeFleet && [
      field("Name", nameMember, { required: true, value: site.name ?? "" }),
      site.roaming !== "yes" && choice("Fingers and PINs", "roaming", roaming),
      field("Account from which it pays", "account", { value: site.account ?? "", placeholder: "Optional" }),
    ],
    choice("Who may enroll", "managers-enroll", enrolling, site.managersEnroll),
  ];
}

function addSite() {
  ask({
    title: "Add a site",
    text: "Its devices follow a roster of their own.",
    fields: settings("subject"),
    verb: "Add",
    command: "site add",
    done: "The site is added.",
  });
}

function changeSite(site) {
  ask({
    title: `Change ${site.name}`,
    text: "Each of its devices takes the change when it is next online.",
    fields: settings("name", site),
    onlyChanges: true,
    verb: "Save",
    command: "site set",
    subject: site.id,
    done: "The site is changed.",
  });
}

export function sites(query) {
  const count = (section) => (site) => el("a", { href: `#/${section}?site=${encodeURIComponent(site.id)}` }, number(site[section]));
  const setting = (name) => (site) => (site[name] === "yes" ? badge("On", "good") : badge("Off"));
  return [
    heading("Sites", "Each has its own people and devices.", me.hasWholeFleet && button("Add a site", addSite, "primary")),
    list({
      path: "sites",
      query,
      hint: "Search by name or account",
      empty: "There are no sites yet.",
      columns: {
        Name: (site) => el("strong", {}, site.name),
        People: count("people"),
        Devices: count("devices"),
        Roaming: setting("roaming"),
        "Managers enroll": setting("managersEnroll"),
        Account: (site) => site.account,
        "": (site) => el("div.actions", {}, button("Change", () => changeSite(site))),
      },
    }),
  ];
}
