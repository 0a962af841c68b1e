import Arguments
import ThumblatchAPI
import ThumblatchModel

// What the secret and key commands share.

extension [Option] {
  static let item: [Option] = [
    .value("owner", "OWNER", "operator, or device for an item that all staff share."),
    .value("for-user", "USER", "The Unix user whose item it is. Only root may name another."),
  ]

  static let policy: [Option] =
    item + [
      .value("proof", "PROOF", "What releases it: \(ProofKind.choices). Default: finger."),
      .value(
        "bind", "BIND",
        "current-set ends it when the owner's fingers change; any-set keeps it. "
          + "Default: current-set, but any-set for the device's items."),
      .value(
        "reuse", "TIME", "How long an earlier proof counts: 0 (the default), a time such as 5m, or session."),
    ]
}

extension Invocation {
  var itemName: String { get throws { try values.required("NAME") } }
  var owner: OwnerKind? { get throws { try values.keyword("owner") } }
  var forUser: String? { values["for-user"] }

  func list(_ reply: some Encodable, of items: [ItemInfo]) throws {
    let rows: [[String]] = items.map { $0.columns.map(\.value) }
    let heading: [[String]] = items.prefix(1).map { $0.columns.map { $0.label.uppercased() } }
    try output.result(reply, lines: table(heading + rows))
    if items.isEmpty { output.say("There are none.") }
  }
}

extension ItemInfo {
  var columns: [(label: String, value: String)] {
    let common: KeyValuePairs<String, String?> = [
      "Name": name, "Owner": owner.rawValue, "Proof": proof.rawValue, "Bind": bind.rawValue, "Reuse": reuse,
      "State": state.rawValue, "Created": created,
    ]
    let key: KeyValuePairs<String, String?> = [
      "Use": use?.rawValue, "Version": version?.description, "Hardware": hardware.map { $0 ? "yes" : "no" },
    ]
    return (Array(common) + (use == nil ? [] : Array(key))).map { ($0.key, $0.value ?? "-") }
  }

  var policy: String {
    "owner \(owner.rawValue), proof \(proof.rawValue), bind \(bind.rawValue), reuse \(reuse)"
  }
}
