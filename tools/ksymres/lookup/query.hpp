// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string>

namespace ksr::tool {

// One argument of lookup. Each form may start with MODULE:
struct Query {
    enum class Kind { name, offset, line, inlined, in_file };

    Kind kind;
    std::string typed;
    std::string module;  // empty if none is named
    std::string text;    // the name, or the file
    uint64_t number = 0; // the offset, or the line
    uint64_t size = 0;   // after an offset, as %pS prints it; zero if none is given

    // NAME, NAME+OFFSET[/SIZE] or FILE:LINE[:COLUMN]. A Failure if the number is bad.
    static Query from_operand(const std::string &typed);
    static Query from_option(Kind kind, const std::string &typed);

    bool is_by_name() const { return kind == Kind::name || kind == Kind::offset; }
    // For ksymres_lookup().
    std::string pattern() const { return module.empty() ? text : module + ':' + text; }
};

} // namespace ksr::tool
