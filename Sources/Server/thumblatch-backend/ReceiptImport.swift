import Arguments
import BackendServer
import ThumblatchModel

func importReceipts(_ values: Values, _ output: Output) throws {
  struct Report: Encodable {
    let receipts: [ReceiptEntry]
    let others: [ImportedFile.Other]
    let foreign: Int
  }
  var lines: [(text: Bytes, line: Int)] = []
  try Input.forEachLine(of: values.required("FILE"), as: "file") { lines.append(($0, $1)) }
  guard !lines.isEmpty else {
    throw ThumblatchError(.invalidRequest, "The file has no receipt and no payment.")
  }
  let database: BackendDatabase = try values.database()
  let file: ImportedFile = try ResetFileAdministration(database).sort(lines)
  guard file.foreign < lines.count else {
    throw ThumblatchError(.invalidRequest, "The file is encrypted to another backend's key.")
  }
  let receipts: [ReceiptEntry] = try ReceiptAdministration(database).hold(imported: file.receipts).map(
    ReceiptEntry.init)
  let others: [[String]] = file.others.map {
    [
      $0.reference, "\($0.amount) \($0.currency)", $0.payee, $0.status?.rawValue ?? "never arrived",
      $0.payment ?? "-",
    ]
  }
  let parts: [String?] = [
    receipts.isEmpty ? nil : table(ReceiptEntry.headings, receipts.map(\.row)),
    others.isEmpty
      ? nil
      : "These were not queued, so nothing was entered for them:\n"
        + table(["REFERENCE", "AMOUNT", "PAYEE", "IN THE LEDGER", "PAYMENT"], others),
    file.foreign == 0
      ? nil
      : "The file also has \(counted(file.foreign, "payment")) for another backend. Import it there too.",
  ]
  try output.result(
    Report(receipts: receipts, others: file.others, foreign: file.foreign),
    text: parts.compactMap { $0 }.joined(separator: "\n\n"))
}
