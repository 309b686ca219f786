// Checks and writes the protocol's ASCII, whatever the app's locale.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>
#include <string_view>

#define SCR_DIGITS "0123456789"
#define SCR_ALPHANUMERIC SCR_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

namespace scr {

inline bool consists_of(std::string_view text, const char* letters) {
  return !text.empty() && text.find_first_not_of(letters) == text.npos;
}

inline bool is_hexadecimal(std::string_view text, size_t digits) {
  return text.size() == digits && consists_of(text, SCR_DIGITS "abcdef");
}

// Text that does not fit leaves the field empty.
template <size_t kSize>
void copy_text(char (&field)[kSize], std::string_view text) {
  field[text.size() < kSize ? text.copy(field, kSize) : 0] = '\0';
}

__attribute__((format(printf, 1, 2))) inline std::string formatted(const char* format, ...) {
  char text[640];  // the longest is a note, of under 500
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

}  // namespace scr
