import Matcher
import ThumblatchModel
import Vault

/// Which of whose fingers.
package struct OwnedFinger: Sendable, Equatable {
  package let `operator`: OperatorID
  package let finger: Finger
}

/// An image reader's enrolled fingers, ready for the matcher. They exist in this form only here, in memory.
struct MosaicCache: Sendable {
  struct Entry: Sendable {
    let owned: OwnedFinger
    let templateID: String
    let mosaic: Mosaic
    /// Someone else has it too, so it identifies nobody.
    let isShared: Bool
  }

  /// By a template's id. Building one takes milliseconds, so it is kept until the template leaves the vault.
  var assemblies: [String: Assembly] = [:]
  /// By a template's id, what the check of older templates found. The vault has the same unless its disk failed.
  var findings: [String: TemplateFlaw?] = [:]
  /// The operators with a template that is not built yet.
  private(set) var unbuilt: Set<OperatorID> = []
  /// Whether any template has yet to be checked.
  private(set) var needsCheck: Bool = false
  private var entries: [OperatorID: [Entry]] = [:]

  /// Drops all that belongs to other templates than these, and notes what is missing for these.
  mutating func keep(_ templates: [(owner: OperatorID, template: Template)]) {
    let known: [String: Assembly] = assemblies
    (assemblies, entries, unbuilt, needsCheck) = ([:], [:], [], false)
    for (owner, template) in templates {
      if template.isChecked != true, findings[template.id] == nil { needsCheck = true }
      guard let assembly = known[template.id] else {
        unbuilt.insert(owner)
        continue
      }
      assemblies[template.id] = assembly
      guard let mosaic = assembly.mosaic else { continue }
      entries[owner, default: []].append(
        Entry(
          owned: OwnedFinger(operator: owner, finger: template.finger), templateID: template.id,
          mosaic: mosaic,
          isShared: flaw(of: template) == .shared))
    }
  }

  func flaw(of template: Template) -> TemplateFlaw? { template.flaw ?? findings[template.id] ?? nil }

  /// Everyone's, with each operator's in the order in which they were enrolled.
  var all: [Entry] { entries.values.flatMap { $0 } }

  /// The fingers that can identify these people.
  func working(for people: [OperatorID]) -> some Collection<Entry> {
    people.lazy.flatMap { entries[$0] ?? [] }.filter { !$0.isShared }
  }
}

extension Gallery<OperatorID> {
  init(of entries: [MosaicCache.Entry]) { self.init(entries.map { ($0.owned.operator, $0.mosaic) }) }
}
