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

void skip_counter_values(Cursor &sample, uint64_t format) {
    const uint64_t counters = format & PERF_FORMAT_GROUP ? sample.take_word() : 1;
    sample.skip_words(
        std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
    const size_t words_each = 1 + std::popcount(format & (PERF_FORMAT_ID | format_lost));
    sample.take(counters, words_each * sizeof(uint64_t));
}

// The word that has one more after it for each of these fields.
uint64_t word_before(std::string_view body, uint64_t later_fields) {
    const size_t distance = (std::popcount(later_fields) + 1) * sizeof(uint64_t);
    return distance <= body.size() ? Cursor(body.substr(body.size() - distance)).take_word() : 0;
}

} // namespace

void EventTable::add(std::string_view description) {
    Cursor start(description), fields(description);
    start.take<uint32_t>(); // the type
    perf_event_attr event{};
    fields.take(start.take<uint32_t>()).copy(reinterpret_cast<char *>(&event), sizeof event);
    const Layout layout{event.sample_type, event.read_format, event.branch_sample_type,
                        event.sample_id_all != 0};
    events_.push_back(
        {layout, event.freq ? 0 : event.sample_period, "#" + std::to_string(events_.size() + 1)});
    clock_ = event.use_clockid ? std::optional(event.clockid) : std::nullopt;
    is_monotonic_ &= clock_ == CLOCK_MONOTONIC && event.sample_type & PERF_SAMPLE_TIME;
    layouts_differ_ |= layout != events_.front().layout;
    while (!fields.at_end())
        index_by_id_[fields.take_word()] = events_.size() - 1;
}

void EventTable::rename(size_t index, std::string_view name) {
    if (index < events_.size())
        events_[index].name = name;
}

// perf makes sure that the ID has the same place in the samples of every event.
size_t EventTable::event_of_sample(std::string_view body) const {
    if (events_.empty())
        throw Error(EBADMSG, "it has a sample but describes no event");
    const uint64_t present = events_.front().layout.fields;
    if (events_.size() == 1 || !(present & any_id))
        return 0;
    Cursor fields(body);
    if (!(present & PERF_SAMPLE_IDENTIFIER))
        fields.skip_words(std::popcount(present & fields_before_id));
    const uint64_t id = fields.take_word();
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
    Cursor fields(body);
    const auto take = [&](uint64_t field) { return present & field ? fields.take_word() : 0; };
    take(PERF_SAMPLE_IDENTIFIER);
    sample.ip = take(PERF_SAMPLE_IP);
    if (present & PERF_SAMPLE_TID) {
        sample.process = fields.take<uint32_t>();
        sample.thread = fields.take<uint32_t>();
    }
    sample.time = take(PERF_SAMPLE_TIME);
    sample.data_address = take(PERF_SAMPLE_ADDR);
    take(PERF_SAMPLE_ID);
    take(PERF_SAMPLE_STREAM_ID);
    take(PERF_SAMPLE_CPU);
    sample.period = present & PERF_SAMPLE_PERIOD ? fields.take_word() : event.period;
    if (present & PERF_SAMPLE_READ)
        skip_counter_values(fields, event.layout.read_format);
    sample.chain = fields.take(take(PERF_SAMPLE_CALLCHAIN), sizeof(uint64_t));
    if (present & PERF_SAMPLE_RAW)
        sample.raw = fields.take(fields.take<uint32_t>());
    if (present & PERF_SAMPLE_BRANCH_STACK) {
        const uint64_t count = fields.take_word();
        fields.skip_words(event.layout.branch_format & branch_hardware_index ? 1 : 0);
        sample.branches = fields.take(count, sizeof(perf_branch_entry));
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
