import CTSS
import ThumblatchModel

/// Some of the 24 registers of the SHA-256 bank.
struct PCRSet {
  static let empty: PCRSet = PCRSet(mask: [])
  private static let all: Range<Int> = 0..<24

  /// Ascending.
  let indices: [Int]

  init(_ indices: [Int]) throws(TPMError) {
    if let unknown = indices.first(where: { !Self.all.contains($0) }) { throw .pcrUnavailable(unknown) }
    self.indices = Self.all.filter(indices.contains)
  }

  init(mask: ArraySlice<UInt8>) {
    indices = mask.enumerated().flatMap { byte in
      (0..<8).filter { byte.element >> $0 & 1 == 1 }.map { byte.offset * 8 + $0 }
    }
  }

  /// Three bytes, as in a `TPMS_PCR_SELECTION`.
  var mask: Bytes { indices.reduce(into: [0, 0, 0]) { $0[$1 / 8] |= 1 << ($1 % 8) } }

  var selection: TPML_PCR_SELECTION {
    var list = TPML_PCR_SELECTION()
    list.count = 1
    list.pcrSelections.0 = TPMS_PCR_SELECTION(
      hash: TPM2_ALG_SHA256, sizeofSelect: 3, pcrSelect: (mask[0], mask[1], mask[2], 0))
    return list
  }
}
