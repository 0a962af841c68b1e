import BackendWire
import Cryptography
import ThumblatchModel

public struct DeviceRecord: Sendable {
  public let id: String
  public let publicKey: PublicKey
  public internal(set) var name: String?
  var pushAddress: String?
  public let registered: Moment
  /// When it last opened a session.
  public internal(set) var lastSeen: Moment
  public internal(set) var revoked: Moment?

  public var hasPush: Bool { pushAddress != nil }
}

public struct OrderRecord: Sendable {
  public enum State: String, Keyword {
    case pending, done, unsupported
  }

  public let order: DeviceAPI.Order
  public let device: String
  let issued: Moment
  public let state: State
  public let acknowledged: Moment?
}

/// A push that was decided on, and is kept until the server has sent it.
struct WaitingPush {
  /// It only ever rises.
  let sequence: Int64
  let address: String
  let payload: Bytes
  let expires: Moment
}

/// A message on the server's own stream, as every replica reads it.
struct LoggedMessage {
  /// It only ever rises.
  let position: Int64
  let topic: PushTopic
  let message: PushCache.Message
}
