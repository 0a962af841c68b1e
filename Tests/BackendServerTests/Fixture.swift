import BackendWire
import Cryptography
import TestSupport
import ThumblatchModel

@testable import BackendServer
@testable import HTTPServer

/// An SQLite database with the account ana, who has 100.00 EUR, and the device till.
final class Fixture: Sendable {
  static let credentialID: Bytes = [1, 2, 3]
  /// Made once, since Argon2 is slow.
  private static let password = Result { try PasswordHash(of: .random()) }

  let database: BackendDatabase
  let device: DeviceRecord
  let enrollment: Enrollment
  let issuer = TokenIssuer(accessLifetime: .seconds(900))
  private let folder: TemporaryFolder

  init() throws {
    folder = try TemporaryFolder()
    database = try BackendDatabase(at: folder.path + "/fleet.db", create: true)
    let key = try PrivateKey().publicKey()
    device = DeviceRecord(id: "till", publicKey: key, registered: .now, lastSeen: .now)
    enrollment = Enrollment(
      id: "key", account: "ana",
      credential: CredentialRecord(
        id: Self.credentialID, publicKey: key, counter: 0, isBackupEligible: false),
      deviceName: nil, platform: nil, enrolled: .now, device: device.id)
    try database.transaction { store in
      try store.accounts.add(
        Account(id: "ana", name: "ana", password: Self.password.get(), balance: euros("100")))
      _ = try store.devices.save(device)
      _ = try store.credentials.add(
        enrollment, by: LoginSession(id: "", account: "ana", expires: .now, device: device.id))
    }
  }

  var balance: String {
    get throws { try database.snapshot { try $0.accounts.require(named: "ana").balance.decimal } }
  }

  func signIn(at now: Moment = .now) throws -> TokenIssuer.Tokens {
    try database.transaction { try issuer.openLogin(of: "ana", in: $0, at: now) }
  }

  /// An approval as it is after its signature was checked.
  func proof(of envelope: Envelope) throws -> Proof {
    let opening = #"{"type":"webauthn.get","challenge":"AAAA","origin":"https://localhost","thumblatch":"#
    return Proof(
      credentialID: Self.credentialID, publicKey: enrollment.credential.publicKey,
      clientData: Bytes((opening + (try JSON.text(envelope)) + "}").utf8), authenticatorData: [0],
      signature: [0],
      envelope: envelope)
  }
}

func euros(_ amount: String) throws -> Money { try Money(parsing: amount, currency: Currency("EUR")) }

/// A top-up by ana at the till, or a refund of the payment with the key `refunding`.
func envelope(
  _ key: String, _ amount: String, refunding: String? = nil, payee: String = "shop", counter: Int = 1
)
  -> Envelope
{
  Envelope(
    id: key, reference: key, action: refunding == nil ? Envelope.topUpAction : Envelope.refundAction,
    amount: amount, currency: "EUR", payee: payee,
    fields: refunding.map { [Envelope.refundedField: $0] } ?? [:],
    device: "till", operator: "ana", approver: "ana", method: .finger, counter: String(counter),
    time: Moment.now.timestamp, clockTrusted: true, previous: "")
}

extension Envelope {
  var members: [String: String] { fields.merging([TopUpRequest.payeeMember: payee]) { $1 } }
}

func call(token: Secret?) -> Call {
  let headers = token.map { ["authorization": "Bearer \($0.text)"] } ?? [:]
  return Call(
    request: Request(method: "GET", path: "/", query: [:], headers: headers, peer: "::1"), parameter: "")
}

/// The code of the `Refusal` that `body` throws, or nil if it succeeds.
func refusal(_ body: () throws -> Any) throws -> Refusal.Code? {
  do {
    _ = try body()
    return nil
  } catch let refusal as Refusal {
    return refusal.code
  }
}
