/// What a person agrees to before a finger is enrolled. A changed text needs a new version.
public enum Consent {
  public static let version: Int = 1
  public static let text: String = """
    This device will keep an encrypted template of your fingerprint, to recognise you when you unlock it or \
    approve something. No image is kept, and the template never leaves the device. You may use your PIN \
    instead, and you may have the template removed at any time.
    """
}
