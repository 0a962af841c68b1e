import ThumblatchAPI
import ThumblatchModel

/// The reader test and the diagnosis.
extension Console {
  func readerTest() throws {
    while true {
      let reader: ReaderInfo = try session.status().reader
      let facts: Block = .facts([
        ("Reader", reader.summary), ("Driver", reader.driver),
        ("Matching", reader.matchOnChip.map { $0 ? "on the reader's chip" : "on this device" }),
        ("Not in use", reader.others?.joined(separator: ", ")),
        ("Prints of others", reader.foreignPrints.map { "\($0) on the chip" }),
      ])
      try session.offer(
        "Test the reader", [facts, .gap, .text("A test unlocks nothing, and never counts as a miss.")],
        [
          Choice("Test a touch: whose finger is it?") { try testTouch(of: nil) },
          Choice("Test one person's finger") {
            try testTouch(of: pickPerson("Whose finger?", among: people())?.name)
          },
        ] + (reader.foreignPrints == nil ? [] : [Choice("Remove the prints of others", action: prune)]))
    }
  }

  private func prune() throws {
    let title: String = "Prints of others"
    try session.confirm(
      title, [.text("The chip holds prints that are no operator's. Another program may still need them.")],
      yes: "Remove them from the chip")
    _ = try session.converse(title, PruneReader())
    session.notice = .good("The chip now holds only the operators' prints.")
  }

  func testTouch(of name: String?) throws {
    let test: ReaderTest = try session.converse("Test the reader", TestReader(name: name)) { progress in
      [.text(progress.isArmed ? "Touch the reader." : "Wait for the reader.", .strong)]
    }
    guard let owner = test.name, let finger = test.finger else {
      let whose: String = name.map { "one of \($0)" } ?? "enrolled"
      session.notice = .bad("The reader works, but that finger is not \(whose).")
      return
    }
    session.notice = .good("That is the \(finger.spoken) of \(owner).")
  }

  func health() throws {
    let title: String = "Device health"
    let checks: [Check] = try session.converse(title, Doctor()).checks
    let status: StatusReport = try session.status()
    let (failed, warned) = (checks.filter { $0.state == .failed }, checks.filter { $0.state == .warning })
    let findings: [Block] = (failed + warned).flatMap { check -> [Block] in
      [
        .gap,
        .text("\(check.state.rawValue.uppercased()): \(check.name)", check.state == .failed ? .bad : .strong),
        .facts([("  Found", check.detail), ("  Do", check.remedy)]),
      ]
    }
    let passed: [Check] = checks.filter { $0.state == .ok }
    let summary: [Block] = [
      .text(
        "Failed: \(failed.count)   Warnings: \(warned.count)   Passed: \(passed.count)",
        failed.isEmpty ? .good : .bad),
      .facts([("Device", status.vault.device), ("Version", status.version)]),
    ]
    try session.read(
      title,
      summary + findings + [
        .gap, .text("PASSED", .strong), .facts(passed.map { ("  " + $0.name, $0.detail) }),
      ])
  }
}

extension ReaderInfo {
  var summary: String {
    [name, simulated ? "simulated" : nil, state.rawValue, detail].compactMap { $0 }.joined(separator: "; ")
  }

  var trouble: String? {
    guard state != .ready, state != .scanning else { return nil }
    let parts: [String?] = [
      "Reader \(state.rawValue).", detail, retryAfter.map { "About \($0) s left." }, "PINs still work.",
    ]
    return parts.compactMap { $0 }.joined(separator: " ")
  }
}

extension StatusReport {
  var anchorSummary: String { [anchor, vault.anchorLacks].compactMap { $0 }.joined(separator: "; ") }
}
