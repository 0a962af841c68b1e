import Testing
import ThumblatchModel

@testable import Cryptography

@Suite struct SymmetricTests {
  @Test func sha256GivesThePublishedDigests() {
    #expect(sha256([]).hex == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855")
    #expect(
      sha256(Bytes("abc".utf8)).hex == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
  }

  @Test func hmacGivesTheValuesOfRFC4231() {
    #expect(
      hmacSHA256(key: Secret(Bytes(repeating: 0x0b, count: 20)), Bytes("Hi There".utf8)).hex
        == "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7")
    #expect(
      hmacSHA256(key: Secret(text: "Jefe"), Bytes("what do ya want for nothing?".utf8)).hex
        == "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
  }

  @Test func hmacTakesAnEmptyKeyAndMessage() {
    #expect(
      hmacSHA256(key: Secret([]), []).hex
        == "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad")
  }

  /// Test cases 1, 2, 13 and 14 of McGrew and Viega's GCM specification: all inputs are zeros.
  @Test(arguments: [
    (16, 0, "58e2fccefa7e3061367f1d57a4e7455a"),
    (16, 16, "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"),
    (32, 0, "530f8afbc74536b9a963b4f1c4cb738b"),
    (32, 16, "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919"),
  ])
  func gcmGivesThePublishedValues(keyBytes: Int, plainBytes: Int, sealed: String) throws {
    let key = Secret(Bytes(repeating: 0, count: keyBytes))
    let (nonce, plain) = (Bytes(repeating: 0, count: 12), Bytes(repeating: 0, count: plainBytes))
    #expect(try AESGCM.encrypt(plain, key: key, nonce: nonce, context: []).hex == sealed)
    #expect(AESGCM.open(nonce + (try hex(sealed)), key: key, context: []) == plain)
  }

  @Test func gcmRefusesAnyChange() throws {
    let key = Secret.random()
    let sealed = try AESGCM.seal([1, 2, 3], key: key, context: [9])
    #expect(AESGCM.open(sealed, key: key, context: [9]) == [1, 2, 3])
    #expect(try AESGCM.seal([1, 2, 3], key: key, context: [9]) != sealed)
    #expect(AESGCM.open(sealed, key: key, context: []) == nil)
    #expect(AESGCM.open(sealed, key: .random(), context: [9]) == nil)
    for index in sealed.indices {
      #expect(AESGCM.open(sealed.flipping(index), key: key, context: [9]) == nil)
      #expect(AESGCM.open(Bytes(sealed[..<index]), key: key, context: [9]) == nil)
    }
    #expect(throws: CryptographyError.self) { try AESGCM.seal([], key: Secret([1]), context: []) }
  }

  @Test func argon2ChecksTheReferenceImplementationsHash() throws {
    let hash = PasswordHash(
      encoded: "$argon2id$v=19$m=256,t=2,p=1$c29tZXNhbHQ$nf65EOgLrQMR/uIPnA4rEsF5h7TKyQwu9U1bMCHGi/4")
    #expect(try hash.matches(Secret(text: "password")))
    #expect(try !hash.matches(Secret(text: "passwore")))
  }

  @Test func argon2SaltsEachHashAndTellsDamageFromAMismatch() throws {
    let pin = Secret(text: "493817")
    let hash = try PasswordHash(of: pin)
    #expect(hash.encoded.hasPrefix("$argon2id$v=19$m=19456,t=2,p=1$"))
    #expect(try hash.matches(pin))
    #expect(try !hash.matches(Secret([])))
    #expect(try PasswordHash(of: pin) != hash)
    #expect(throws: CryptographyError.self) { try PasswordHash(encoded: "$argon2id$").matches(pin) }
  }
}
