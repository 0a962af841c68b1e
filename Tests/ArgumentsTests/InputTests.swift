import Arguments
import Posix
import TestSupport
import Testing
import ThumblatchModel

private func secret(_ bytes: Bytes) throws -> String {
  let folder = try TemporaryFolder()
  defer { withExtendedLifetime(folder) {} }
  try Files.overwrite(folder.path + "/pin", with: bytes)
  return try Input.secret(from: folder.path + "/pin", as: "PIN").text
}

@Test(arguments: [" 2468é ", " 2468é \n", " 2468é \r\n", "\u{FEFF} 2468é \r\n", " 2468é \r\n\r\n \n"])
func onlyTheMarkAndWhatFollowsTheLineAreDropped(text: String) throws {
  #expect(try secret(Array(text.utf8)) == " 2468é ")
}

@Test func aSecretThatPowerShellSavedIsRead() throws {
  #expect(try secret([0xFF, 0xFE, 0x31, 0, 0xE9, 0, 0x0D, 0, 0x0A, 0]) == "1é")
}

@Test func aCharacterMayBeSplitBetweenChunks() throws {
  let text = "\u{FEFF}é\n𝄞"
  for file in [Bytes(text.utf8), text.utf16.flatMap { [UInt8($0 >> 8), UInt8($0 & 255)] }] {
    var decoder = TextDecoder()
    #expect(try file.map { try decoder.decode([$0], isLast: false) }.joined() == "é\n𝄞")
    #expect(try decoder.decode([], isLast: true) == "")
  }
}

@Test(
  arguments: [
    ("1970-01-02", 86_400), ("1970-01-01 00:01:00z", 60), ("1970-01-01T00:00:01.999999999Z", 1),
    ("1970-01-01T02:30:00+02:30", 0), ("1970-02-30", nil), ("70-01-01T00:00:00Z", nil), ("01/02/1970", nil),
    ("1970-01-01T00:00:00", nil), ("1970-01-01T25:00:00Z", nil), ("1970-01-01T00:00:00Z!", nil),
  ] as [(String, Int64?)])
func aTimeIsReadExactlyOrNotAtAll(text: String, seconds: Int64?) {
  #expect(WallClock.unixSeconds(parsing: text) == seconds)
}

@Test(
  arguments: [
    ([0xFF, 0xFE, 0x31], "not valid UTF-16"), ([0x31, 0, 0x32, 0], "UTF-16"),
    ([0x31, 0xE9], "not valid UTF-8"),
    ([], "empty"), ([0x0A], "empty"), ([0x31, 0x0A, 0x0A, 0x32], "more than one line"),
    ([0x0A, 0x31], "more than one line"),
    (Bytes(repeating: 0x31, count: 4097), "limit of 4096 bytes"),
  ] as [(Bytes, String)])
func anUnusableSecretIsRefusedByName(bytes: Bytes, cause: String) throws {
  let error = try #require(throws: ThumblatchError.self) { try secret(bytes) }
  #expect(error.message.contains(cause))
}

@Test func aMissingFileIsNamed() throws {
  let path = try TemporaryFolder().path + "/absent"
  let error = try #require(throws: ThumblatchError.self) { try Input.secret(from: path, as: "PIN") }
  #expect(error.message.contains(path))
}
