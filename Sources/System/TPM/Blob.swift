import CTSS
import ThumblatchModel

/// An object as it is stored outside the TPM: `version ‖ PCR mask ‖ TPMT_PUBLIC ‖ private area`.
///
/// The TPM encrypts the private area and checks it against the public one when it loads them.
struct Blob {
  private static let version: UInt8 = 1
  private static let headerBytes: Int = 4

  let pcrs: PCRSet
  let publicArea: TPMT_PUBLIC
  let privateArea: Bytes

  func bytes() throws(TPMError) -> Bytes {
    [Self.version] + pcrs.mask + (try publicArea.marshalled()) + privateArea
  }
}

extension Blob {
  init(parsing bytes: Bytes) throws(TPMError) {
    guard bytes.count > Self.headerBytes, bytes[0] >= Self.version else { throw .foreignBlob }
    guard bytes[0] == Self.version else { throw .newerBlob }
    TPM.silenceLibraryLog()
    var (area, offset): (TPMT_PUBLIC, Int) = (TPMT_PUBLIC(), Self.headerBytes)
    guard Tss2_MU_TPMT_PUBLIC_Unmarshal(bytes, bytes.count, &offset, &area) == 0 else { throw .foreignBlob }
    self.init(
      pcrs: PCRSet(mask: bytes[1..<Self.headerBytes]), publicArea: area,
      privateArea: Bytes(bytes.dropFirst(offset)))
    guard pcrs.indices.isEmpty == (area.authPolicy.size == 0) else { throw .foreignBlob }
  }
}
