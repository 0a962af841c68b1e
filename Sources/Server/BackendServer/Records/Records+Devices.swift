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
  /// The branch that is calling, where a token led to this record and its session named a run.
  var caller: DeviceBranch?

  public var hasPush: Bool { pushAddress != nil }
  var callerIsClone: Bool { caller?.isClone == true }
}

/// An unbroken line of runs of one device. A second one begins when the device's disk is put back or copied.
public struct DeviceBranch: Sendable, Equatable {
  /// How long after a clone was last heard from the administrator is still told of it.
  static let cloneMemory: Duration = .seconds(7 * 86_400)

  /// It rises in the order in which the device's branches began.
  public internal(set) var number: Int64
  /// Its newest run, and the one before.
  var run: String
  var previousRun: String?
  public internal(set) var began: Moment
  /// When its newest run opened its first session, and its last.
  var changed: Moment
  public internal(set) var seen: Moment
  var isClone: Bool = false
  /// Where the last comparison of the ledger with its payments ended.
  var mark: String?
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
