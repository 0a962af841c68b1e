/// Why a file does not hold the key or certificate that was asked for. It never repeats the file's content.
public enum KeyFormatError: Error, Equatable, CustomStringConvertible {
  case notAPublicKey, notAPrivateKey, notACertificate
  case notText(cause: String)
  /// A private key where a public one is needed.
  case privateKey
  /// A public key or a certificate where a private key is needed.
  case publicKey
  case encrypted
  /// Another algorithm or curve, by a printable name.
  case otherKind(String)
  case offCurve
  case severalKeys
  case damaged

  /// Completes a sentence such as "The file …".
  public var description: String {
    switch self {
    case .notAPublicKey: "is not a public key in PEM, DER, X9.63, JWK, COSE or OpenSSH form"
    case .notText(let cause): "\(cause), and must be saved as UTF-8"
    case .notAPrivateKey: "is not a private key in PEM or DER form (PKCS#8 or SEC1)"
    case .notACertificate: "is not an X.509 certificate in PEM or DER form"
    case .privateKey: "holds a private key; give only its public half (`openssl pkey -pubout` writes it)"
    case .publicKey: "holds a public key or a certificate, but the private key is needed"
    case .encrypted: "holds a key that is encrypted with a password; `openssl pkey` decrypts it"
    case .otherKind(let kind): "holds a key of the kind \(kind), but only P-256 (prime256v1) is supported"
    case .offCurve: "holds a point that is not on the P-256 curve; copy the key again"
    case .severalKeys: "holds several keys; give only one"
    case .damaged: "is damaged or cut short; copy it again"
    }
  }
}
