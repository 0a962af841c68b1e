import Cryptography
import ThumblatchModel

/// What lets a device into a fleet: `thumblatch-join-1.FLEET.SECRET`.
///
/// It names the fleet's key, so the device need not take that on the server's word.
public struct JoinCode: Sendable {
  private static let prefix: String = "thumblatch-join-"
  private static let format: Int = 1
  private static let partBytes: Int = 16

  /// The `fleetID` of the fleet's key.
  public let fleet: String
  /// All of it.
  public let text: Secret

  public init(for key: PublicKey) {
    fleet = key.fleetID
    text = Secret(text: "\(Self.prefix)\(Self.format).\(fleet).\(randomBytes(Self.partBytes).hex)")
  }

  /// Letter case and white space do not count, so a code survives being wrapped in a mail.
  public init(parsing given: String) throws(ThumblatchError) {
    let plain: String = given.filter { !$0.isWhitespace }.lowercased()
    let parts: [Substring] = plain.split(separator: ".", omittingEmptySubsequences: false)
    guard plain.hasPrefix(Self.prefix), let format = Int(parts[0].dropFirst(Self.prefix.count)) else {
      throw ThumblatchError(
        .invalidRequest,
        "This is not a join code, which begins with \(Self.prefix). Make one with: thumblatch-backend join-code add"
      )
    }
    guard format <= Self.format else {
      throw ThumblatchError(
        .invalidRequest,
        "The join code has format \(format), and this thumblatch reads up to \(Self.format). Install a newer version."
      )
    }
    guard parts.count == 3, parts.dropFirst().allSatisfy({ Bytes(hex: String($0))?.count == Self.partBytes })
    else {
      throw ThumblatchError(
        .invalidRequest, "The join code is cut short, or has other text beside it. Copy it again.")
    }
    (fleet, text) = (String(parts[1]), Secret(text: plain))
  }
}

extension PublicKey {
  /// The name of the fleet whose key this is.
  public var fleetID: String { Bytes(sha256(x963).prefix(16)).hex }
}
