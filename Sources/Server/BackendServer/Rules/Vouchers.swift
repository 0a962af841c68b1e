import BackendWire
import Cryptography
import ThumblatchModel

/// Lets the backend recognise its own word when a device brings it back after a restore.
///
/// Everything here comes from the receipt key, which is made at the first start and so is in every backup. Once the
/// fleet's key has been rotated, what concerns devices and rosters comes from a secret that is rotated with it.
struct Vouchers: Sendable {
  /// What the backend knows of a device. Times are Unix milliseconds.
  struct Device: Codable {
    /// Enough to bring back a site that a restore has lost.
    struct Site: Codable {
      let id: String
      let name: String
      let roaming: Bool

      init(_ site: SiteRecord) { (id, name, roaming) = (site.id, site.name, site.isRoaming) }

      var record: SiteRecord { SiteRecord(id: id, name: name, isRoaming: roaming) }
    }

    let id: String
    let publicKey: PublicKey
    let name: String?
    let joined: Int64?
    /// Nil if it has not joined, and in a voucher from before there were sites.
    let site: Site?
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
    // These are nil in a change from before there were sites.
    let site: String?
    let employee: String?
    let fullName: OperatorName?
    let hasLeftFleet: Bool?
    /// The id of the account that a leaver paid from, which their entry no longer gives.
    let paidFrom: String?
  }

  private struct Site: Codable {
    let entry: Roster.Site
    let account: String?
    let version: Int64
    let revision: String
    let changedIn: Int64
  }

  private enum Purpose: String {
    case ledger = "thumblatch/v1/ledger-name"
    case payment = "thumblatch/v1/payment-id"
    case enrollment = "thumblatch/v1/enrollment-id"
    case device = "thumblatch/v1/device-voucher"
    case person = "thumblatch/v1/roster-change"
    case site = "thumblatch/v1/site-change"
  }

  private let secret: Secret
  private var fleetSecret: Secret?

  /// In a snapshot, the receipt key must exist already.
  init(in store: Store) throws { secret = try store.receiptSecret() }

  /// For devices' vouchers and roster changes, since another process may have rotated the fleet's key.
  func current(in store: Store) throws -> Vouchers {
    var vouchers: Vouchers = self
    vouchers.fleetSecret = try store.fleetSecret()
    return vouchers
  }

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
      left: person.left?.unixMilliseconds, changedIn: person.changedIn, site: person.site,
      employee: person.employee, fullName: person.fullName == person.name ? nil : person.fullName,
      hasLeftFleet: person.left == nil ? nil : person.hasLeftFleet,
      paidFrom: person.left == nil ? nil : person.paysFrom)
    return DeviceAPI.RosterChange(
      person: person.id, version: person.changedIn, left: person.left == nil ? nil : true,
      sealed: try seal(plain, for: .person))
  }

  func change(to site: SiteRecord) throws -> DeviceAPI.RosterChange {
    let plain = Site(
      entry: site.entry, account: site.account, version: site.version, revision: site.revision,
      changedIn: site.changedIn)
    return DeviceAPI.RosterChange(
      person: site.id, version: site.changedIn, sealed: try seal(plain, for: .site))
  }

  /// Nil unless this backend sealed it, as a person.
  func person(in sealed: String) -> PersonRecord? {
    guard let person: Person = open(sealed, for: .person) else { return nil }
    let entry: Roster.Person = person.entry
    return PersonRecord(
      id: entry.id, site: person.site ?? SiteRecord.first.id, employee: person.employee ?? entry.id,
      name: entry.name, fullName: person.fullName ?? entry.name, number: entry.number, role: entry.role,
      account: person.account, added: Moment(unixMilliseconds: person.added),
      left: person.left.map(Moment.init(unixMilliseconds:)), leftIn: entry.left,
      hasLeftFleet: person.hasLeftFleet ?? (person.left != nil), changedIn: person.changedIn,
      paysFrom: entry.account ?? person.paidFrom)
  }

  /// Nil unless this backend sealed it, as a site.
  func site(in sealed: String) -> SiteRecord? {
    guard let site: Site = open(sealed, for: .site) else { return nil }
    return SiteRecord(
      id: site.entry.id, name: site.entry.name, isRoaming: site.entry.roaming,
      managersEnroll: site.entry.managersEnroll, account: site.account, version: site.version,
      revision: site.revision, changedIn: site.changedIn)
  }

  private func seal(_ plain: some Encodable, for purpose: Purpose) throws -> String {
    try AESGCM.seal(JSON.encode(plain), key: key(for: purpose), context: []).base64URL
  }

  private func open<Plain: Decodable>(_ sealed: String, for purpose: Purpose) -> Plain? {
    Bytes(base64: sealed).flatMap { AESGCM.open($0, key: key(for: purpose), context: []) }
      .flatMap { try? JSON.decode(Plain.self, from: $0) }
  }

  private func key(for purpose: Purpose) -> Secret {
    let root: Secret =
      switch purpose {
      case .ledger, .payment, .enrollment: secret
      case .device, .person, .site: fleetSecret ?? secret
      }
    return Secret(hmacSHA256(key: root, Bytes(purpose.rawValue.utf8)))
  }

  /// It has the form of `newID`.
  private func tag(_ purpose: Purpose, _ texts: [String]) -> String {
    Bytes(hmacSHA256(key: key(for: purpose), Bytes(framing: texts)).prefix(16)).hex
  }
}
