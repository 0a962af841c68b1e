/// What a person agrees to before a finger is enrolled. A changed text gets a new version.
public struct Consent: Equatable, Sendable {
  public let version: Int
  public let text: String

  public static let local: Consent = Consent(
    version: 1,
    text: """
      This device will keep an encrypted template of your fingerprint, to recognise you when you unlock it or \
      approve something. No image is kept, and the template never leaves the device. You may use your PIN \
      instead, and you may have the template removed at any time.
      """)

  /// It is offered on a device that shares fingers and PINs with its site.
  public static let roaming: Consent = Consent(
    version: 2,
    text: """
      Every device of this site will keep an encrypted template of each finger that you enroll, and a check value of \
      your PIN, to recognise you when you unlock it or approve something. They travel through the company's server, \
      which keeps a copy that it cannot read. No image is kept. You may use your PIN instead of a finger, or enroll on \
      this device alone, and you may have the templates removed everywhere at any time.
      """)
}
