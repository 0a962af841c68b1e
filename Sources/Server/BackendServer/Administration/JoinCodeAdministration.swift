import BackendWire
import Cryptography
import ThumblatchModel

extension JoinCodeRecord {
  public static let usualLifetime: Duration = .seconds(86_400)
  fileprivate static let longestLifetime: Duration = .seconds(90 * 86_400)
  fileprivate static let mostDevices: Int = 1000
}

/// What the administrator can do with join codes.
public struct JoinCodeAdministration: Sendable {
  private let database: BackendDatabase

  public init(_ database: BackendDatabase) { self.database = database }

  /// The code is shown this once: only its hash is kept. `name` is for the devices that use it.
  public func addJoinCode(name: String?, lifetime: Duration, site: String? = nil, devices: Int = 1) throws
    -> (code: Secret, record: JoinCodeRecord)
  {
    guard (1...JoinCodeRecord.mostDevices).contains(devices) else {
      throw ThumblatchError(
        .invalidRequest, "A join code admits from 1 to \(JoinCodeRecord.mostDevices) devices.")
    }
    guard (.seconds(1)...JoinCodeRecord.longestLifetime).contains(lifetime) else {
      throw ThumblatchError(
        .invalidRequest,
        "A join code's lifetime must be from 1s to \(JoinCodeRecord.longestLifetime.spelled).")
    }
    let name: String? = try name?.checked(as: "device name", limit: Limits.nameCharacters)
    return try database.transaction { store in
      let (code, now): (JoinCode, Moment) = (JoinCode(for: try store.fleetKey().publicKey()), .now)
      let record = JoinCodeRecord(
        id: randomBytes(8).hex, name: name, site: try store.site(named: site, at: now).id, admits: devices,
        created: now, expires: now + lifetime)
      try store.joinCodes.add(record, hash: code.text.hashed)
      return (code.text, record)
    }
  }

  /// Oldest first.
  public func joinCodes() throws -> [JoinCodeRecord] { try database.snapshot { try $0.joinCodes.all() } }

  public func cancelJoinCode(_ id: String) throws -> JoinCodeRecord {
    try database.transaction { store in
      // The message does not quote `id`, in case the secret code was pasted in its place.
      guard var code = try store.joinCodes.all().first(where: { $0.id == id.trimmed.lowercased() }) else {
        throw ThumblatchError(.notFound, "No join code has this id. \"join-code list\" shows them all.")
      }
      if code.state == .spent, let device = code.device {
        throw ThumblatchError(
          .alreadyExists, "The device \(device) has used this code. \"device revoke\" shuts it out.")
      }
      code.cancelled = code.cancelled ?? .now
      try store.joinCodes.saveCancellation(of: code)
      return code
    }
  }
}
