import CQREncode

/// A QR code, from libqrencode.
public struct QRCode: Sendable {
  /// From the top, with `1` for a dark module and `0` for a light one. The quiet zone is left out.
  public let rows: [String]

  /// Nil if the text is empty or does not fit. It has the least error correction, since a screen is
  /// short of room and is not scratched like paper.
  public init?(_ text: String) {
    let bytes: [UInt8] = Array(text.utf8)
    guard let code = QRcode_encodeData(Int32(clamping: bytes.count), bytes, 0, QR_ECLEVEL_L) else {
      return nil
    }
    defer { QRcode_free(code) }
    let width = Int(code.pointee.width)
    rows = (0..<width).map { row in
      String((0..<width).map { code.pointee.data[row * width + $0] & 1 == 1 ? "1" : "0" })
    }
  }
}
