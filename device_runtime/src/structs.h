// Structs that begin with `struct_size`. A caller's may be from an earlier header, and shorter, or
// from a later one, and longer. Only the bytes that both sides know are read or written.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "error.h"

namespace scr {

// The size that a struct had when it was first published. A new field must start at or past the
// last published size, since a caller may not have zeroed the padding before that.
template <typename T>
inline constexpr size_t kFirstSize = sizeof(T);
template <>
inline constexpr size_t kFirstSize<scr_face> = offsetof(scr_face, depths);
template <>
inline constexpr size_t kFirstSize<scr_report> = offsetof(scr_report, frames_with_face);
template <>
inline constexpr size_t kFirstSize<scr_batch_labels> = offsetof(scr_batch_labels, device_name);

template <typename T>
T& required(T* pointer, const char* name) {
  if (!pointer) fail(SCR_ERROR_ARGUMENT, "`%s` is NULL", name);
  return *pointer;
}

template <typename T>
size_t shared_size(const T* theirs, const char* name) {
  if (!theirs) fail(SCR_ERROR_ARGUMENT, "`%s` is NULL", name);
  size_t size;
  std::memcpy(&size, theirs, sizeof size);
  if (size < kFirstSize<T>) {
    fail(SCR_ERROR_ARGUMENT, "`%s` has a struct_size of %zu; set it to the struct's sizeof", name,
         size);
  }
  return std::min(size, sizeof(T));
}

// Fields that the caller's lacks are zero.
template <typename T>
T read_struct(const T* theirs, const char* name) {
  T ours{};
  const size_t size = shared_size(theirs, name);
  std::memcpy(&ours, theirs, size);
  return ours;
}

template <typename T>
T read_options(const T* theirs) {
  return theirs ? read_struct(theirs, "options") : T{};
}

// The caller's `struct_size` stays as it is.
template <typename T>
void write_struct(const T& ours, T* theirs, const char* name) {
  const size_t size = shared_size(theirs, name) - sizeof(size_t);
  std::memcpy(reinterpret_cast<char*>(theirs) + sizeof(size_t),
              reinterpret_cast<const char*>(&ours) + sizeof(size_t), size);
}

}  // namespace scr
