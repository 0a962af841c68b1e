import Posix
import ThumblatchModel

/// The keys that were pressed and are not yet taken.
struct Keyboard {
  /// How long the rest of a key's bytes may take, also on a slow line.
  private static let sequenceTime: Duration = .milliseconds(150)
  /// After so long a pause, the person has stopped typing.
  private static let pause: Duration = .seconds(3)

  private var decoder: KeyDecoder = KeyDecoder()
  private var keys: [Key] = []
  private var lastByte: Instant = .now
  private var isDropping: Bool = false

  /// When `passTime` is due.
  var deadline: Instant? {
    decoder.isWaiting ? lastByte + Self.sequenceTime : isDropping ? lastByte + Self.pause : nil
  }

  mutating func next() -> Key? { keys.isEmpty ? nil : keys.removeFirst() }

  /// False once the terminal has hung up.
  mutating func read() -> Bool {
    guard let bytes = try? Descriptor.standardInput.read(upTo: 256), !bytes.isEmpty else { return false }
    lastByte = .now
    for byte in bytes { add(decoder.take(byte)) }
    return true
  }

  mutating func passTime() {
    guard let deadline, deadline <= .now else { return }
    if decoder.isWaiting { add(decoder.giveUp()) } else { isDropping = false }
  }

  /// For when a PIN's field goes away under the person's hands: the rest of it must not land on the next screen.
  mutating func dropRestOfLine() {
    let unread: [Key] = keys
    (keys, isDropping, lastByte) = ([], true, .now)
    add(unread)
  }

  /// Waits until that rest has been typed.
  mutating func finishDropping() {
    while isDropping {
      guard (try? Descriptor.firstReadable(of: [.standardInput], until: deadline)) != nil else {
        passTime()
        continue
      }
      guard read() else { return }
    }
  }

  private mutating func add(_ new: [Key]) {
    for key in new {
      if !isDropping { keys.append(key) }
      if key == .enter || key == .escape { isDropping = false }
    }
  }
}
