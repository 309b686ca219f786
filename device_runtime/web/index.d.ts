/**
 * scralign for pages, workers and Node.
 *
 * Points and boxes are in pixels of the image as passed. (0, 0) is the centre of its top-left
 * pixel, x runs right and y runs down.
 */

/** Of "nv12", "nv21" and "i420", only a crop needs more than the luma plane. */
export type PixelFormat =
  | "grey"
  | "bgr"
  | "rgb"
  | "bgra"
  | "rgba"
  | "yuyv"
  | "nv12"
  | "nv21"
  | "i420";

/** An ImageData is one of these. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
  /** By default "rgba". */
  format?: PixelFormat;
  /** Bytes from one row to the next. By default the rows are packed. */
  stride?: number;
}

/** Pixels, or an image, canvas, video, ImageBitmap or VideoFrame, read at its natural size. */
export type Source = Pixels | Exclude<CanvasImageSource, SVGImageElement>;

/** Left, top, right, bottom. */
export type Box = [number, number, number, number];

/** The scene is upright once it is turned clockwise by `rotation`, then flipped if `mirrored`. */
export interface Orientation {
  rotation?: 0 | 90 | 180 | 270;
  mirrored?: boolean;
}

/** Degrees, in the upright scene. */
export interface Pose {
  /** Positive when the nose turns toward the right. */
  yaw: number;
  /** Positive when it lifts. */
  pitch: number;
  /** Positive when the head tilts clockwise. */
  roll: number;
  /** 3x3, row by row, from the head's frame to the scene's. z points away from the camera. */
  matrix: Float32Array;
}

/** It owns its arrays. An output that the model lacks is null, or absent from `measures`. */
export interface Face {
  /** x0, y0, x1, y1, ... */
  points: Float32Array;
  /** The probability that this is a fit, and not a failure or no face at all. */
  confidence: number;
  /** As passed to `align`; otherwise the fit's typical detector box. */
  box: Box;
  /** Each point's expected distance from the truth. */
  expectedErrors: Float32Array;
  /** From a Tracker: the same for as long as it follows this face. */
  id: number | null;
  /** Each point's, away from the camera, with a mean of 0. */
  depths: Float32Array | null;
  /** The probability that each point can be seen. */
  visibility: Float32Array | null;
  pose: Pose | null;
  /** Such as `left_eye_open`. NaN where that part is hidden. */
  measures: Record<string, number>;
  /** The x and y of a group's points, or of one point, such as "left_eye" or "nose_tip". */
  part(name: string): Float32Array;
}

export interface Timings {
  frames: number;
  totalNs: number;
  /** Frames by duration: bucket i holds those from 2^(i/16) to 2^((i+1)/16) nanoseconds. */
  buckets: Record<number, number>;
}

export class Aligner {
  protected constructor();
  /** Loads a `.scrm` file from its contents or its URL; in Node, also from its path. */
  static load(model: string | URL | ArrayBuffer | ArrayBufferView): Promise<Aligner>;

  readonly pointCount: number;
  /** Whether `find` and Tracker work with this model. */
  readonly hasDetector: boolean;
  /** The model's `scheme`, `licence`, `provenance` and `report`. */
  readonly metadata: Record<string, unknown>;
  /** The numbers of the points in each named group, and of each named point. */
  readonly parts: Readonly<Record<string, readonly number[]>>;
  /** The kernels in use. Both give the same results. */
  readonly kernelTarget: "wasm-simd" | "wasm-relaxed";

  /** `roll` is the face's clockwise turn in the upright scene, to within 45 degrees. */
  align(source: Source, box: ArrayLike<number>, options?: Orientation & { roll?: number }): Face;
  /** Every face, largest first. Doubling `minSize` makes the search four times as quick. */
  find(source: Source, options?: Orientation & { minSize?: number }): Face[];
  /** Returns and clears the runtime's time for each `align`, `find` and tracker update. */
  takeTimings(): Timings;
  /** Frees the model's memory now. The garbage collector would, some time later. */
  close(): void;
}

export interface TrackerOptions {
  /** The smallest new face. By default it follows the faces in sight. */
  minSize?: number;
  /** Once this many (at most 32) are in sight, no time is spent on looking for more. */
  maxFaces?: number;
  /** By default true. */
  smooth?: boolean;
}

/** Follows the faces of one video. They keep their ids when a Client swaps the model. */
export class Tracker {
  constructor(aligner: Aligner, options?: TrackerOptions);
  /** The faces in the next frame, in order of id. */
  update(source: Source, seconds: number, options?: Orientation): Face[];
  close(): void;
}

export interface CropOptions {
  /** The side, or the width and height. By default 112. */
  size?: number | [number, number];
  /** One of the model's, or where in the crop some points belong, by their names or numbers. */
  template?: string | Record<string | number, [number, number]>;
  /** As it was for finding the face. */
  mirrored?: boolean;
  /** Whether a YUV format's luma is from 0 to 255, and not from 16 to 235. */
  fullRange?: boolean;
}

/** The face, upright, in the source's format; or in "bgr", if that is a YUV format. */
export function crop(
  source: Source,
  face: Face,
  options?: CropOptions,
): Required<Pixels> & { data: Uint8ClampedArray<ArrayBuffer> };

/** Timeouts and intervals are in seconds. */
export interface ClientOptions {
  /** What the fleet is grouped by. By default such as "iPhone Safari" or "Linux Node". */
  deviceType?: string;
  /** What people call this one device. */
  deviceName?: string;
  /** The service's key. By default the token's, or else the first that the service proves. */
  publicKey?: string;
  /**
   * Lets the client run models that it cannot verify, where WebCrypto or its Ed25519 is absent, as
   * on a plain-HTTP page. Those are never cached. Where it can verify, it always does.
   */
  allowUnverified?: boolean;
  /** The cache: an IndexedDB database's name, or in Node a folder. */
  cache?: string;
  /** By default 30. */
  timeout?: number;
  /** How long a start waits for the service when the cache has a model. By default 2. */
  startTimeout?: number;
  /** By default 300. With null, only `update` looks for new versions. */
  updateInterval?: number | null;
  /** By default true. */
  telemetry?: boolean;
  /** By default 60. Timings are also sent when the page is hidden. */
  telemetryInterval?: number;
  /** Marks the timings as an emulator's. */
  simulated?: boolean;
  /** Told of what fails in the background. By default all but outages go to `console.warn`. */
  onError?: (error: Error) => void;
}

/** Its model may change between two calls. Callers share it, so `close` does nothing. */
export interface ServedAligner extends Aligner {
  /** The number of the version that the next call will use. */
  readonly version: number;
}

/** A device's connection to a scralign service. */
export class Client {
  constructor(url: string | URL, token: string, options?: ClientOptions);
  readonly deviceType: string;

  /** For "name@channel", "name@3" or "name". It reports its timings, and follows its channel. */
  aligner(reference: string): Promise<ServedAligner>;
  /** The random id by which the service knows this device. Null without telemetry. */
  installation(): Promise<string | null>;
  /** Whether this engine can verify models. If not, only `allowUnverified` lets it run them. */
  canVerify(): Promise<boolean>;
  /** Looks for new versions now. If this rejects, aligners keep their models. */
  update(): Promise<void>;
  /** Sends the timings now. If this rejects, they are kept for the next try. */
  flush(): Promise<void>;
  /** Stops updating, and sends or spools the remaining timings. Aligners go on working. */
  close(): Promise<void>;
}

export class ScralignError extends Error {}
/** A model file is absent, damaged or too new, or lacks a detector. */
export class ModelError extends ScralignError {}
/** An image, box or argument cannot be used. */
export class InputError extends ScralignError {}
/** The service refused a request. */
export class ServiceError extends ScralignError {
  /** The HTTP status, if it answered with one. */
  status: number | null;
}
/** The service did not answer. */
export class UnreachableError extends ServiceError {}
/** The token is absent, wrong or expired, or lacks the permission. */
export class AccessError extends ServiceError {}
/** There is no such model, version or channel. */
export class NotFoundError extends ServiceError {}
/** A download or an answer is not what the service vouched for, or cannot be verified here. */
export class IntegrityError extends ServiceError {}
