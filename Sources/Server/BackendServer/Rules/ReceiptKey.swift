import BackendWire
import Cryptography
import ThumblatchModel

/// The backend's own key, to which devices encrypt sensitive fields and the payments that a reset saves.
///
/// The ledger has no use for a sensitive value but to recognise a repeat, so it stores a keyed hash in its place.
struct ReceiptKey: Sendable {
  /// It begins each such hash. No field's value can, because values are printable.
  private static let mark: String = "\u{1}"

  let publicKey: PublicKey
  private let der: Secret

  /// The first call creates the key, so `store` must be a transaction and not a snapshot.
  init(in store: Store) throws {
    der = try store.receiptSecret()
    publicKey = try PrivateKey(der: der).publicKey()
  }

  /// The envelope with its sealed fields among the others. It is for checking, and is never stored.
  func open(_ envelope: Envelope) throws -> Envelope {
    guard envelope.hasSealedFields else { return envelope }
    guard let fields = envelope.allFields(openedWith: try PrivateKey(der: der)) else {
      throw Refusal(.invalidRequest, "The sealed fields cannot be opened.")
    }
    var opened: Envelope = envelope
    opened.fields = fields
    try Refusal.checking { try TopUpRequest.check(fields: fields) }
    // Its error is not passed on, because that would quote the value.
    guard (try? opened.payment()) != nil else {
      throw Refusal(.invalidRequest, "A sealed field is empty, too long or not printable.")
    }
    return opened
  }

  /// Nil if it is damaged.
  func open(_ line: SealedLine) throws -> Bytes? { line.opened(with: try PrivateKey(der: der)) }

  /// What the ledger stores of a payment's payee and fields: those that `envelope` shows, and hashes of the rest.
  /// A payment by PIN has no envelope to say which of its fields are sensitive, so all count as such.
  func stored(_ members: [String: String], key: String, signedIn envelope: Envelope?) -> [String: String] {
    let link: [String] = envelope?.action == Envelope.refundAction ? [Envelope.refundedField] : []
    let shown = Set([TopUpRequest.payeeMember] + link + (envelope.map { Array($0.fields.keys) } ?? []))
    return members.merging(hashed(members.filter { !shown.contains($0.key) }, key: key)) { $1 }
  }

  /// The members in a form in which they can be compared, whichever of them were stored as hashes.
  func hashed(_ members: [String: String], key: String) -> [String: String] {
    members.reduce(into: [:]) { hashes, member in
      let message = Bytes(framing: ["thumblatch/v1/stored-field", key, member.key, member.value])
      hashes[member.key] =
        member.value.utf8.starts(with: Self.mark.utf8)
        ? member.value : Self.mark + hmacSHA256(key: der, message).hex
    }
  }
}

extension Store {
  /// The private receipt key, as DER. The first call creates it, and must be in a transaction and not a snapshot.
  func receiptSecret() throws -> Secret { try secrets.named("receipt key", or: PrivateKey().der()) }
}
