// SPDX-License-Identifier: MIT
#include "profile/perf/events.hpp"

#include <bit>

namespace ksr {
namespace {

// Newer than some distributions' headers.
constexpr uint64_t format_lost = 1 << 4;
constexpr uint64_t branch_hardware_index = 1 << 17;

constexpr uint64_t any_id = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID;
constexpr uint64_t fields_before_id =
    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
constexpr uint64_t fields_after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

void skip_counter_values(BinaryCursor &sample, uint64_t format) {
    const uint64_t counters = format & PERF_FORMAT_GROUP ? sample.native<uint64_t>() : 1;
    sample.bytes(
        std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
        sizeof(uint64_t));
    const size_t words_each = 1 + std::popcount(format & (PERF_FORMAT_ID | format_lost));
    sample.bytes(counters, words_each * sizeof(uint64_t));
}

// The word that precedes these fields at the end of a record.
uint64_t word_before(std::string_view body, uint64_t later_fields) {
    const size_t distance = (std::popcount(later_fields) + 1) * sizeof(uint64_t);
    return distance <= body.size()
               ? fields_of(body.substr(body.size() - distance)).native<uint64_t>()
               : 0;
}

const char *user_stack_method_of(const perf_event_attr &event) {
    if (!(event.sample_type & PERF_SAMPLE_CALLCHAIN))
        return nullptr;
    if (event.sample_type & PERF_SAMPLE_STACK_USER && event.exclude_callchain_user)
        return "dwarf";
    const bool has_call_stack = event.sample_type & PERF_SAMPLE_BRANCH_STACK &&
                                event.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    return has_call_stack ? "lbr" : nullptr;
}

std::string default_name(const perf_event_attr &event, size_t index) {
    if (event.type == PERF_TYPE_HARDWARE && event.config == PERF_COUNT_HW_CPU_CYCLES)
        return "cycles";
    if (event.type == PERF_TYPE_SOFTWARE && event.config == PERF_COUNT_SW_CPU_CLOCK)
        return "cpu-clock";
    return "#" + std::to_string(index + 1);
}

} // namespace

void EventTable::add(std::string_view description) {
    BinaryCursor start = fields_of(description), fields = fields_of(description);
    start.native<uint32_t>(); // the type
    perf_event_attr event{};
    fields.bytes(start.native<uint32_t>()).copy(reinterpret_cast<char *>(&event), sizeof event);
    const Layout layout{event.sample_type, event.read_format, event.branch_sample_type,
                        event.sample_id_all != 0};
    if (event.type == PERF_TYPE_TRACEPOINT)
        unnamed_tracepoints_.emplace(event.config, events_.size());
    events_.push_back({layout, event.freq ? 0 : event.sample_period, user_stack_method_of(event),
                       default_name(event, events_.size())});
    clock_ = event.use_clockid ? std::optional(event.clockid) : std::nullopt;
    is_monotonic_ &= clock_ == CLOCK_MONOTONIC && event.sample_type & PERF_SAMPLE_TIME;
    layouts_differ_ |= layout != events_.front().layout;
    while (!fields.at_end())
        index_by_id_[fields.native<uint64_t>()] = events_.size() - 1;
}

void EventTable::rename(size_t index, std::string_view name) {
    if (index < events_.size())
        events_[index].name = name;
}

void EventTable::rename_by_id(uint64_t id, std::string_view name) {
    if (const auto known = index_by_id_.find(id); known != index_by_id_.end())
        rename(known->second, name);
}

void EventTable::name_tracepoint(uint64_t config, std::string_view name) {
    while (const auto unnamed = unnamed_tracepoints_.extract(config))
        if (events_[unnamed.mapped()].name.starts_with('#'))
            rename(unnamed.mapped(), name);
}

uint64_t EventTable::note_sample(std::string_view body) {
    Event &event = events_[event_of_sample(body)];
    event.has_samples = true;
    if (!(event.layout.fields & PERF_SAMPLE_TIME))
        return 0;
    BinaryCursor fields = fields_of(body);
    for (const uint64_t field : {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TID})
        fields.skip(event.layout.fields & field ? sizeof(uint64_t) : 0);
    return fields.native<uint64_t>();
}

// perf makes sure that the ID has the same place in the samples of every event.
size_t EventTable::event_of_sample(std::string_view body) const {
    if (events_.empty())
        throw Error(EBADMSG, "it has a sample but describes no event");
    const uint64_t present = events_.front().layout.fields;
    if (events_.size() == 1 || !(present & any_id))
        return 0;
    BinaryCursor fields = fields_of(body);
    if (!(present & PERF_SAMPLE_IDENTIFIER))
        fields.bytes(std::popcount(present & fields_before_id), sizeof(uint64_t));
    const uint64_t id = fields.native<uint64_t>();
    if (const auto known = index_by_id_.find(id); known != index_by_id_.end())
        return known->second;
    if (id != 0 && layouts_differ_)
        throw Error(EBADMSG, "it has a sample of an event that it does not describe");
    return 0;
}

Sample EventTable::read_sample(std::string_view body) const {
    Sample sample{.event = event_of_sample(body)};
    const Event &event = events_[sample.event];
    const uint64_t present = event.layout.fields;
    BinaryCursor fields = fields_of(body);
    const auto take = [&](uint64_t field) {
        return present & field ? fields.native<uint64_t>() : 0;
    };
    take(PERF_SAMPLE_IDENTIFIER);
    sample.ip = take(PERF_SAMPLE_IP);
    if (present & PERF_SAMPLE_TID) {
        sample.process = fields.native<uint32_t>();
        sample.thread = fields.native<uint32_t>();
    }
    sample.time = take(PERF_SAMPLE_TIME);
    sample.data_address = take(PERF_SAMPLE_ADDR);
    take(PERF_SAMPLE_ID);
    take(PERF_SAMPLE_STREAM_ID);
    take(PERF_SAMPLE_CPU);
    sample.period = present & PERF_SAMPLE_PERIOD ? fields.native<uint64_t>() : event.period;
    if (present & PERF_SAMPLE_READ)
        skip_counter_values(fields, event.layout.read_format);
    sample.chain = fields.bytes(take(PERF_SAMPLE_CALLCHAIN), sizeof(uint64_t));
    if (present & PERF_SAMPLE_RAW)
        sample.raw = fields.bytes(fields.native<uint32_t>());
    if (present & PERF_SAMPLE_BRANCH_STACK) {
        const uint64_t count = fields.native<uint64_t>();
        fields.bytes(event.layout.branch_format & branch_hardware_index ? 1 : 0, sizeof(uint64_t));
        sample.branches = fields.bytes(count, sizeof(perf_branch_entry));
    }
    return sample;
}

uint64_t EventTable::time_of(std::string_view body) const {
    if (events_.empty())
        return 0;
    const Layout *layout = &events_.front().layout;
    if (const uint64_t present = layout->fields; layouts_differ_ && (present & any_id)) {
        const auto known = index_by_id_.find(
            word_before(body, present & PERF_SAMPLE_IDENTIFIER ? 0 : present & fields_after_id));
        if (known != index_by_id_.end())
            layout = &events_[known->second].layout;
    }
    if (!layout->has_trailer || !(layout->fields & PERF_SAMPLE_TIME))
        return 0;
    return word_before(body, layout->fields & (any_id | fields_after_id));
}

} // namespace ksr
