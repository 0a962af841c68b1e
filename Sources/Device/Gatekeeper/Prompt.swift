import ThumblatchModel

enum Factor: Hashable {
  case finger, pin
}

extension ProofKind {
  /// What can count towards it.
  var factors: Set<Factor> {
    switch self {
    case .finger: [.finger]
    case .pin: [.pin]
    case .fingerOrPIN, .fingerAndPIN: [.finger, .pin]
    case .none: []
    }
  }

  /// For deeds that always take a proof, whatever is configured.
  var atLeastOneFactor: ProofKind { self == .none ? .fingerOrPIN : self }

  func isMet(by given: Set<Factor>) -> Bool {
    self == .fingerOrPIN ? !given.isEmpty : given.isSuperset(of: factors)
  }
}

extension ProofMethod {
  init(_ factors: Set<Factor>) {
    self =
      switch (factors.contains(.finger), factors.contains(.pin)) {
      case (true, true): .fingerAndPIN
      case (true, false): .finger
      case (false, true): .pin
      case (false, false): .none
      }
  }
}

/// Whose proof a prompt takes, and of what kind.
struct Demand: Equatable {
  var proof: ProofKind
  /// Nil searches everyone, or everyone with the role.
  var `operator`: OperatorID?
  var role: Role?
  var people: Int = 1
  var excluded: OperatorID?

  func admits(_ id: OperatorID, _ profile: Profile) -> Bool {
    (self.operator == nil || self.operator == id) && (role == nil || role == profile.role) && id != excluded
  }

  /// What a finger's miss counts against.
  var fingerCounters: [Counter] {
    let counters: [Counter] = [self.operator.map(Counter.finger), role.map(Counter.role)].compactMap { $0 }
    return counters.isEmpty ? [.device] : counters
  }
}

/// The one open request for proof, or the one running enrollment.
struct Prompt {
  enum Scan: Equatable {
    case off
    case armed(ScanID)
    /// The reader stays off until the miss of this revision is on disk.
    case counting(UInt64)
    /// The reader failed, and stays off until it reports that it is back.
    case faulted(ThumblatchError)
  }

  var request: Request
  /// Nil in an enrollment, which takes no proof.
  let demand: Demand?
  /// Nil in standby.
  let timeout: Duration?
  var deadline: Instant?
  var waiters: [(call: CallID, means: Request.Means)]
  var scan: Scan = .off
  /// The terms that an enrollment runs under.
  var enrollmentTerms: Terms?
  /// What each person has shown so far, in the order in which they began.
  private(set) var shown: [(id: OperatorID, factors: Set<Factor>)] = []

  init(_ request: Request, demand: Demand?, timeout: Duration?, at now: Instant) {
    self.request = request
    self.demand = demand
    self.timeout = timeout
    deadline = timeout.map { now + $0 }
    waiters = [(request.call, request.means)]
  }

  var id: String { request.promptID }
  var isStandby: Bool { request.isStandby }

  /// Those whose proof is whole.
  var provers: [(id: OperatorID, factors: Set<Factor>)] {
    shown.filter { demand?.proof.isMet(by: $0.factors) == true }
  }

  var isMet: Bool { demand.map { provers.count >= $0.people } ?? false }

  /// Whether the prompt still has a use for this factor from somebody.
  func takes(_ factor: Factor) -> Bool {
    guard let demand, demand.proof.factors.contains(factor) else { return false }
    return demand.operator == nil || !shown.contains { $0.factors.contains(factor) }
  }

  /// Whether the reader should be on, if nothing stands in its way.
  var wantsFinger: Bool {
    takes(.finger) && (demand?.proof != .fingerOrPIN || waiters.contains { $0.means == .fingerOrPIN })
  }

  /// False if it adds nothing to what this person has shown.
  mutating func accept(_ factor: Factor, from id: OperatorID) -> Bool {
    guard !provers.contains(where: { $0.id == id }) else { return false }
    guard let index = shown.firstIndex(where: { $0.id == id }) else {
      shown.append((id, [factor]))
      return true
    }
    return shown[index].factors.insert(factor).inserted
  }

  mutating func forget(_ ids: Set<OperatorID>) { shown.removeAll { ids.contains($0.id) } }
}

extension Request {
  /// A higher rank ends a lower one's prompt, so that no app can keep a technician from the reader.
  var rank: Int {
    guard caller.isAdministrator, !deed.isUnixLogin else { return 0 }
    if case .administer = deed { return 2 }
    return 1
  }
}
