// SPDX-License-Identifier: MIT
#include "base/failure.hpp"
#include "profile/event_filter.hpp"
#include "profile/perf/recorded_names.hpp"
#include "profile/progress_line.hpp"

namespace ksr {
namespace {

enum class Space { kernel, user, guest };

Space space_of_mode(unsigned mode) {
    return mode == PERF_RECORD_MISC_KERNEL ? Space::kernel
           : mode == PERF_RECORD_MISC_USER ? Space::user
                                           : Space::guest;
}

Space space_of_marker(uint64_t marker) {
    return marker == PERF_CONTEXT_KERNEL ? Space::kernel
           : marker == PERF_CONTEXT_USER ? Space::user
                                         : Space::guest;
}

class SampleCounter {
public:
    SampleCounter(const Recording &recording, const OpenSymbols &open_symbols, Profile &profile)
        : tasks_(recording.tasks), profile_(profile), names_(recording, open_symbols, profile),
          files_(tasks_.texts().size() + 1, not_yet), threads_(files_) {}

    void count(const Sample &sample, Space sampled_space, uint64_t weight) {
        frames_.clear();
        is_return_address_ = false;
        is_named_ = true;
        process_.reset();
        add_frame(sample, sampled_space, sample.ip);

        Space space = sampled_space;
        bool is_first = true;
        for (Cursor chain(sample.chain); !chain.at_end();) {
            const uint64_t address = chain.take_word();
            if (address >= PERF_CONTEXT_MAX)
                space = space_of_marker(address);
            // A chain starts with the sampled instruction, or with where a precise event skidded
            // to.
            else if (!std::exchange(is_first, false) || space != sampled_space)
                add_frame(sample, space, address);
        }
        frames_.push_back(thread_location(sample));
        profile_.stacks.add(frames_, weight);
        ++samples_;
        unnamed_ += !is_named_;
    }

    void report() const {
        names_.assumptions().report();
        if (unnamed_ != 0)
            warn(std::to_string(unnamed_) + " of " + std::to_string(samples_) +
                 " samples have a kernel frame with no name." + names_.reasons());
    }

private:
    static constexpr uint32_t not_yet = UINT32_MAX;

    void add_frame(const Sample &sample, Space space, uint64_t address) {
        if (space == Space::kernel) {
            // A call can be the last instruction of its function.
            const auto frame = names_.frame_at(address - is_return_address_, sample.time);
            frames_.push_back(frame.location);
            is_return_address_ = !frame.enters_interrupt;
            is_named_ &= frame.is_named;
        } else if (space == Space::user) {
            frames_.push_back(file_location(sample, address));
        } else {
            frames_.push_back(profile_.location_of({FrameKind::user, "[guest]"}));
        }
    }

    uint32_t file_location(const Sample &sample, uint64_t address) {
        if (!process_)
            process_ = tasks_.process_at(sample.process, sample.time);
        const TaskHistory::Text file = tasks_.file_at(*process_, address, sample.time);
        uint32_t &location = files_[file + 1]; // `nothing` wraps to the first
        if (location == not_yet)
            location =
                profile_.location_of_file(file == TaskHistory::nothing ? "" : tasks_.texts()[file]);
        return location;
    }

    uint32_t thread_location(const Sample &sample) {
        const TaskHistory::Text name = tasks_.name_of(sample.thread, sample.time);
        // As perf names them.
        if (name == TaskHistory::nothing && sample.thread != 0)
            return profile_.location_of(
                {FrameKind::process, ":" + std::to_string(static_cast<int32_t>(sample.thread))});
        uint32_t &location = threads_[name + 1];
        if (location == not_yet)
            location = profile_.location_of({FrameKind::process, name == TaskHistory::nothing
                                                                     ? "swapper"
                                                                     : tasks_.texts()[name]});
        return location;
    }

    const TaskHistory &tasks_;
    Profile &profile_;
    RecordedNames names_;
    // Locations, by the text of the file or name.
    std::vector<uint32_t> files_;
    std::vector<uint32_t> threads_;
    uint64_t samples_ = 0;
    uint64_t unnamed_ = 0;

    // Of the sample in hand.
    std::vector<uint32_t> frames_;
    std::optional<TaskHistory::Process> process_;
    bool is_return_address_ = false;
    bool is_named_ = true;
};

} // namespace

void read_perf_data(const PerfFile &file, const SampleChoice &choice,
                    const OpenSymbols &open_symbols, Profile &profile) {
    std::optional<ProgressLine> progress(std::in_place);
    const std::string step = "reading " + file.name();
    // The first walk skips the samples, and takes about this part of the time.
    constexpr uint64_t parts = 8;
    const Recording recording = read_recording(
        file, [&](uint64_t done, uint64_t total) { progress->show(step, done, parts * total); });
    profile.release = recording.release;

    EventFilter filter(choice);
    SampleCounter counter(recording, open_symbols, profile);
    // In the order that they were asked for, which a busy CPU's samples would otherwise decide.
    std::vector<bool> is_kept;
    for (const EventTable::Event &event : recording.events.all())
        is_kept.push_back(event.has_samples && filter.keeps(event.name));
    file.walk(
        [&](const Record &record) {
            if (record.type != PERF_RECORD_SAMPLE)
                return;
            const Sample sample = recording.events.read_sample(record.body);
            if (is_kept[sample.event])
                counter.count(sample, space_of_mode(record.mode()),
                              choice.by_period ? sample.period : 1);
        },
        [&](uint64_t done, uint64_t total) {
            progress->show(step, total + (parts - 1) * done, parts * total);
        });
    progress.reset();

    filter.finish(profile);
    counter.report();
    if (recording.lost_records != 0)
        warn("perf lost " + std::to_string(recording.lost_records) + " records while it recorded");
}

} // namespace ksr
