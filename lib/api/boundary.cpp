// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"

#include <array>
#include <cstdio>
#include <ksymres/ksymres.h>

namespace ksr {
namespace {

// A fixed buffer, so that running out of memory can be reported too.
thread_local std::array<char, 2048> last_error;

int report(int code, const char *message) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    return -code;
}

} // namespace

int report_current_exception() noexcept {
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

} // namespace ksr

const char *ksymres_last_error() {
    return ksr::last_error.data();
}

const char *ksymres_version() {
    return KSYMRES_VERSION;
}
