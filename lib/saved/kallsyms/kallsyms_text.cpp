// SPDX-License-Identifier: MIT
#include "saved/kallsyms/kallsyms_text.hpp"

#include "base/error.hpp"
#include "base/input.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "core/kallsyms_order.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

namespace ksr {
namespace {

constexpr size_t line_limit = 65536;

constexpr auto hex_values = [] {
    std::array<uint8_t, 256> values{};
    values.fill(0xff);
    for (uint8_t digit = 0; digit < 16; ++digit)
        values["0123456789abcdef"[digit]] = values["0123456789ABCDEF"[digit]] = digit;
    return values;
}();

using words::is_blank;
using words::trim;

// Takes a hex number and the blanks after it.
std::optional<uint64_t> take_column(std::string_view &line) {
    // Older kernels print this for an address that they hide.
    if (constexpr std::string_view hidden = "(null) "; line.starts_with(hidden)) {
        line = trim(line.substr(hidden.size()));
        return 0;
    }
    const size_t first = line.starts_with("0x") || line.starts_with("0X") ? 2 : 0;
    size_t end = first;
    uint64_t value = 0;
    for (; end < line.size() && hex_values[static_cast<uint8_t>(line[end])] < 16; ++end)
        value = value << 4 | hex_values[static_cast<uint8_t>(line[end])];
    // A single digit is a type letter.
    if (end < first + 2 || end > first + 16 || end == line.size() || !is_blank(line[end]))
        return std::nullopt;
    line = trim(line.substr(end));
    return value;
}

bool starts_with_type(std::string_view line) {
    return line.size() > 2 && is_blank(line[1]) &&
           (line[0] == '?' || ((line[0] | 0x20) >= 'a' && (line[0] | 0x20) <= 'z'));
}

bool has_blank(std::string_view text) {
    return std::memchr(text.data(), ' ', text.size()) ||
           std::memchr(text.data(), '\t', text.size());
}

// A core symbol exactly as the kernel prints it, which is nearly every line.
bool parse_usual_row(std::string_view line, Row &row) {
    constexpr size_t digits = 16;
    if (line.size() < digits + 4 || line[digits] != ' ' || line[digits + 2] != ' ')
        return false;
    row = {0, line.substr(digits + 3), line[digits + 1]};
    unsigned seen = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < digits; ++i) {
        const uint64_t value = hex_values[static_cast<uint8_t>(line[i])];
        seen |= value;
        row.address |= value << (60 - 4 * i);
    }
    return seen < 16 && starts_with_type(line.substr(digits + 1)) && !has_blank(row.name);
}

bool parse_row(std::string_view line, Row &row, std::string_view &module) {
    if (parse_usual_row(line, row)) [[likely]]
        return true;
    const std::optional<uint64_t> address = take_column(line);
    if (!address)
        return false;
    if (!starts_with_type(line) && (!take_column(line) || !starts_with_type(line))) // nm -S
        return false;
    row = {*address, trim(line.substr(2)), line[0]};
    module = {};
    if (const size_t open = row.name.back() == ']' ? row.name.rfind('[') : 0;
        open != 0 && open != std::string_view::npos && is_blank(row.name[open - 1])) {
        module = row.name.substr(open + 1, row.name.size() - open - 2);
        row.name = trim(row.name.substr(0, open));
    }
    return !has_blank(row.name);
}

uint64_t distance_to_nearest(std::span<const Row> rows, uint64_t address) {
    uint64_t least = UINT64_MAX;
    for (const Row &row : rows)
        least = std::min(least, std::max(row.address, address) - std::min(row.address, address));
    return least;
}

// Freed init functions follow a module's own rows with no sign if that module is listed last. They
// have the type of an exported function, but are not exported, and lie apart from its text.
void drop_trailing_freed_init(std::vector<Row> &rows) {
    const auto tail = std::find_if(rows.rbegin(), rows.rend(), [](const Row &row) {
                          return row.type != 'T';
                      }).base();
    std::unordered_set<std::string_view> exported;
    bool lists_data = false;
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const Row &row : std::span(rows.begin(), tail)) {
        if (std::string_view name = row.name; words::skip(name, "__ksymtab_"))
            exported.insert(name);
        lists_data |= row.name == "__this_module";
        if (is_text_type(row.type)) {
            low = std::min(low, page_of(row.address).start);
            high = std::max(high, page_of(row.address).end());
        }
    }
    // The kernel lists the first of several freed functions twice. Without that sign or data
    // symbols, a row may well be an export that follows a long function.
    const bool is_certain = lists_data || std::adjacent_find(tail, rows.end()) != rows.end();
    const auto is_freed = [&](const Row &row) {
        const bool has_init_name = row.name == "init_module" || row.name.ends_with("_init");
        const uint64_t margin = is_certain ? 0 : has_init_name ? page_size : 64 << 10;
        return !exported.contains(row.name) &&
               (row.address + margin < low || row.address >= high + margin);
    };
    if (low < high)
        rows.erase(std::remove_if(tail, rows.end(), is_freed), rows.end());
}

class ListingParser {
public:
    explicit ListingParser(const std::string &path) : path_(path) {}

    Listing parse(std::string_view text) {
        const std::string_view last_line = text.substr(text.find_last_of("\r\n") + 1);
        listing_.core.reserve(text.size() / 30);
        prefer_huge_pages(listing_.core.data(), listing_.core.capacity() * sizeof(Row));
        while (!text.empty()) {
            const size_t end = std::min(text.find('\n'), text.size());
            ++line_number_;
            if (end > line_limit)
                refuse(EFBIG, line_number_, "is longer than " + describe_size(line_limit));
            add_line(trim(without_mark(text.substr(0, end))));
            text.remove_prefix(std::min(end + 1, text.size()));
        }
        if (listing_.core.empty() && listing_.modules.empty())
            throw Error(EBADMSG, path_ + " has no symbols: expected lines of ADDRESS TYPE NAME, "
                                         "as in /proc/kallsyms, System.map and nm's output");
        if (!any_address_)
            throw Error(EPERM,
                        "every address in " + path_ +
                            " is zero, because the kernel hid them from whoever read it; "
                            "read /proc/kallsyms as root, with kernel.kptr_restrict below 2");
        refuse_if_cut(last_line);
        drop_freed_init();
        return std::move(listing_);
    }

private:
    [[noreturn]] void refuse(int code, size_t line, const std::string &problem) const {
        throw Error(code, path_ + ": line " + std::to_string(line) + ' ' + problem);
    }

    void add_line(std::string_view line) {
        Row row{};
        std::string_view module;
        if (parse_row(line, row, module)) [[likely]] {
            // A title above or a prompt below does no harm, but a lost symbol would hand its
            // addresses to the one before.
            if (stray_line_ != 0)
                refuse(EBADMSG, stray_line_, "is not ADDRESS TYPE NAME [MODULE]");
            rows_of(module).push_back(row);
            any_address_ |= row.address != 0;
            after_core_row_ = module.empty();
            last_row_ = line;
            last_row_number_ = line_number_;
            core_rows_before_module_ =
                module.empty() ? core_rows_before_module_ : listing_.core.size();
        } else if (line == "--" || line == "..." || line == "[...]") {
            if (after_core_row_)
                listing_.gaps.push_back(listing_.core.back().address);
        } else if (line.find("The real System.map is in") != std::string_view::npos) {
            throw Error(EBADMSG, path_ + " is Debian's stub; the real System.map is in the "
                                         "kernel's -dbg package, under /usr/lib/debug/boot");
        } else if (!line.empty() && line[0] != '#' && !starts_with_type(line) && // undefined, in nm
                   any_address_ && stray_line_ == 0) {
            stray_line_ = line_number_;
            stray_text_ = line;
        }
    }

    // A module's lines are not sorted, so the lost ones may lie between any two that are left.
    // `unterminated` is what follows the last newline.
    void refuse_if_cut(std::string_view unterminated) {
        const auto refuse_line = [&](size_t line) {
            refuse(EBADMSG, line,
                   "is cut short, and the addresses of the symbols that were lost would get "
                   "wrong names; copy the file again");
        };
        if (stray_line_ != 0) {
            std::string_view stray = stray_text_;
            const size_t digits = words::take_word(stray).size();
            const bool is_last = stray_line_ == line_number_ && !unterminated.empty();
            // A prompt or a count below the list does not start with an address.
            if ((parse_hex(stray_text_.substr(0, digits)) || stray_text_ == "0x") &&
                (digits == words::take_word(last_row_).size() || (is_last && stray.empty())))
                refuse_line(stray_line_);
        }
        if (!after_core_row_)
            return;
        const bool may_be_cut = last_row_number_ == line_number_ && !unterminated.empty();
        if (has_lost_its_module(may_be_cut))
            refuse_line(last_row_number_);
        if (may_be_cut)
            listing_.unterminated = listing_.core.back().address;
    }

    // A module's line that is cut before its [MODULE] reads as a core symbol far from the others.
    bool has_lost_its_module(bool is_unterminated) const {
        constexpr uint64_t widest_gap_in_core = 256 << 20;
        const auto others = std::span(listing_.core).first(listing_.core.size() - 1);
        if (others.empty() || (listing_.modules.empty() && !is_unterminated))
            return false;
        const uint64_t address = listing_.core.back().address;
        const uint64_t from_core = distance_to_nearest(others, address);
        if (!listing_.modules.empty())
            return core_rows_before_module_ == others.size() &&
                   distance_to_nearest(listing_.modules[last_group_].rows, address) < from_core &&
                   (is_unterminated || from_core > widest_gap_in_core);
        return from_core > widest_gap_in_core &&
               std::ranges::is_sorted(others, {}, &Row::address) &&
               std::ranges::count(others, "_etext", &Row::name) != 0;
    }

    std::vector<Row> &rows_of(std::string_view module) {
        if (module.empty())
            return listing_.core;
        std::vector<Listing::Group> &groups = listing_.modules;
        if (!groups.empty() && groups[last_group_].module == module)
            return groups[last_group_].rows;
        const auto [known, added] = group_of_.try_emplace(module, groups.size());
        if (added)
            groups.push_back({module, {}});
        else
            own_rows_.try_emplace(known->second, groups[known->second].rows.size());
        in_kernels_order_ &= !added || own_rows_.empty() || is_label_name(module);
        last_group_ = known->second;
        return groups[last_group_].rows;
    }

    // After all the modules, the kernel lists the init functions whose names ftrace has kept, with
    // type T. Their memory is free, and other code may lie between it and the module's.
    void drop_freed_init() {
        const auto later_rows = [&](const auto &group) {
            return std::span(listing_.modules[group.first].rows).subspan(group.second);
        };
        for (const auto &group : own_rows_)
            in_kernels_order_ &= std::ranges::all_of(
                later_rows(group), [](const Row &row) { return row.type == 'T'; });
        for (const auto &[group, count] : own_rows_)
            if (in_kernels_order_)
                listing_.modules[group].rows.resize(count);
            else
                listing_.modules[group].scattered = true;
        const auto last =
            std::find_if(listing_.modules.rbegin(), listing_.modules.rend(),
                         [](const auto &each) { return !is_label_name(each.module); });
        if (in_kernels_order_ && last != listing_.modules.rend())
            drop_trailing_freed_init(last->rows);
    }

    const std::string &path_;
    Listing listing_;
    std::unordered_map<std::string_view, size_t> group_of_;
    size_t last_group_ = 0;
    std::unordered_map<size_t, size_t> own_rows_; // of each group that is listed again later
    bool in_kernels_order_ = true;
    size_t line_number_ = 0;
    size_t stray_line_ = 0; // the first after a row that is no row itself
    std::string_view stray_text_;
    std::string_view last_row_;
    size_t last_row_number_ = 0;
    size_t core_rows_before_module_ = 0; // before the latest line of a module
    bool any_address_ = false;
    bool after_core_row_ = false;
};

// Undoes what editors, terminals and mail do to lines of ASCII.
void restore_plain_lines(std::string &text) {
    if (text.find('\n') == std::string::npos)
        std::ranges::replace(text, '\r', '\n');
    for (size_t at = 0; (at = text.find("\u00a0", at)) != std::string::npos;)
        text.replace(at, 2, "  ");
}

// Linux 5.19-rc gave some of a module's symbols a NUL for their type.
void mend_nul_types(std::string &text) {
    constexpr std::string_view column(" \0 ", 3);
    if (text.find('\0') == std::string::npos)
        return;
    for (size_t at = 1; (at = text.find(column, at)) != std::string::npos; ++at)
        if (is_hex_digit(text[at - 1]))
            text[at + 1] = '?';
}

} // namespace

Listing parse_listing(std::string_view text, const std::string &path) {
    return ListingParser(path).parse(text);
}

KernelMap parse_symbol_file(std::string content, const std::string &path, uint64_t slide) {
    mend_nul_types(content);
    content = to_text(std::move(content), path);
    restore_plain_lines(content);
    Listing listing = parse_listing(content, path);
    arrange_as_kallsyms(listing.core);
    return to_map(listing, slide);
}

bool has_symbol_line(std::string text) {
    restore_plain_lines(text);
    Row row{};
    std::string_view module;
    for (std::string_view rest = text; !rest.empty();)
        if (parse_row(trim(take_line(rest)), row, module))
            return true;
    return false;
}

} // namespace ksr
