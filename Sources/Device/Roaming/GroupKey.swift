import BackendWire
import Cryptography
import ThumblatchModel

/// The key under which a site's devices encrypt people's records for each other.
struct GroupKey: Codable, Equatable, Sendable {
  private struct Content: Codable {
    static let currentFormat: Int = 1

    var format: Int = currentFormat
    let parcel: Parcel
  }

  var secret: Secret = .random()

  /// It tells keys apart, and gives nothing of one away.
  var id: String { Bytes(derived("id").bytes.prefix(6)).hex }

  func wrapped(to keys: KeySeed.PublicKeys) throws -> Secret {
    Secret(try ECIES.encrypt(secret.bytes, to: keys.decrypting, variableIV: true))
  }

  /// Equal records have equal tags on every device, so a list of tags shows what differs. Nil for an empty record.
  func tag(of record: SharedRecord, as name: DeviceAPI.RecordName, at site: String) throws -> String? {
    let part: SharedRecord = record.part(name.part)
    guard part != SharedRecord() else { return nil }
    let digest: Bytes = hmacSHA256(key: derived("tag"), try name.context(at: site) + JSON.encode(part))
    return id + Bytes(digest.prefix(12)).hex
  }

  /// Whether a tag says that its record is under this key.
  func made(_ tag: String) -> Bool { tag.hasPrefix(id) }

  /// Nil for an empty record.
  func seal(_ parcel: Parcel, as name: DeviceAPI.RecordName, at site: String) throws -> DeviceAPI
    .SealedRecord?
  {
    guard let tag = try tag(of: parcel.record, as: name, at: site) else { return nil }
    let part = Parcel(parcel.record.part(name.part), prints: name.part == .uses ? [:] : parcel.prints)
    let sealed: Bytes = try AESGCM.seal(
      JSON.encode(Content(parcel: part)), key: derived("record"), context: name.context(at: site))
    return DeviceAPI.SealedRecord(name, tag: tag, sealed: sealed)
  }

  /// Nil for one that was altered, is another person's or another site's, or is under another key.
  func open(_ record: DeviceAPI.SealedRecord, at site: String) throws(ThumblatchError) -> Parcel? {
    guard
      let plain = AESGCM.open(
        record.sealed.bytes, key: derived("record"), context: record.name.context(at: site))
    else { return nil }
    try refuseNewer(plain, than: Content.currentFormat, called: "A person's shared record")
    return try? JSON.decode(Content.self, from: plain).parcel
  }

  private func derived(_ purpose: String) -> Secret {
    Secret(hmacSHA256(key: secret, Bytes("thumblatch/v1/group-\(purpose)".utf8)))
  }
}

/// What a later release wrote must be left as it is, since writing it again would drop whatever is new in it.
func refuseNewer(_ json: Bytes, than known: Int, called what: String) throws(ThumblatchError) {
  struct Heading: Decodable { let format: Int }
  guard let format = try? JSON.decode(Heading.self, from: json).format, format > known else { return }
  throw ThumblatchError(
    .serverError, "\(what) has format \(format), and this thumblatch reads \(known). Install a newer version."
  )
}

extension SharedRecord {
  func part(_ part: DeviceAPI.RecordPart) -> SharedRecord {
    switch part {
    case .credentials: withoutUses
    case .uses: onlyUses
    }
  }
}

extension DeviceAPI.RecordName {
  fileprivate func context(at site: String) -> Bytes { Bytes(framing: [site, person, part.rawValue]) }
}
