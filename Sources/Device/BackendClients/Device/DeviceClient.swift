import BackendWire
import Configuration
import Cryptography
import EventLoop
import Gatekeeper
import HTTP
import ThumblatchModel

/// The client of thumblatch-backend's device protocol. It keeps the device's token, and renews it on a 401.
@ServiceActor
public final class DeviceClient {
  /// The backend does not know the device key.
  public struct UnknownDevice: Error {}

  private static let longestVoucher: Int = 4096

  /// Names this run of the agent. No copy of the disk has it before a backend has heard of it.
  public nonisolated static let run: String = randomBytes(16).hex

  /// What the last list of orders said of the device, and how many lists have come.
  public private(set) var standing: DeviceAPI.Standing?
  public private(set) var listsFetched: Int = 0
  /// Called when an answer suggests that orders wait, or that the backend has changed.
  public var onNews: (@ServiceActor () -> Void)?

  private let connection: Connection
  let deviceID: String
  /// The device key's DER signature of a message.
  private let sign: @ServiceActor (Bytes) async throws -> Bytes
  /// What the vault has kept from earlier contacts with this backend.
  private let kept: @ServiceActor () -> (run: String?, voucher: String?)
  private var token: Secret?

  public init(
    _ connection: Connection, deviceID: String,
    kept: @escaping @ServiceActor () -> (run: String?, voucher: String?),
    sign: @escaping @ServiceActor (Bytes) async throws -> Bytes
  ) {
    (self.connection, self.deviceID, self.kept, self.sign) = (connection, deviceID, kept, sign)
  }

  /// Registers the device key, and tells the backend that the login behind `access` is on this device.
  public func register(_ key: PublicKey, name: String, access: Secret) async throws {
    let proof: DeviceAPI.Proof = try await prove {
      DeviceAPI.registrationMessage(deviceID: deviceID, audience: $0, nonce: $1, accessToken: access)
    }
    let body = DeviceAPI.Registration(proof: proof, publicKey: key, name: name)
    try keepToken(in: await ask(.post(.json(body)), DeviceAPI.Path.register, bearer: access))
  }

  public func setPushAddress(_ address: Secret) async throws {
    let body = DeviceAPI.PushRegistration(address: address.text)
    try await askAsDevice(.put(.json(body)), DeviceAPI.Path.push).requireSuccess()
  }

  public func orders() async throws -> DeviceAPI.OrderList {
    var list: DeviceAPI.OrderList = try await askAsDevice(.get, DeviceAPI.Path.orders).success()
    if let old = kept().voucher, let new = list.standing?.voucher, new != old {
      // The backend may have lost what the old voucher says. A new session hands that back.
      token = nil
      list = try await askAsDevice(.get, DeviceAPI.Path.orders).success()
    }
    guard list.orders.allSatisfy(\.id.isServerID) else {
      throw ThumblatchError(.serverError, "The server's reply has an order without a usable id.")
    }
    guard list.standing.map({ $0.ledger.isServerID && $0.voucher.utf8.count <= Self.longestVoucher }) != false
    else {
      throw ThumblatchError(.serverError, "The server's reply has no usable voucher.")
    }
    (standing, listsFetched) = (list.standing, listsFetched + 1)
    return list
  }

  public func acknowledge(_ done: DeviceAPI.Acknowledgement) async throws {
    try await askAsDevice(.post(.json(done)), DeviceAPI.Path.acknowledge).requireSuccess()
  }

  /// What became of a payment. One that has not arrived is voided, and so is declined. Nil if the backend
  /// does not count it as this device's.
  public func settlePayment(key: String) async throws -> Delivery? {
    let answer: Answer = try await askAsDevice(
      .post(Secret(text: "{}")), "/device/v1/payments/\(key.percentEncoded)/settle")
    guard !answer.isRefusal else { return nil }
    try answer.requireSuccess()
    return try answer.recordedDelivery()
  }

  func askAsDevice(_ method: HTTPRequest.Method, _ path: String, mayBeLong: Bool = false) async throws
    -> Answer
  {
    let (answer, isNewSession): (Answer, Bool) = try await askInSession(method, path, mayBeLong: mayBeLong)
    let isRevoked: Bool =
      answer.response.headers[DeviceAPI.revokedHeader.lowercased()] != nil || answer.code == "DEVICE_REVOKED"
    if isNewSession || isRevoked, ![DeviceAPI.Path.orders, DeviceAPI.Path.acknowledge].contains(path) {
      onNews?()
    }
    return answer
  }

  private func askInSession(_ method: HTTPRequest.Method, _ path: String, mayBeLong: Bool) async throws
    -> (Answer, isNewSession: Bool)
  {
    if let token {
      do {
        return (try await ask(method, path, bearer: token, mayBeLong: mayBeLong), false)
      } catch is AccessTokenRefused {
        self.token = nil
      }
    }
    let proof: DeviceAPI.Proof = try await prove {
      DeviceAPI.sessionMessage(deviceID: deviceID, audience: $0, nonce: $1)
    }
    let answer: Answer = try await ask(.post(.json(proof)), DeviceAPI.Path.session, bearer: nil)
    guard answer.code != "DEVICE_NOT_REGISTERED" else { throw UnknownDevice() }
    try keepToken(in: answer)
    do {
      return (try await ask(method, path, bearer: token, mayBeLong: mayBeLong), true)
    } catch is AccessTokenRefused {
      throw ThumblatchError(.serverError, "The backend refuses the token that it has just issued.")
    }
  }

  func prove(_ message: (_ audience: String, _ nonce: String) -> Bytes) async throws
    -> DeviceAPI.Proof
  {
    let audience: String = DeviceAPI.audience(of: connection.settings.url) ?? connection.settings.host
    let nonce: String = try await connection.deviceNonce()
    var proof = DeviceAPI.Proof(
      deviceId: deviceID, audience: audience, nonce: nonce,
      signature: Base64URL(try await sign(message(audience, nonce))))
    (proof.previousRun, proof.voucher) = kept()
    proof.run = Self.run
    return proof
  }

  private func keepToken(in answer: Answer) throws {
    let issued: Secret = try answer.success(DeviceAPI.Session.self).deviceToken.secret
    guard issued.bytes.isVisibleASCII else {
      throw ThumblatchError(.serverError, "The server's reply has no usable device token.")
    }
    token = issued
  }

  /// This protocol takes Bearer tokens even where the dialect's session is a cookie.
  func ask(
    _ method: HTTPRequest.Method, _ path: String, bearer: Secret?, hiding secrets: [Secret] = [],
    mayBeLong: Bool = false
  ) async throws -> Answer {
    var request: HTTPRequest = connection.request(method, to: connection.settings.url + path)
    request.headers["Authorization"] = bearer.map(Secret.bearer)
    return try await connection.ask(request, access: bearer, hiding: secrets, mayBeLong: mayBeLong)
  }
}

extension Connection {
  /// The first step of every proof by a device, and the one call of that protocol which needs no key.
  public func deviceNonce() async throws -> String {
    let request: HTTPRequest = request(.post(Secret(text: "{}")), to: settings.url + DeviceAPI.Path.nonce)
    return try await ask(request, access: nil).success(DeviceAPI.Nonce.self).nonce
  }
}
