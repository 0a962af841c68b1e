/// The part of the device protocol for a fleet.
extension Operation {
  private static let auditMark: Shape = .object(["sequence": .integer, "hash": .text])

  static let join: Operation = Operation(
    "Join the fleet with a one-time code.",
    takes: .object(["proof": deviceProof, "publicKey": devicePoint, "code": .text, "name?": .text]),
    gives: .object(["fleetKey": devicePoint]))
  static let roster: Operation = Operation(
    "Fetch the signed roster.", token: .device,
    gives: .object(["roster": Shape.text.meaning("JSON, exactly as it was signed."), "signature": .binary]))
  static let takeHealth: Operation = Operation(
    "Report the device's health, and learn where its audit log has got to.", token: .device,
    takes: .object([
      "version": .text, "anchor": .text, "reader": .text, "queued": .integer, "outcomeUnknown": .integer,
      "roster?": .integer, "technicians": .integer,
    ]), gives: auditMark)
  static let takeAudit: Operation = Operation(
    "Hand in audit entries under a seal.", token: .device,
    takes: .object(["entries": .list(of: .text), "seal": .text]), gives: auditMark)
}
