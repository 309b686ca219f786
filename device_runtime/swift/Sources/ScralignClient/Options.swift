import Foundation
import Scralign

extension Client {
  public struct Options: Sendable {
    /// Holds models, the installation id and unsent telemetry. Processes may share it.
    public var cacheDirectory = Device.cacheDirectory
    /// The label under which the dashboard groups this device, such as "iPhone16,1".
    public var deviceType = Device.type
    /// What people call this one device, such as "Lobby kiosk". The dashboard shows it.
    public var deviceName: String?
    /// When off, nothing is spooled or posted, and no installation id is made or sent.
    public var sendsTelemetry = true
    public var telemetryInterval = Duration.seconds(60)
    /// How often an aligner looks whether its channel has moved. With nil, only `update` looks.
    public var updateInterval: Duration? = .seconds(300)
    /// How long a start waits for the service when the cache has a model to start from.
    public var startTimeout = Duration.seconds(2)
    /// How long a request may go without data.
    public var timeout = Duration.seconds(30)
    /// Hears of each problem that the client works around. It is called on any thread.
    public var onWarning: @Sendable (String) -> Void = {
      try? FileHandle.standardError.write(contentsOf: Data("scralign: \($0)\n".utf8))
    }

    public init() {}

    func validate() throws {
      let durations = [
        ("telemetryInterval", telemetryInterval), ("updateInterval", updateInterval),
        ("startTimeout", startTimeout), ("timeout", timeout),
      ]
      for case (let name, let duration?) in durations
      where duration <= .zero || duration > .seconds(365 * 86400) {
        throw ScralignError(.input, "\(name): must be positive and at most a year, not \(duration)")
      }
      for case (let name, let label?) in [("deviceType", deviceType), ("deviceName", deviceName)] {
        let scalars = label.unicodeScalars
        guard 1...64 ~= scalars.count,
          !scalars.contains(where: CharacterSet.controlCharacters.contains)
        else {
          throw ScralignError(
            .input, "\(name): \(label.debugDescription) must be 1 to 64 printable characters")
        }
      }
      guard cacheDirectory.isFileURL else {
        throw ScralignError(.input, "cacheDirectory: \(cacheDirectory) is not a file's URL")
      }
    }
  }
}
