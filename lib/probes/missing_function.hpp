// SPDX-License-Identifier: MIT
#pragma once

#include "probes/symbols_by_name.hpp"

#include <map>

namespace ksr {

// Tells why a name has no function in the running kernel.
class MissingFunctions {
public:
    explicit MissingFunctions(SymbolsByName &symbols) : symbols_(symbols) {}

    // The module is empty if none was named. The result is empty if nothing shows why.
    std::string why(const std::string &module, const std::string &name);
    // Empty unless this is the plain name of a module that is not loaded.
    std::string why_no_module(const std::string &module);

private:
    std::string as_system_call(std::string_view name) const;
    std::string in_unloaded_module(const std::string &module, const std::string &name);
    bool is_loaded(std::string_view module) const;
    void read_module_lists();
    bool file_has_function(const std::string &module, std::string_view name);

    SymbolsByName &symbols_;
    std::string folder_; // of the installed modules; empty until their lists have been read
    std::map<std::string, std::string, std::less<>> files_; // by module
    std::string exports_;
    std::map<std::string, KernelMap> opened_;
};

} // namespace ksr
