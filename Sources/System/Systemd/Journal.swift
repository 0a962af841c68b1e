import CSystemd
import Glibc
import Posix
import ThumblatchModel

/// The log as entries with fields.
public enum Journal {
  /// Sends the log to the journal if standard error goes there anyway.
  public static func takeOverLog(as identifier: String) {
    var stream = stat()
    guard fstat(STDERR_FILENO, &stream) == 0,
      getenv("JOURNAL_STREAM").map({ String(cString: $0) }) == "\(stream.st_dev):\(stream.st_ino)"
    else { return }
    Log.divert { entry in
      send([
        "MESSAGE=\(entry.message)", "PRIORITY=\(priority(of: entry.level))",
        "SYSLOG_IDENTIFIER=\(identifier)",
        "CODE_FILE=\(entry.file)", "CODE_LINE=\(entry.line)",
        "THUMBLATCH_MODULE=\(entry.file.prefix { $0 != "/" })", "THUMBLATCH_VERSION=\(thumblatchVersion)",
      ])
    }
  }

  private static func priority(of level: Log.Level) -> Int32 {
    switch level {
    case .info: LOG_INFO
    case .warning: LOG_WARNING
    case .error: LOG_ERR
    }
  }

  private static func send(_ fields: [String]) -> Bool {
    var text: Bytes = fields.flatMap(\.utf8)
    return text.withUnsafeMutableBytes { buffer in
      var offset: Int = 0
      let parts: [iovec] = fields.map { field in
        defer { offset += field.utf8.count }
        return iovec(iov_base: buffer.baseAddress?.advanced(by: offset), iov_len: field.utf8.count)
      }
      return sd_journal_sendv(parts, Int32(parts.count)) >= 0
    }
  }
}
