import ThumblatchModel

/// Decides when standby has the reader on. One that heats up is armed in pulses, and fully while someone is about.
struct Pulses {
  enum Step {
    case arm
    /// Switch off, unless a finger has landed.
    case endPulse
    /// Switch off, whatever is on the sensor.
    case disarm
  }

  /// A pulse is timed from when the reader is ready for a finger, so a slow reader gets the whole of it.
  private static let pulse: Duration = .milliseconds(200)
  private static let rest: Duration = .milliseconds(700)
  private static let attention: Duration = .seconds(20)

  /// The room that standby leaves beyond a whole prompt. The reader may stay on for 15 s after standby to see a finger
  /// lift, and as long again after the prompt.
  private static let leastSpare: Duration = .seconds(30)
  /// A touch that begins in a pulse must have time to end.
  private static let spareForPulse: Duration = leastSpare + .seconds(3)
  /// Full arming stops so early that the pulses can go on at once after a prompt that nobody answers for 30 s. There is no
  /// room for a second one, since the pulses alone settle only 7 s above this.
  private static let spareForAttention: Duration = spareForPulse + .seconds(30)

  /// When `nextStep` must be asked again.
  private(set) var deadline: Instant?
  private var heldUntil: Instant?
  private var restEnds: Instant?
  private var attentionEnds: Instant?
  private var listeningSince: Instant?
  private var isEnding: Bool = false

  /// Whether the reader would see a finger land now.
  var isListening: Bool { listeningSince != nil && !isEnding }

  /// Someone is at the device, and may touch the reader soon.
  mutating func notePresence(at now: Instant) { attentionEnds = now + Self.attention }

  mutating func hold(until end: Instant) { heldUntil = end }

  mutating func noteListening(at now: Instant) {
    // One scan asks a second time only after a touch that was of no use.
    if listeningSince != nil { notePresence(at: now) }
    (listeningSince, isEnding) = (now, false)
  }

  mutating func notePulseEnded(at now: Instant) { restEnds = now + Self.rest }

  /// The reader is off, or serves something else.
  mutating func stop() { (deadline, listeningSince, isEnding) = (nil, nil, false) }

  /// `heat` is nil for a reader that may stay on. `prompt` is the time that a prompt must still have.
  mutating func nextStep(isArmed: Bool, heat: ReaderHeat?, prompt: Duration, at now: Instant) -> Step? {
    guard isArmed else {
      stop()
      let start: Instant = nextArming(heat: heat, prompt: prompt, at: now)
      guard start > now else { return .arm }
      deadline = start
      return nil
    }
    deadline = nil
    guard let heat else { return nil }
    let spare: Duration = heat.room(at: now) - prompt
    guard spare > Self.leastSpare else { return .disarm }
    let limit: Instant = now + (spare - Self.leastSpare)
    deadline = limit
    guard let listeningSince, !isEnding else { return nil }
    let end: Instant = max(listeningSince + Self.pulse, fullArmingEnds(spare: spare, at: now))
    deadline = min(end, limit)
    isEnding = end <= now
    return isEnding ? .endPulse : nil
  }

  private func nextArming(heat: ReaderHeat?, prompt: Duration, at now: Instant) -> Instant {
    guard let heat else { return heldUntil ?? now }
    let skipsRest: Bool = fullArmingEnds(spare: heat.room(at: now) - prompt, at: now) > now
    let cooled: Instant = now + heat.rest(forRoom: prompt + Self.spareForPulse, at: now)
    return max(heldUntil ?? now, skipsRest ? now : restEnds ?? now, cooled)
  }

  private func fullArmingEnds(spare: Duration, at now: Instant) -> Instant {
    min(attentionEnds ?? now, now + (spare - Self.spareForAttention))
  }
}
