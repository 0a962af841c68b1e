import BackendWire
import Cryptography
import ThumblatchModel

extension JoinCodeRecord {
  public static let usualLifetime: Duration = .seconds(86_400)
  fileprivate static let longestLifetime: Duration = .seconds(90 * 86_400)
}

/// What the administrator can do with join codes.
extension Books {
  /// The code is shown this once: only its hash is kept. `name` is for the device that spends it.
  public func addJoinCode(name: String?, lifetime: Duration) throws -> (code: Secret, record: JoinCodeRecord)
  {
    guard (.seconds(1)...JoinCodeRecord.longestLifetime).contains(lifetime) else {
      throw ThumblatchError(
        .invalidRequest,
        "A join code's lifetime must be from 1s to \(JoinCodeRecord.longestLifetime.spelled).")
    }
    let name: String? = try name?.checked(as: "device name", limit: Limits.nameCharacters)
    return try transaction { store in
      let (code, now): (JoinCode, Moment) = (JoinCode(for: try store.fleetKey().publicKey()), .now)
      let record = JoinCodeRecord(id: randomBytes(8).hex, name: name, created: now, expires: now + lifetime)
      try store.add(record, hash: code.text.hashed)
      return (code.text, record)
    }
  }

  /// Oldest first.
  public func joinCodes() throws -> [JoinCodeRecord] { try snapshot { try $0.joinCodes() } }

  public func cancelJoinCode(_ id: String) throws -> JoinCodeRecord {
    try transaction { store in
      // It is not repeated, since it may be the code itself.
      guard var code = try store.joinCodes().first(where: { $0.id == id.trimmed.lowercased() }) else {
        throw ThumblatchError(.notFound, "No join code has this id. \"join-code list\" shows them all.")
      }
      if let device = code.device {
        throw ThumblatchError(
          .alreadyExists, "The device \(device) has used this code. \"device revoke\" shuts it out.")
      }
      code.cancelled = code.cancelled ?? .now
      try store.save(code)
      return code
    }
  }
}
