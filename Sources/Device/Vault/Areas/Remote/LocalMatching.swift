import Gatekeeper
import ThumblatchModel

/// Finds the person on a roster whom an operator that was added on the device is taken for.
///
/// Their names must agree, apart from a number in brackets. Where both have a staff number, those must agree too.
struct LocalMatching {
  private let byName: [OperatorName: [Staffing.Person]]
  private let byNumber: [StaffNumber?: [Staffing.Person]]

  init(_ people: [Staffing.Person]) {
    byName = Dictionary(grouping: people, by: \.name)
    byNumber = Dictionary(grouping: people, by: \.number)
  }

  func person(for local: StoredOperator) -> Staffing.Person? {
    let namesakes: [Staffing.Person] = byName[local.name] ?? []
    guard let number = local.number else { return namesakes.first }
    return byNumber[number]?.first { person in
      let listed: StaffNumber = person.number ?? number
      return [local.name, local.name.with(listed)].contains(person.name)
        || local.name == person.name.with(number)
    } ?? namesakes.first { $0.number == nil }
  }

  /// By the person's id. Of two operators who fit one person, the one with a number is taken.
  func operators(among all: [OperatorID: StoredOperator]) -> [String: OperatorID] {
    var found: [String: OperatorID] = [:]
    for (id, local) in all where local.person == nil {
      guard let person = person(for: local), found[person.id] == nil || local.number != nil else { continue }
      found[person.id] = id
    }
    return found
  }
}
