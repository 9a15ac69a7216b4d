// SPDX-License-Identifier: MIT
#include "probes/traceable.hpp"

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/number.hpp"
#include "base/words.hpp"

#include <unistd.h>

namespace ksr {
namespace {

std::string find_list() {
    int code = ENOENT;
    for (const char *folder : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"})
        for (const char *name :
             {"/available_filter_functions_addrs", "/available_filter_functions"}) {
            std::string path = std::string(folder) + name;
            if (access(path.c_str(), R_OK) == 0)
                return path;
            code = errno == ENOENT ? code : errno;
        }
    throw Failure(exit_no_source,
                  "--traceable: cannot read /sys/kernel/tracing/available_filter_functions: " +
                      error_text(code) +
                      (code == ENOENT
                           ? "; it needs a kernel with CONFIG_DYNAMIC_FTRACE, and: mount "
                             "-t tracefs none /sys/kernel/tracing"
                           : "; run as root"));
}

} // namespace

TraceableFunctions::TraceableFunctions() {
    const std::string path = find_list();
    const bool has_addresses = path.ends_with("_addrs");
    try {
        text_ = read_file(path, size_t{256} << 20);
    } catch (const Error &error) {
        throw Failure(exit_no_source, std::string("--traceable: ") + error.what());
    }
    for (std::string_view rest = text_; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        const uint64_t address = has_addresses ? parse_hex(take_until(line, ' ')).value_or(0) : 0;
        hooks_.emplace(line, address);
    }
}

bool TraceableFunctions::contains(const ksymres_symbol &symbol) const {
    if (!symbol.name)
        return false;
    std::string key = symbol.name;
    if (symbol.module)
        key.append(" [").append(symbol.module).append("]");
    const uint64_t start = symbol.address - symbol.offset;
    for (auto [hook, end] = hooks_.equal_range(key); hook != end; ++hook)
        if (hook->second == 0 || (symbol.flags & KSYMRES_SYMBOL_NO_SIZE) ||
            hook->second - start < symbol.size)
            return true;
    return false;
}

} // namespace ksr
