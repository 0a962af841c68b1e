import Arguments
import Cryptography
import FoundationEssentials
import Posix
import ThumblatchModel

/// Files of keys and signatures. They are read here so that an error can name the file.
extension Invocation {
  /// Room for a chain of certificates.
  private static let keyFileBytes: Int = 1 << 16

  func publicKey(_ option: String) throws -> PublicKey? { try keyFile(option, PublicKey.init(parsing:)) }

  func privateKey(_ option: String) throws -> PrivateKey? {
    try keyFile(option) { try PrivateKey(parsing: Secret($0)) }
  }

  /// What is no signature in any form is passed on as it is, and does not match.
  func signature(_ option: String) throws -> Bytes {
    let file: Bytes = try Input.bytes(
      from: values.required(option), as: "signature", limit: Self.keyFileBytes)
    let text: String = ((try? TextDecoder.text(of: file)) ?? "").filter { !$0.isWhitespace && $0 != ":" }
    let readings: [Bytes?] = [file, Bytes(hex: String(text.trimmingPrefix("0x"))), Bytes(base64: text)]
    return readings.compactMap { $0 }.first { (Signature(der: $0) ?? Signature(raw: $0)) != nil } ?? file
  }

  /// A SHA-256 digest on standard input. Text may be a whole line of `sha256sum` or `openssl dgst`.
  func digest() throws -> Bytes {
    let input: Bytes = Bytes(try data("digest", limit: Self.keyFileBytes))
    let text: String = (try? TextDecoder.text(of: input)) ?? ""
    // 32 hexadecimal digits are half a digest, or one of MD5.
    if input.count == 32, Bytes(hex: String(decoding: input, as: UTF8.self)) == nil { return input }
    let words: [String] = text.split(whereSeparator: \.isWhitespace).map {
      String($0.trimmingPrefix("sha256:").trimmingPrefix("0x").filter { $0 != ":" })
    }
    let digests: [Bytes] = words.compactMap { Bytes(hex: $0) ?? Bytes(base64: $0) }.filter { $0.count == 32 }
    guard let digest = digests.first, digests.count == 1 else {
      throw ThumblatchError(
        .invalidRequest, "The input is not one SHA-256 digest: 32 bytes, 64 hexadecimal digits, or Base64.")
    }
    return digest
  }

  private func keyFile<Key>(_ option: String, _ parse: (Bytes) throws -> Key) throws -> Key? {
    guard let path = values[option] else { return nil }
    let file: Bytes = try Input.bytes(from: path, as: "key", limit: Self.keyFileBytes)
    do {
      return try parse(file)
    } catch {
      throw ThumblatchError(.invalidRequest, "The file for --\(option), \(path.quoted), \(error).")
    }
  }
}
