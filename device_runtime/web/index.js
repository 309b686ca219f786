export { Aligner, Tracker } from "./aligner.js";
export { Client } from "./client/client.js";
export { crop } from "./crop.js";
export {
  AccessError,
  InputError,
  IntegrityError,
  ModelError,
  NotFoundError,
  ScralignError,
  ServiceError,
  UnreachableError,
} from "./errors.js";
