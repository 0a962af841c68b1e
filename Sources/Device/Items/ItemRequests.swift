import Cryptography
import FoundationEssentials
import Posix
import ThumblatchAPI
import ThumblatchModel
import Vault

// How the values in a request about an item are read.

extension PolicyMethod {
  var intendedOwner: OwnerKind { owner ?? (quorum == nil && role == nil ? .operator : .device) }

  /// A rule that is not given stays as in `earlier`, or else takes its default.
  func policy(over earlier: Policy? = nil) throws -> Policy {
    let role: Role? = role ?? earlier?.quorum?.role
    guard quorum == nil || role != nil else {
      throw ThumblatchError(.invalidRequest, "A quorum needs a role, such as manager.")
    }
    return try Policy(
      owner: intendedOwner, proof: proof ?? earlier?.proof, bind: bind ?? earlier?.bind,
      reuse: reuse.map(Reuse.init(parsing:)) ?? earlier?.reuse,
      quorum: role.map { try Quorum(count: quorum ?? earlier?.quorum?.count ?? 1, role: $0) },
      rateLimit: rateLimit.map(RateLimit.init(parsing:)) ?? earlier?.rateLimit)
  }

  func traits(over earlier: Traits? = nil) throws -> Traits {
    Traits(
      isExportable: exportable ?? earlier?.isExportable ?? false,
      expiry: try expires.map(Expiry.init(parsing:)) ?? earlier?.expiry)
  }
}

extension Expiry {
  /// A time from now, a date, an RFC 3339 time, or "never".
  init(parsing text: String) throws {
    guard text.trimmed.lowercased() != "never" else {
      self = .never
      return
    }
    guard (try? Duration(parsing: text, as: "expiry")) == nil else {
      self = .after(seconds: try text.wholeSeconds(as: "expiry"))
      return
    }
    guard let time = WallClock.unixSeconds(parsing: text.trimmed) else {
      throw ThumblatchError(
        .invalidRequest,
        "\(text.quoted) is not a valid expiry. Give a time such as 90d, a date such as 2030-01-31, or 2030-01-31T18:00:00Z."
      )
    }
    guard time > WallClock.unixSeconds else {
      throw ThumblatchError(.invalidRequest, "By this device's clock the expiry \(text.quoted) has passed.")
    }
    self = .at(time: time)
  }
}

extension String {
  func wholeSeconds(as what: String) throws(ThumblatchError) -> Int64 {
    let span = try Duration(parsing: self, as: what)
    guard span >= .seconds(1) else {
      throw ThumblatchError(.invalidRequest, "The \(what) must be at least a second.")
    }
    return Int64(span.secondsRoundedUp)
  }
}

extension Data {
  /// The bytes of a secret, or of data for a key.
  func checked(as what: String, overhead: Int = 0) throws(ThumblatchError) -> Bytes {
    guard count <= Limits.dataBytes + overhead else {
      throw ThumblatchError(
        .tooLarge, "The \(what) is longer than the limit of \(Limits.dataBytes >> 20) MiB.")
    }
    return Bytes(self)
  }

  func publicKey(as what: String) throws(ThumblatchError) -> PublicKey {
    do { return try PublicKey(parsing: Bytes(self)) } catch {
      throw ThumblatchError(.invalidRequest, "The \(what) \(error).")
    }
  }
}
