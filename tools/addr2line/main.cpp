// SPDX-License-Identifier: MIT
//
// Takes the flags of binutils' addr2line and writes what it writes, so that perf can run it.
#include "base/failure.hpp"
#include "base/input.hpp"
#include "base/number.hpp"
#include "core/address_text.hpp"
#include "print/demangle.hpp"
#include "print/frame_writer.hpp"

#include "lines/lines.hpp"
#include <array>
#include <cstdlib>
#include <cxxabi.h>
#include <getopt.h>
#include <optional>
#include <utility>

namespace ksr::tool {
namespace {

constexpr std::string_view usage = R"(Usage: ksymres-addr2line [OPTIONS] [ADDR...]
Gives the source lines of hex addresses in an ELF file. With no ADDR, reads standard input.

  -e, --exe FILE       The kernel, module or program (default: a.out)
  -j, --section NAME   The addresses are offsets into this section
  -a, --addresses      Show each address
  -f, --functions      Show function names
  -i, --inlines        Show the calls that were inlined
  -p, --pretty-print   One line for each frame
  -s, --basenames      Leave out folders
  -C, --demangle       Demangle C++ and Rust names
  -h, --help           Show this help
  -v, --version        Show the version
)";

struct Options {
    const char *file = "a.out";
    const char *section = nullptr;
    bool addresses = false;
    bool functions = false;
    bool inlines = false;
    bool pretty = false;
    bool basenames = false;
    bool demangle = false;
};

// Nothing if it wrote the help or the version instead.
std::optional<Options> parse_options(int argc, char **argv, Output &output) {
    constexpr std::array<option, 11> names{{{"exe", required_argument, nullptr, 'e'},
                                            {"section", required_argument, nullptr, 'j'},
                                            {"addresses", no_argument, nullptr, 'a'},
                                            {"functions", no_argument, nullptr, 'f'},
                                            {"inlines", no_argument, nullptr, 'i'},
                                            {"pretty-print", no_argument, nullptr, 'p'},
                                            {"basenames", no_argument, nullptr, 's'},
                                            {"demangle", optional_argument, nullptr, 'C'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {"version", no_argument, nullptr, 'v'},
                                            {}}};
    Options options;
    for (int letter; // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started
         (letter = getopt_long(argc, argv, "e:j:afipsChv", names.data(), nullptr)) != -1;) {
        if (letter == '?')
            throw Failure(exit_bad_input, "see: ksymres-addr2line --help");
        if (letter == 'h' || letter == 'v') {
            output.put(letter == 'h' ? usage : "ksymres-addr2line " KSYMRES_VERSION "\n");
            return std::nullopt;
        }
        options.file = letter == 'e' ? optarg : options.file;
        options.section = letter == 'j' ? optarg : options.section;
        options.addresses |= letter == 'a';
        options.functions |= letter == 'f';
        options.inlines |= letter == 'i';
        options.pretty |= letter == 'p';
        options.basenames |= letter == 's';
        options.demangle |= letter == 'C';
    }
    return options;
}

class Translator {
public:
    Translator(const Options &options, Output &output) : options_(options), output_(output) {
        // A file that cannot be read is reported before any input is awaited.
        answer();
    }

    // Each question gets one answer, or the caller would lose count.
    void ask(std::string_view text) {
        const auto is_blank = [](char c) {
            return c == ' ' || c == '\t' || c == '\r' || c == '\n';
        };
        while (!text.empty() && is_blank(text.back()))
            text.remove_suffix(1);
        text = without_mark(text);
        while (!text.empty() && is_blank(text.front()))
            text.remove_prefix(1);
        const std::optional<uint64_t> address = text.size() == 18 && text.starts_with("0x")
                                                    ? parse_sixteen_digits(&text[2])
                                                    : parse_hex(text);
        const bool is_address = address.has_value();
        // perf sends a comma after each address, to see where the answer ends.
        if (!is_address && text != "," && !text.empty() && !std::exchange(met_bad_input_, true))
            warn("'" + std::string(text.substr(0, 80)) + "' is not a hex address");
        is_address_.push_back(is_address);
        if (is_address)
            addresses_.push_back(*address);
        // Few enough for the answers to stay in the processor's cache until they are written.
        if (constexpr size_t batch_size = 1024; addresses_.size() == batch_size)
            put_answers();
    }

    void answer() {
        put_answers();
        output_.flush();
    }

    ExitStatus status() const { return met_bad_input_ ? exit_bad_input : exit_ok; }

private:
    void put_answers() {
        lines_.find_addresses(options_.file, options_.section, addresses_, sources_);
        size_t next = 0;
        for (const bool is_address : is_address_) {
            put_answer(is_address ? addresses_[next] : 0,
                       is_address ? sources_[next].frame : nullptr);
            next += is_address;
        }
        is_address_.clear();
        addresses_.clear();
    }

    void put_function(const char *name) {
        if (const auto path = options_.demangle ? demangle_rust(name) : std::nullopt)
            return output_.put_printable(*path);
        const bool is_mangled = options_.demangle && std::string_view(name).starts_with("_Z");
        const std::unique_ptr<char, decltype(&std::free)> plain(
            is_mangled ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr, std::free);
        output_.put_printable(plain ? plain.get() : name);
    }

    void put_position(const ksymres_frame &frame) {
        const std::string_view path = frame.path ? frame.path : "??";
        output_.put_printable(options_.basenames ? path.substr(path.rfind('/') + 1) : path);
        output_.put(':');
        if (frame.line != 0)
            output_.put_decimal(frame.line);
        else
            output_.put('?');
        output_.put('\n');
    }

    void put_answer(uint64_t address, const ksymres_frame *innermost) {
        if (options_.addresses) {
            output_.put("0x");
            output_.put_hex(address, 16);
            output_.put(options_.pretty ? ": " : "\n");
        }
        if (!innermost)
            output_.put(!options_.functions ? "??:0\n"
                        : options_.pretty   ? "?? ??:0\n"
                                            : "??\n??:0\n");
        for (const ksymres_frame *frame = innermost; frame;
             frame = options_.inlines ? frame->caller : nullptr) {
            if (options_.pretty && frame != innermost)
                output_.put(" (inlined by) ");
            if (options_.functions) {
                put_function(frame->function ? frame->function : "??");
                output_.put(options_.pretty ? " at " : "\n");
            }
            put_position(*frame);
        }
    }

    Options options_;
    Output &output_;
    Lines lines_{{.notices = {print_notice}}};
    std::vector<bool> is_address_;
    std::vector<uint64_t> addresses_;
    std::vector<ksymres_source> sources_;
    bool met_bad_input_ = false;
};

int run(int argc, char **argv) {
    Output output;
    const std::optional<Options> options = parse_options(argc, argv, output);
    output.flush();
    if (!options)
        return exit_ok;

    Translator translator(*options, output);
    if (optind < argc) {
        for (int i = optind; i < argc; ++i)
            translator.ask(argv[i]);
        translator.answer();
    } else {
        Input input("-");
        for (std::string_view block; !(block = input.next_block()).empty(); translator.answer())
            while (!block.empty())
                translator.ask(take_line(block));
    }
    return translator.status();
}

} // namespace
} // namespace ksr::tool

int main(int argc, char **argv) {
    try {
        return ksr::tool::run(argc, argv);
    } catch (const std::bad_alloc &) {
        ksr::warn("out of memory");
        return ksr::exit_bad_input;
    } catch (const std::exception &error) {
        ksr::warn(error.what());
        return ksr::exit_bad_input;
    }
}
