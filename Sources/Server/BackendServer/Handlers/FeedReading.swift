import HTTPServer
import ThumblatchModel

extension Authentication where Caller == ServiceToken {
  static let service: Authentication = Authentication(scheme: .service) { call, store in
    guard let token = try call.bearerToken.flatMap({ try store.feed.serviceToken($0.hashed) }) else {
      throw Refusal(
        .tokenInvalid, "The service token is missing or unknown. \"service-token add\" makes one.")
    }
    return token
  }
}

extension Feed {
  private struct Stretch: Encodable {
    let events: [FeedEvent]
    let cursor: FeedCursor
    let more: Bool
  }

  static let mostAtOnce: Int = 500

  func read(_ call: Call, by _: Authenticated<ServiceToken>) throws -> Response {
    let query: [String: String] = call.request.query
    guard let limit = Int(query["limit"] ?? "100"), (1...Self.mostAtOnce).contains(limit) else {
      throw Refusal(.invalidRequest, "\"limit\" must be a whole number from 1 to \(Self.mostAtOnce).")
    }
    let given: String = query["cursor"] ?? ""
    guard let cursor = given.isEmpty ? FeedCursor.start : FeedCursor(given) else {
      throw Refusal(.invalidRequest, "\"cursor\" is not one that the feed has given.")
    }
    let placedAll: Bool = try placeNewEvents()
    return try database.snapshot { store in
      guard try cursor.text == FeedCursor.start.text || store.feed.contains(cursor) else {
        throw Refusal(
          .cursorLost,
          "The feed has no such place, as after a restored backup. Read on from an earlier cursor or from none, and "
            + "pass over the ids that you have.")
      }
      let events: [FeedEvent] = try Self.events(after: cursor.position, limit: limit, in: store)
      let last: FeedCursor = events.last?.cursor ?? cursor
      return try .ok(
        "The events.",
        Stretch(events: events, cursor: last, more: !placedAll || last.position < store.feed.lastPosition()))
    }
  }
}
