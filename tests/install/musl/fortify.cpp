// SPDX-License-Identifier: MIT
// Debian's libiberty.a calls two of glibc's checked functions. A musl distribution's does not.
#include <cstdarg>
#include <cstdio>

extern "C" int __snprintf_chk(char *text, size_t size, int, size_t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return length;
}

extern "C" int __sprintf_chk(char *text, int, size_t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsprintf(text, format, arguments);
    va_end(arguments);
    return length;
}
