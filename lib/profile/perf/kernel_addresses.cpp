// SPDX-License-Identifier: MIT
#include "profile/perf/recording.hpp"

#include <algorithm>

namespace ksr {
namespace {

class AddressSet {
public:
    explicit AddressSet(Target target) : target_(target) {}

    void add(const Sample &sample) {
        add(sample.ip);
        add(sample.data_address);
        for (BinaryCursor chain = fields_of(sample.chain); !chain.at_end();)
            add(chain.native<uint64_t>());
        // A tracepoint may print any of its fields with %pS. They are aligned to four bytes or
        // more.
        for (size_t at = 0; at + target_.word_size <= sample.raw.size(); at += sizeof(uint32_t)) {
            BinaryCursor field = fields_of(sample.raw.substr(at));
            add(target_.word_size == 4 ? field.native<uint32_t>() : field.native<uint64_t>());
        }
        for (BinaryCursor branches = fields_of(sample.branches); !branches.at_end();) {
            const auto branch = branches.native<perf_branch_entry>();
            add(branch.from);
            add(branch.to);
        }
    }

    std::vector<uint64_t> finish() {
        keep_distinct();
        return std::move(addresses_);
    }

private:
    void add(uint64_t address) {
        // The highest values are the markers in call chains.
        if (!target_.may_be_kernel(address) || address >= PERF_CONTEXT_MAX)
            return;
        uint64_t &recent = recent_[(address ^ address >> 14) & (recent_.size() - 1)];
        if (recent == address)
            return;
        addresses_.push_back(recent = address);
        if (addresses_.size() > 2 * distinct_ + recent_.size())
            keep_distinct();
    }

    void keep_distinct() {
        std::ranges::sort(addresses_);
        addresses_.erase(std::unique(addresses_.begin(), addresses_.end()), addresses_.end());
        distinct_ = addresses_.size();
    }

    Target target_;
    std::vector<uint64_t> addresses_;
    size_t distinct_ = 0;
    // Stacks repeat, so this keeps most addresses from the list.
    std::vector<uint64_t> recent_ = std::vector<uint64_t>(1 << 14);
};

} // namespace

std::vector<uint64_t> read_kernel_addresses(const PerfFile &file, const Recording &recording) {
    AddressSet addresses(recording.target());
    file.walk([&](const Record &record) {
        if (record.type == PERF_RECORD_SAMPLE)
            addresses.add(recording.events.read_sample(record.body));
    });
    return addresses.finish();
}

} // namespace ksr
