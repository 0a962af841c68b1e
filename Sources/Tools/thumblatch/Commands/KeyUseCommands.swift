import Arguments
import FoundationEssentials
import ThumblatchAPI
import ThumblatchModel

private let storedKey: [Positional] = [.optional("NAME", "A stored key's name.")]
private let suppliedKey: Option = .value(
  "public-key", "FILE", "A key in place of NAME: PEM, DER, X9.63, JWK, COSE, OpenSSH or a certificate.")
private let variableIV: Option = .flag("variable-iv", "Use the variable-IV form of ECIES, not the zero IV.")

/// What is done with a key.
let keyUseCommands: [Subcommand] = [
  Subcommand(
    "key sign", "Sign standard input: ECDSA with SHA-256.",
    example: "thumblatch key sign receipts < receipt.txt > receipt.sig", positionals: .key,
    options: [
      .value("format", "FORMAT", "der (the default), or raw for the 64 bytes of r and s."),
      .flag("digest", "The input is a SHA-256 digest: as bytes, hexadecimal or Base64."), .reason,
    ] + .item + .prompt
  ) { run in
    let format: SignatureFormat? = try run.values.keyword("format")
    let data: Data = try run.values.has("digest") ? Data(run.digest()) : run.data("data")
    try run.release(
      run.prompt(
        Sign(
          name: run.itemName, owner: run.owner, forUser: run.forUser, data: data, format: format,
          reason: run.values["reason"], digest: run.flag("digest"))))
  },
  Subcommand(
    "key verify", "Check a signature of standard input.",
    details: "With a stored key, every version that has not been retired is tried.",
    example: "thumblatch key verify receipts --signature receipt.sig < receipt.txt", positionals: storedKey,
    options: [
      .value("signature", "FILE", "DER or raw: as bytes, Base64 or hexadecimal.", required: true),
      suppliedKey,
    ] + .item
  ) { run in
    try run.checkStandardInput(alsoFor: "data")
    let verdict: Verified = try run.call(
      VerifySignature(
        name: run.values["NAME"], owner: run.owner, forUser: run.forUser, publicKey: run.keyInPlaceOfName(),
        data: run.data("data"), signature: Data(run.signature("signature"))))
    try run.output.result(
      verdict, saying: "The signature matches\(verdict.version.map { " version \($0) of the key" } ?? "").")
  },
  Subcommand(
    "key encrypt", "Encrypt standard input to a public key, with ECIES.",
    details: "The form is Apple's eciesEncryptionStandardX963SHA256AESGCM. It needs no proof.",
    example: "thumblatch key encrypt --public-key phone.pem < note.txt > note.bin", positionals: storedKey,
    options: [suppliedKey, variableIV] + .item
  ) { run in
    try run.checkStandardInput(alsoFor: "data")
    try run.release(
      run.call(
        Encrypt(
          name: run.values["NAME"], owner: run.owner, forUser: run.forUser, publicKey: run.keyInPlaceOfName(),
          data: run.data("data"), variableIv: run.flag("variable-iv"))))
  },
  Subcommand(
    "key decrypt", "Decrypt an ECIES message on standard input.",
    details:
      "The key must have been made with --use decrypt. Every version that has not been retired is tried.",
    example: "thumblatch key decrypt inbox < note.bin", positionals: .key,
    options: [variableIV, .reason] + .item + .prompt
  ) { run in
    try run.release(
      run.prompt(
        Decrypt(
          name: run.itemName, owner: run.owner, forUser: run.forUser,
          data: run.data("message", limit: Invocation.sealedBytes), variableIv: run.flag("variable-iv"),
          reason: run.values["reason"])))
  },
]

extension Invocation {
  fileprivate func keyInPlaceOfName() throws -> Data? {
    guard values.has("NAME") != values.has("public-key") else {
      throw ThumblatchError(.invalidRequest, "Give either a stored key's NAME or --public-key FILE.")
    }
    return try publicKey("public-key").map { Data($0.der) }
  }
}
