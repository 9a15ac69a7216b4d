// SPDX-License-Identifier: MIT
#include "base/failure.hpp"
#include "base/output_file.hpp"
#include "ksymres/command.hpp"
#include "ksymres/commands/follow.hpp"
#include "ksymres/options/source_flags.hpp"
#include "oops/decode/log_input.hpp"
#include "oops/text/address_scanner.hpp"
#include "oops/text/plain_text.hpp"

#include <algorithm>
#include <cerrno>

namespace ksr::tool {
namespace {

void keep_distinct(std::vector<uint64_t> &addresses) {
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

// A list in any spelling that ksymres takes, or any text that annotate takes.
std::vector<uint64_t> read_hits(const std::string &path) {
    Input input(path);
    std::vector<uint64_t> hits;
    std::vector<uint64_t> found;
    // A profile repeats few addresses, and sorting them all would cost more than reading them.
    constexpr int recent_bits = 16;
    std::vector<uint64_t> recent(1 << recent_bits);
    PlainText plain;
    size_t distinct = 0;
    for (std::string_view block; !(block = input.next_block()).empty(); found.clear()) {
        refuse_unless_log(input, block);
        gather_addresses(plain.undo(block), found);
        for (const uint64_t address : found)
            if (uint64_t &slot = recent[address * 0x9e3779b97f4a7c15 >> (64 - recent_bits)];
                slot != address && address >> 20 != 0)
                hits.push_back(slot = address);
        if (hits.size() > 2 * distinct) {
            keep_distinct(hits);
            distinct = hits.size();
        }
    }
    if (hits.empty())
        throw Failure(exit_bad_input, input.name() + " has no addresses, so no snapshot was saved");
    return hits;
}

class Snapshot final : public Command {
public:
    void declare(Flags &flags) override {
        flags.option("-o,--output", "FILE", path_, "Where to save it (required)");
        flags.option("--hits", "FILE", hits_,
                     "Keep only the symbols at the addresses in this list or text");
        flags.flag("--follow", follow_, "Record each change too, until CMD ends or until a signal");
        flags.operands("[-- CMD...]", command_);
        declare_source(flags, source_);
        flags.footer(R"(A snapshot reveals this boot's addresses, so it is saved with mode 0600.

Examples:
  sudo ksymres snapshot -o host.ksym
  sudo ksymres snapshot -o small.ksym --hits stacks.folded
  sudo ksymres snapshot --follow -o run.ksym -- perf record -k monotonic -ag sleep 60
  ksymres --snapshot host.ksym 0xffffffff81234567
  ksymres --snapshot run.ksym --at 5123.456789 0xffffffffc0123456)");
    }

    int run(Output &) override {
        if (path_.empty() || path_ == "-")
            throw Failure(exit_bad_input, "say which file to save the snapshot in, with -o FILE");
        if (!follow_ && !command_.empty())
            throw Failure(exit_bad_input,
                          "unexpected '" + command_.front() +
                              "': the file goes after -o, and a command needs --follow");
        if (follow_ && (!hits_.empty() || !source_.is_live()))
            throw Failure(exit_bad_input, "--follow records all of the running kernel, so it goes "
                                          "with neither --hits nor a file of symbols");
        const Symbolizer resolver = source_.open();
        try {
            if (follow_)
                return follow_kernel(resolver, path_, command_);
            OutputFile file(path_, OutputFile::Access::owner_only, {source_.path(), hits_});
            file.replace(hits_.empty() ? resolver.snapshot() : resolver.snapshot(read_hits(hits_)));
        } catch (const Error &error) {
            const bool denied = error.code() == EPERM || error.code() == EACCES;
            throw Failure(denied ? exit_no_source : exit_bad_input, error.what());
        }
        return exit_ok;
    }

private:
    SourceOptions source_;
    std::string path_;
    std::string hits_;
    bool follow_ = false;
    std::vector<std::string> command_;
};

const Registration<Snapshot> snapshot_command("snapshot",
                                              "Saves this boot's symbols, for later or elsewhere");

} // namespace
} // namespace ksr::tool
