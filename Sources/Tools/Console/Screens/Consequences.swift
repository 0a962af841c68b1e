import ThumblatchAPI

/// Saying what a change will end, before it is made.
extension Console {
  struct Approval {
    var askOperator: Bool?
    var reset: Bool?
  }

  /// Where the operator's own proof would save some items, it asks which way to go.
  func approve(_ change: ChangeKind, of name: String, _ title: String, verb: String, alwaysAsks: Bool = false)
    throws -> Approval
  {
    let items: [EndedItem] = try session.call(PreviewChange(name: name, change: change)).items
    let (saveable, lost) = (items.filter(\.keptByProof), items.filter { !$0.keptByProof })
    var body: [Block] =
      lost.isEmpty
      ? [] : [.text("This ends for good (\(lost.count)):", .strong), .facts(lost.map(\.fact)), .gap]
    guard !saveable.isEmpty else {
      let remark: String =
        lost.isEmpty
        ? "This ends no keys or tokens." : "Apps must make them again, and logins need a new sign-in."
      body = [.text("For \(name):"), .gap] + body + [.text(remark)]
      if lost.isEmpty, !alwaysAsks {
        _ = try session.choose(title, body, from: [verb])
      } else {
        try session.confirm(title, body, yes: verb)
      }
      return Approval()
    }
    body += [
      .text("Kept only if \(name) confirms by finger or PIN (\(saveable.count)):", .strong),
      .facts(saveable.map(\.fact)),
    ]
    let ways: [String] = [
      "No, go back", "\(verb): they confirm, and keep those", "\(verb) without them, and end all",
    ]
    switch try session.choose(title, body, from: ways) {
    case 1: return Approval(askOperator: true)
    case 2: return Approval(reset: true)
    default: throw Back()
    }
  }
}

extension EndedItem {
  fileprivate var fact: (String, String?) {
    ("  " + kind, name + (self.operator == nil ? " (the device's)" : ""))
  }
}
