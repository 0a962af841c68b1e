import ThumblatchAPI
import ThumblatchModel

extension Event {
  /// What a prompt is for, and who must answer it.
  var heading: String {
    let asked: String? =
      self.operator
      ?? role.map { role in people.map { "any \($0) \(role.rawValue)s" } ?? "any \(role.rawValue)" }
    let isProof: Bool = methods?.isEmpty == false
    return (purpose ?? "") + (asked.flatMap { isProof ? " (asking \($0))" : nil } ?? "")
  }

  /// What the person at the reader should hear about this event, if anything.
  var advice: String? {
    switch kind {
    case .retry: (reason.flatMap(RetryReason.init) ?? .general).advice
    case .miss: method == .pin ? "That PIN is wrong." : "That finger was not recognised."
    case .accepted:
      method == .pin
        ? "The PIN\(self.operator.map { " of \($0)" } ?? "") is right."
        : "The finger\(self.operator.map { " of \($0)" } ?? "") was recognised."
    case .repeated: "That answer is already in, and does not count twice."
    case .stage:
      "Touch \(done ?? 0) of \(total ?? 0) taken\(quality.map { ", with quality \($0) of 100" } ?? "")."
    case .signInCode: "Open \(url ?? "") and enter the code \(userCode ?? "")"
    case .signInPage: "Open this address in a browser: \(url ?? "")"
    case .fault: message
    case .reader: state.flatMap(ReaderState.init)?.advice
    default: nil
    }
  }

  /// What happened or will happen to an item, in words.
  private var itemNews: String? {
    let (name, time): (String, String) = (item?.quoted ?? "", at ?? "")
    return switch kind {
    case .expiring: "\(name) expires at \(time). Rotate or replace it before then."
    case .expired: "\(name) has expired. It works again once it is rotated or replaced."
    case .rotationDue: "\(name) gets a new version at \(time)."
    case .rotated: "\(name) has a new version, with a new public key."
    default: nil
    }
  }

  /// The event's name and members on one line, for `watch`.
  var summary: String {
    let members: [(String, String?)] = Mirror(reflecting: self).children.filter { $0.label != "event" }
      .map { ($0.label?.snakeCased ?? "", Self.spelled($0.value)) }
    return ([event] + members.compactMap { name, value in value.map { "\(name)=\($0)" } })
      .joined(separator: " ") + (itemNews.map { " # \($0)" } ?? "")
  }

  /// Nil for a member that is absent.
  private static func spelled(_ value: Any) -> String? {
    let mirror = Mirror(reflecting: value)
    if mirror.displayStyle == .optional { return mirror.children.first.flatMap { spelled($0.value) } }
    switch value {
    case let text as String:
      return !text.isEmpty && text.allSatisfy({ $0.isLetter || $0.isNumber || "_-:.".contains($0) })
        ? text : text.quotedWhole
    case let word as any Keyword: return word.rawValue
    case let list as [Any]: return list.compactMap(spelled).joined(separator: ",")
    default:
      return (value as? any Encodable).flatMap {
        try? JSON.text($0, keys: .snakeCase)
      }
    }
  }
}

extension String {
  /// Unlike `quoted`, never cut short: a purpose must be seen whole.
  fileprivate var quotedWhole: String {
    "\"" + map { $0 == "\"" || $0 == "\\" ? "\\\($0)" : "\($0)" }.joined() + "\""
  }
}

extension RetryReason {
  fileprivate var advice: String {
    switch self {
    case .general: "That scan was unclear. Wipe the finger and the reader, and press flat."
    case .tooShort: "That was too quick. Keep the finger on the reader a little longer."
    case .centerFinger: "The finger was off centre. Put it on the middle of the reader."
    case .removeFinger: "Take the finger off the reader first."
    case .pressMore: "The reader saw too little of the finger. Lay it flat, and press a little more."
    case .wipeFinger: "The ridges were unclear. Wipe a wet finger and the reader, or moisten a dry finger."
    case .differentFinger: "That touch does not match the others. Use the same finger, and lay it flat."
    }
  }
}

extension ReaderState {
  fileprivate var advice: String? {
    switch self {
    case .absent: "The reader is gone. Check its cable."
    case .cooling: "The reader is cooling down."
    case .failed: "The reader has failed."
    case .ready, .scanning: nil
    }
  }
}

extension ProofMethod {
  /// Completes "Unlocked …".
  var phrase: String {
    switch self {
    case .finger: "by finger"
    case .pin: "by PIN"
    case .fingerAndPIN: "by finger and PIN"
    case .serverPIN: "by the backend's PIN"
    case .none: "with no proof"
    }
  }
}

extension [Finger] {
  var listed: String { isEmpty ? "none" : map(\.rawValue).joined(separator: ", ") }
}

extension LockoutInfo {
  var summary: String {
    guard misses > 0 else { return "none" }
    let parts: [String?] = [
      misses == 1 ? "1 miss" : "\(misses) misses", retryAfter.map { "wait \($0)s" },
      exhausted ? "limit reached" : nil,
    ]
    return parts.compactMap { $0 }.joined(separator: ", ")
  }
}
