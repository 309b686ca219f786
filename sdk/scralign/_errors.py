"""Every error that scralign raises on purpose.

ScralignError
├── ModelError              a model file is absent, damaged or too new, or lacks a detector
├── InputError              an image, box or argument cannot be used (also a ValueError)
└── ServiceError            the service refused a request
    ├── UnreachableError    ... or did not answer
    ├── AccessError         the token is absent, wrong or lacks the permission
    ├── NotFoundError       no such data set, job, model, version or channel
    ├── IntegrityError      a download or an answer fails its hash or signature check
    └── JobError            a training job failed or was cancelled
"""


class ScralignError(Exception):
    pass


class ModelError(ScralignError):
    pass


class InputError(ScralignError, ValueError):
    pass


class ServiceError(ScralignError):
    status: int | None = None
    """The HTTP status, if the service answered with one."""


class UnreachableError(ServiceError):
    pass


class AccessError(ServiceError):
    pass


class NotFoundError(ServiceError):
    pass


class IntegrityError(ServiceError):
    pass


class JobError(ServiceError):
    pass
