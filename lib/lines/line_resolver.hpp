// SPDX-License-Identifier: MIT
#pragma once

#include "lines/bpf_lines.hpp"
#include "lines/missing_files.hpp"

namespace ksr {

// Sends each symbol to the image that it is in, and decides when an image is worth indexing.
class LineResolver {
public:
    explicit LineResolver(const Lines::Options &options)
        : notices_(options.notices), always_index_(options.always_index), finder_(options) {}

    void find(std::span<const ksymres_symbol> symbols, std::span<ksymres_source> sources);
    void find_addresses(const char *path, const char *section, std::span<const uint64_t> addresses,
                        std::span<ksymres_source> sources);

    // Null if there is no debug file; report_missing() then tells why. Use it inside retrying().
    DebugImage *image_for(const char *module, const char *build_id) {
        loaded_build_ids_.clear();
        return slot_for(module, build_id).image.get();
    }
    void report_missing() { missing_.report(); }
    Finder &finder() { return finder_; }

    // Starts the work again, with other images, if a file changes under it.
    template <class Work>
    void retrying(Work work) {
        constexpr int most_tries = 64;
        for (int tries = 1;; ++tries) {
            try {
                return work();
            } catch (const FileChanged &change) {
                if (!retire_readers_of(change) || tries == most_tries)
                    throw;
            }
        }
    }

    uint64_t boot = 0;
    std::set<std::string, std::less<>> out_of_tree; // modules

private:
    struct Slot {
        std::unique_ptr<DebugImage> image;
        std::chrono::steady_clock::time_point next_search;
        // Once an image has been lost, only the same build may take its place.
        std::optional<std::string> lost_build_id;
        bool is_proven = false; // by a build ID of the symbols themselves, or by their table
        std::optional<uint64_t> wrong_for_boot; // one whose frames contradict the image
        size_t questions = 0;
        bool was_missed = false;
        bool was_mismatched = false;
        bool lacked_name = false;
    };

    // Addresses in one image.
    struct Queue {
        DebugImage *image = nullptr;
        std::vector<uint64_t> addresses;
        std::vector<ksymres_source *> answers;
        std::vector<const ksymres_frame *> frames;

        void clear() {
            addresses.clear();
            answers.clear();
        }
    };

    Slot &slot_for(const char *module, const char *build_id);
    Slot &slot_for_file(const char *path);
    bool retire_readers_of(const FileChanged &change);
    void find_once(std::span<const ksymres_symbol> symbols, std::span<ksymres_source> sources);
    void find_addresses_in(Slot &slot, const char *section, std::span<const uint64_t> addresses,
                           std::span<ksymres_source> sources);
    void count_question(Slot &slot, size_t batch_size) const;
    void find_in(Slot &slot, const ksymres_symbol &symbol, ksymres_source &answer);
    void enqueue(DebugImage &image, uint64_t address, ksymres_source &answer);
    void answer_queue();
    void report_mismatch(Slot &slot, const ksymres_symbol &symbol);

    Notices notices_;
    bool always_index_;
    Finder finder_;
    MissingFiles missing_{finder_, notices_};
    std::unordered_map<std::string, Slot> slots_; // by module and build ID
    std::unordered_map<std::string, Slot> files_; // by path
    // By module. One may be loaded anew at any time, so these last for one batch.
    std::unordered_map<std::string, std::string> loaded_build_ids_;
    std::vector<std::unique_ptr<DebugImage>> retired_; // their frames are still in callers' hands
    BpfLines bpf_;
    CandidatePool pool_;
    std::unordered_map<const char *, ksymres_frame> bare_frames_; // by where the name lies

    // Kept between calls to save allocations.
    std::string key_;
    std::vector<Slot *> batch_slots_;
    SymbolMap::Matches matches_;
    Queue queue_;
};

} // namespace ksr
