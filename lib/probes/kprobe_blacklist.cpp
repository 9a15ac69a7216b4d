// SPDX-License-Identifier: MIT
#include "probes/kprobe_blacklist.hpp"

#include "base/number.hpp"
#include "base/words.hpp"
#include "kernel/structs.hpp"

#include <algorithm>
#include <unordered_map>

namespace ksr {
namespace {

// The list has a thousand small entries, allocated one after another, so reading whole pages saves
// most of the system calls.
class PageCache final : public KernelMemory {
public:
    explicit PageCache(KernelMemory &memory) : memory_(memory) {}

    bool read(uint64_t address, void *buffer, size_t size) override {
        const Range page = page_of(address);
        if (!page.contains(address + size - 1))
            return memory_.read(address, buffer, size);
        const auto [cached, is_new] = pages_.try_emplace(page.start);
        if (is_new)
            cached->second = memory_.read_bytes(page.start, page.size);
        if (cached->second)
            cached->second->copy(static_cast<char *>(buffer), size, address - page.start);
        return cached->second.has_value();
    }
    uint64_t address_of(std::string_view name) override { return memory_.address_of(name); }

private:
    KernelMemory &memory_;
    std::unordered_map<uint64_t, std::optional<std::string>> pages_;
};

std::vector<Range> blacklist_in_memory(const KernelAccess &kernel) try {
    const uint64_t head = kernel.memory() ? kernel.memory()->address_of("kprobe_blacklist") : 0;
    if (head == 0)
        return {};
    const Btf &btf = *kernel.layouts();
    constexpr const char *type = "kprobe_blacklist_entry";
    const Btf::Member start = btf.required_member(type, "start_addr");
    const Btf::Member end = btf.required_member(type, "end_addr");
    std::vector<Range> ranges;
    PageCache memory(*kernel.memory());
    KernelList(btf, type, "list").walk(memory, head, [&](uint64_t, const KernelStruct &entry) {
        ranges.push_back(Range::between(entry.number(start), entry.number(end)));
    });
    return ranges;
} catch (const Error &) {
    return {};
}

// Each line is 0xSTART-0xEND, a tab and a name. Both are zero for a reader who may not see them.
std::vector<Range> blacklist_in_debugfs() {
    const std::string text = try_read_file("/sys/kernel/debug/kprobes/blacklist").value_or("");
    std::vector<Range> ranges;
    for (std::string_view rest = text; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        const std::optional<uint64_t> start = parse_hex(take_until(line, '-'));
        const std::optional<uint64_t> end = parse_hex(take_until(line, '\t'));
        if (!start || !end || *start == 0)
            return {};
        ranges.push_back(Range::between(*start, *end));
    }
    return ranges;
}

} // namespace

// The code of kprobes itself is always on the list, so an empty one has not been read.
std::optional<KprobeBlacklist> KprobeBlacklist::read(const KernelAccess &kernel) {
    std::vector<Range> ranges = blacklist_in_memory(kernel);
    if (ranges.empty())
        ranges = blacklist_in_debugfs();
    return ranges.empty() ? std::nullopt : std::optional(KprobeBlacklist(std::move(ranges)));
}

KprobeBlacklist::KprobeBlacklist(std::vector<Range> ranges) {
    std::ranges::sort(ranges, {}, &Range::start);
    for (const Range range : ranges) {
        if (ranges_.empty() || range.start > ranges_.back().end())
            ranges_.push_back(range);
        else if (range.end() > ranges_.back().end())
            ranges_.back() = Range::between(ranges_.back().start, range.end());
    }
}

bool KprobeBlacklist::contains(uint64_t address) const {
    const auto above = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    return above != ranges_.begin() && above[-1].contains(address);
}

} // namespace ksr
