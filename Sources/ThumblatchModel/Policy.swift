/// What a person showed.
public enum ProofMethod: String, Keyword {
  case finger, pin
  case fingerAndPIN = "finger-and-pin"
  case none
}

/// What a person must show.
public enum ProofKind: String, Keyword {
  case finger
  case fingerOrPIN = "finger-or-pin"
  case fingerAndPIN = "finger-and-pin"
  case pin, none
}

public enum OwnerKind: String, Keyword {
  case `operator`, device
}

public enum Binding: String, Keyword {
  case currentSet = "current-set"
  case anySet = "any-set"
}

/// How long an earlier proof still counts.
public enum Reuse: Hashable, Codable, Sendable, CustomStringConvertible {
  case never
  case within(Duration)
  case session

  public init(parsing text: String) throws(ThumblatchError) {
    if text.trimmed.lowercased() == "session" {
      self = .session
      return
    }
    guard let span = try? Duration(parsing: text, as: "reuse") else {
      throw ThumblatchError(
        .invalidRequest, "\(text.quoted) is not a valid reuse. Use 0, a time such as 30s or 5m, or session.")
    }
    self = span == .zero ? .never : .within(span)
  }

  public var description: String {
    switch self {
    case .never: "0"
    case .within(let span): span.spelled
    case .session: "session"
    }
  }

  public init(from decoder: any Decoder) throws { try self.init(parsing: String(from: decoder)) }
  public func encode(to encoder: any Encoder) throws { try description.encode(to: encoder) }
}

/// The rules under which an item is released and destroyed.
public struct Policy: Hashable, Codable, Sendable {
  public let owner: OwnerKind
  public let proof: ProofKind
  public let bind: Binding
  public let reuse: Reuse

  /// Fills in the defaults, and refuses what would leave an operator's item unguarded.
  public init(owner: OwnerKind?, proof: ProofKind?, bind: Binding?, reuse: Reuse?) throws(ThumblatchError) {
    self.owner = owner ?? .operator
    self.proof = proof ?? .finger
    self.bind = bind ?? (self.owner == .device ? .anySet : .currentSet)
    self.reuse = reuse ?? .never
    guard self.proof != .none || self.owner == .device else {
      throw ThumblatchError(
        .invalidRequest, "The proof \"none\" is only for the device's items (owner device).")
    }
  }
}

/// A key has one use.
public enum KeyUse: String, Keyword {
  case sign, decrypt
}
