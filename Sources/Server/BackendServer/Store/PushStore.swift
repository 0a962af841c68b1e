import BackendWire
import SQLite
import ThumblatchModel

/// The pushes that are still to be sent, and the messages of the server's own stream.
struct PushStore {
  let sql: any SQLConnection

  func add(_ payload: Bytes, to address: String, expires: Moment) throws {
    try sql.run(
      "INSERT INTO pushes (address, payload, expires, claim_ends) VALUES (?, ?, ?, 0)", address, payload,
      expires)
  }

  /// Oldest first.
  func unclaimed(limit: Int, at now: Moment) throws -> [WaitingPush] {
    try sql.run(
      """
      SELECT sequence, address, payload, expires FROM pushes
      WHERE claim_ends <= ?1 AND expires > ?1 ORDER BY sequence LIMIT ?2
      """, now, Int64(limit)
    ).map {
      try WaitingPush(sequence: $0.value(0), address: $0.value(1), payload: $0.value(2), expires: $0.value(3))
    }
  }

  /// Keeps other replicas from sending the push until `end`.
  func claim(_ push: WaitingPush, for sender: String, until end: Moment) throws {
    try sql.run(
      "UPDATE pushes SET courier = ?, claim_ends = ? WHERE sequence = ?", sender, end, push.sequence)
  }

  func setEnd(_ end: Moment, ofClaimOn push: Int64, by sender: String) throws {
    try sql.run(
      "UPDATE pushes SET claim_ends = ? WHERE sequence = ? AND courier = ?", end, push, sender)
  }

  func remove(_ push: WaitingPush) throws {
    try sql.run("DELETE FROM pushes WHERE sequence = ?", push.sequence)
  }

  /// When the log is full, the oldest messages of all topics are dropped.
  func append(_ message: PushCache.Message, to topic: PushTopic) throws {
    // Each append changes this one row, so positions are committed in their order, which a sequence's are not.
    guard
      let row = try sql.run(
        "UPDATE message_log SET length = length + ? WHERE id = 1 RETURNING length", Int64(message.cost)
      ).first
    else { throw damage(to: "message log") }
    let position: Int64 = try row.value(0)
    try sql.run(
      "INSERT INTO messages (position, topic, id, time, line) VALUES (?, ?, ?, ?, ?)", position, topic.name,
      message.id, message.time, message.line)
    try sql.run("DELETE FROM messages WHERE position <= ?", position - Int64(PushCache.totalBytes))
  }

  /// Oldest first. A new message always has a higher position than any that could be read before.
  func messages(after position: Int64, limit: Int) throws -> [LoggedMessage] {
    try sql.run(
      "SELECT position, topic, id, time, line FROM messages WHERE position > ? ORDER BY position LIMIT ?",
      position, Int64(limit)
    ).map { row in
      guard let topic = PushTopic(try row.value(1, as: String.self)) else { throw damage(to: "message") }
      return try LoggedMessage(
        position: row.value(0), topic: topic,
        message: PushCache.Message(id: row.value(2), time: row.value(3), line: row.value(4)))
    }
  }
}
