import BackendWire
import Cryptography
import ThumblatchModel

/// Lets the backend recognise its own word when a device brings it back after a restore.
///
/// Everything here comes from the receipt key, which is made at the first start and so is in every backup.
struct Vouchers: Sendable {
  /// What the backend knows of a device. Times are Unix milliseconds.
  struct Device: Codable {
    let id: String
    let publicKey: PublicKey
    let name: String?
    let joined: Int64?
    /// The ids of the join codes that it has spent.
    let codes: [String]
    let revoked: Int64?
  }

  private struct Person: Codable {
    let entry: Roster.Person
    let account: String?
    let added: Int64
    let left: Int64?
    let changedIn: Int64
  }

  private enum Purpose: String {
    case ledger = "thumblatch/v1/ledger-name"
    case payment = "thumblatch/v1/payment-id"
    case enrollment = "thumblatch/v1/enrollment-id"
    case device = "thumblatch/v1/device-voucher"
    case person = "thumblatch/v1/roster-change"
  }

  private let secret: Secret

  /// In a snapshot, the receipt key must exist already.
  init(in store: Store) throws { secret = try store.receiptSecret() }

  var ledger: String { tag(.ledger, []) }

  /// The id of a payment that was paid. Nobody else can make it, and a declined payment never gets it.
  func paymentID(of posting: Posting) -> String {
    // The other fields move no money, and the device may no longer have their values.
    let names: [String] =
      [TopUpRequest.payeeMember] + (posting.action == Envelope.refundAction ? [Envelope.refundedField] : [])
    let members: [String] = names.map { posting.members[$0] ?? "" }
    let amount: Money = posting.amount
    return tag(
      .payment,
      [posting.account.id, posting.key, posting.action, amount.decimal, amount.currency.code] + members)
  }

  /// The id of a credential that the account has registered.
  func enrollmentID(of account: Account, credentialID: Bytes, key: PublicKey) -> String {
    tag(.enrollment, [account.id, credentialID.hex, key.x963.hex])
  }

  /// The same facts give the same text, so a device can tell when there is something new to keep.
  func voucher(for device: Device) throws -> String {
    let body: String = try JSON.encode(device).base64URL
    return "\(body).\(tag(.device, [body]))"
  }

  /// Nil unless this backend made it.
  func device(in voucher: String) -> Device? {
    let parts: [String] = voucher.split(separator: ".").map(String.init)
    guard parts.count == 2, Secret(text: parts[1]) == Secret(text: tag(.device, [parts[0]])) else {
      return nil
    }
    return Bytes(base64: parts[0]).flatMap { try? JSON.decode(from: $0) }
  }

  /// It is encrypted, so that a device keeps no name of a leaver or of an account.
  func change(to person: PersonRecord) throws -> DeviceAPI.RosterChange {
    let plain = Person(
      entry: person.entry, account: person.account, added: person.added.unixMilliseconds,
      left: person.left?.unixMilliseconds, changedIn: person.changedIn)
    return DeviceAPI.RosterChange(
      person: person.id, version: person.changedIn,
      sealed: try AESGCM.seal(JSON.encode(plain), key: key(for: .person), context: []).base64URL)
  }

  /// Nil unless this backend sealed it.
  func person(in sealed: String) -> PersonRecord? {
    guard let plain = Bytes(base64: sealed).flatMap({ AESGCM.open($0, key: key(for: .person), context: []) }),
      let person = try? JSON.decode(Person.self, from: plain)
    else { return nil }
    return PersonRecord(
      id: person.entry.id, name: person.entry.name, role: person.entry.role, account: person.account,
      added: Moment(unixMilliseconds: person.added), left: person.left.map(Moment.init(unixMilliseconds:)),
      leftIn: person.entry.left, changedIn: person.changedIn)
  }

  private func key(for purpose: Purpose) -> Secret {
    Secret(hmacSHA256(key: secret, Bytes(purpose.rawValue.utf8)))
  }

  /// It has the form of `newID`.
  private func tag(_ purpose: Purpose, _ texts: [String]) -> String {
    Bytes(hmacSHA256(key: key(for: purpose), Bytes(framing: texts)).prefix(16)).hex
  }
}
