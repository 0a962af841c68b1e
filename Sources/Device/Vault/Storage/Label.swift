import Cryptography
import ThumblatchModel

/// The one purpose of a derived key. A shipped label is never edited; a new format gets a new one.
enum Label: String {
  case keybag = "thumblatch/v1/bag"
  case link = "thumblatch/v1/link"
  case ownerBag = "thumblatch/v1/owner-bag"
  case row = "thumblatch/v1/row"
  case payment = "thumblatch/v1/payment"
  case paymentLookup = "thumblatch/v1/payment-lookup"
  case paymentRoll = "thumblatch/v1/payment-roll"
  case approval = "thumblatch/v1/approval"
  case approvalLookup = "thumblatch/v1/approval-lookup"
  case enrollmentSet = "thumblatch/v1/enrollment-set"
  case tokenKey = "thumblatch/v1/token-key"
  case audit = "thumblatch/v1/audit"
  case softwareKey = "thumblatch/v1/software-key"
  case keyPassword = "thumblatch/v1/key-password"
  case deviceKey = "thumblatch/v1/device-key"
  case attestationKey = "thumblatch/v1/attestation-key"
  case slotPassword = "thumblatch/v1/slot-password"

  func derive(from secret: Secret) -> Secret { Secret(hmacSHA256(key: secret, Array(rawValue.utf8))) }

  /// Encrypts `plain` so that it opens only with the same label, secret and `context`.
  func seal(_ plain: Bytes, with secret: Secret, about context: [String]) throws -> Bytes {
    try AESGCM.seal(plain, key: derive(from: secret), context: Bytes(framing: context))
  }

  func tryOpening(_ sealed: Bytes, with secret: Secret, about context: [String]) -> Bytes? {
    AESGCM.open(sealed, key: derive(from: secret), context: Bytes(framing: context))
  }

  /// `what` begins the error's sentence.
  func open(_ sealed: Bytes?, with secret: Secret, about context: [String], called what: String) throws
    -> Bytes
  {
    guard let sealed, let plain = tryOpening(sealed, with: secret, about: context) else {
      throw ThumblatchError.damage("\(what) is missing or was altered")
    }
    return plain
  }
}
