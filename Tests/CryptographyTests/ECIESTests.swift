import Foundation
import TestSupport
import Testing
import ThumblatchModel

@testable import Cryptography

@Suite struct ECIESTests {
  private static let appleVectors = testData("vectors/ecies-apple-p256.json")

  private struct Vector: Decodable {
    let kdfHash: String
    let variableIV: Bool
    let privateKeySec1DerBase64: Secret
    let ciphertextBase64: Secret
    let plaintextUtf8: String
    let derived: [String: String]
  }

  private func decrypt(_ bytes: Bytes, with key: PrivateKey, variableIV: Bool) throws -> Bytes? {
    guard let message = ECIES.Message(parsing: bytes) else { return nil }
    return message.open(sharedSecret: try key.sharedSecret(with: message.ephemeral), variableIV: variableIV)
  }

  @Test(.enabled(if: appleVectors != nil, "needs THUMBLATCH_TEST_DATA"))
  func decryptsWhatAppleEncrypted() throws {
    struct File: Decodable { let vectors: [Vector] }
    let data = try Data(contentsOf: URL(filePath: try #require(Self.appleVectors)))
    let vectors = try JSON.decode(File.self, from: Bytes(data)).vectors
    #expect(Set(vectors.map(\.variableIV)) == [true, false])
    for vector in vectors {
      let key = try PrivateKey(der: vector.privateKeySec1DerBase64)
      let message = try #require(ECIES.Message(parsing: vector.ciphertextBase64.bytes))
      let shared = try key.sharedSecret(with: message.ephemeral)
      #expect(shared.bytes.hex == vector.derived["sharedSecretHex"])
      let plain =
        vector.kdfHash == "SHA-224"
        ? message.open(sharedSecret: shared, variableIV: vector.variableIV, hash: .sha224)
        : message.open(sharedSecret: shared, variableIV: vector.variableIV)
      #expect(plain?.text == vector.plaintextUtf8)
    }
  }

  @Test(arguments: [true, false], [0, 1, 1 << 20])
  func opensOnlyWithItsKeyAndForm(variableIV: Bool, size: Int) throws {
    let (key, plain) = (try PrivateKey(), Bytes(repeating: 7, count: size))
    let sealed = try ECIES.encrypt(plain, to: key.publicKey(), variableIV: variableIV)
    #expect(sealed.count == 65 + size + 16)
    #expect(try decrypt(sealed, with: key, variableIV: variableIV) == plain)
    #expect(try decrypt(sealed, with: key, variableIV: !variableIV) == nil)
    #expect(try decrypt(sealed, with: PrivateKey(), variableIV: variableIV) == nil)
    #expect(try ECIES.encrypt(plain, to: key.publicKey(), variableIV: variableIV)[..<65] != sealed[..<65])
  }

  @Test func refusesAnyChange() throws {
    let key = try PrivateKey()
    let sealed = try ECIES.encrypt([1, 2, 3], to: key.publicKey(), variableIV: true)
    for index in sealed.indices {
      #expect(try decrypt(sealed.flipping(index), with: key, variableIV: true) == nil)
      #expect(try decrypt(Bytes(sealed[..<index]), with: key, variableIV: true) == nil)
    }
    #expect(ECIES.Message(parsing: sealed.flipping(64)) == nil)
    #expect(ECIES.Message(parsing: sealed)?.open(sharedSecret: Secret([]), variableIV: true) == nil)
  }
}
