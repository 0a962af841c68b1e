import Arguments
import FoundationEssentials
import ThumblatchAPI
import ThumblatchModel

private let secret: [Positional] = [.required("NAME", "The secret's name.")]

let secretCommands: [Subcommand] = [
  Subcommand(
    "secret put", "Store standard input as a secret.",
    details: "A secret of the same name is replaced. With no policy given, it keeps its own.",
    example: "thumblatch secret put api-token --proof finger-or-pin < token.txt", positionals: secret,
    options: .policy
  ) { run in
    let info: ItemInfo = try run.call(
      PutSecret(
        name: run.itemName, owner: run.owner, proof: run.values.keyword("proof"),
        bind: run.values.keyword("bind"), reuse: run.values["reuse"], forUser: run.forUser,
        data: run.data("secret")))
    try run.output.result(info, saying: "Stored \(info.name.quoted): \(info.policy).")
  },
  Subcommand(
    "secret get", "Write a secret to standard output.", example: "thumblatch secret get api-token",
    positionals: secret, options: .item + .prompt
  ) { run in
    let value: Released = try run.prompt(
      GetSecret(name: run.itemName, owner: run.owner, forUser: run.forUser))
    try run.output.result(value, data: Bytes(value.data))
  },
  Subcommand(
    "secret list", "List the secrets, without their values.", example: "thumblatch secret list",
    options: .item
  ) { run in
    let list: SecretList = try run.call(ListSecrets(owner: run.owner, forUser: run.forUser))
    try run.list(list, of: list.secrets)
  },
  Subcommand(
    "secret delete", "Delete a secret.", example: "thumblatch secret delete api-token", positionals: secret,
    options: .item
  ) { run in
    let done: Done = try run.call(DeleteSecret(name: run.itemName, owner: run.owner, forUser: run.forUser))
    try run.output.result(done, saying: "Deleted \(run.itemName.quoted).")
  },
]
