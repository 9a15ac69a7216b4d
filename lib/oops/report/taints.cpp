// SPDX-License-Identifier: MIT
#include "oops/report/taints.hpp"

#include "base/words.hpp"

#include <array>

namespace ksr {
namespace {

struct Taint {
    char letter;
    const char *meaning;
};

// From the kernel's kernel/panic.c. G is the absence of P.
constexpr std::array taints{
    Taint{'G', "no proprietary module was loaded"},
    Taint{'P', "a proprietary module was loaded"},
    Taint{'F', "a module was loaded by force"},
    Taint{'S', "the system is out of its specification"},
    Taint{'R', "a module was unloaded by force"},
    Taint{'M', "a machine check was reported"},
    Taint{'B', "a bad page or other corrupt memory was found"},
    Taint{'U', "user space asked for a taint"},
    Taint{'D', "an oops or BUG came earlier, so this may be its consequence"},
    Taint{'A', "an ACPI table was overridden"},
    Taint{'W', "a warning came earlier"},
    Taint{'C', "a staging driver was loaded"},
    Taint{'I', "a firmware bug is being worked around"},
    Taint{'O', "an out-of-tree module was loaded"},
    Taint{'E', "an unsigned module was loaded"},
    Taint{'L', "a soft lockup came earlier"},
    Taint{'K', "a live patch was applied"},
    Taint{'X', "a taint that the distribution defines"},
    Taint{'T', "the kernel was built with randomized structs"},
    Taint{'N', "an in-kernel test was run"},
    Taint{'J', "user space used a debug operation of fwctl"},
};

constexpr std::string_view capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

} // namespace

std::vector<std::string> explain_taints(std::string_view line) {
    constexpr std::string_view label = "Tainted: ";
    const size_t start = line.rfind(label);
    if (start == line.npos)
        return {};
    line.remove_prefix(start + label.size());
    if (!line.starts_with('G') && !line.starts_with('P'))
        return {};

    std::vector<std::string> meanings;
    while (!line.empty()) {
        const std::string_view letters = take_until(line, ' ');
        if (letters.find_first_not_of(capitals) != letters.npos)
            break;
        for (const char letter : letters) {
            const auto taint = std::ranges::find(taints, letter, &Taint::letter);
            meanings.push_back(
                std::string("taint ") + letter + ": " +
                (taint != taints.end() ? taint->meaning : "not a letter of mainline Linux"));
        }
    }
    return meanings;
}

std::vector<std::string_view> out_of_tree_modules(std::string_view line) {
    std::vector<std::string_view> names;
    if (line.find('(') == line.npos)
        return names;
    while (!line.empty()) {
        std::string_view flags = take_until(line, ' ');
        const std::string_view name = take_until(flags, '(');
        // A module that is loading or unloading has + or - as well.
        const size_t end = flags.find_first_not_of(capitals);
        if (end != flags.npos && flags.substr(0, end).find('O') != flags.npos &&
            std::string_view("+-)").find(flags[end]) != flags.npos)
            names.push_back(name);
    }
    return names;
}

} // namespace ksr
