// Who did what.
import { badge, code, deviceLink, heading, muted, number, time, twoLines } from "./dom.js";
import { list } from "./list.js";

export function activity(query) {
  return [
    heading("Activity", "Sign-ins, and the changes that were made here or on the command line, newest first."),
    list({
      path: "activity",
      query,
      hint: "Search by person, action or subject",
      empty: "Nothing has been done yet.",
      columns: {
        Time: (entry) => time(entry.time),
        Who: (entry) => twoLines(entry.actor || muted("Unknown"), entry.via === "page" ? "On this page" : "Unix user, by command"),
        Action: (entry) => [code(entry.action), entry.attempts && [" ", badge(`${number(entry.attempts)}×`, "bad")]],
        Subject: (entry) => deviceLink(entry.device, entry.deviceName) ?? entry.subject,
        Details: (entry) => entry.details,
      },
    }),
  ];
}
