import Gatekeeper
import Testing
import ThumblatchModel

private func code(_ check: () throws -> Void) -> ErrorCode? {
  do { try check() } catch { return (error as? ThumblatchError)?.code }
  return nil
}

@Test(
  arguments: [
    ([], false, nil), ([.leftThumb], true, nil), ([.leftThumb], false, .readerFull),
    ([.leftThumb, .rightIndex], true, .alreadyExists),
  ] as [([Finger], Bool, ErrorCode?)])
func aNewFingerNeedsAFreePlaceThatTheReaderChecks(working: [Finger], canSearch: Bool, expected: ErrorCode?) {
  #expect(code { try Finger.rightIndex.checkRoom(beside: working, readerCanSearch: canSearch) } == expected)
}

@Test func noPrintIsImportedForSomeoneWhoWithdrewConsent() throws {
  var person = Person(name: try OperatorName("ana"), role: .operator)
  #expect(code(person.checkImportOfPrints) == nil)
  person.hasWithdrawnConsent = true
  #expect(code(person.checkImportOfPrints) == .notPermitted)
}
