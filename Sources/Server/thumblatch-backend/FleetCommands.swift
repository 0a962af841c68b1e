import Arguments
import BackendServer
import ThumblatchModel

private let person: Positional = .required("NAME", "The person, as devices call them.")
private let account: Option = .value(
  "account", "USER", "Their account, which is disabled when they leave. Naming a disabled one enables it.")

let usualAuditEntries: Int = 100

/// Joining, the roster and what devices report.
let fleetCommands: [Command<Action>] = [
  Command(
    "join-code add", "Make a code with which one device can join the fleet.",
    details: "It prints only the code, and only this once.",
    example: "thumblatch-backend join-code add --name 'Till 7' --database fleet.db > till-7.join",
    options: [
      .value("name", "NAME", "What to call the device that uses it."),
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
    "roster add", "Put someone on every device that has joined.",
    details: "At each device, a technician must give them a PIN or a finger before they can get in.",
    example: "thumblatch-backend roster add ana --role manager --account ana@example.com --database fleet.db",
    positionals: [person],
    options: [.value("role", "ROLE", "\(Role.choices). The default is operator."), account],
    action: addPerson),
  Command(
    "roster set", "Change someone's role, name or account.",
    example: "thumblatch-backend roster set ana --role operator --database fleet.db", positionals: [person],
    options: [.value("role", "ROLE", "\(Role.choices)."), .value("name", "NEW", "Their new name."), account],
    action: changePerson),
  Command(
    "roster leave", "Remove a leaver from every device, and disable their account.",
    details: "Their fingers, PIN, keys and secrets on the devices are erased. This cannot be undone.",
    example: "thumblatch-backend roster leave ana --database fleet.db", positionals: [person],
    action: markLeft),
  Command(
    "roster list", "List the people, and those who have left.",
    example: "thumblatch-backend roster list --database fleet.db", action: listPeople),
  Command(
    "device health", "Show what devices last reported, and whether they have the newest roster.",
    example: "thumblatch-backend device health --database fleet.db",
    positionals: [.optional("DEVICE", "Only this device.")], action: showHealth),
  Command(
    "device audit", "Show the end of a device's audit log, and where its chain breaks.",
    example: "thumblatch-backend device audit DEVICE --last 20 --database fleet.db",
    positionals: [.required("DEVICE", "The device's id, from \"device list\".")],
    options: [.value("last", "COUNT", "How many entries. The default is \(usualAuditEntries).")],
    action: showAudit),
]
