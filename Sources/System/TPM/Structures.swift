import CTSS
import ThumblatchModel

/// The length of passwords, digests, sealed secrets and slots, and of a P-256 coordinate.
let secretBytes: Int = 32

/// A `TPM2B` that is a 16-bit length and then bytes.
protocol SizedBuffer {
  init()
  var size: UInt16 { get set }
}

extension TPM2B_ATTEST: SizedBuffer {}
extension TPM2B_DATA: SizedBuffer {}
extension TPM2B_DIGEST: SizedBuffer {}
extension TPM2B_ECC_PARAMETER: SizedBuffer {}
extension TPM2B_ENCRYPTED_SECRET: SizedBuffer {}
extension TPM2B_ID_OBJECT: SizedBuffer {}
extension TPM2B_MAX_NV_BUFFER: SizedBuffer {}
extension TPM2B_NAME: SizedBuffer {}
extension TPM2B_PRIVATE: SizedBuffer {}
extension TPM2B_SENSITIVE_DATA: SizedBuffer {}

extension SizedBuffer {
  init(_ bytes: Bytes, as what: String) throws(TPMError) {
    guard bytes.count <= MemoryLayout<Self>.size - 2 else {
      throw .invalidArgument("the \(what) is too long")
    }
    self.init()
    size = UInt16(bytes.count)
    withUnsafeMutableBytes(of: &self) {
      UnsafeMutableRawBufferPointer(rebasing: $0.dropFirst(2)).copyBytes(from: bytes)
    }
  }

  init(exactly32 bytes: Bytes, as what: String) throws(TPMError) {
    guard bytes.count == secretBytes else {
      throw .invalidArgument("the \(what) is not \(secretBytes) bytes")
    }
    try self.init(bytes, as: what)
  }

  var bytes: Bytes { withUnsafeBytes(of: self) { Bytes($0.dropFirst(2).prefix(Int(size))) } }
}

extension TPM2B_AUTH {
  /// The specification has a password's trailing zeros removed, which tpm2-tss 3.2 leaves to its caller.
  init(password: Secret) throws(TPMError) {
    try self.init(exactly32: password.bytes, as: "password")
    size -= UInt16(password.bytes.reversed().prefix { $0 == 0 }.count)
  }
}

extension TPM2B_ECC_PARAMETER {
  /// A TPM may leave out a number's leading zeros.
  var padded: Bytes { Bytes(repeating: 0, count: max(0, secretBytes - Int(size))) + bytes }
}

extension TPMT_PUBLIC {
  /// The X9.63 point of an ECC key.
  var point: Bytes { [4] + unique.ecc.x.padded + unique.ecc.y.padded }

  func marshalled() throws(TPMError) -> Bytes {
    var (area, length): (TPMT_PUBLIC, Int) = (self, 0)
    var buffer = Bytes(repeating: 0, count: MemoryLayout<TPMT_PUBLIC>.size)
    try ResponseCode(Tss2_MU_TPMT_PUBLIC_Marshal(&area, &buffer, buffer.count, &length)).check("encode a key")
    return Bytes(buffer.prefix(length))
  }
}

/// Receives a structure that ESYS allocates, and frees it.
final class Output<Value> {
  var pointer: UnsafeMutablePointer<Value>?

  deinit { Esys_Free(pointer) }

  func value() throws(TPMError) -> Value {
    guard let pointer else { throw .incompleteAnswer }
    return pointer.pointee
  }
}

extension TPMError {
  /// With the code that ESYS itself gives a malformed response.
  static let incompleteAnswer: TPMError = .failed(doing: "give a complete answer", code: 0x7_0011)
}
