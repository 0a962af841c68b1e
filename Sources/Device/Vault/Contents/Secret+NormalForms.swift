import CGLib
import ThumblatchModel

/// Unicode's normal forms, which GLib has and FoundationEssentials lacks. What is not text stays as it is.
extension Secret {
  var composed: Secret { normalized(G_NORMALIZE_NFC) }
  var decomposed: Secret { normalized(G_NORMALIZE_NFD) }

  private func normalized(_ mode: GNormalizeMode) -> Secret {
    guard bytes.contains(where: { $0 >= 0x80 }), !bytes.contains(0),
      let result = g_utf8_normalize(text, -1, mode)
    else { return self }
    defer { g_free(result) }
    return Secret(text: String(cString: result))
  }
}
