import ThumblatchModel

/// Administrators, their sessions, who did what, and the searches of their page.
protocol AdminStore: AnyObject {
  func save(_ administrator: Administrator) throws
  /// With their sessions.
  func remove(_ administrator: Administrator) throws
  /// By name.
  func administrators() throws -> [Administrator]

  func save(_ session: AdminSession) throws
  /// Finds one that has ended too.
  func adminSession(_ hash: TokenHash) throws -> AdminSession?
  func markUsed(_ session: AdminSession, at now: Moment) throws
  func remove(_ session: AdminSession) throws
  func removeSessions(of administrator: Administrator) throws
  func removeAdminSessions(openedBefore time: Moment) throws

  /// Once, however often it is given.
  func record(_ action: AdminAction) throws
  /// Newest first.
  func adminActions(matching search: Search) throws -> Page<AdminAction>

  /// By name. The filters are `attention`, `active` and `revoked`.
  func deviceConcerns(matching search: Search, at now: Moment) throws -> Page<DeviceConcerns>
  /// Newest first. The filters are `completed` and `failed`.
  func paymentIDs(matching search: Search) throws -> Page<String>
  /// Newest first. The filters are `flagged` and `held`.
  func receiptHashes(matching search: Search) throws -> Page<String>
  /// The device that a payment is known to have come by.
  func deviceID(ofPayment id: String) throws -> String?
  func keys(on device: DeviceRecord) throws -> [KeyRecord]
  func fleetTotals() throws -> (queued: Int64, held: Int64)
}

struct Search {
  var text: String = ""
  /// A word of the list's own, or empty for all.
  var filter: String = ""
  /// A device's id, or empty for any.
  var device: String = ""
  /// The `next` of the page before, or empty for the first.
  var after: String = ""
  var limit: Int = 50
}

/// A part of a list. A search looks only so far at a time, so even an empty page can have a `next`.
struct Page<Item: Sendable>: Sendable {
  let items: [Item]
  let next: String?
  /// Of the whole list, where that is cheap to know.
  var total: Int64?

  func map<Other>(_ change: (Item) throws -> Other) rethrows -> Page<Other> {
    Page<Other>(items: try items.map(change), next: next, total: total)
  }
}

extension Page: Encodable where Item: Encodable {}

struct DeviceConcerns {
  /// How long a device of the fleet may be silent before that is a concern.
  static let silence: Duration = .seconds(86_400)

  let id: String
  /// Of `reader`, `silent`, `unknown`, `technician`, `audit`, `chain` and `held`.
  let concerns: [String]
}
