import Cryptography
import ThumblatchModel

extension DeviceAPI.Path {
  public static let receiptKey: String = "/device/v1/receipt-key"
  public static let receipts: String = "/device/v1/receipts"
  public static let managers: String = "/device/v1/managers"
}

extension DeviceAPI {
  /// The answer to `GET receipt-key`.
  public struct ReceiptKey: Codable, Equatable, Sendable {
    public let publicKey: PublicKey

    public init(publicKey: PublicKey) {
      self.publicKey = publicKey
    }
  }

  /// `POST managers`.
  public struct ManagerKey: Codable, Equatable, Sendable {
    /// As in an envelope's `approver`.
    public let name: String
    public let publicKey: PublicKey

    public init(name: String, publicKey: PublicKey) {
      self.name = name
      self.publicKey = publicKey
    }
  }
}
