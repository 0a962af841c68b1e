import BackendWire
import ThumblatchModel

/// Recent messages, for subscribers that were away. The oldest go first when a limit is reached.
struct PushCache {
  enum Since {
    case nothing, latest
    /// In Unix seconds.
    case time(Int64)
    /// Everything after this message, or everything if it is not here.
    case id(String)
  }

  struct Message {
    let id: String
    let time: Moment
    let line: Bytes

    /// Its share of `totalBytes`.
    var cost: Int { line.count + PushCache.overheadBytes }
  }

  /// What a message adds to the cache's size. It still counts after its topic has overflowed and dropped the message.
  private struct Charge {
    let topic: PushTopic
    let id: String
    let time: Moment
    let bytes: Int
  }

  static let lifetime: Duration = .seconds(12 * 3600)
  static let topicBytes: Int = 32 << 10
  static let totalBytes: Int = 16 << 20
  /// Roughly what keeping a message costs beside its line.
  private static let overheadBytes: Int = 512

  private var topics: [PushTopic: [Message]] = [:]
  private var charges: ArraySlice<Charge> = []
  private var charged: Int = 0

  mutating func add(_ message: Message, to topic: PushTopic) {
    var messages: [Message] = (topics[topic] ?? []) + [message]
    var size: Int = messages.reduce(0) { $0 + $1.line.count }
    while size > Self.topicBytes { size -= messages.removeFirst().line.count }
    topics[topic] = messages
    let charge = Charge(
      topic: topic, id: message.id, time: message.time, bytes: message.cost)
    charges.append(charge)
    charged += charge.bytes
    trim(at: message.time)
  }

  mutating func lines(of topic: PushTopic, since: Since, at now: Moment) -> Bytes {
    trim(at: now)
    let all: [Message] = topics[topic] ?? []
    let wanted: ArraySlice<Message> =
      switch since {
      case .nothing: []
      case .latest: all.suffix(1)
      case .time(let seconds): all.drop { $0.time.unixSeconds < seconds }
      case .id(let id): all.dropFirst(all.firstIndex { $0.id == id }.map { $0 + 1 } ?? 0)
      }
    return wanted.flatMap(\.line)
  }

  private mutating func trim(at now: Moment) {
    while let oldest = charges.first, charged > Self.totalBytes || oldest.time + Self.lifetime <= now {
      charges.removeFirst()
      charged -= oldest.bytes
      topics[oldest.topic]?.removeAll { $0.id == oldest.id }
      if topics[oldest.topic]?.isEmpty == true { topics[oldest.topic] = nil }
    }
  }
}
