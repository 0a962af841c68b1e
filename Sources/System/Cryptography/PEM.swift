import Posix
import ThumblatchModel

/// One block of a PEM file.
struct PEM {
  let label: String
  private let body: Substring

  /// The blocks in a file, whatever surrounds them and however their lines were broken or indented.
  static func blocks(in file: Bytes) throws(KeyFormatError) -> [PEM] {
    let sections: [Substring] = try keyText(file).split(
      separator: "-----BEGIN ", omittingEmptySubsequences: false)
    return try sections.dropFirst().map { section throws(KeyFormatError) in
      let parts: [Substring] = section.split(separator: "-----", omittingEmptySubsequences: false)
      guard parts.count >= 3, parts[2] == "END \(parts[0])" else { throw .damaged }
      return PEM(label: String(parts[0]), body: parts[1])
    }
  }

  var isPrivateKey: Bool { label.hasSuffix("PRIVATE KEY") }
  var isEncrypted: Bool { label.hasPrefix("ENCRYPTED") || body.contains("Proc-Type:") }

  func der() throws(KeyFormatError) -> Bytes {
    // A key that went through JSON or an environment variable has its line breaks spelled out.
    let text: Substring = body.replacing("\\n", with: "").replacing("\\r", with: "")
    guard let der = Bytes(base64: text.filter { !$0.isWhitespace }) else { throw .damaged }
    return der
  }
}

/// The text of a key file. It is empty for a binary file, which may still be DER.
func keyText(_ file: Bytes) throws(KeyFormatError) -> String {
  do {
    return try TextDecoder.text(of: file)
  } catch {
    guard file.contains("-----BEGIN ".utf8) else { return "" }
    throw .notText(cause: error.description)
  }
}
