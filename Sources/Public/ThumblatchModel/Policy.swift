/// What a person showed.
public enum ProofMethod: String, Keyword {
  case finger, pin
  case fingerAndPIN = "finger-and-pin"
  /// The backend checked a PIN of its own, and the device checked nothing.
  case serverPIN = "server-pin"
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

/// How many distinct holders of a role must each give the proof.
public struct Quorum: Hashable, Codable, Sendable {
  public let count: Int
  public let role: Role

  public init(count: Int, role: Role) throws(ThumblatchError) {
    guard (1...10).contains(count) else {
      throw ThumblatchError(.invalidRequest, "A quorum is from 1 to 10 people, not \(count).")
    }
    self.count = count
    self.role = role
  }
}

/// At most `uses` in any `period`.
public struct RateLimit: Hashable, Codable, Sendable, CustomStringConvertible {
  public let uses: Int
  public let period: Duration

  /// Reads "10/1m" or "10/m".
  public init(parsing text: String) throws(ThumblatchError) {
    let parts: [String] = text.split(separator: "/", omittingEmptySubsequences: false).map(\.trimmed)
    guard parts.count == 2, let uses = Int(parts[0]), (1...10_000).contains(uses),
      let period = try? Duration(
        parsing: parts[1].first?.isLetter == true ? "1" + parts[1] : parts[1], as: "period"),
      period > .zero
    else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) is not a valid rate limit. Give 1 to 10000 uses and a time, such as 10/1m.")
    }
    self.uses = uses
    self.period = period
  }

  public var description: String { "\(uses)/\(period.spelled)" }

  public init(from decoder: any Decoder) throws { try self.init(parsing: String(from: decoder)) }
  public func encode(to encoder: any Encoder) throws { try description.encode(to: encoder) }
}

/// The rules under which an item is released and destroyed.
public struct Policy: Hashable, Codable, Sendable {
  public let owner: OwnerKind
  public let proof: ProofKind
  public let bind: Binding
  public let reuse: Reuse
  public let quorum: Quorum?
  public let rateLimit: RateLimit?

  /// Fills in the defaults, and refuses rules that contradict each other.
  public init(
    owner: OwnerKind? = nil, proof: ProofKind? = nil, bind: Binding? = nil, reuse: Reuse? = nil,
    quorum: Quorum? = nil, rateLimit: RateLimit? = nil
  ) throws(ThumblatchError) {
    self.owner = owner ?? (quorum == nil ? .operator : .device)
    self.proof = proof ?? .finger
    self.bind = bind ?? (self.owner == .device ? .anySet : .currentSet)
    self.reuse = reuse ?? .never
    self.quorum = quorum
    self.rateLimit = rateLimit
    guard self.proof != .none || self.owner == .device else {
      throw ThumblatchError(
        .invalidRequest, "The proof \"none\" is only for the device's items (owner device).")
    }
    guard quorum == nil || (self.owner == .device && self.proof != .none && self.reuse == .never) else {
      throw ThumblatchError(
        .invalidRequest, "An item with a quorum belongs to the device, needs a proof, and cannot reuse one.")
    }
  }
}

/// A key has one use.
public enum KeyUse: String, Keyword {
  case sign, decrypt
}
