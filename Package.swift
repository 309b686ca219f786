// swift-tools-version: 6.0
import PackageDescription

let sources = "device_runtime/swift/Sources"

let package = Package(
  name: "scralign",
  platforms: [.iOS(.v16), .macOS(.v13)],
  products: [
    .library(name: "Scralign", targets: ["Scralign"]),
    .library(name: "ScralignClient", targets: ["Scralign", "ScralignClient"]),
    // A product of its own, so that an app with its own model does not carry this one.
    .library(name: "ScralignFaceModel", targets: ["Scralign", "ScralignFaceModel"]),
  ],
  targets: [
    // Without the exclusions, Xcode would take the other targets' resources for this one's.
    .target(
      name: "CScralign", path: "device_runtime", exclude: ["examples", "swift"], sources: ["src"],
      cxxSettings: [.headerSearchPath("src")]),
    .target(
      name: "Scralign", dependencies: ["CScralign"], path: "\(sources)/Scralign",
      resources: [.copy("PrivacyInfo.xcprivacy")]),
    .target(
      name: "ScralignFaceModel", dependencies: ["Scralign"], path: "\(sources)/ScralignFaceModel",
      resources: [.copy("face68.scrm")]),
    .systemLibrary(
      name: "CLibcrypto", path: "\(sources)/CLibcrypto", providers: [.apt(["libssl-dev"])]),
    .target(
      name: "ScralignClient",
      dependencies: [
        "CScralign", "Scralign", .target(name: "CLibcrypto", condition: .when(platforms: [.linux])),
      ],
      path: "\(sources)/ScralignClient", resources: [.copy("PrivacyInfo.xcprivacy")]),
    .testTarget(
      name: "ScralignTests", dependencies: ["Scralign", "ScralignClient", "ScralignFaceModel"],
      path: "device_runtime/swift/Tests/ScralignTests", resources: [.copy("portrait.pgm")]),
  ],
  cxxLanguageStandard: .cxx17
)
