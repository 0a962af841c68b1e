import Audit
import BackendWire
import ThumblatchModel

/// Payments for a spreadsheet: RFC 4180 in UTF-8. Times and amounts are values there, and all else stays text.
public struct LedgerCSV: Sendable {
  /// Without the byte order mark, Excel reads the file in the system's legacy encoding.
  public static let heading: String =
    "\u{FEFF}sold_at,time_zone,status,action,amount,net,currency,payee,reference,fields,operator,approver,method,"
    + "user,site,device_name,device,id,refund_of,message,arrived_at\r\n"

  private let zone: Zone

  public init(in zone: Zone) { self.zone = zone }

  public func row(_ entry: LedgerEntry) -> String {
    let envelope: Envelope? = entry.forExport.envelope
    let net: String =
      entry.status != .completed ? "0" : (entry.action == Envelope.refundAction ? "-" : "") + entry.amount
    let fields: String? = envelope?.fields.sorted { $0.key < $1.key }.map { "\($0.key): \($0.value)" }
      .joined(separator: ", ")
    let texts: [String?] = [
      entry.currency, entry.payee, entry.reference, fields, envelope?.operator, envelope?.approver,
      (envelope?.method ?? .serverPIN).rawValue, entry.user, entry.site, entry.deviceName, entry.device,
      entry.id,
      entry.refundOf, entry.message,
    ]
    let first: [String] = [
      zone.clockTime(at: entry.soldAt), AuditCSV.cell(zone.name), entry.status.rawValue,
      AuditCSV.cell(entry.action), entry.amount, net,
    ]
    let cells: [String] = first + texts.map { AuditCSV.cell($0 ?? "") } + [zone.clockTime(at: entry.time)]
    return cells.joined(separator: ",") + "\r\n"
  }
}
