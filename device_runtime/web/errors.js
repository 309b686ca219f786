// index.d.ts says what each means. Names are spelt out, since a minifier renames classes.

export class ScralignError extends Error {
  name = "ScralignError";
}

export class ModelError extends ScralignError {
  name = "ModelError";
}

export class InputError extends ScralignError {
  name = "InputError";
}

export class ServiceError extends ScralignError {
  name = "ServiceError";
  /** @type {number | null} */
  status = null;
}

export class UnreachableError extends ServiceError {
  name = "UnreachableError";
}

export class AccessError extends ServiceError {
  name = "AccessError";
}

export class NotFoundError extends ServiceError {
  name = "NotFoundError";
}

export class IntegrityError extends ServiceError {
  name = "IntegrityError";
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
