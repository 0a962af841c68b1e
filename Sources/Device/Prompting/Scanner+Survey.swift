import EventLoop
import Reader
import ThumblatchAPI
import ThumblatchModel
import Vault

/// Which enrolled fingers no longer work, and why.
extension Scanner {
  /// Whoever has just started or woken the device comes first.
  private static let surveyDelay: Duration = .seconds(2)

  /// Whether the present reader can check this finger, as far as is known.
  package func canCheck(_ template: Template) -> Bool {
    template.sensor == sensor && staleness(of: template) == nil
  }

  package func staleFingers(in stored: StoredOperator) -> [StaleFinger] {
    stored.templates.compactMap { template in
      staleness(of: template).map { StaleFinger(finger: template.finger, reason: $0) }
    }
  }

  /// Reads every template, and compares a chip that is not in use with them.
  package func survey() async throws(ThumblatchError) {
    damaged = try await vault.damagedTemplates(of: Array(vault.catalog().operators.keys))
    guard [.ready, .cooling].contains(status?.state), identity?.matchesOnChip == true, let sensor else {
      return
    }
    try await chip.compare(as: sensor)
  }

  func surveySoon() {
    guard !isSurveyDue, (try? vault.catalog().operators.values.contains { !$0.templates.isEmpty }) == true
    else { return }
    isSurveyDue = true
    ServiceActor.spawn { [self] in
      repeat { await Loop.service.pause(for: Self.surveyDelay) } while status?.state == .scanning
      isSurveyDue = false
      // The reader's state and the vault's report a failure already.
      try? await survey()
    }
  }

  /// The fingers to compare a touch with. One that is damaged is noted and left out.
  func gallery(of people: [OperatorID], limit: Int) async throws(ThumblatchError) -> [EnrolledFinger] {
    guard let sensor else { throw ThumblatchError(.readerUnavailable, ReaderState.noneFound) }
    let fingers: [EnrolledFinger] = try await vault.gallery(of: people, for: sensor, limit: limit)
    let templates: [Template] = try templates(of: people)
    if fingers.count != min(limit, templates.count { damaged[$0.id] == nil }) {
      let found: [String: ThumblatchError] = try await vault.damagedTemplates(of: people)
      for template in templates { damaged[template.id] = found[template.id] }
    }
    return fingers
  }

  /// A touch that can match nothing must not be asked for, since it would count as a miss.
  func requireWorkingFinger(among people: [OperatorID]) async throws(ThumblatchError) {
    let templates: [Template] = try templates(of: people)
    guard !templates.contains(where: canCheck) else { return }
    // The damage may have been mended, or the right reader put back.
    try await survey()
    guard !templates.contains(where: canCheck) else { return }
    throw templates.compactMap { damaged[$0.id] }.first
      ?? ThumblatchError(fromReader: ReaderError.lost)
  }

  private func templates(of people: [OperatorID]) throws(ThumblatchError) -> [Template] {
    let operators: [OperatorID: StoredOperator] = try vault.catalog().operators
    return people.flatMap { operators[$0]?.templates ?? [] }.filter { $0.sensor == sensor }
  }

  private func staleness(of template: Template) -> StaleReason? {
    if damaged[template.id] != nil { return .damaged }
    if let sensor, template.sensor != sensor { return .otherReader }
    return chip.lost.contains(template.id) ? .lost : nil
  }
}
