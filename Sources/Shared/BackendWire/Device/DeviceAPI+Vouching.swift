import Cryptography
import ThumblatchModel

/// Whom a device speaks for in place of a password, and which account pays. Both are ids from its site's roster.
/// It is also part of the vault's stored format.
public struct VouchedPayer: Codable, Equatable, Sendable {
  public let person: String
  public let account: String

  public init(person: String, account: String) { (self.person, self.account) = (person, account) }

  /// Which account a person pays from: the site's, or else their own. Nil if there is neither.
  public init?(person: String, ownAccount: String?, siteAccount: String?) {
    guard let account = siteAccount ?? ownAccount else { return nil }
    self.init(person: person, account: account)
  }
}

extension DeviceAPI.Path {
  public static let vouchedLogins: String = "/device/v1/logins"
  public static let vouchedKeys: String = "/device/v1/keys"
}

extension DeviceAPI {
  /// `POST logins`. The answer is a `TokenReply` with no refresh token.
  public struct VouchedLogin: Codable, Sendable {
    public let payer: VouchedPayer
    /// The version of the roster that the device has applied.
    public let roster: Int64?

    public init(payer: VouchedPayer, roster: Int64?) { (self.payer, self.roster) = (payer, roster) }
  }

  /// `POST keys`.
  public struct VouchedKey: Codable, Sendable {
    public let payer: VouchedPayer
    public let credential: Base64URL
    public let publicKey: PublicKey

    public init(payer: VouchedPayer, credential: Base64URL, publicKey: PublicKey) {
      (self.payer, self.credential, self.publicKey) = (payer, credential, publicKey)
    }
  }
}
