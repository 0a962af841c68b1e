// Who did what.
import { code, deviceLink, heading, time, twoLines } from "./dom.js";
import { list } from "./list.js";

export function activity(query) {
  return [
    heading("Activity", "Every change that was made here or on the command line, newest first."),
    list({
      path: "activity",
      query,
      hint: "Search by person, action or subject",
      empty: "Nothing has been done yet.",
      columns: {
        Time: (entry) => time(entry.time),
        Who: (entry) => twoLines(entry.actor, entry.via === "page" ? "On this page" : "Unix user, by command"),
        Action: (entry) => code(entry.action),
        Subject: (entry) => deviceLink(entry.device, entry.deviceName) ?? entry.subject,
        Details: (entry) => entry.details,
      },
    }),
  ];
}
