import ThumblatchModel

/// A backend's section while later files may still add to it.
struct BackendDraft {
  var settings: BackendSettings
  /// Where each key that was given was last set.
  var places: [String: Place] = [:]
  private let header: Place

  private static let longestName: Int = 64

  init(name: String, at header: Place) throws(ConfigurationError) {
    guard name.count <= Self.longestName, name.isASCIIWord(with: "-_.") else {
      throw header.error(
        "A backend's name has up to \(Self.longestName) of a-z, 0-9, \"-\", \"_\" and \".\".")
    }
    self.header = header
    settings = BackendSettings(name: name, dialect: .webauthn, url: "", rpID: "", origin: "")
  }

  /// Checks the keys against each other, and fills in the defaults that follow from others.
  func finish() throws(ConfigurationError) -> BackendSettings {
    guard places["dialect"] != nil else { throw lacks("dialect = \(settings.dialect.rawValue)") }
    guard let address = Address(settings.url) else { throw lacks("url = https://pay.example.com/api/v1") }
    for key in BackendSettings.keys where key.needsHTTPS && address.scheme == "http" {
      if let place = places[key.name] {
        throw place.error("\(key.name) needs a url that starts with https://.")
      }
    }
    if settings.dialect == .oidc, places["client_id"] == nil { throw lacks("client_id = kiosk") }
    if settings.dialect == .supabase, places["api_key"] == nil {
      throw lacks("api_key = THE-PUBLISHABLE-KEY")
    }
    if let (key, place) = places.sorted(by: { $0.key < $1.key }).first(where: { !isOfUse($0.key) }) {
      throw place.error(
        "The \(settings.dialect.rawValue) dialect has no use for \(key.quoted). Remove the line.")
    }
    try checkOfflineLimits()
    var result: BackendSettings = settings
    if result.rpID.isEmpty { result.rpID = address.host }
    if result.origin.isEmpty { result.origin = "https://\(result.rpID)" }
    return result
  }

  private func checkOfflineLimits() throws(ConfigurationError) {
    guard settings.offline.isOn, let place = places["offline"] else { return }
    guard settings.orders else {
      throw place.error("offline needs \"orders = yes\": only thumblatch-backend settles offline payments.")
    }
    let (amount, total): ([Money], [Money]) = (settings.offline.amount, settings.offline.total)
    for (key, own, other) in [("offline_amount", amount, total), ("offline_total", total, amount)] {
      let lacking: Currency? = other.map(\.currency).first { own[$0] == nil }
      guard own.isEmpty || lacking != nil else { continue }
      throw (places[key] ?? place).error(
        "offline needs a limit for each currency, such as \"\(key) = 50 \(lacking?.code ?? "EUR")\".")
    }
  }

  private func isOfUse(_ key: String) -> Bool {
    guard key.hasPrefix("path.") else {
      return BackendSettings.keys.contains { $0.name == key && $0.dialects.contains(settings.dialect) }
    }
    return settings.defaultPaths.keys.contains { "path.\($0.rawValue)" == key }
  }

  private func lacks(_ example: String) -> ConfigurationError {
    header.error("[backend \(settings.name)] lacks a line such as \"\(example)\".")
  }
}
