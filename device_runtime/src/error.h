#pragma once

#include <cstdarg>
#include <cstdio>
#include <exception>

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

inline thread_local Error last_error;

// The body of a C function.
template <typename Work>
scr_status guarded(Work work) noexcept {
  try {
    work();
    return SCR_OK;
  } catch (const Error& error) {
    last_error = error;
  } catch (const std::exception&) {
    // The standard library is only asked for memory.
    last_error = {SCR_ERROR_MEMORY, "out of memory"};
  }
  return last_error.status;
}

}  // namespace scr
