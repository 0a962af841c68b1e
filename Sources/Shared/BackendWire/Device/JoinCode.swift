import Cryptography
import ThumblatchModel

/// What lets a device into a fleet: `thumblatch-join-1.FLEET.SECRET`.
///
/// It names the fleet's key, so the device need not take that on the server's word.
public struct JoinCode: Sendable {
  private static let form: CodeForm = CodeForm(
    called: "join code", prefix: "thumblatch-join-", format: 1, partBytes: [16, 16],
    madeBy: "thumblatch-backend join-code add")

  /// The `fleetID` of the fleet's key.
  public let fleet: String
  /// All of it.
  public let text: Secret

  public init(for key: PublicKey) {
    fleet = key.fleetID
    text = Self.form.text(of: [Bytes(hex: fleet) ?? [], randomBytes(16)])
  }

  public init(parsing given: String) throws(ThumblatchError) {
    let parts: [Bytes] = try Self.form.parts(of: given)
    (fleet, text) = (parts[0].hex, Self.form.text(of: parts))
  }
}

extension PublicKey {
  /// The name of the fleet whose key this is.
  public var fleetID: String { Bytes(sha256(x963).prefix(16)).hex }
}
