import ThumblatchAPI
import ThumblatchModel

/// Enrolling one person after another.
extension Console {
  func enrollQueue() throws {
    while true {
      let isManager: Bool = try session.status().role == .manager
      let all: [OperatorInfo] = try people().filter { !isManager || $0.role == .operator }
      let waiting: [OperatorInfo] = all.filter(\.needsFinger)
      let chosen: OperatorInfo? = try pickPerson(
        "Enroll people", [.text("Who is next? Without a finger so far: \(waiting.count) of \(all.count).")],
        among: waiting + all.filter { !$0.needsFinger }, offersNew: !isManager)
      try session.attempt { try enroll(chosen?.name ?? addOperator()) }
    }
  }

  func enroll(_ name: String) throws {
    let title: String = "Enroll \(name)"
    let status: StatusReport = try session.status(of: name)
    if status.enrollment?.isNewcomer == true { try giveFirstPIN(to: name) }
    if let trouble = status.reader.trouble { throw ThumblatchError(.readerUnavailable, trouble) }
    let enrolled: [Finger] = status.enrollment?.usableFingers ?? []
    let stale: [Finger] = status.enrollment?.needsEnrollment?.map(\.finger) ?? []
    let usual: [Finger] = stale + [.rightIndex, .leftIndex, .rightThumb, .leftThumb] + Hands.fingers
    var finger: Finger = usual.first { !enrolled.contains($0) } ?? .rightIndex
    while true {
      finger = try session.askFinger(
        title, "Which finger will \(name) use?", enrolled: enrolled, first: finger)
      guard enrolled.contains(finger) else { break }
      session.notice = .bad("The \(finger.spoken) is enrolled already. Choose another.")
    }
    guard let terms = try askConsent(of: name, title) else {
      session.notice = .plain("No finger was enrolled. \(name) can use the PIN.")
      return
    }
    let approval: Approval = try approve(.fingers, of: name, title, verb: "Start")
    let request = Enroll(
      name: name, finger: finger, consent: true, consentVersion: terms.version,
      askOperator: approval.askOperator, reset: approval.reset)
    var quality: Int?
    while try !session.attempt({ quality = try capture(request, title, enrolled: enrolled) }) {
      let cause: Block = .text(session.notice?.text ?? "The enrollment was cancelled.", .bad)
      session.notice = nil
      // The agent may have stored the finger just before the console stopped waiting.
      if try person(name).usableFingers.contains(finger) { break }
      let body: [Block] = [
        cause, .gap, .text("The \(finger.spoken) was not enrolled, and nothing has changed."),
      ]
      switch try session.choose(title, body, from: ["Try again", "Choose another finger", "Give up"]) {
      case 0: continue
      case 1: return try enroll(name)
      default: return
      }
    }
    guard status.role == .manager else { return try finish(name, finger, quality: quality, title) }
    // Only a technician may test the reader, or remove a finger that fails.
    session.notice = .good("The \(finger.spoken) of \(name) is enrolled.")
    if try person(name).pinChangeRequired { try offerOwnPIN(to: name, title) }
  }

  /// The text that they agreed to, whose version tells the agent whether the finger may roam. Nil if they declined.
  private func askConsent(of name: String, _ title: String, isLocal: Bool = false) throws -> ConsentText? {
    let terms: ConsentText = try session.call(GetConsentText(local: isLocal ? true : nil))
    let body: [Block] =
      [.text("\(name), please read this.", .strong), .gap, .text(terms.text)]
      + (terms.retentionDays.map {
        [.gap, .text("A template that goes unused for \($0) days is destroyed.")]
      } ?? [])
    let answers: [String] =
      ["I do not agree", "I agree"] + (terms.roaming == true ? ["Only on this device"] : [])
    switch try session.choose(title, body, from: answers) {
    case 0: return nil
    case 1: return terms
    default: return try askConsent(of: name, title, isLocal: true)
    }
  }

  /// Returns the finger's quality, where the reader gives one.
  private func capture(_ request: Enroll, _ title: String, enrolled: [Finger]) throws -> Int? {
    try session.converse(title, request) { progress in
      let (done, total) = progress.stage
      let instruction: String =
        total > 0 && done >= total
        ? "Saving the finger."
        : !progress.isArmed
          ? "Wait for the reader."
          : progress.touchesAsked > 1
            ? "Lift the finger, and touch the reader again." : "Touch the reader, with the finger flat."
      let qualities: String = progress.qualities.map(String.init).joined(separator: ", ")
      return [
        .text("\(request.name): \(request.finger.spoken)"), .gap,
        .hands(chosen: request.finger, enrolled: enrolled), .gap, .progress(done: done, total: total),
        qualities.isEmpty ? .gap : .text("Quality of each touch, out of 100: \(qualities)"),
        .text(instruction, .strong),
      ]
    }.quality
  }

  /// The test touch, and what may follow it.
  private func finish(_ name: String, _ finger: Finger, quality: Int?, _ title: String) throws {
    let rating: String = quality.map { " Its quality is \($0) of 100." } ?? ""
    while true {
      var test: ReaderTest?
      try session.attempt {
        test = try session.converse(title, TestReader(name: name)) { progress in
          [
            .text("The \(finger.spoken) of \(name) is enrolled.\(rating)", .good), .gap,
            .hands(chosen: finger, enrolled: []), .gap,
            .text(
              progress.isArmed ? "Touch the reader once more, to test it." : "Wait for the reader.", .strong),
          ]
        }
      }
      if test?.finger == finger {
        let person: OperatorInfo = try person(name)
        session.notice = .good(
          "\(name) is enrolled, and the test touch was recognised."
            + (person.fingerUnlock == false ? " Their finger unlock is still switched off." : ""))
        if person.pinChangeRequired { try offerOwnPIN(to: name, title) }
        return
      }
      let verdict: String =
        test.map { $0.finger.map { "that was the \($0.spoken)" } ?? "the test touch was not recognised" }
        ?? "it has not been tested"
      let body: [Block] = [.text("The \(finger.spoken) of \(name) is enrolled, but \(verdict).", .bad)]
      switch try session.choose(
        title, body, from: ["Test again", "Keep it as it is", "Remove it and start again"])
      {
      case 0: continue
      case 1:
        if try person(name).pinChangeRequired { try offerOwnPIN(to: name, title) }
        return
      default:
        try unenroll(finger, of: name)
        return try enroll(name)
      }
    }
  }

  func removeFinger(of person: OperatorInfo) throws {
    guard let first = person.fingers.first else {
      throw ThumblatchError(.notEnrolled, "\(person.name) has no finger enrolled.")
    }
    try unenroll(
      session.askFinger(
        "Remove a finger", "Which finger of \(person.name)?", enrolled: person.fingers, first: first),
      of: person.name)
  }

  func withdrawConsent(of name: String) throws {
    let title: String = "Withdraw consent"
    let approval: Approval = try approve(
      .fingers, of: name, title, verb: "Destroy all fingers", alwaysAsks: true)
    _ = try session.converse(
      title, WithdrawConsent(name: name, askOperator: approval.askOperator, reset: approval.reset))
    session.notice = .good("The consent of \(name) is withdrawn, and their fingers are destroyed.")
  }

  private func unenroll(_ finger: Finger, of name: String) throws {
    let title: String = "Remove the \(finger.spoken)"
    let approval: Approval = try approve(.fingers, of: name, title, verb: "Remove it", alwaysAsks: true)
    _ = try session.converse(
      title, Unenroll(name: name, finger: finger, askOperator: approval.askOperator, reset: approval.reset))
    session.notice = .good("The \(finger.spoken) of \(name) is removed.")
  }
}
