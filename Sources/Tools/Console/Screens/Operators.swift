import ThumblatchAPI
import ThumblatchModel

/// The list of operators, and what can be done to one.
extension Console {
  func people() throws -> [OperatorInfo] { try session.call(ListOperators()).operators }

  func person(_ name: String) throws -> OperatorInfo {
    guard let info = try session.status(of: name).enrollment else {
      throw ThumblatchError(.notFound, "There is no operator called \(name.quoted).")
    }
    return info
  }

  /// Nil is "A new person", where that is offered.
  func pickPerson(
    _ title: String, _ body: [Block] = [], among people: [OperatorInfo], offersNew: Bool = false,
    first: String? = nil
  ) throws -> OperatorInfo? {
    let choices: [OperatorInfo?] = (offersNew ? [nil] : []) + people
    let hasNumbers: Bool = people.contains { $0.number != nil }
    let index: Int = try session.pick(
      title, body, columns: OperatorInfo.columns(withNumber: hasNumbers),
      rows: choices.map { $0?.row(withNumber: hasNumbers) ?? ["+ A new person"] },
      search: choices.map { [$0?.name, $0?.number].compactMap { $0 }.joined(separator: " ") },
      numbers: choices.map { $0?.number }, first: choices.firstIndex { $0?.name == first } ?? 0)
    return choices[index]
  }

  func operators() throws {
    var chosen: OperatorInfo?
    while true {
      chosen = try pickPerson("Operators", among: people(), offersNew: true, first: chosen?.name)
      try session.attempt { try manage(chosen?.name ?? addOperator()) }
    }
  }

  /// A manager's way to the PINs of operators.
  func pinQueue() throws {
    let operators: [OperatorInfo] = try people().filter { $0.role == .operator }
    try pickPerson("Give a temporary PIN", among: operators).map(changePIN)
  }

  /// Returns the name.
  func addOperator() throws -> String {
    let title: String = "A new person"
    let taken: [OperatorName] = try people().compactMap { try? OperatorName($0.name) }
    let name: String = try session.ask(title, [.text("What is their name?")], label: "Name", .words) { text in
      guard try !taken.contains(OperatorName(text)) else {
        throw ThumblatchError(.alreadyExists, "There is already an operator called \(text.quoted).")
      }
    }
    let role: Role = try askRole(title, of: name, present: .operator)
    let pin: String = try session.askNewPIN(title, "Hand over the keypad. \(name), choose your PIN.")
    let added: OperatorChange = try session.converse(title, AddOperator(name: name, role: role, newPin: pin))
    session.notice = .good("\(added.name) is added, and can unlock by PIN.")
    return added.name
  }

  private func manage(_ name: String) throws {
    var isRemoved: Bool = false
    while !isRemoved {
      let person: OperatorInfo = try person(name)
      let isOff: Bool = person.fingerUnlock == false
      try session.offer(
        "Operator", [.facts(person.facts)],
        [
          Choice("Enroll a finger") { try enroll(name) },
          Choice("Remove a finger") { try removeFinger(of: person) },
          Choice("Test their finger") { try testTouch(of: name) },
          Choice("Change the role") { try changeRole(of: person) },
          Choice(
            name == session.holder
              ? "Change my PIN" : person.pinMissing == true ? "Give them a PIN" : "Reset the PIN"
          ) { try changePIN(of: person) },
          Choice("Unblock") {
            _ = try session.converse("Unblock", UnblockOperator(name: name))
            session.notice = .good("\(name) is unblocked.")
          },
          Choice("Switch finger unlock \(isOff ? "on" : "off")") {
            _ = try session.converse("Finger unlock", SetFingerUnlock(name: name, enabled: isOff))
            session.notice = .good("Finger unlock is \(isOff ? "on" : "off") for \(name).")
          },
          Choice("Withdraw their consent") { try withdrawConsent(of: name) },
          Choice("Remove this operator") {
            try remove(name)
            isRemoved = true
          },
        ])
    }
  }

  private func askRole(_ title: String, of name: String, present: Role) throws -> Role {
    let roles: [Role] = Role.allCases
    return roles[
      try session.choose(
        title, [.text("What is the role of \(name)?")], from: roles.map(\.explained),
        first: roles.firstIndex(of: present) ?? 0)]
  }

  private func changeRole(of person: OperatorInfo) throws {
    let role: Role = try askRole("Role", of: person.name, present: person.role)
    guard role != person.role else { return }
    _ = try session.converse("Role", SetRole(name: person.name, role: role))
    if person.name == session.holder {
      throw Interruption.locked("\(person.name) is no longer a technician.")
    }
    session.notice = .good("The role of \(person.name) is now \(role.rawValue).")
  }

  private func remove(_ name: String) throws {
    let title: String = "Remove \(name)"
    _ = try approve(
      .removal, of: name, title, verb: "Remove them, with their PIN and fingers", alwaysAsks: true)
    _ = try session.converse(title, RemoveOperator(name: name))
    session.notice = .good("\(name) is removed.")
  }

  private func changePIN(of person: OperatorInfo) throws {
    let (name, title): (String, String) = (person.name, "PIN of \(person.name)")
    guard name != session.holder else {
      _ = try session.converse(
        title, SetPin(name: name, newPin: session.askNewPIN(title, "Choose your new PIN.")))
      session.notice = .good("Your PIN is changed.")
      return
    }
    guard !person.isNewcomer else { return try giveFirstPIN(to: name) }
    if person.pinChangeRequired,
      try session.choose(
        title, [.text("\(name) has a temporary PIN.")],
        from: ["They know it, and choose their own now", "Give them another temporary PIN"]) == 0
    {
      return try replaceTemporaryPIN(of: name)
    }
    let approval: Approval = try approve(.pin, of: name, title, verb: "Reset the PIN", alwaysAsks: true)
    let pin: String = try session.askNewPIN(title, "Choose a temporary PIN for \(name).")
    _ = try session.converse(
      title, SetPin(name: name, newPin: pin, askOperator: approval.askOperator, reset: approval.reset))
    try offerOwnPIN(to: name, title)
  }

  /// The agent lets a technician give only a temporary PIN, so one that nobody sees is replaced at once.
  func giveFirstPIN(to name: String) throws {
    let title: String = "PIN of \(name)"
    let pin: String = try session.askNewPIN(title, "Hand over the keypad. \(name), choose your PIN.")
    let temporary = String(UInt64.random(in: (1 << 63)...UInt64.max))
    _ = try session.converse(title, SetPin(name: name, newPin: temporary))
    _ = try session.call(SetPin(name: name, newPin: pin), pin: temporary)
    session.notice = .good("\(name) can unlock by PIN.")
  }

  func offerOwnPIN(to name: String, _ title: String) throws {
    let news: String = "\(name) has a temporary PIN, and cannot unlock until they have replaced it."
    while try session.choose(title, [.text(news)], from: ["They choose their own PIN now", "Later"]) == 0 {
      if try session.attempt({ try replaceTemporaryPIN(of: name) }) { return }
    }
  }

  func replaceTemporaryPIN(of name: String) throws {
    let title: String = "PIN of \(name)"
    let pin: String = try session.askNewPIN(
      title, "\(name), choose a PIN of your own in place of the temporary one.")
    session.notice = .good("Now confirm with the temporary PIN.")
    _ = try session.converse(title, SetPin(name: name, newPin: pin), usePIN: true)
    session.notice = .good("\(name) has a PIN of their own.")
  }
}

extension Role {
  fileprivate var explained: String {
    switch self {
    case .operator: "operator    works at the device"
    case .manager: "manager     also approves what needs a manager"
    case .technician: "technician  also opens this console"
    }
  }
}

extension OperatorInfo {
  fileprivate static func columns(withNumber: Bool) -> [Column] {
    [Column("Name")] + (withNumber ? [Column("Number", 10)] : []) + [
      Column("Role", 10), Column("Fingers", 7), Column("State", 18),
    ]
  }

  var usableFingers: [Finger] { fingers.filter { !(needsEnrollment ?? []).map(\.finger).contains($0) } }
  /// A fleet's roster added them, and they have no way in yet.
  var isNewcomer: Bool { pinMissing == true && fingers.isEmpty }
  var needsFinger: Bool { usableFingers.isEmpty }

  fileprivate func row(withNumber: Bool) -> [String] {
    let states: [(Bool, String)] = [
      (pinLockout.exhausted, "PIN blocked"), (fingerLockout.exhausted, "finger blocked"),
      ((pinLockout.retryAfter ?? fingerLockout.retryAfter) != nil, "locked out"),
      (needsEnrollment != nil, "enroll again"), (pinChangeRequired, "temporary PIN"),
      (pinMissing == true, "no PIN"), (fingerUnlock == false, "finger unlock off"),
    ]
    return [name] + (withNumber ? [number ?? ""] : []) + [
      role.rawValue, needsFinger ? "none" : "\(usableFingers.count)", states.first(where: \.0)?.1 ?? "",
    ]
  }

  fileprivate var facts: [(String, String?)] {
    [
      ("Name", name), ("Staff number", number),
      ("Role", role.rawValue + (rostered == true ? ", by the fleet's roster" : "")),
      ("Fingers", needsFinger ? "none" : usableFingers.map(\.spoken).joined(separator: ", ")),
      (
        "Enroll again",
        needsEnrollment?.map {
          "\($0.finger.spoken) (\($0.reason.explanation)\($0.reason == .mixed ? "; it may still unlock" : ""))"
        }.joined(separator: ", ")
      ),
      ("Finger unlock", fingerUnlock == false ? "switched off" : nil),
      ("PIN", pinMissing == true ? "none" : pinChangeRequired ? "temporary" : "their own"),
      ("Finger lockout", fingerLockout.spoken(atLimit: "the PIN is required")),
      ("PIN lockout", pinLockout.spoken(atLimit: "blocked")),
    ]
  }
}

extension LockoutInfo {
  fileprivate func spoken(atLimit: String) -> String {
    guard misses > 0 else { return "none" }
    return "\(misses) missed in a row"
      + (exhausted ? "; \(atLimit)" : retryAfter.map { "; wait \($0) s" } ?? "")
  }
}
