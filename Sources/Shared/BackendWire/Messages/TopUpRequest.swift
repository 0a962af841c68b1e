import ThumblatchModel

/// `POST /user/topup`: the amount, then the payee and each field as a member of its own.
public struct TopUpRequest: Codable, Equatable, Sendable {
  public static let payeeMember: String = "recipientPhone"
  private static let ownMembers: [String] = ["amount", "verificationToken", "pin"]

  public let amount: ExactNumber
  /// The payee and the fields.
  public let members: [String: String]
  public let verificationToken: SecretText?
  public let pin: SecretText?

  /// Refuses a field that would take the place of another member. Check that before anything is signed.
  public static func check(fields: [String: String], payeeMember: String = payeeMember)
    throws(ThumblatchError)
  {
    if let taken = (ownMembers + [payeeMember]).first(where: { fields[$0] != nil }) {
      throw ThumblatchError(
        .invalidRequest, "A field cannot be called \(taken.quoted): the payment itself uses that name.")
    }
  }

  /// The payment that `envelope` describes.
  public init(
    _ envelope: Envelope, payeeMember: String = payeeMember, verificationToken: Secret?
  ) throws(ThumblatchError) {
    try Self.check(fields: envelope.fields, payeeMember: payeeMember)
    amount = ExactNumber(try Money(parsing: envelope.amount, currency: Currency(envelope.currency)))
    members = envelope.fields.merging([payeeMember: envelope.payee]) { _, payee in payee }
    self.verificationToken = verificationToken.map(SecretText.init)
    pin = nil
  }

  public init(from decoder: any Decoder) throws {
    let object = try decoder.container(keyedBy: Name.self)
    amount = try object.decode(ExactNumber.self, forKey: Name(stringValue: "amount"))
    verificationToken = try object.decodeIfPresent(
      SecretText.self, forKey: Name(stringValue: "verificationToken"))
    pin = try object.decodeIfPresent(SecretText.self, forKey: Name(stringValue: "pin"))
    var members: [String: String] = [:]
    for name in object.allKeys where !Self.ownMembers.contains(name.stringValue) {
      members[name.stringValue] = try object.decode(String.self, forKey: name)
    }
    self.members = members
  }

  public func encode(to encoder: any Encoder) throws {
    var object = encoder.container(keyedBy: Name.self)
    for (name, value) in members { try object.encode(value, forKey: Name(stringValue: name)) }
    try object.encode(amount, forKey: Name(stringValue: "amount"))
    try object.encodeIfPresent(verificationToken, forKey: Name(stringValue: "verificationToken"))
    try object.encodeIfPresent(pin, forKey: Name(stringValue: "pin"))
  }

  private struct Name: CodingKey {
    let stringValue: String
    var intValue: Int? { nil }
    init(stringValue: String) { self.stringValue = stringValue }
    init?(intValue: Int) { nil }
  }
}
