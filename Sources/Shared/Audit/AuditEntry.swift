import Cryptography
import ThumblatchModel

/// A link of the log's hash chain: a flat JSON object whose `hash` covers all its other members.
///
/// It holds its members by name, so that an entry written by a later version still verifies.
public struct AuditEntry: Codable, Sendable, Equatable {
  public enum Value: Codable, Sendable, Equatable, CustomStringConvertible {
    case text(String)
    case number(Int64)

    public init(from decoder: any Decoder) throws {
      self = try (try? String(from: decoder)).map(Value.text) ?? .number(Int64(from: decoder))
    }

    public func encode(to encoder: any Encoder) throws {
      switch self {
      case .text(let text): try text.encode(to: encoder)
      case .number(let number): try number.encode(to: encoder)
      }
    }

    public var description: String {
      switch self {
      case .text(let text): text
      case .number(let number): String(number)
      }
    }
  }

  /// How many the agent gives at a time: few enough for one message, and for a proof not to wait long behind them.
  public static let pageSize: Int64 = 100

  public internal(set) var members: [String: Value]

  /// The entry that follows `previous`.
  public init(_ record: AuditRecord, time: String, after previous: AuditHead) {
    let texts: [String: String?] = [
      "time": time, "previous": previous.hash, "event": record.event.rawValue, "operator": record.operator,
      "method": record.method?.rawValue, "subject": record.subject, "item": record.item,
      "purpose": record.purpose, "detail": record.detail,
    ]
    members = texts.compactMapValues { $0.map(Value.text) }
    members["sequence"] = .number(previous.sequence + 1)
    members["user"] = record.user.map { .number(Int64($0)) }
    members["repeats"] = record.repeats.map { .number(Int64($0)) }
    members["hash"] = .text(computedHash)
  }

  public init(from decoder: any Decoder) throws { members = try [String: Value](from: decoder) }
  public func encode(to encoder: any Encoder) throws { try members.encode(to: encoder) }

  /// A member as text.
  public subscript(name: String) -> String? { members[name]?.description }

  /// For a listing: how many times it stands for, if repeats were folded into it.
  public var repeatsNote: String? { self["repeats"].map { "repeats: \($0)" } }

  /// Its number and the hash that it claims. Nil if either is missing.
  public var head: AuditHead? {
    guard case .number(let sequence) = members["sequence"], case .text(let hash) = members["hash"] else {
      return nil
    }
    return AuditHead(sequence: sequence, hash: hash)
  }

  /// SHA-256 of a label, then each member but `hash` in the byte order of their names: the name, and
  /// `s` or `n` followed by the value, each with its length before it as four big-endian bytes.
  public var computedHash: String {
    let ordered = members.filter { $0.key != "hash" }.sorted {
      $0.key.utf8.lexicographicallyPrecedes($1.key.utf8)
    }
    let parts: [String] = ordered.flatMap { name, value in
      if case .text = value { [name, "s\(value)"] } else { [name, "n\(value)"] }
    }
    return sha256(Bytes(framing: ["thumblatch/v1/audit-entry"] + parts)).hex
  }
}

/// The end of a chain.
public struct AuditHead: Codable, Sendable, Equatable {
  public let sequence: Int64
  public let hash: String

  /// What stands before the first entry.
  public static let origin: AuditHead = AuditHead(sequence: 0, hash: "")

  public init(sequence: Int64, hash: String) {
    self.sequence = sequence
    self.hash = hash
  }
}

extension AuditEntry {
  /// As the agent sends it to a client.
  public init(line: String) throws(ThumblatchError) {
    do {
      self = try JSON.decode(from: Bytes(line.utf8))
    } catch {
      throw ThumblatchError(.internal, "An entry from the agent \(error).")
    }
  }
}
