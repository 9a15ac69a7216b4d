// SPDX-License-Identifier: MIT
#pragma once

#include <memory_resource>
#include <string_view>
#include <unordered_set>

namespace ksr {

// Owns every string that a resolver hands out.
class StringPool {
public:
    // For a string that will not be stored again.
    const char *copy(std::string_view text) {
        char *stored = static_cast<char *>(arena_.allocate(text.size() + 1, 1));
        stored[text.copy(stored, text.size())] = '\0';
        return stored;
    }

    // Stores each text once, so that a module which comes and goes costs nothing more. Null if
    // empty.
    const char *intern(std::string_view text) {
        if (text.empty())
            return nullptr;
        const auto known = interned_.find(text);
        return (known != interned_.end() ? known : interned_.emplace(copy(text), text.size()).first)
            ->data();
    }

private:
    std::pmr::monotonic_buffer_resource arena_;
    std::unordered_set<std::string_view> interned_;
};

} // namespace ksr
