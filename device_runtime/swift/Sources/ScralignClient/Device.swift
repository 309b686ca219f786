import CScralign
import Foundation

/// What telemetry says of this device, and where its files belong.
enum Device {
  #if targetEnvironment(simulator)
    static let isSimulated = true
  #else
    static let isSimulated = false
  #endif

  private static var names: utsname {
    var names = utsname()
    uname(&names)
    return names
  }
}

#if canImport(Darwin)
  extension Device {
    /// The system may empty Caches, and an app that is offline would then have no model.
    static let cacheDirectory = URL.applicationSupportDirectory / "scralign-device"

    static var type: String {
      #if targetEnvironment(simulator)
        ProcessInfo.processInfo.environment["SIMULATOR_MODEL_IDENTIFIER"] ?? "Simulator"
      #elseif os(macOS) || targetEnvironment(macCatalyst)
        var name = [UInt8](repeating: 0, count: 64)
        var size = name.count
        return sysctlbyname("hw.model", &name, &size, nil, 0) == 0
          ? String(decoding: name.prefix { $0 != 0 }, as: UTF8.self) : "Mac"
      #else
        text(names.machine)
      #endif
    }

    static var system: String {
      let version = ProcessInfo.processInfo.operatingSystemVersion
      #if os(macOS)
        return "macOS \(version.majorVersion).\(version.minorVersion)"
      #else
        return "iOS \(version.majorVersion).\(version.minorVersion)"
      #endif
    }

    static var thermalState: String? {
      switch ProcessInfo.processInfo.thermalState {
      case .nominal: "nominal"
      case .fair: "fair"
      case .serious: "serious"
      case .critical: "critical"
      @unknown default: nil
      }
    }

    /// A restored backup would give two phones one installation id, and models can be pulled again.
    static func keepOutOfBackups(_ file: URL) {
      var file = file
      var values = URLResourceValues()
      values.isExcludedFromBackup = true
      try? file.setResourceValues(values)
    }
  }
#else
  extension Device {
    static let cacheDirectory =
      FileManager.default.urls(for: .cachesDirectory, in: .userDomainMask)[0] / "scralign"

    /// A board names itself. Its revisions run alike, and would only split its figures.
    static var type: String {
      let board = URL(fileURLWithPath: "/proc/device-tree/model").text?.filter { $0 != "\0" }
      return board.map { String($0.components(separatedBy: " Rev ")[0].prefix(64)) }
        ?? "\(text(names.sysname)) \(text(names.machine))"
    }

    static var system: String {
      let version = ProcessInfo.processInfo.operatingSystemVersion
      return "\(text(names.sysname)) \(version.majorVersion).\(version.minorVersion)"
    }

    static var thermalState: String? {
      let text = try? String(contentsOfFile: SCR_THERMAL_FILE, encoding: .utf8)
      return scr_thermal_state(text ?? "").map { String(cString: $0) }
    }

    static func keepOutOfBackups(_ file: URL) {}
  }
#endif
