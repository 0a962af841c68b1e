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

@Test(arguments: [" 2468é ", " 2468é \n", " 2468é \r\n", "\u{FEFF} 2468é \r\n"])
func onlyTheMarkAndOneNewlineAreDropped(text: String) throws {
  #expect(try secret(Array(text.utf8)) == " 2468é ")
}

@Test(
  arguments: [
    ([0xFF, 0xFE, 0x31, 0], "UTF-16"), ([0x31, 0, 0x32, 0], "UTF-16"), ([0x31, 0xE9], "not valid UTF-8"),
    ([], "empty"), ([0x0A], "empty"), ([0x31, 0x0A, 0x0A], "more than one line"),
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
