import Matcher
import ThumblatchModel

/// A print in libfprint's format FP3: the minutiae of touches, or a driver's own data, which mostly names a record on
/// its chip. It is read without libfprint, whose parser aborts on a damaged print.
struct Print: Sendable {
  /// The x, the y and the angle of each minutia of one touch.
  struct Columns: Sendable, Equatable {
    /// libfprint keeps no more for a touch.
    private static let mostMinutiae: Int = 200
    /// Far beyond any sensor's size in pixels.
    private static let largestMeasure: Int32 = 10_000

    let x: [Int32], y: [Int32], degrees: [Int32]

    var minutiae: [Minutia] { zip(zip(x, y), degrees).map { Minutia(x: $0.0, y: $0.1, degrees: $1) } }

    /// Whether libfprint could have found them in an image.
    var isPlausible: Bool {
      x.count <= Self.mostMinutiae
        && [x, y, degrees].allSatisfy { column in
          column.count == x.count && column.allSatisfy((-Self.largestMeasure...Self.largestMeasure).contains)
        }
    }
  }

  enum Payload: Sendable, Equatable {
    case driversOwn(Bytes)
    case touches([Columns])
  }

  static let magic: Bytes = Array("FP3".utf8)
  /// Kind, driver, device id, whether it is on a chip, finger, user name, description, date, a spare table, payload.
  private static let layout: String = "(issbymsmsia{sv}v)"

  let serialized: Secret
  /// With `deviceID`, the reader that it was made on.
  let driver: String
  let deviceID: String
  let isOnChip: Bool
  let finger: Finger?
  let payload: Payload

  /// Nil unless `serialized` is a whole print.
  init?(_ serialized: Secret) {
    guard let fields = Self.fields(in: serialized), let content = fields[9].children.first else { return nil }
    switch (fields[0].number, content.type) {
    case (1, "v"):
      (payload, isOnChip) = (.driversOwn(content.serialized), fields[3].isTrue)
    case (2, "(a(aiaiai))"):
      let touches: [[Variant]] = content.children[0].children.map(\.children)
      payload = .touches(touches.map { Columns(x: $0[0].numbers, y: $0[1].numbers, degrees: $0[2].numbers) })
      isOnChip = false
    default: return nil
    }
    (self.serialized, driver, deviceID) = (serialized, fields[1].text.printable, fields[2].text.printable)
    finger = Finger.allCases.first { $0.libfprintNumber == fields[4].byte }
  }

  /// None for a driver's own data.
  var touches: [Columns] { if case .touches(let all) = payload { all } else { [] } }

  /// The print without its user name, its description and whatever is in its spare table.
  var nameless: Secret? {
    guard var fields = Self.fields(in: serialized), let noText = Variant([], as: "ms"),
      let noTable = Variant([], as: "a{sv}")
    else { return nil }
    (fields[5], fields[6], fields[8]) = (noText, noText, noTable)
    return Secret(Self.magic + Variant(tuple: fields).serialized)
  }

  /// Whether both hold the same minutiae, or stand for the same record.
  func isSame(as other: Print) -> Bool {
    driver == other.driver && deviceID == other.deviceID && payload == other.payload
  }

  private static func fields(in serialized: Secret) -> [Variant]? {
    guard serialized.bytes.starts(with: magic) else { return nil }
    return Variant(serialized.bytes.dropFirst(magic.count), as: layout)?.children
  }
}

extension Finger {
  /// From 1 for the left thumb to 10 for the right little finger.
  var libfprintNumber: Int { Finger.allCases.prefix { $0 != self }.count + 1 }
}
