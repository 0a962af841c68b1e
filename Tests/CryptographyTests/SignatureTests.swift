import Cryptography
import Testing
import ThumblatchModel

@Suite struct SignatureTests {
  @Test func verifiesTheSignatureOfRFC6979() throws {
    let key = try #require(
      PublicKey(
        x: try hex("60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6"),
        y: try hex("7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299")))
    let signature = try #require(
      Signature(
        r: try hex("efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716"),
        s: try hex("f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8")))
    #expect(key.verifies(signature.der, of: Bytes("sample".utf8)))
    #expect(!key.verifies(signature.der, of: Bytes("samplf".utf8)))
    #expect(!key.verifies(signature.raw, of: Bytes("sample".utf8)))
    #expect(!key.verifies([], of: Bytes("sample".utf8)))
  }

  @Test(arguments: [[], [1, 2, 3]] as [Bytes])
  func exchangesSignaturesWithOpenSSL(message: Bytes) throws {
    let tool = try OpenSSLTool()
    let key = try PrivateKey(parsing: Secret(tool.run("pkey -in key")))
    try tool.write(message, to: "message")
    let theirs = try #require(Signature(der: try tool.run("dgst -sha256 -sign key message")))
    #expect(try key.publicKey().verifies(theirs.der, of: message))
    #expect(Signature(raw: theirs.raw) == theirs)
    try tool.write(key.sign(digest: sha256(message)), to: "ours")
    #expect(try tool.run("dgst -sha256 -prverify key -signature ours message").text == "Verified OK\n")
  }

  @Test func padsShortNumbersAndMarksHighOnesPositive() throws {
    let signature = try #require(Signature(r: [0, 0, 5], s: [0x80]))
    #expect(signature.der.hex == "300702010502020080")
    #expect(signature.raw == Bytes(repeating: 0, count: 31) + [5] + Bytes(repeating: 0, count: 31) + [0x80])
    #expect(Signature(der: signature.der) == signature)
  }

  @Test(arguments: [
    "", "30", "3006020105", "300602010502010600", "30810602010502010600", "300702020005020106",
    "3006020185020106", "30260221" + String(repeating: "01", count: 33) + "020106",
  ])
  func refusesWhatIsNotCanonicalDER(der: String) throws {
    #expect(Signature(der: try hex(der)) == nil)
  }

  @Test func refusesNumbersOfTheWrongSize() {
    #expect(Signature(raw: Bytes(repeating: 1, count: 63)) == nil)
    #expect(Signature(r: Bytes(repeating: 1, count: 33), s: [1]) == nil)
  }
}
