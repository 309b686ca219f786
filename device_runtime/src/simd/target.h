// Code between these two macros is compiled for further instructions. They are pragmas and not
// compiler flags, so that shared inline functions stay runnable on any processor, and so that
// builds without flags for each file work.
#pragma once

#include <cstddef>

#define SCR_PRAGMA(text) _Pragma(#text)

#ifdef __clang__
#define SCR_BEGIN_TARGET(features) \
  SCR_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define SCR_END_TARGET SCR_PRAGMA(clang attribute pop)
#else
#define SCR_BEGIN_TARGET(features) SCR_PRAGMA(GCC push_options) SCR_PRAGMA(GCC target(features))
#define SCR_END_TARGET SCR_PRAGMA(GCC pop_options)
#endif

// For a function whose vectors would go through memory if it were called.
#define SCR_INLINE __attribute__((always_inline))

namespace scr {

// Returns the pointer, and moves it on.
template <typename T>
SCR_INLINE inline T* advance(T*& pointer, std::ptrdiff_t count) {
  return (pointer += count) - count;
}

}  // namespace scr
