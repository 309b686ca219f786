import CScralign
import Foundation
import Scralign

/// Why a version was not taken.
enum Failure: String {
  case download, load, incompatible
}

/// The JSON that the runtime writes, or nil if there is neither a frame nor a failure to report.
func telemetryBatch(
  of release: Release, model: Model?, failure: Failure?, options: Client.Options,
  installation: String
) throws -> Data? {
  var copies: [UnsafeMutablePointer<CChar>?] = []
  defer { for copy in copies { free(copy) } }
  func cString(_ text: String?) -> UnsafePointer<CChar>? {
    copies.append(text.flatMap { strdup($0) })
    return UnsafePointer(copies[copies.count - 1])
  }

  var labels = scr_batch_labels()
  labels.struct_size = MemoryLayout<scr_batch_labels>.size
  labels.model = cString(release.model)
  labels.version = Int32(release.version)
  labels.device_type = cString(options.deviceType)
  labels.device_name = cString(options.deviceName)
  labels.installation = cString(installation)
  labels.os = cString(Device.system)
  labels.thermal_state = cString(Device.thermalState)
  labels.failure = cString(failure?.rawValue)
  labels.simulated = Device.isSimulated ? 1 : 0
  var report = model?.takeReport() ?? scr_report()
  report.struct_size = MemoryLayout<scr_report>.size
  var json: UnsafePointer<CChar>?
  try check(scr_report_batch(&report, &labels, &json))
  return json.map { Data(bytes: $0, count: strlen($0)) }
}
