#pragma once

#include <cstdarg>
#include <cstdio>

#include "scralign.h"

namespace scr {

// Thrown inside the runtime and turned into a status at the C API.
struct Error {
  scr_status status;
  char message[512];
};

[[noreturn]] __attribute__((format(printf, 2, 3))) inline void fail(scr_status status,
                                                                    const char* format, ...) {
  Error error{status, {}};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(error.message, sizeof error.message, format, arguments);
  va_end(arguments);
  throw error;
}

}  // namespace scr
