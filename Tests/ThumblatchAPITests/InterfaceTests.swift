import Testing
import ThumblatchAPI
import ThumblatchModel

@Test func parametersAreReadOffTheTypes() throws {
  #expect(try Unlock.parameters().map(\.name) == ["name", "reason", "standby", "timeout", "pin", "use_pin"])
  #expect(try Lock.parameters().isEmpty)
}

@Test func descriptionSpellsOptionalsMapsAndNestedTypes() throws {
  let text = try Interface.description(of: [Status.self, Approve.self])
  #expect(text.contains("method Approve(\n  id: string,\n  amount: string,"))
  #expect(text.contains("  fields: ?[string]string,"))
  #expect(text.contains("  backends: []BackendInfo,"))
  #expect(text.contains("type LockoutInfo (\n  misses: int,\n  retry_after: ?int,\n  exhausted: bool\n)"))
  #expect(text.contains("error LockedOut (\n  code: string,"))
}

@Test func bufferSplitsMessagesAcrossChunks() {
  var buffer = MessageBuffer()
  buffer.append([1, 2])
  #expect(buffer.next() == nil)
  buffer.append([3, 0, 0, 4])
  #expect(buffer.next() == [1, 2, 3])
  #expect(buffer.next() == [])
  #expect(buffer.next() == nil)
  #expect(buffer.count == 1)
}
