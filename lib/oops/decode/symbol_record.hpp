// SPDX-License-Identifier: MIT
#pragma once

#include <ksymres/ksymres.h>
#include <optional>
#include <string>
#include <string_view>

namespace ksr {

// A line of `ksymres --json`, read back.
class SymbolRecord {
public:
    // Nothing for other text, JSON included. Throws std::invalid_argument, with the cause, for a
    // record that is cut short or has a wrong value.
    static std::optional<SymbolRecord> parse(std::string_view line);

    // It points into this record.
    ksymres_symbol symbol() const;
    bool is_return_address() const { return is_return_address_; }
    // The record without its frames and its closing brace.
    const std::string &opening() const { return opening_; }

private:
    ksymres_symbol numbers_{};
    std::string name_;
    std::string module_;
    std::string build_id_;
    std::string opening_;
    bool is_return_address_ = false;
};

} // namespace ksr
