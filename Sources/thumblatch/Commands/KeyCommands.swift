import Arguments
import FoundationEssentials
import ThumblatchAPI
import ThumblatchModel

private let key: [Positional] = [.required("NAME", "The key's name.")]

let keyCommands: [Subcommand] = [
  Subcommand(
    "key create", "Make a P-256 key.", example: "thumblatch key create receipts --reuse 5m", positionals: key,
    options: [.value("use", "USE", "\(KeyUse.choices). Default: sign.")] + .policy
  ) { run in
    let info: ItemInfo = try run.call(
      CreateKey(
        name: run.itemName, owner: run.owner, proof: run.values.keyword("proof"),
        bind: run.values.keyword("bind"), reuse: run.values["reuse"], forUser: run.forUser,
        use: run.values.keyword("use")))
    try run.output.result(info, saying: "Created \(info.name.quoted): \(info.policy).")
  },
  Subcommand(
    "key public", "Print a key's public half as PEM.",
    example: "thumblatch key public receipts > receipts.pem",
    positionals: key, options: .item
  ) { run in
    let pem: Released = try run.call(GetPublicKey(name: run.itemName, owner: run.owner, forUser: run.forUser))
    try run.output.result(pem, data: Bytes(pem.data))
  },
  Subcommand(
    "key sign", "Sign standard input: ECDSA with SHA-256, as DER.",
    example: "thumblatch key sign receipts < receipt.txt > receipt.sig", positionals: key,
    options: [.value("reason", "TEXT", "Shown in the prompt.")] + .item + .prompt
  ) { run in
    let signature: Released = try run.prompt(
      Sign(
        name: run.itemName, owner: run.owner, forUser: run.forUser, data: run.data("data"),
        reason: run.values["reason"]))
    try run.output.result(signature, data: Bytes(signature.data))
  },
  Subcommand(
    "key verify", "Check a signature of standard input.",
    example: "thumblatch key verify receipts --signature receipt.sig < receipt.txt", positionals: key,
    options: [.value("signature", "FILE", "The signature, as DER.", required: true)] + .item
  ) { run in
    let verdict: Verified = try run.call(
      VerifySignature(
        name: run.itemName, owner: run.owner, forUser: run.forUser, data: run.data("data"),
        signature: Data(Input.bytes(from: run.values.required("signature"), as: "signature", limit: 4096))))
    try run.output.result(verdict, saying: "The signature matches.")
  },
  Subcommand(
    "key info", "Show a key's policy and state.", example: "thumblatch key info receipts", positionals: key,
    options: .item
  ) { run in
    let info: ItemInfo = try run.call(GetKeyInfo(name: run.itemName, owner: run.owner, forUser: run.forUser))
    try run.output.result(info, lines: table(info.columns.map { [$0.label, $0.value] }))
  },
  Subcommand("key list", "List the keys.", example: "thumblatch key list", options: .item) { run in
    let list: KeyList = try run.call(ListKeys(owner: run.owner, forUser: run.forUser))
    try run.list(list, of: list.keys)
  },
  Subcommand(
    "key delete", "Delete a key.", example: "thumblatch key delete receipts", positionals: key, options: .item
  ) { run in
    let done: Done = try run.call(DeleteKey(name: run.itemName, owner: run.owner, forUser: run.forUser))
    try run.output.result(done, saying: "Deleted \(run.itemName.quoted).")
  },
]
