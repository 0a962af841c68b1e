import BackendWire
import Configuration
import Cryptography
import ThumblatchModel

/// A backend's request to confirm an action, after its challenge has been checked.
public struct Confirmation: Sendable {
  public typealias State = ChallengeAPI.ConfirmationState

  public let id: String
  /// A `State`, or the server's own word made printable.
  public let status: String
  /// Seconds, while it is pending.
  public let expiresIn: Int?
  /// What may be shown, or why nothing may.
  public let action: Result<Action, ThumblatchError>
  /// The challenge commits to `action`.
  public private(set) var isBound: Bool = false
  /// What the key signs to accept it. Nil if the server gave no challenge, or a bad one.
  public private(set) var digest: Bytes?

  public var state: State? { State(rawValue: status) }

  /// `spare` stands in for a challenge that the server's reply lacks.
  init(_ reply: ChallengeAPI.Confirmation, spare: String?, in answer: Answer, settings: BackendSettings) {
    id = reply.confirmationId
    let said: String = reply.status.map { $0.lowercased().shortened(to: 32) } ?? State.pending.rawValue
    let isPending: Bool = said == State.pending.rawValue
    var expiry: String? = reply.expiresAt
    do throws(ThumblatchError) {
      var checked: CheckedChallenge?
      if let challenge = reply.challenge ?? (isPending ? spare : nil) {
        checked = try CheckedChallenge(challenge, for: .confirm(id: id, binding: reply.binding), by: settings)
      } else if isPending, settings.requireBinding {
        throw .noChallenge
      }
      let binding: ActionBinding? = checked?.binding
      (isBound, expiry) = (binding != nil, binding?.expiresAt ?? expiry)
      let shown: Action =
        try Action(
          type: binding?.actionType ?? reply.actionType,
          payload: binding.map { .object($0.actionPayload) } ?? reply.actionPayload)
      digest = checked.map { sha256($0.message) }
      action = .success(shown)
    } catch {
      action = .failure(error)
    }
    let left: Int64? = isPending ? answer.seconds(until: expiry) : nil
    let hasExpired: Bool = left.map { $0 < 0 } ?? false
    status = hasExpired ? State.expired.rawValue : said
    expiresIn = hasExpired ? nil : left.map { Int(clamping: $0) }
  }
}

extension Confirmation {
  public struct Action: Sendable {
    public let type: String
    public let payload: [String: JSONValue]
    /// The type and every value, on one line.
    public let purpose: String

    /// What is signed must be shown whole, so an action that does not fit a prompt is refused.
    public init(type: String?, payload given: JSONValue?) throws(ThumblatchError) {
      guard let type, !type.trimmed.isEmpty, let payload = Self.members(of: given ?? .null) else {
        throw ThumblatchError(.serverError, "The confirmation does not say what its action is.")
      }
      let details: String = payload.sorted { $0.key < $1.key }
        .map { "\(Self.shown(.string($0.key))): \(Self.shown($0.value))" }.joined(separator: ", ")
      purpose = try "Confirm \(Self.shown(.string(type)))\(details.isEmpty ? "" : " (\(details))")".printable
        .checked(as: "action's description", limit: Limits.purposeCharacters)
      (self.type, self.payload) = (type.printable, payload)
    }

    private static func members(of payload: JSONValue) -> [String: JSONValue]? {
      switch payload {
      case .null: [:]
      case .object(let members): members
      case .string(let text): try? JSON.decode(from: Bytes(text.utf8))
      case .bool, .number, .array: nil
      }
    }

    /// As JSON, except for text that cannot pass for the punctuation around it.
    private static func shown(_ value: JSONValue) -> String {
      if case .string(let text) = value, !text.isEmpty, text == text.trimmed,
        text.unicodeScalars.allSatisfy({
          $0.properties.isAlphabetic || "0123456789 .-_+@/".unicodeScalars.contains($0)
        })
      {
        return text
      }
      return (try? value.text()) ?? String(describing: value)
    }
  }
}

extension ThumblatchError {
  public static let noChallenge: ThumblatchError = ThumblatchError(
    .invalidChallenge, "The server sent no challenge for this confirmation.", action: .callTechnician)
}

extension String {
  /// Somebody's text made printable, and cut off after `limit` code points.
  public func shortened(to limit: Int) -> String {
    let head = String(UnicodeScalarView(unicodeScalars.prefix(limit)))
    return head.printable + (head.utf8.count < utf8.count ? "…" : "")
  }
}
