import Arguments
import BackendServer
import BackendWire
import ThumblatchModel

typealias Action = @Sendable (Values, Output) throws -> Void

private let user: Positional = .required(
  "USER", "The account's name: an email address, a phone number or any other.")

private let device: Positional = .required("DEVICE", "The device's id, from \"device list\".")

extension Values {
  /// The database, which must exist.
  func database() throws -> BackendDatabase { try BackendDatabase(at: required("database"), create: false) }

  /// The database, which is set up if it is not there. It is for the commands that need nothing to be in it.
  func databaseOrNew() throws -> BackendDatabase {
    try BackendDatabase(at: required("database"), create: true)
  }
}

let program: Program<Action> = Program(
  "thumblatch-backend", "The reference backend: it keeps accounts and devices, and checks what they sign.",
  options: [
    .value(
      "database", "FILE|URL",
      "An SQLite file, or postgres://USER@HOST/NAME. \"serve\" and the first \"add\" set it up.",
      required: true
    ),
    .flag("json", "Print one JSON object, with a result or an error."),
  ],
  commands: [
    Command(
      "serve", "Serve both dialects, the device protocol and pushes until SIGTERM or SIGINT.",
      details:
        "It speaks plain HTTP. To reach it from another machine, put a reverse proxy with TLS in front.",
      example: "thumblatch-backend serve --database fleet.db --rp-id pay.example.com",
      options: [
        .value(
          "rp-id", "ID", "The relying party id, a domain name. Credentials are tied to it.", required: true),
        .value("origin", "URL", "The origin that devices must sign. The default is https://ID."),
        .value("listen", "HOST:PORT", "The default is \(defaultAddress). Port 0 picks a free one."),
        .value("access-token-lifetime", "TIME", "The default is \(defaultAccessTokenLifetime)."),
        .value(
          "signed-bytes", "FORM",
          "What keys sign for a challenge: \(SignedForm.choices). The default is utf8."),
        .repeated("host", "NAME", "A name by which devices reach it, besides the relying party id."),
        .repeated("push-base", "URL", "An outside ntfy server to which it may send pushes."),
        .value("push-token-file", "FILE", "A file with the access token for that server."),
        .value(
          "keepalive", "TIME",
          "How often it writes to a silent push stream. The default is \(defaultKeepalive)."),
        .value(
          "max-streams", "COUNT", "The most push streams at once. The default is \(defaultMostStreams)."),
        .value(
          "rate-limit", "COUNT",
          "Requests a minute from one address, or 0 for any. The default is \(RateLimit.usualPerMinute), but any on loopback."
        ),
        .value(
          "client-address-header", "NAME",
          "Where the reverse proxy puts the client's address, such as X-Forwarded-For."),
        .value(
          "keep-audit", "TIME",
          "How long it keeps devices' audit logs. The default is \(AuditRetention.usual.time.spelled)."),
        .flag("joined-only", "Let only devices that joined with a code register, pay and confirm."),
      ] + .managerRule, action: serve),
    Command(
      "account add", "Make an account.",
      example: "thumblatch-backend account add ana --database fleet.db --password-file pw --currency NGN",
      positionals: [user],
      options: [
        .value("password-file", "FILE", "A file with the password, or - for standard input.", required: true),
        .value(
          "currency", "CODE", "An ISO 4217 code, such as EUR. It cannot be changed later.", required: true),
        .value("balance", "AMOUNT", "The opening balance, such as 1000.00. The default is 0."),
      ], action: addAccount),
    Command(
      "account credit", "Add money to an account.",
      example: "thumblatch-backend account credit ana 250.00 --database fleet.db",
      positionals: [user, .required("AMOUNT", "In the account's currency, such as 250.00.")],
      action: creditAccount),
    Command(
      "account set-password", "Replace an account's password, and end its logins.",
      example: "thumblatch-backend account set-password ana --database fleet.db --password-file password",
      positionals: [user],
      options: [
        .value("password-file", "FILE", "A file with the password, or - for standard input.", required: true)
      ], action: setAccountPassword),
    Command(
      "account set-pin", "Let a PIN that the server checks pay top-ups, in place of a signature.",
      example: "thumblatch-backend account set-pin ana --database fleet.db --pin-file pin",
      positionals: [user],
      options: [.value("pin-file", "FILE", "A file with the PIN, or - for standard input.", required: true)],
      action: setPIN),
    Command(
      "account remove-pin", "Take an account's PIN away.",
      example: "thumblatch-backend account remove-pin ana --database fleet.db", positionals: [user],
      action: removePIN),
    Command(
      "account sign-out", "End an account's logins, and order its devices to forget them.",
      details: "The account's password and keys still sign in.",
      example: "thumblatch-backend account sign-out ana --database fleet.db", positionals: [user],
      options: [.value("device", "DEVICE", "Only on the device with this id.")], action: signOut),
    Command(
      "account list", "List the accounts and their balances.",
      example: "thumblatch-backend account list --database fleet.db", action: listAccounts),
    paymentListCommand,
    Command(
      "device list", "List the registered devices.",
      example: "thumblatch-backend device list --database fleet.db", options: [.onlySite], action: listDevices
    ),
    Command(
      "device lock", "Order a device to lock.",
      example: "thumblatch-backend device lock DEVICE --database fleet.db", positionals: [device],
      action: lockDevice),
    Command(
      "device revoke", "Revoke a device with every login and key on it. This cannot be undone.",
      example: "thumblatch-backend device revoke DEVICE --database fleet.db", positionals: [device],
      action: revokeDevice),
    Command(
      "order list", "List the orders, and whether their devices have carried them out.",
      example: "thumblatch-backend order list --database fleet.db",
      positionals: [.optional("DEVICE", "Only this device's orders.")], action: listOrders),
    Command(
      "key list", "List the keys that people have registered, in either dialect.",
      example: "thumblatch-backend key list ana --database fleet.db",
      positionals: [.optional("USER", "Only this account's keys.")], action: listKeys),
    Command(
      "key revoke", "Revoke a key, and order its device to destroy it. This cannot be undone.",
      example: "thumblatch-backend key revoke KEY --database fleet.db",
      positionals: [.required("KEY", "The key's id, from \"key list\".")], action: revokeKey),
    Command(
      "confirmation start", "Ask an account's owner to approve an action with their key.",
      example:
        "thumblatch-backend confirmation start ana --type refund --field amount=12.50 --database fleet.db",
      positionals: [user],
      options: [
        .value("type", "TYPE", "The kind of action, such as refund.", required: true),
        .repeated("field", "NAME=VALUE", "A detail that is shown and signed."),
        .value(
          "lifetime", "TIME", "How long it waits. The default is \(ConfirmationRecord.usualLifetime.spelled)."
        ),
      ], action: startConfirmation),
    Command(
      "confirmation show", "Show what became of a confirmation.",
      details: "With --json, an approved one comes with its proof.",
      example: "thumblatch-backend confirmation show ID --database fleet.db",
      positionals: [.required("ID", "From \"confirmation start\".")], action: showConfirmation),
    Command(
      "confirmation list", "List the confirmations, oldest first.",
      example: "thumblatch-backend confirmation list ana --database fleet.db",
      positionals: [.optional("USER", "Only this account's confirmations.")], action: listConfirmations),
    Command(
      "alert send", "Push a security alert to an account's devices, or to one device.",
      details: "The push server can read it, and nothing proves to the device who sent it.",
      example: "thumblatch-backend alert send 'Call the office.' --user ana --database fleet.db",
      positionals: [.required("MESSAGE", "What the device's apps will show.")],
      options: [
        .value("user", "USER", "The account."), .value("device", "DEVICE", "The device's id."),
        .value("type", "TYPE", "A word for apps to go by. The default is \(defaultAlertType)."),
      ], action: sendAlert),
  ] + siteCommands + fleetCommands + receiptCommands + feedCommands + adminCommands)

/// The argument parser's own message would quote a misplaced URL, and with it the database's password.
func refuseStrayDatabaseURL(in arguments: [String]) throws(ThumblatchError) {
  for (previous, argument) in zip([""] + arguments, arguments)
  where previous != "--database" && !argument.hasPrefix("--database=")
    && ["postgres://", "postgresql://"].contains(where: { argument.contains($0) })
  {
    throw ThumblatchError(.invalidRequest, "A database URL must come right after --database.")
  }
}
