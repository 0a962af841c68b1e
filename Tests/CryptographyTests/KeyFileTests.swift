import Cryptography
import Testing
import ThumblatchModel

@Suite struct KeyFileTests {
  private let tool: OpenSSLTool
  private let key: PublicKey

  init() throws {
    tool = try OpenSSLTool()
    key = try #require(PublicKey(der: try tool.run("pkey -in key -pubout -outform DER")))
  }

  private func refusal(_ file: some Sequence<UInt8>) -> KeyFormatError? {
    #expect(throws: KeyFormatError.self) { try PublicKey(parsing: Bytes(file)) }
  }

  private func privateRefusal(_ file: Bytes) -> KeyFormatError? {
    #expect(throws: KeyFormatError.self) { _ = try PrivateKey(parsing: Secret(file)) }
  }

  @Test func readsWhatItWrites() throws {
    #expect(try tool.run("pkey -in key -pubout").text == key.pem)
    for file in [Bytes(key.pem.utf8), key.der, key.x963, Bytes(key.jwk.utf8), key.cose] {
      #expect(try PublicKey(parsing: file) == key)
    }
    #expect(try JSON.decode(PublicKey.self, from: JSON.encode(key)) == key)
  }

  @Test func readsWhatOpenSSLWrites() throws {
    for command in [
      "pkey -in key -pubout -text", "ec -in key -pubout -conv_form compressed",
      "ec -in key -pubout -conv_form compressed -outform DER", "ec -in key -pubout -param_enc explicit",
      "req -x509 -key key -subj /CN=till -text", "req -x509 -key key -subj /CN=till -outform DER",
    ] {
      #expect(try PublicKey(parsing: tool.run(command)) == key, "\(command)")
    }
  }

  @Test func readsKeysAsPeopleSaveThem() throws {
    for text in [
      key.pem.replacing("\n", with: "\r\n"), "\u{feff}" + key.pem, "Here it is:\n\n\(key.pem)\n-- \nSam",
      key.pem.replacing("\n", with: "\n    "), key.pem.replacing("\n", with: " "),
      "KEY=\"\(key.pem.replacing("\n", with: "\\n"))\"", key.der.base64 + "\n", key.cose.base64URL,
      key.x963.hex.uppercased() + "\r\n", "0x" + key.x963.hex,
      key.x963.map { [$0].hex }.joined(separator: ":"),
      "\u{feff}" + key.jwk + "\r\n", "key = \(key.jwk);", #"{"keys": [\#(key.jwk)]}"#,
    ] {
      #expect(try PublicKey(parsing: Bytes(text.utf8)) == key, "\(text)")
    }
    #expect(try PublicKey(parsing: [0xff, 0xfe] + key.pem.utf8.flatMap { [$0, 0] }) == key)
    #expect(try PublicKey(parsing: key.der + [0x0a]) == key)
  }

  @Test func readsCompressedPointsAndOtherCOSELayouts() throws {
    let odd = key.y[31] & 1
    #expect(try PublicKey(parsing: [2 + odd] + key.x) == key)
    #expect(try PublicKey(parsing: [3 - odd] + key.x) != key)
    // {y: its sign, x, kid: h'07', key_ops: [verify], crv, kty}
    let cose = "a622\([0xf4 + odd].hex)215820\(key.x.hex)02410704810220010102"
    #expect(try PublicKey(parsing: hex(cose)) == key)
    #expect(refusal(try hex("a7" + cose.dropFirst(2) + "0102")) == .notAPublicKey)
  }

  @Test func namesAPrivateKey() throws {
    for command in [
      "pkey -in key", "ec -in key", "ec -in key -outform DER", "pkey -in key -aes128 -passout pass:abcd",
    ] {
      #expect(refusal(try tool.run(command)) == .privateKey, "\(command)")
    }
    #expect(refusal(key.jwk.replacing("{", with: #"{"d":"AQ","#).utf8) == .privateKey)
    #expect(refusal([0xa6] + key.cose.dropFirst() + [0x23, 0x41, 0x01]) == .privateKey)
  }

  @Test(arguments: [
    ("EC -pkeyopt ec_paramgen_curve:P-384", "secp384r1"),
    ("EC -pkeyopt ec_paramgen_curve:secp256k1", "secp256k1"),
    ("ED25519", "ED25519"), ("RSA -pkeyopt rsa_keygen_bits:1024", "RSA"),
  ])
  func namesAnotherKindOfKey(algorithm: String, name: String) throws {
    try tool.run("genpkey -out other -algorithm \(algorithm)")
    #expect(refusal(try tool.run("pkey -in other -pubout")) == .otherKind(name))
    #expect(refusal(try tool.run("req -x509 -key other -subj /CN=till")) == .otherKind(name))
    #expect(privateRefusal(try tool.run("pkey -in other")) == .otherKind(name))
  }

  @Test func namesAnotherCurveInJWKAndCOSE() {
    #expect(refusal(key.jwk.replacing("P-256", with: "P-384").utf8) == .otherKind("\"P-384\""))
    #expect(refusal(key.cose[..<6] + [2] + key.cose[7...]) == .otherKind("P-384"))
  }

  @Test func refusesPointsOffTheCurve() {
    #expect(PublicKey(x963: key.x963.flipping(64)) == nil)
    #expect(PublicKey(x963: [4] + Bytes(repeating: 0, count: 64)) == nil)
    #expect(PublicKey(der: key.der.flipping(90)) == nil)
    for file in [key.x963, key.der, key.cose] { #expect(refusal(file.flipping(file.count - 1)) == .offCurve) }
    #expect(refusal([2] + Bytes(repeating: 0xff, count: 32)) == .offCurve)
    #expect(refusal(key.jwk.replacing(key.y.base64URL, with: key.x.base64URL).utf8) == .offCurve)
  }

  @Test func refusesWhatIsCutShortOrAmbiguous() {
    for file in [key.der, key.x963, key.cose, Bytes(key.jwk.utf8), Bytes(key.pem.utf8.dropLast(6))] {
      for length in file.indices { #expect(refusal(file[..<length]) != nil) }
    }
    #expect(refusal(key.pem.utf8.prefix(100)) == .damaged)
    #expect(refusal("hello".utf8) == .notAPublicKey)
    #expect(refusal((key.pem + key.pem).utf8) == .severalKeys)
    #expect(refusal(#"{"keys":[\#(key.jwk),\#(key.jwk)]}"#.utf8) == .severalKeys)
  }

  @Test func readsPrivateKeys() throws {
    for command in [
      "pkey -in key -text", "pkcs8 -topk8 -nocrypt -in key -outform DER", "ec -in key -outform DER",
      "ec -in key -no_public", "ec -in key -conv_form compressed",
    ] {
      let parsed = try PrivateKey(parsing: Secret(tool.run(command)))
      #expect(try PrivateKey(der: parsed.der()).publicKey() == key, "\(command)")
    }
    let withParameters = try tool.run("ecparam -name prime256v1") + tool.run("ec -in key")
    #expect(try PrivateKey(parsing: Secret(withParameters)).publicKey() == key)
  }

  @Test func namesWhatIsWrongWithAPrivateKey() throws {
    #expect(privateRefusal(try tool.run("pkey -in key -aes128 -passout pass:abcd")) == .encrypted)
    #expect(privateRefusal(try tool.run("ec -in key -aes128 -passout pass:abcd")) == .encrypted)
    #expect(privateRefusal(try tool.run("ec -in key -outform DER").flipping(20)) == .damaged)
    #expect(privateRefusal(Bytes(key.pem.utf8)) == .publicKey)
    #expect(privateRefusal([]) == .notAPrivateKey)
  }

  @Test func splitsAChainOfCertificates() throws {
    try tool.run("req -x509 -newkey ed25519 -nodes -keyout ca.key -subj /CN=ca -out ca")
    try tool.run("req -x509 -key key -CA ca -CAkey ca.key -subj /CN=till -out leaf")
    let file = try tool.run("x509 -in leaf -text") + tool.run("x509 -in ca")
    let ders = try ["leaf", "ca"].map { try tool.run("x509 -in \($0) -outform DER") }
    #expect(try Certificate.chain(parsing: file).map(\.der) == ders)
    #expect(try Certificate.chain(parsing: ders[0] + [0xff, 0xff]).map(\.der) == [ders[0]])
    #expect(try PublicKey(parsing: file) == key)
    #expect(throws: KeyFormatError.damaged) { try Certificate.chain(parsing: file.dropLast(100)) }
    #expect(throws: KeyFormatError.notACertificate) { try Certificate.chain(parsing: key.der) }
  }
}
