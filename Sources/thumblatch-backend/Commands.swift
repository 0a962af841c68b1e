import Arguments

typealias Action = @Sendable (Values, Output) throws -> Void

private let user: Positional = .required(
  "USER", "The account's name: an email address, a phone number or any other.")

let program: Program<Action> = Program(
  "thumblatch-backend", "The reference backend: it keeps accounts, and pays only what a device has signed.",
  options: [
    .value("database", "FILE", "The SQLite file. \"serve\" and \"account add\" create it.", required: true),
    .flag("json", "Print one JSON object, with a result or an error."),
  ],
  commands: [
    Command(
      "serve", "Serve the webauthn dialect until SIGTERM or SIGINT.",
      details:
        "It speaks plain HTTP. To reach it from another machine, put a reverse proxy with TLS in front.",
      example: "thumblatch-backend serve --database fleet.db --rp-id pay.example.com",
      options: [
        .value(
          "rp-id", "ID", "The relying party id, a domain name. Credentials are tied to it.", required: true),
        .value("origin", "URL", "The origin that devices must sign. The default is https://ID."),
        .value("listen", "HOST:PORT", "The default is \(defaultAddress). Port 0 picks a free one."),
        .value("access-token-lifetime", "TIME", "The default is \(defaultAccessTokenLifetime)."),
      ], action: serve),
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
      "account list", "List the accounts and their balances.",
      example: "thumblatch-backend account list --database fleet.db", action: listAccounts),
    Command(
      "payment list", "List the completed and the declined payments, oldest first.",
      details: "With --json, each comes with the signed envelope and its proof.",
      example: "thumblatch-backend payment list ana --database fleet.db",
      positionals: [.optional("USER", "Only this account's payments.")], action: listPayments),
  ])
