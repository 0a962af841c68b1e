/// What libfprint's interface does not say about a driver. It is from the source of libfprint 1.94.5 to 1.94.10.
public struct DriverQuirks: Sendable {
  /// A fault of a driver that only libfprint can mend.
  public struct Defect: Sendable, Equatable {
    /// What someone at the reader meets.
    public let effect: String
    /// The first version of libfprint without it, if there is one.
    public let mendedIn: String?
  }

  let driver: String

  /// How many fingers the chip holds for everyone together. Some goodixmoc chips hold fewer.
  public var capacity: Int? {
    switch driver {
    case "egismoc", "elanmoc", "focaltech_moc", "fpcmoc": 10
    case "goodixmoc": 20
    default: nil
    }
  }

  /// It clears the chip if listing the records fails while it opens.
  public var mayClearChipWhenOpened: Bool { driver == "goodixmoc" }

  /// Whether its "no finger" comes from the sensor. Many drivers say it as soon as they have an image, so one that is not
  /// known to wait for the lift is not believed.
  var seesLift: Bool { ["uru4000", "synaptics"].contains(driver) || driver.hasPrefix("virtual_") }

  /// It gives up on a touch after a minute. Whenever it stops waiting, also for a cancel, it says that a finger is down.
  var limitsWaitForTouch: Bool { driver == "egismoc" }

  /// It finds a record by a description that an imported print lacks, and takes a missing one for a broken reader.
  var deletesOnlyListedPrints: Bool { driver == "realtek" }

  /// The defect that the driver has in this version of libfprint. An unknown version is taken for an old one.
  public func defect(in version: String?) -> Defect? {
    let (effect, mendedIn): (String?, String?) =
      switch driver {
      case "fpcmoc":
        (
          "damages its own memory when a scan is cancelled, so it crashes after a few prompts that nobody answers",
          "1.94.6"
        )
      case "realtek":
        (
          "damages its own memory, and soon crashes, when a scan is cancelled or bad, or the chip is full or has the finger already",
          nil
        )
      case "goodixmoc": ("crashes when the reader fails or is unplugged", "1.94.10")
      case "focaltech_moc": ("takes a bad scan for a stranger's finger, so a smudge counts as a miss", nil)
      case "upekts": ("enrolls a finger, but cannot verify one", "1.94.9")
      default: (nil, nil)
      }
    if let version, let mendedIn,
      !Self.numbers(in: version).lexicographicallyPrecedes(Self.numbers(in: mendedIn))
    {
      return nil
    }
    return effect.map { Defect(effect: $0, mendedIn: mendedIn) }
  }

  private static func numbers(in version: String) -> [Int] {
    version.split { !$0.isNumber }.prefix(3).compactMap { Int($0) }
  }
}
