import ThumblatchModel

/// One block of a PEM file.
struct PEM {
  let label: String
  private let body: Substring

  /// The blocks in a file, whatever surrounds them and however their lines were broken or indented.
  static func blocks(in file: Bytes) throws(KeyFormatError) -> [PEM] {
    let sections: [Substring] = savedText(file).split(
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

/// The text of a file without its byte order mark. Windows PowerShell saves redirected output as UTF-16.
func savedText(_ file: Bytes) -> String {
  guard file.starts(with: [0xff, 0xfe]) else {
    return String(decoding: file.trimmingPrefix([0xef, 0xbb, 0xbf]), as: UTF8.self)
  }
  let units: [UInt16] = stride(from: 2, to: file.count - 1, by: 2).map {
    UInt16(file[$0]) | UInt16(file[$0 + 1]) << 8
  }
  return String(decoding: units, as: UTF16.self)
}
