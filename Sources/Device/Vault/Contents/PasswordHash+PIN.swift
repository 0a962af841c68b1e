import Cryptography
import ThumblatchModel

/// Keyboards differ in whether they send é as one character or as two, and a PIN must work on both.
extension PasswordHash {
  public init(pin: Secret) throws { try self.init(of: pin.composed) }

  /// Version 0.1.0 hashed a PIN as it was typed, so the other spellings are tried too.
  func matches(pin: Secret) throws -> Bool {
    var spellings: [Secret] = []
    for spelling in [pin.composed, pin.decomposed, pin] where !spellings.contains(spelling) {
      spellings.append(spelling)
    }
    return try spellings.contains { try matches($0) }
  }
}
