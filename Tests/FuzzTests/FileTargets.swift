import Audit
import BackendWire
import Configuration
import Cryptography
import Foundation
import StaffFile
import ThumblatchModel

@testable import Items
@testable import Staff
@testable import Vault

extension FuzzTarget {
  static let configuration = FuzzTarget(name: "configuration") {
    let lines = try projectFile("config/thumblatch.conf").text.split(separator: "\n")
    return texts(
      lines.filter { !fileKeys.contains(where: $0.contains) }.joined(separator: "\n"),
      "[lock]\nidle = 1h30m # c\nsuspend = never\n[vault]\npcrs = 0, 7\nmax_payments = 10\n[integrity]\nrefuse = debugger",
      """
      [backend main]
      dialect = webauthn
      url = "https://pay.example.com:8443/api/v1"
      proxy = socks5h://u:p@[::1]:1080
      pins = sha256//\(Bytes(repeating: 1, count: 32).base64)
      orders = yes
      offline = yes
      offline_amount = 50.25 EUR, 900 JPY
      offline_total = 500 EUR, 2000 JPY
      path.topup_status = /t/{key}
      [backend id]
      dialect = oidc
      url = https://id.example.com
      client_id = till
      scope = openid, email
      """)
  } run: { input in
    // These keys name files, and a fuzzer's guess at a path could be any file of the machine.
    let plain = input.filter { $0 != 0 }.text.lowercased()
    guard !fileKeys.contains(where: plain.contains) else { throw Refused() }
    let path = scratch.path + "/fuzzed.conf"
    try Data(input).write(to: URL(filePath: path))
    _ = try Settings.load(from: path)
  }

  /// A staff list from a spreadsheet, and a fleet's roster.
  static let roster = FuzzTarget(name: "roster") {
    let list = "Staff\r\n\r\nRole;Name\r\nmanager;\"Zoë \"\"Z\"\"\"\r\noperator;=\"007\"\r\n"
    let person = #"{"id":"a1","name":"Ana","role":"manager","left":2}"#
    return texts(
      list, "sep=|\nname|role\nbo|operator", "\u{feff}name\trole\nbo\ttechnician",
      #"{"format":1,"fleet":"f","version":3,"people":[\#(person)]}"#)
      + [
        [0xff, 0xfe] + list.utf16.flatMap { [UInt8($0 & 255), UInt8($0 >> 8)] },
        [0xfe, 0xff] + list.utf16.flatMap { [UInt8($0 >> 8), UInt8($0 & 255)] },
      ]
  } run: { input in
    try anyOf(
      {
        let list = try StaffList(parsing: input)
        precondition(Set(list.people.map(\.name)).count == list.people.count)
        return (list, try StaffList(parsing: input, with: [.number, .site]))
      }, { try JSON.decode(Roster.self, from: input) })
  }

  /// What else people type or save: amounts, times, names, codes, keys and audit exports.
  static let files = FuzzTarget(name: "files") {
    let key = try PrivateKey().publicKey()
    return texts("12.50", "1h30m", "5/1m", "session", key.pem, JoinCode(for: key).text.text) + [key.der]
  } run: { input in
    for code in ["JPY", "EUR", "KWD"] {
      guard let money = try? Money(parsing: input.text, currency: Currency(code)) else { continue }
      precondition(
        money.minorUnits > 0 && (try? Money(parsing: money.decimal, currency: money.currency)) == money)
    }
    _ = try? OperatorName(input.text)
    try anyOf(
      { try Money(parsing: input.text, currency: Currency("EUR")) },
      { try Duration(parsing: input.text, as: "time") }, { try Reuse(parsing: input.text) },
      { try RateLimit(parsing: input.text) }, { try Expiry(parsing: input.text) },
      { try JoinCode(parsing: input.text) }, { try PublicKey(parsing: input) },
      { try PrivateKey(parsing: Secret(input)) }, { try ErasureReceipt(verifying: input.text, key: anyKey) },
      {
        var verifier = AuditVerifier(key: anyKey)
        for (number, line) in input.split(separator: 10).enumerated() {
          try verifier.read(Bytes(line), line: number)
        }
        return try verifier.finish()
      })
  }

  private static let fileKeys = ["ca_file", "recovery_key", "attestation_certificate"]
  private static let anyKey = try! PrivateKey().publicKey()
}
