// SPDX-License-Identifier: MIT
#include "base/failure.hpp"
#include "base/words.hpp"
#include "profile/perf/kernel_names.hpp"
#include "profile/perf/user_names.hpp"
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
    SampleCounter(const Recording &recording, const ReadOptions &options, Profile &profile)
        : tasks_(recording.tasks), choice_(options.choice), profile_(profile),
          kernel_names_(recording, options, profile), user_names_(recording, options, profile),
          threads_(tasks_.names().size()) {}

    // False if the filters leave it out.
    bool count(const Sample &sample, Space sampled_space) {
        if (!choice_.has_pid(sample.process) || !choice_.has_time(sample.time))
            return false;
        const std::optional<uint32_t> thread = thread_of(sample);
        if (!thread)
            return false;
        frames_.clear();
        inner_ = InnerFrame::none;
        lacks_kernel_name_ = lacks_user_name_ = false;
        address_space_.reset();
        add_frame(sample, sampled_space, sample.ip);

        Space space = sampled_space;
        bool is_first = true;
        for (BinaryCursor chain = fields_of(sample.chain); !chain.at_end();) {
            const auto address = chain.native<uint64_t>();
            if (address >= PERF_CONTEXT_MAX)
                space = space_of_marker(address);
            // A chain starts with the sampled instruction, or with where a precise event skidded
            // to.
            else if (!std::exchange(is_first, false) || space != sampled_space)
                add_frame(sample, space, address);
        }
        frames_.push_back(*thread);
        profile_.stacks.add(frames_, choice_.by_period ? sample.period : 1);
        ++samples_;
        without_kernel_name_ += lacks_kernel_name_;
        without_user_name_ += lacks_user_name_;
        return true;
    }

    void report() const {
        const auto tell = [&](uint64_t count, const std::string &side, const Reasons &reasons) {
            if (count != 0)
                warn(std::to_string(count) + " of " + std::to_string(samples_) +
                     " samples have a " + side + " frame with no name." + reasons.text());
        };
        tell(without_kernel_name_, "kernel", kernel_names_.reasons());
        tell(without_user_name_, "user", user_names_.reasons());
    }

private:
    struct Thread {
        bool is_known = false;
        std::optional<uint32_t> location; // nothing if --comm leaves it out
    };

    void add_frame(const Sample &sample, Space space, uint64_t address) {
        if (space == Space::kernel) {
            // A call can be the last instruction of its function.
            const auto frame =
                kernel_names_.frame_at(address - is_return_address_after(inner_), sample.time);
            frames_.push_back(frame.location);
            inner_ = frame.as_inner;
            lacks_kernel_name_ |= !frame.is_named;
        } else if (space == Space::user) {
            // The first user frame is where the thread was interrupted.
            const bool is_return_address = address_space_.has_value();
            if (!is_return_address)
                address_space_ = tasks_.address_space_at(sample.process, sample.time);
            const auto frame = user_names_.frame_at(
                tasks_.mapping_at(*address_space_, address - is_return_address, sample.time),
                address, sample.time, is_return_address);
            frames_.push_back(frame.location);
            lacks_user_name_ |= frame.has_reason;
        } else {
            frames_.push_back(profile_.location_of({FrameKind::user, "[guest]"}));
        }
    }

    std::optional<uint32_t> location_of_thread(std::string_view name) {
        if (!choice_.has_comm(name))
            return std::nullopt;
        return profile_.location_of({FrameKind::process, name});
    }

    std::optional<uint32_t> thread_of(const Sample &sample) {
        const uint32_t name = tasks_.name_at(sample.thread, sample.time);
        // As perf names them.
        if (name == TaskHistory::nothing && sample.thread != 0)
            return location_of_thread(":" + std::to_string(static_cast<int32_t>(sample.thread)));
        Thread &thread = name == TaskHistory::nothing ? idle_thread_ : threads_[name];
        if (!std::exchange(thread.is_known, true))
            thread.location = location_of_thread(
                name == TaskHistory::nothing ? "swapper" : *tasks_.names()[name]);
        return thread.location;
    }

    const TaskHistory &tasks_;
    const SampleChoice &choice_;
    Profile &profile_;
    KernelNames kernel_names_;
    UserNames user_names_;
    std::vector<Thread> threads_; // by name
    Thread idle_thread_;
    uint64_t samples_ = 0;
    uint64_t without_kernel_name_ = 0;
    uint64_t without_user_name_ = 0;

    // Of the current sample.
    std::vector<uint32_t> frames_;
    std::optional<uint32_t> address_space_;
    InnerFrame inner_ = InnerFrame::none;
    bool lacks_kernel_name_ = false;
    bool lacks_user_name_ = false;
};

std::string quoted_for_shell(const std::string &path) {
    const auto is_safe = [](char c) { return words::is_in_module(c) || c == '.' || c == '/'; };
    if (words::consists_of(path, is_safe))
        return path;
    std::string quoted = "'";
    for (const char c : path)
        quoted += c == '\'' ? "'\\''" : std::string(1, c);
    return quoted + "'";
}

void require_usable(const EventTable::Event &event, const SampleChoice &choice,
                    const PerfFile &file) {
    if (event.user_stack_method)
        throw Failure(
            exit_bad_input,
            file.name() + " was recorded with --call-graph " + event.user_stack_method +
                ", whose user stacks only perf can work out; run: perf script --no-inline -i " +
                (file.is_copy() ? "-" : quoted_for_shell(file.name())) + " | ksymres stacks");
    const auto require_field = [&](bool is_needed, uint64_t field, const std::string &complaint) {
        if (is_needed && !(event.layout.fields & field))
            throw Failure(exit_bad_input, complaint);
    };
    require_field(!choice.pids.empty() || !choice.comms.empty(), PERF_SAMPLE_TID,
                  "--pid and --comm: the samples do not say which thread they are from");
    require_field(choice.times.has_value(), PERF_SAMPLE_TIME,
                  "--time: the samples have no times; record with -T");
}

} // namespace

void read_perf_data(const PerfFile &file, const ReadOptions &options, Profile &profile) {
    std::optional<ProgressLine> progress(std::in_place);
    const std::string step = "reading " + file.name();
    // The first walk skips the samples, and takes about this part of the time.
    constexpr uint64_t parts = 8;
    const Recording recording = read_recording(
        file, [&](uint64_t done, uint64_t total) { progress->show(step, done, parts * total); });
    profile.release = recording.release;

    EventFilter filter(options.choice);
    SampleCounter counter(recording, options, profile);
    // In the order that they were asked for, which a busy CPU's samples would otherwise decide.
    std::vector<bool> is_kept;
    for (const EventTable::Event &event : recording.events.all()) {
        is_kept.push_back(event.has_samples && filter.keeps(event.name));
        if (is_kept.back())
            require_usable(event, options.choice, file);
    }
    file.walk(
        [&](const Record &record) {
            if (record.type != PERF_RECORD_SAMPLE)
                return;
            const Sample sample = recording.events.read_sample(record.body);
            if (is_kept[sample.event] && counter.count(sample, space_of_mode(record.mode())))
                filter.add_period(sample.period);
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
