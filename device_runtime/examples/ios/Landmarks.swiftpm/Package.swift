// swift-tools-version: 6.0
import AppleProductTypes
import PackageDescription

let package = Package(
  name: "Landmarks",
  platforms: [.iOS(.v17)],
  products: [
    .iOSApplication(
      name: "Landmarks",
      targets: ["Landmarks"],
      bundleIdentifier: "com.example.landmarks",
      displayVersion: "1.0",
      bundleVersion: "1",
      supportedDeviceFamilies: [.phone],
      supportedInterfaceOrientations: [.portrait, .landscapeLeft, .landscapeRight],
      capabilities: [
        .camera(purposeString: "Landmarks are drawn on your face. No picture leaves this phone."),
        .localNetwork(
          purposeString: "Models come from your scralign service, and timings go to it."),
      ],
      additionalInfoPlistContentFilePath: "Info.plist")
  ],
  dependencies: [.package(name: "scralign", path: "../../../..")],
  targets: [
    .executableTarget(
      name: "Landmarks",
      dependencies: [
        .product(name: "ScralignClient", package: "scralign"),
        .product(name: "ScralignFaceModel", package: "scralign"),
      ],
      path: "Sources")
  ]
)
