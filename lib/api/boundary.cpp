// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"

#include "api/handle.hpp"

#include "base/version.hpp"
#include <array>
#include <cstdio>
#include <ksymres/ksymres.h>

namespace ksr {
namespace {

// A fixed buffer, so that running out of memory can be reported too.
thread_local decltype(ksymres::last_error) last_error;

int report(int code, const char *message) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    return -code;
}

int report_on_thread() noexcept {
    try {
        throw;
    } catch (const Error &error) {
        return report(error.code(), error.what());
    } catch (const std::bad_alloc &) {
        return report(ENOMEM, "out of memory");
    } catch (const std::exception &error) {
        return report(EIO, error.what());
    } catch (...) {
        return report(ECANCELED, "a callback threw an exception");
    }
}

} // namespace

int report_current_exception(ksymres *resolver) noexcept {
    const int result = report_on_thread();
    if (resolver) {
        const auto held = resolver->symbolizer.resolver().lock();
        resolver->last_error = last_error;
    }
    return result;
}

} // namespace ksr

int ksymres_open_with_error(const ksymres_options *options, ksymres **resolver, char *buffer,
                            size_t buffer_size) {
    const int result = ksymres_open(options, resolver);
    std::snprintf(buffer, buffer_size, "%s", result < 0 ? ksymres_last_error() : "");
    return result;
}

size_t ksymres_get_error(ksymres *resolver, char *buffer, size_t buffer_size) {
    const auto held = resolver->symbolizer.resolver().lock();
    return std::snprintf(buffer, buffer_size, "%s", resolver->last_error.data());
}

const char *ksymres_last_error() {
    return ksr::last_error.data();
}

const char *ksymres_version() {
    return ksr::version();
}
