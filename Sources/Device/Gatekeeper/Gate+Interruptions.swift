import ThumblatchModel

/// A call by which an app ends the session, now or after a time.
public enum Interruption: Sendable {
  case lock, background
}

/// One caller's requests to lock that followed each other without a pause.
struct LockRun {
  /// A caller who sends more than this many is taken to be stuck in a loop.
  static let longest: Int = 10
  /// A run ends when its caller has sent none for this long.
  static let pause: Duration = .seconds(10)

  var count: Int = 0
  var ends: Instant
  /// The lock that waits for the run to end, and the session that it is for.
  var waiting: (reason: LockReason, sessionEpoch: UInt64)?
}

/// How the gate keeps an app that is stuck in a loop from ending other apps' sessions and holding up their prompts.
extension Gate {
  /// By how many unanswered prompts in a row a Unix user must be ahead of another for its prompt to give way.
  private static let unansweredLead: Int = 3

  /// Whose requests would end with the prompt that has this id, if it is still open. Several users may share standby's.
  public func askers(ofPrompt id: String) -> [Caller] {
    guard let open = prompt, open.id == id else { return [] }
    return (open.isStandby ? standby.requests : [open.request]).map(\.caller)
  }

  /// When the next lock that waits for the end of a loop is due.
  var nextWaitingLock: Instant? { lockRuns.values.filter { $0.waiting != nil }.map(\.ends).min() }

  /// A caller can always end the session that it opened. Another's session it ends at once too, unless it is stuck in
  /// a loop. Then the lock waits until the loop stops, so that no lock is lost.
  mutating func interrupt(_ call: CallID, _ kind: Interruption, by caller: Caller, at now: Instant) {
    guard kind == .lock || settings.times.background == .zero else {
      session?.enterBackground(at: now)
      return effects.append(.reply(call, nil))
    }
    let reason: LockReason = kind == .lock ? .request : .background
    guard session?.openers.contains(caller) != true, extendLockRun(of: caller, at: now) > LockRun.longest
    else {
      if kind == .lock || session != nil { lock(reason, by: caller) }
      return effects.append(.reply(call, nil))
    }
    effects.append(.lockLooped(caller))
    guard session != nil else {
      if kind == .lock, !isStandingBy, prompt?.request.caller == caller { endPrompt(.endedByLock) }
      return effects.append(.reply(call, nil))
    }
    lockRuns[caller]?.waiting = (reason, sessionEpoch)
    let refusal = ThumblatchError(
      .rateLimited,
      "Unix user \(caller.user) asks to lock without pause. Another app's session is locked once it has not asked for \(LockRun.pause.spelled).",
      retryAfter: LockRun.pause)
    effects.append(.reply(call, refusal))
  }

  mutating func endLockRuns(at now: Instant) {
    for (caller, run) in lockRuns where run.ends <= now {
      lockRuns[caller] = nil
      if let waiting = run.waiting, waiting.sessionEpoch == sessionEpoch { lock(waiting.reason, by: caller) }
    }
  }

  /// Whether the open prompt's app keeps asking for proofs that nobody gives, and so must let this request have its turn.
  func givesWay(_ open: Prompt, to request: Request) -> Bool {
    request.rank == open.request.rank && open.demand != nil
      && unansweredPrompts[open.request.caller.user, default: 0]
        >= unansweredPrompts[request.caller.user, default: 0] + Self.unansweredLead
  }

  /// Standby is in nobody's way, so it may go unanswered.
  mutating func notePromptEnded(wasAnswered: Bool) {
    guard let user = prompt?.request.caller.user, wasAnswered || !isStandingBy else { return }
    unansweredPrompts[user] = wasAnswered ? nil : unansweredPrompts[user, default: 0] + 1
  }

  private mutating func extendLockRun(of caller: Caller, at now: Instant) -> Int {
    var run: LockRun = lockRuns[caller] ?? LockRun(ends: now)
    (run.count, run.ends) = (run.count + 1, now + LockRun.pause)
    lockRuns[caller] = run
    return run.count
  }
}

extension ThumblatchError {
  static let endedByLock: ThumblatchError = ThumblatchError(
    .cancelled, "The device was locked.", action: .unlock)
}
