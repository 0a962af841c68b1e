import FoundationEssentials
import ThumblatchModel

public struct ImportOperators: PromptingMethod {
  public typealias Reply = ImportReport
  public static let summary: String =
    "Adds everyone on a roster with a temporary PIN, or nobody. A dry run lists every fault."
  /// A CSV file with the columns `name` and `role`, in UTF-8 or in UTF-16 with a byte order mark.
  public var roster: Data
  /// Leave those alone who are operators already, which is otherwise a fault.
  public var skipExisting: Bool?
  public var dryRun: Bool?

  public init(roster: Data, skipExisting: Bool? = nil, dryRun: Bool? = nil) {
    (self.roster, self.skipExisting, self.dryRun) = (roster, skipExisting, dryRun)
  }
}

public struct ImportPrints: PromptingMethod {
  public typealias Reply = ImportReport
  public static let summary: String =
    "Takes over prints that fprintd enrolled, and adds those of their owners who are not operators yet."
  public var prints: [FprintdFile]
  /// Each owner agreed to the consent text. It must be true, except in a dry run.
  public var consent: Bool?
  /// Also give fingers to operators who have `any-set` items, which destroys those.
  public var reset: Bool?
  public var dryRun: Bool?

  public init(prints: [FprintdFile], consent: Bool? = nil, reset: Bool? = nil, dryRun: Bool? = nil) {
    (self.prints, self.consent, self.reset, self.dryRun) = (prints, consent, reset, dryRun)
  }
}

public struct FprintdFile: Codable, Sendable {
  /// The operator whose finger it is.
  public var name: String
  public var finger: Finger
  /// What the report calls it.
  public var file: String
  public var data: Data

  public init(name: String, finger: Finger, file: String, data: Data) {
    (self.name, self.finger, self.file, self.data) = (name, finger, file, data)
  }
}

public struct ImportReport: Codable, Sendable {
  public var dryRun: Bool
  public var operators: [ImportedOperator]
  /// What was passed over.
  public var skipped: [ImportRemark]
  /// What stands in the way of the import. Outside a dry run, a fault is an error.
  public var faults: [ImportRemark]
  public var itemsDestroyed: Int
  /// What the roster was read as.
  public var encoding: String?

  public init(
    dryRun: Bool, operators: [ImportedOperator], skipped: [ImportRemark], faults: [ImportRemark] = [],
    itemsDestroyed: Int = 0, encoding: String? = nil
  ) {
    (self.dryRun, self.operators, self.skipped, self.faults) = (dryRun, operators, skipped, faults)
    (self.itemsDestroyed, self.encoding) = (itemsDestroyed, encoding)
  }
}

public struct ImportedOperator: Codable, Sendable {
  public var name: String
  public var role: Role
  public var isNew: Bool
  /// Those that the import adds.
  public var fingers: [Finger]
  /// It is given out this once, and only for someone new.
  public var temporaryPin: String?

  public init(name: String, role: Role, isNew: Bool, fingers: [Finger], temporaryPin: String?) {
    (self.name, self.role, self.isNew) = (name, role, isNew)
    (self.fingers, self.temporaryPin) = (fingers, temporaryPin)
  }
}

public struct ImportRemark: Codable, Sendable {
  /// As a spreadsheet numbers it.
  public var row: Int?
  public var file: String?
  public var message: String
  /// For a print that was skipped, the error code of the cause, such as `duplicate_finger`.
  public var code: String?

  public init(row: Int? = nil, file: String? = nil, message: String) {
    (self.row, self.file, self.message) = (row, file, message)
  }

  /// The message, after its place.
  public var sentence: String { (row.map { "Row \($0): " } ?? file.map { "\($0): " } ?? "") + message }
}
