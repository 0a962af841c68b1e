import BackendWire
import Cryptography
import HTTP
import ThumblatchModel

/// The calls of a device that belongs to a fleet.
extension DeviceClient {
  /// Returns the fleet's key, which is the one that the code names. It may be repeated after a lost answer.
  public func join(with code: JoinCode, as key: PublicKey, name: String) async throws -> PublicKey {
    let proof: DeviceAPI.Proof = try await prove {
      DeviceAPI.joinMessage(deviceID: deviceID, audience: $0, nonce: $1, code: code.text)
    }
    let body = DeviceAPI.Joining(proof: proof, publicKey: key, code: SecretText(code.text), name: name)
    let answer: Answer = try await ask(
      .post(.json(body)), DeviceAPI.Path.join, bearer: nil, hiding: [code.text])
    switch answer.code {
    case "JOIN_CODE_INVALID":
      throw ThumblatchError(.notPermitted, answer.explaining("The backend refused the join code."))
    case "DEVICE_REVOKED": throw ThumblatchError(.deviceRevoked, "The backend has revoked this device.")
    default: break
    }
    guard let fleetKey = PublicKey(x963: try answer.success(DeviceAPI.Joined.self).fleetKey.x963),
      fleetKey.fleetID == code.fleet
    else {
      throw ThumblatchError(.untrustedServer, "The backend's key is not the one that the join code names.")
    }
    return fleetKey
  }

  /// Throws unless `key` signed it.
  public func roster(signedBy key: PublicKey) async throws -> Roster {
    try await askAsDevice(.get, DeviceAPI.Path.roster, mayBeLong: true).reading {
      try Roster(verifying: $0.success(), by: key)
    }
  }

  /// Returns the last audit entry that the backend took.
  public func report(_ health: DeviceAPI.Health) async throws -> DeviceAPI.AuditMark {
    try await askAsDevice(.put(.json(health)), DeviceAPI.Path.health).success()
  }

  public func handIn(_ batch: DeviceAPI.AuditBatch) async throws {
    try await askAsDevice(.post(.json(batch)), DeviceAPI.Path.audit).requireSuccess()
  }
}
