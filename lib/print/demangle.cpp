// SPDX-License-Identifier: MIT
#include "print/demangle.hpp"

#include <csetjmp>

// Or libiberty.h declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace ksr {
namespace {

constexpr size_t longest_symbol = 4096;
constexpr size_t longest_path = 16384;

struct Sink {
    std::string text;
    std::jmp_buf give_up;
};

// Back references let a short symbol expand without end, and the library has no way to be stopped.
void append(const char *piece, size_t size, void *context) {
    Sink &sink = *static_cast<Sink *>(context);
    if (sink.text.size() + size > longest_path)
        std::longjmp(sink.give_up, 1); // NOLINT(cert-err52-cpp): only C frames are skipped
    sink.text.append(piece, size);
}

using Demangler = int (*)(const char *, int, demangle_callbackref, void *);

bool expand(Demangler demangler, const char *symbol, Sink &sink) {
    if (setjmp(sink.give_up) != 0) // NOLINT(cert-err52-cpp)
        return false;
    return demangler(symbol, DMGL_NO_OPTS, append, &sink) != 0;
}

std::optional<std::string> demangle_with(Demangler demangler, std::string_view name) {
    Sink sink{};
    if (name.size() > longest_symbol || !expand(demangler, std::string(name).c_str(), sink) ||
        sink.text.empty())
        return std::nullopt;
    return std::move(sink.text);
}

} // namespace

std::optional<std::string> demangle_rust(std::string_view name) {
    const bool may_be_rust = name.starts_with("_R") || name.starts_with("_ZN");
    return may_be_rust ? demangle_with(rust_demangle_callback, name) : std::nullopt;
}

std::optional<std::string> demangle_cpp(std::string_view name) {
    return name.starts_with("_Z") ? demangle_with(cplus_demangle_v3_callback, name) : std::nullopt;
}

} // namespace ksr
