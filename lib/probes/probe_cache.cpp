// SPDX-License-Identifier: MIT
//
// The file is the state, an array of buckets, and then their records. A record is a RecordHead,
// and then the name, module, target and reason, each with a NUL.
#include "probes/probe_cache.hpp"

#include "base/checksum.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "probes/kprobe_rules.hpp"

#include <unistd.h>

namespace ksr {
namespace {

constexpr std::string_view table_name = "probes";
constexpr std::string_view note_name = "probes.asked";
constexpr size_t bucket_count = 1 << 13;

struct Bucket {
    uint32_t offset;
    uint32_t size;
    uint64_t sum; // of its records, seeded with the state and its number
};

struct [[gnu::packed]] RecordHead {
    uint64_t address;
    uint8_t unique, kprobe, kprobe_multi, fentry;
};

template <class Value>
void append_bytes(std::string &bytes, const Value &value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
}

template <class Value>
Value read_value(const FileReader &file, uint64_t offset) {
    Value value{};
    file.read_into(offset, {reinterpret_cast<char *>(&value), sizeof value});
    return value;
}

void append_record(std::string &records, const Probe &probe) {
    const ksymres_probe view = probe.view();
    append_bytes(records, RecordHead{view.address, view.unique, view.kprobe, view.kprobe_multi,
                                     view.fentry});
    for (const std::string *text : {&probe.name, &probe.module, &probe.target, &probe.reason})
        records.append(text->c_str(), text->size() + 1);
}

std::vector<Probe> records_with_stem(std::string_view records, std::string_view stem) {
    std::vector<Probe> found;
    while (records.size() > sizeof(RecordHead)) {
        RecordHead head{};
        records.remove_prefix(records.copy(reinterpret_cast<char *>(&head), sizeof head));
        const std::string_view name = take_until(records, '\0');
        const std::string_view module = take_until(records, '\0');
        const std::string_view target = take_until(records, '\0');
        const std::string_view reason = take_until(records, '\0');
        if (stem_of(name) == stem)
            found.push_back({.address = head.address,
                             .name = std::string(name),
                             .module = std::string(module),
                             .clone_of = std::string(name != stem ? stem : ""),
                             .target = std::string(target),
                             .reason = std::string(reason),
                             .unique = head.unique != 0,
                             .kprobe = static_cast<ksymres_verdict>(head.kprobe),
                             .kprobe_multi = static_cast<ksymres_verdict>(head.kprobe_multi),
                             .fentry = static_cast<ksymres_verdict>(head.fentry)});
    }
    return found;
}

} // namespace

ProbeCache::ProbeCache()
    : modules_(ModuleSet::read()),
      state_(checksum(version(), modules_.state + (lockdown_forbids_kprobes() ? 1 : 0))) {
    const std::string path = RunFolder::path_of(table_name);
    if (access(path.c_str(), R_OK) != 0)
        return;
    table_.emplace(path);
    if (table_->size() < sizeof state_ || read_value<uint64_t>(*table_, 0) != state_)
        table_.reset();
}

std::vector<Probe> ProbeCache::find(std::string_view stem) {
    if (!table_)
        return {};
    try {
        const size_t number = checksum(stem) % bucket_count;
        const auto bucket = read_value<Bucket>(*table_, sizeof state_ + number * sizeof(Bucket));
        std::string records(std::min<uint64_t>(bucket.size, table_->size()), '\0');
        if (table_->read_unchecked(bucket.offset, records) &&
            checksum(records, state_ + number) == bucket.sum)
            return records_with_stem(records, stem);
    } catch (const Error &) {
        // It is cut short.
    }
    table_.reset();
    return {};
}

void ProbeCache::fill_if_worthwhile(const std::function<std::vector<Probe>()> &find_all) try {
    if (table_)
        return;
    folder_.begin_writing();
    if (const std::string note = std::to_string(state_); folder_.load(note_name) != note)
        return folder_.store(note_name, note);
    modules_.require_settled();
    const std::vector<Probe> probes = find_all();
    modules_.require_unchanged();
    if (!probes.empty())
        write(probes);
} catch (const Error &) {
    // The next call finds its answers as this one did.
}

void ProbeCache::write(const std::vector<Probe> &probes) const {
    std::vector<std::string> records(bucket_count);
    for (const Probe &probe : probes)
        append_record(records[checksum(stem_of(probe.name)) % bucket_count], probe);

    std::string bytes;
    append_bytes(bytes, state_);
    uint32_t offset = sizeof state_ + bucket_count * sizeof(Bucket);
    for (size_t number = 0; number < bucket_count; ++number) {
        const auto size = static_cast<uint32_t>(records[number].size());
        append_bytes(bytes, Bucket{offset, size, checksum(records[number], state_ + number)});
        offset += size;
    }
    bytes.reserve(offset);
    for (const std::string &each : records)
        bytes += each;

    if (write_all(folder_.create_unfinished(table_name), bytes))
        folder_.publish(table_name);
    else
        folder_.remove_unfinished(table_name);
}

} // namespace ksr
