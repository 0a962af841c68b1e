import ThumblatchModel

/// What the administrator's page asks of a list.
struct Search {
  /// Nothing outside it is found.
  let scope: AdminScope
  var text: String = ""
  /// One of the filters that the list offers, such as `held`, or empty for all.
  var filter: String = ""
  /// A device's id, or empty for any.
  var device: String = ""
  /// A site's id, or empty for any.
  var site: String = ""
  /// The `next` of the page before, or empty for the first.
  var after: String = ""
  var limit: Int = 50
}

/// A part of a list. A search reads a limited number of rows at a time, so even an empty page can have a `next`.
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
  /// Of `clone`, `reader`, `silent`, `unknown`, `technician`, `audit`, `chain` and `held`.
  let concerns: [String]
}
