import ThumblatchModel

/// One operator's time at the unlocked device.
struct Session {
  /// How long a technician may go on administering without a new proof or step.
  private static let authority: Duration = .seconds(5 * 60)
  /// The clocks are read one after the other, so a shorter sleep cannot be told from none.
  private static let sleepResolution: Duration = .milliseconds(100)

  let `operator`: OperatorID
  /// Who asked for the unlock. In standby that can be several.
  let openers: Set<Caller>
  private let started: Instant
  private var lastSeen: Instant
  private var lastActivity: Instant
  private var backgroundSince: [Caller: Instant] = [:]
  private var lastAuthority: Instant
  private var lastMethod: ProofMethod = .none
  private var proofs: [Factor: Instant] = [:]

  init(operator id: OperatorID, openers: Set<Caller>, at now: Instant) {
    (self.operator, self.openers) = (id, openers)
    (started, lastSeen, lastActivity, lastAuthority) = (now, now, now, now)
  }

  /// The app that has been in the background for longest.
  var firstInBackground: Caller? {
    backgroundSince.min { ($0.value, $0.key.user) < ($1.value, $1.key.user) }?.key
  }

  /// The timer that fires first.
  func nextLock(_ times: LockTimes) -> (at: Instant, reason: LockReason)? {
    let timers: [(Instant?, Duration?, LockReason)] = [
      (started, times.maxSession, .maxSession), (lastActivity, times.idle, .idle),
      (backgroundSince.values.min(), times.background, .background),
    ]
    return timers.compactMap { start, span, reason in
      start.flatMap { start in span.map { (at: start + $0, reason: reason) } }
    }.min { $0.at < $1.at }
  }

  /// Why the session is over by now, if it is.
  mutating func expiry(_ times: LockTimes, at now: Instant) -> LockReason? {
    let slept: Duration = now.asleep - lastSeen.asleep
    lastSeen = now
    if let suspend = times.suspend, slept > suspend + Self.sleepResolution { return .suspend }
    guard let next = nextLock(times), next.at <= now else { return nil }
    return next.reason
  }

  mutating func noteActivity(at now: Instant) { lastActivity = now }

  mutating func enterBackground(_ caller: Caller, at now: Instant) {
    backgroundSince[caller] = backgroundSince[caller] ?? now
  }

  mutating func enterForeground(_ caller: Caller) { backgroundSince[caller] = nil }

  mutating func noteProof(_ factors: Set<Factor>, at now: Instant) {
    for factor in factors { proofs[factor] = now }
    lastMethod = ProofMethod(factors)
    lastAuthority = now
  }

  mutating func noteAdministrativeStep(at now: Instant) {
    lastAuthority = now
    noteActivity(at: now)
  }

  /// For when the operator's fingers change: no earlier proof releases anything after that.
  mutating func forgetProofs() { proofs = [:] }

  /// The method of the last proof, while it or a later administrative step is recent enough.
  func authority(at now: Instant) -> ProofMethod? { now - lastAuthority <= Self.authority ? lastMethod : nil }

  /// An earlier proof that still counts.
  func reusable(for kind: ProofKind, _ reuse: Reuse, at now: Instant) -> ProofMethod? {
    let recent: [Factor: Instant] = proofs.filter { _, given in
      switch reuse {
      case .never: false
      case .within(let span): now - given <= span
      case .session: true
      }
    }
    let factors = Set(recent.keys).intersection(kind.factors)
    guard kind.isMet(by: factors) else { return nil }
    return kind == .fingerOrPIN && factors.count == 2 ? .finger : ProofMethod(factors)
  }
}
