import Gatekeeper
import ThumblatchModel

/// Follows the gate's simulation, and holds standby to its rules.
struct StandbyWitness {
  private(set) var seen: Set<String> = []
  private var calls: Set<CallID> = []
  /// Standby's prompt, while it is open.
  private(set) var prompt: String?
  private var pastPrompts: Set<String> = []
  private var scan: ScanID?
  private var isListening = false
  /// A finger may have been laid down while nothing watched the sensor.
  private var isSensorUnseen = false
  private var isSensorChecked = false
  private var isLent = false
  private var heat = LibfprintHeat()
  private var lastActivity: Instant?

  /// `session` is the operator from before the event.
  mutating func follow(
    _ event: Gate.Event, _ effects: [Gate.Effect], of gate: Gate, session: OperatorID?, at now: Instant
  ) throws {
    heat.update(at: now)
    let hadPrompt = prompt != nil
    switch event {
    case .request(let request) where request.isStandby: calls.insert(request.call)
    case .listening(scan): isListening = true
    case .pulseEnded(scan):
      seen.insert("a pulse")
      (scan, isListening) = (nil, false)
    case .scanned(scan, _): (scan, isListening) = (nil, false)
    case .readerPowered(let isOn): heat.update(isActive: isOn, at: now)
    case .readerLent(let lent): isLent = lent
    case .activity, .foreground: lastActivity = now
    default: break
    }
    let sawSensor = isListening
    var session = session
    for effect in effects {
      switch effect {
      case .opened(let view) where view.isStandby:
        try check(pastPrompts.insert(view.id).inserted, "standby opens under a new id")
        (prompt, isSensorUnseen) = (view.id, true)
      case .suspended(let id), .ended(let id, _):
        guard id == prompt else { break }
        if case .suspended = effect { seen.insert("standby gave way") }
        (prompt, isSensorUnseen) = (nil, isSensorUnseen || !sawSensor)
      case .requireEmptySensor: isSensorChecked = true
      case .arm(let id, _, _):
        try check(!isSensorUnseen || isSensorChecked, "a finger that was laid down unseen answers nothing")
        (isSensorUnseen, isSensorChecked, isListening) = (false, false, false)
        scan = prompt == nil ? nil : id
        guard prompt != nil else { break }
        try check(heat.room > 60, "standby leaves room for a prompt")
        let (_, wait, isExhausted) = gate.standing(of: .device, at: now)
        try check(wait == nil && !isExhausted, "standby is no way round a lockout")
      case .disarm: (scan, isListening) = (nil, false)
      case .endPulse: try check(prompt != nil, "only standby is pulsed")
      case .obstructed(_, let obstacle): seen.insert("standby through \(obstacle.code.rawValue)")
      case .locked: session = nil
      case .proved: lastActivity = now
      case .unlocked(let proof):
        guard hadPrompt, session != nil else { break }
        try check(proof.operator != session, "one's own touch in standby keeps the session")
        seen.insert("a take-over")
      case .answer(let call, .failure(let error)):
        try check(!hadPrompt || error.code != .busy, "standby keeps nobody waiting")
        guard calls.remove(call) != nil else { break }
        try check(
          hasCause(error, in: event), "standby outlasts time, locks, misses, faults and other prompts")
      case .answer(let call, .success): calls.remove(call)
      case .save:
        if case .listening = event { throw Violation(rule: "a pulse writes nothing") }
        if case .pulseEnded = event { throw Violation(rule: "a pulse writes nothing") }
      default: break
      }
    }
    let open = gate.openPrompt(at: now)
    try check(calls.isEmpty || open != nil, "standby resumes when no other prompt is open")
    try check(prompt == nil || Set(open?.calls ?? []) == calls, "all who stand by share one prompt")
    try check(!isLent || scan == nil, "standby leaves a reader that is wanted")
    if gate.sessionOperator != nil, let lastActivity {
      try check(now - lastActivity < .seconds(300), "standby does not hold off the idle lock")
    }
  }

  private func hasCause(_ error: ThumblatchError, in event: Gate.Event) -> Bool {
    switch event {
    case .withdraw, .scanned(_, .success(.some)): true
    default: error == fullDisk
    }
  }
}
