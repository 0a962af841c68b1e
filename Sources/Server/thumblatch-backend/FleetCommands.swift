import Arguments
import BackendServer
import ThumblatchModel

private let person: Positional = .required("NAME", "The person's name, or their staff number.")
private let account: Option = .value(
  "account", "USER",
  "Their account. They pay from it with no password, and it is enabled until they leave their last site.")
private let number: Option = .value(
  "number", "NUMBER", "Their staff number, which nobody else in the fleet has.")

let usualAuditEntries: Int = 100

/// Joining, the roster and what devices report.
let fleetCommands: [Command<Action>] = [
  Command(
    "join-code add", "Make a code with which a device can join the fleet.",
    details: "It prints only the code, and only this once.",
    example: "thumblatch-backend join-code add --name 'Till 7' --database fleet.db > till-7.join",
    options: [
      .value("name", "NAME", "What to call the device that uses it. Several each get a number after it."),
      .value("site", "SITE", "The site that they join. It is needed where there are several."),
      .value("devices", "COUNT", "How many devices it admits. The default is 1."),
      .value(
        "lifetime", "TIME", "How long it is good. The default is \(JoinCodeRecord.usualLifetime.spelled)."),
    ], action: addJoinCode),
  Command(
    "join-code list", "List the join codes, and what became of them.",
    example: "thumblatch-backend join-code list --database fleet.db", action: listJoinCodes),
  Command(
    "join-code cancel", "Make a join code useless.",
    example: "thumblatch-backend join-code cancel ID --database fleet.db",
    positionals: [.required("ID", "From \"join-code list\".")], action: cancelJoinCode),
  Command(
    "roster add", "Put someone on every device of one or several sites.",
    details: "They need a PIN or a finger before they can get in.",
    example:
      "thumblatch-backend roster add ana --number 1042 --site North --site South=manager --database fleet.db",
    positionals: [person],
    options: [
      .value("role", "ROLE", "\(Role.choices). The default is operator."),
      .repeated("site", "SITE[=ROLE]", "Where they work. It is needed where there are several sites."),
      number, account,
    ],
    action: addPerson),
  Command(
    "roster set", "Change someone's role, name, number or account.",
    example: "thumblatch-backend roster set ana --role operator --database fleet.db", positionals: [person],
    options: [
      .value("role", "ROLE", "\(Role.choices)."), .value("name", "NEW", "Their new name."),
      .repeated("site", "SITE[=ROLE]", "Where the role changes. The default is all of their sites."), number,
      account,
      .flag("no-account", "Let them no longer pay from their account without its password."),
    ],
    action: changePerson),
  Command(
    "roster leave", "Remove a leaver from every device, and disable their account.",
    details: "Their fingers, PIN, keys and secrets on the devices are erased. This cannot be undone.",
    example: "thumblatch-backend roster leave ana --database fleet.db", positionals: [person],
    options: [
      .repeated(
        "site", "SITE", "Only from this site. Their account stays enabled while they work at another.")
    ],
    action: markLeft),
  Command(
    "roster import", "Add, change, move and retire people as a spreadsheet's file has them.",
    details:
      "It imports all or nothing, and leaves the people of sites that the file does not name where they are.",
    example: "thumblatch-backend roster import staff.csv --dry-run --database fleet.db",
    positionals: [
      .required("FILE", "With the columns name and role, and perhaps number and site; - is standard input.")
    ],
    options: [
      .flag("dry-run", "Say what would happen, and change nothing."),
      .value("site", "SITE", "The site of the rows that name none."),
      .value("retire", "COUNT", "How many people it may retire for not being in the file. The default is 0."),
      .value(
        "rename", "COUNT", "How many staff numbers' holders it may give another name. The default is 0."),
      .value("encoding", "NAME", "The file's encoding, such as windows-1252, if it is not UTF-8 or UTF-16."),
    ], action: importPeople),
  Command(
    "roster list", "List the people, and those who have left.",
    example: "thumblatch-backend roster list --database fleet.db", options: [.onlySite], action: listPeople),
  Command(
    "device health", "Show what devices last reported, and whether they have the newest roster.",
    example: "thumblatch-backend device health --database fleet.db",
    positionals: [.optional("DEVICE", "Only this device.")], options: [.onlySite], action: showHealth),
  Command(
    "device audit", "Show the end of a device's audit log, and where its chain breaks.",
    example: "thumblatch-backend device audit DEVICE --last 20 --database fleet.db",
    positionals: [.required("DEVICE", "The device's id, from \"device list\".")],
    options: [.value("last", "COUNT", "How many entries. The default is \(usualAuditEntries).")],
    action: showAudit),
]
