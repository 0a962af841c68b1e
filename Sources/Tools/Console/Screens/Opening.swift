import ThumblatchAPI
import ThumblatchModel

/// The first run, and the lock screen.
extension Console {
  /// Returns once a technician, or a manager who may enroll, has unlocked the device here. A session from elsewhere does not count.
  func open() throws {
    while session.holder == nil {
      let status: StatusReport = try session.status()
      if status.state == .unprovisioned {
        try session.offer(
          "Welcome",
          [
            .text("This device is not set up yet."), .gap,
            .text("Setting up creates its vault, with you as its first technician."),
            .text("You give your name, a PIN and a finger, and can then enroll everyone else."),
          ], [Choice("Set up this device", action: setUp), Choice("Quit") { throw Interruption.quit }],
          canGoBack: false)
      } else if status.vault.device == nil, let error = status.vault.error {
        try session.offer(
          error.title, [.text(error.message, .bad)],
          [
            Choice("Device health", action: health), Choice("Try again") {},
            Choice("Quit") { throw Interruption.quit },
          ], canGoBack: false)
      } else {
        // Only an administrator may read the log, and nobody else could do anything here.
        _ = try session.call(ReadAudit(after: 0, last: 0))
        try awaitVisitor()
        try session.attempt { try unlock(askWhoOpens()) }
      }
    }
  }

  private func setUp() throws {
    let name: String = try session.ask(
      "Set up, step 1 of 3", [.text("What is your name? You will be the first technician.")], label: "Name",
      .words
    ) { _ = try OperatorName($0) }
    let pin: String = try session.askNewPIN("Set up, step 2 of 3", "\(name), choose your PIN.")
    let reply: SetupReply = try session.converse("Set up", Setup(name: name, newPin: pin))
    try session.hold { try session.call(Unlock(name: reply.name, reason: Self.purpose), pin: pin) }
    let status: StatusReport = try session.status()
    let facts: Block = .facts([
      ("Technician", reply.name), ("Anchor", status.anchorSummary), ("Note", reply.note),
      ("Reader", status.reader.summary),
    ])
    try session.offer(
      "Set up, step 3 of 3", [.text("The device is set up.", .good), .gap, facts],
      [Choice("Enroll my finger") { try enroll(reply.name) }, Choice("Later: my PIN will do") {}])
  }

  private static let purpose: String = "Open the technician's console"

  /// Digits choose nothing here, since somebody may well begin with their PIN.
  private func awaitVisitor() throws {
    let rows: [[String]] = [["Open the console"], ["Quit"]]
    let whose: String = try session.status().consoleRoles.map { "\($0.rawValue)'s" }.joined(separator: " or ")
    var selected: Int = 0
    session.turnBack()
    while true {
      let page = Page(
        title: "Locked", body: [.text("The console opens with a \(whose) finger or PIN.")],
        controls: [.table([Column("")], rows: rows, selected: selected)],
        keys: "Up, Down: move   Enter: choose")
      switch try session.key(on: page) {
      case .up: selected = (selected + rows.count - 1) % rows.count
      case .down: selected = (selected + 1) % rows.count
      case .enter:
        guard selected == 0 else { throw Interruption.quit }
        return
      case .character: session.notice = .bad("Press Enter first.")
      default: break
      }
    }
  }

  private func askWhoOpens() throws -> String {
    let roles: [Role] = try session.status().consoleRoles
    let able: [OperatorInfo] = try people().filter { roles.contains($0.role) && !$0.isNewcomer }
    guard able.count != 1 else { return able[0].name }
    let question: [Block] = [.text("Who are you?")]
    guard !session.settings.listsNames else {
      let index: Int = try session.pick(
        "Locked", question, columns: [Column("Name")], rows: able.map { [$0.name] }, search: able.map(\.name),
        numbers: able.map(\.number))
      return able[index].name
    }
    let given: String = try session.ask("Locked", question, label: "Name or number", .code)
    do {
      let name: String = try person(given).name
      if able.contains(where: { $0.name == name }) { return name }
    } catch let refusal as ThumblatchError where refusal.code == .notFound {}
    // What was typed may be a PIN, so it is not repeated.
    throw ThumblatchError(.notFound, "Nobody who can open the console has that name or staff number.")
  }

  private func unlock(_ name: String) throws {
    if try person(name).pinChangeRequired { try replaceTemporaryPIN(of: name) }
    try session.hold { try session.converse("Locked", Unlock(name: name, reason: Self.purpose)) }
  }
}
