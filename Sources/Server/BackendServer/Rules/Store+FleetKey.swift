import BackendWire
import Cryptography
import ThumblatchModel

/// The key that signs rosters.
extension Store {
  private static let fleetKeyName: String = "thumblatch/v1/fleet-key"
  private static let fleetSecretName: String = "thumblatch/v1/fleet-voucher-secret"

  /// The first call creates it, and must be in a transaction and not a snapshot.
  func fleetKey() throws -> PrivateKey {
    try PrivateKey(der: secrets.named(Self.fleetKeyName, or: PrivateKey().der()))
  }

  /// What seals vouchers and roster changes since the last rotation. Nil if there has been none.
  func fleetSecret() throws -> Secret? { try secrets.find(Self.fleetSecretName) }

  /// The key that the code names, which may have been retired since. The device's first roster leads on from it.
  func fleetKey(namedBy code: Secret) throws -> PublicKey {
    let named: String? = try? JoinCode(parsing: code.text).fleet
    return try secrets.successions().map(\.retired).first { $0.fleetID == named } ?? fleetKey().publicKey()
  }

  /// Replaces the key, and has every device fetch a roster that leads it to the new one. It queues pushes.
  ///
  /// The secret behind vouchers goes too, or an old copy of the database could still make a change that this backend
  /// would take back from a device and sign.
  func rotateFleetKey(at now: Moment) throws -> PublicKey {
    let (retired, fresh): (PrivateKey, PrivateKey) = (try fleetKey(), try PrivateKey())
    try secrets.add(KeySuccession(from: retired, to: fresh.publicKey()), retiring: retired.publicKey())
    try secrets.replace(Self.fleetKeyName, with: fresh.der())
    try secrets.replace(Self.fleetSecretName, with: .random())
    for var site in try sites.all() { try reviseRoster(of: &site, at: now) }
    return try fresh.publicKey()
  }
}
