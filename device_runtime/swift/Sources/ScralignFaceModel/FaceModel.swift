import Foundation
import Scralign

extension Aligner {
  /// The bundled 68-point face model. An app that ships it must carry the credit in the `licence`
  /// of its metadata.
  public static func bundledFaceModel() throws -> Aligner {
    guard let file = Bundle.module.url(forResource: "face68", withExtension: "scrm") else {
      throw ScralignError(.model, "face68.scrm is missing from \(Bundle.module.bundlePath)")
    }
    return try Aligner(contentsOf: file)
  }
}
