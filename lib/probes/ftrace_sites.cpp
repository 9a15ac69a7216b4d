// SPDX-License-Identifier: MIT
#include "probes/ftrace_sites.hpp"

#include "base/number.hpp"
#include "base/words.hpp"
#include "served/open_copy.hpp"

#include <algorithm>
#include <unistd.h>

namespace ksr {
namespace {

std::string find_function_list() {
    int code = ENOENT;
    for (const char *folder : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"})
        for (const char *name :
             {"/available_filter_functions_addrs", "/available_filter_functions"}) {
            std::string path = std::string(folder) + name;
            if (access(path.c_str(), R_OK) == 0)
                return path;
            code = errno == ENOENT ? code : errno;
        }
    throw Error(code,
                "cannot read /sys/kernel/tracing/available_filter_functions: " + error_text(code) +
                    (code == ENOENT ? "; it needs a kernel with CONFIG_DYNAMIC_FTRACE, and: mount "
                                      "-t tracefs none /sys/kernel/tracing"
                                    : "; run as root"));
}

// The kernel takes seconds to write it, so the copy that `ksymres run` keeps comes first.
std::string read_function_list(const std::string &path, bool has_addresses) {
    constexpr size_t largest_list = size_t{256} << 20;
    try {
        const ServedFile file =
            has_addresses ? ServedFile::function_addresses : ServedFile::functions;
        const Fd copy = open_copy(file, open_for_reading(path).get(), false);
        return read_file("/proc/self/fd/" + std::to_string(copy.get()), largest_list);
    } catch (const Error &) {
        return read_file(path, largest_list);
    }
}

} // namespace

FtraceSites::FtraceSites(const KernelAccess &kernel) {
    try {
        if (!find_records(kernel))
            read_list();
    } catch (const Error &error) {
        failure_ = error.what();
    }
}

bool FtraceSites::find_records(const KernelAccess &kernel) try {
    memory_ = kernel.memory();
    if (!memory_)
        return false;
    reader_.emplace(memory_->address_of("ftrace_pages_start"), *kernel.layouts());
    for (const FtracePage &page : reader_->pages(*memory_))
        pages_.push_back({page});
    std::ranges::sort(pages_, {}, [](const Page &each) { return each.page.first_address; });
    return true;
} catch (const Error &) {
    return false;
}

void FtraceSites::read_list() {
    const std::string path = find_function_list();
    const bool has_addresses = path.ends_with("_addrs");
    list_ = read_function_list(path, has_addresses);
    std::vector<FtraceRecord> records;
    for (std::string_view rest = list_; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        if (has_addresses) {
            const uint64_t address = parse_hex(take_until(line, ' ')).value_or(0);
            records.push_back({address, line.starts_with("__ftrace_invalid_address__")});
        } else {
            ++times_listed_[line];
        }
    }
    std::ranges::sort(records, {}, &FtraceRecord::address);
    if (!records.empty())
        pages_.push_back({{.first_address = records.front().address}, std::move(records)});
}

std::optional<FtraceRecord> FtraceSites::first_in(Range range) {
    auto page = std::ranges::upper_bound(pages_, range.start, {},
                                         [](const Page &each) { return each.page.first_address; });
    if (page != pages_.begin())
        --page;
    for (; page != pages_.end() && page->page.first_address < range.end(); ++page) {
        if (page->records.empty())
            page->records = reader_->records(*memory_, page->page);
        const auto found =
            std::ranges::lower_bound(page->records, range.start, {}, &FtraceRecord::address);
        if (found != page->records.end() && range.contains(found->address))
            return *found;
    }
    return std::nullopt;
}

size_t FtraceSites::times_listed(std::string_view name, std::string_view module) const {
    std::string line(name);
    if (!module.empty())
        line.append(" [").append(module).append("]");
    const auto found = times_listed_.find(line);
    return found != times_listed_.end() ? found->second : 0;
}

} // namespace ksr
