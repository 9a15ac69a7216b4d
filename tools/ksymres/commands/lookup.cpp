// SPDX-License-Identifier: MIT
#include "base/hex.hpp"
#include "base/words.hpp"
#include "core/address_text.hpp"
#include "ksymres/command.hpp"
#include "ksymres/input/near_names.hpp"
#include "ksymres/lookup/match_writer.hpp"
#include "ksymres/lookup/query.hpp"
#include "ksymres/options/source_flags.hpp"
#include "lines/lines.hpp"
#include "print/frame_writer.hpp"
#include "probes/traceable.hpp"

#include <algorithm>
#include <utility>

namespace ksr::tool {
namespace {

using Kind = Query::Kind;

// Empty if it may well be meant as a name.
std::string advise_on_no_name(const Query &query) {
    const std::string &text = query.text;
    if (const ParsedAddress parsed = parse_address(text);
        parsed.has_value() && (text.starts_with("0x") || parsed.value >> 28 != 0))
        return "for the name of an address, use: ksymres " + text;
    if (text.find('/') != text.npos || text.ends_with(".c") || text.ends_with(".h"))
        return "for a source file, give FILE:LINE, or --in-file FILE for its functions";
    return "";
}

class Lookup final : public Command {
public:
    void declare(Flags &flags) override {
        flags.operands("[MODULE:]{NAME | NAME+OFFSET | FILE:LINE}...", operands_);
        flags.option("--inlined", "NAME", inlined_, "Find where this function was inlined");
        flags.option("--in-file", "GLOB", in_files_, "Find the functions of these source files");
        flags.flag("--traceable", wants_traceable_, "Keep only what ftrace can attach to");
        flags.flag("--lines", wants_lines_, "Add the source line of each name");
        declare_source(flags, source_);
        declare_debug_info(flags, line_options_);
        flags.flag("--json", json_, "Write JSON Lines");
        flags.footer(R"(Names and modules may be globs. The module of the core kernel is vmlinux.
FILE is any end of a path. Lines and inlined calls need the kernel's debug files.

Examples:
  sudo ksymres lookup tcp_sendmsg
  sudo ksymres lookup 'xfs:*_read*' vmlinux:jiffies
  sudo ksymres lookup fs/read_write.c:493
  sudo ksymres lookup --traceable --in-file 'kernel/bpf/*.c')");
    }

    int run(Output &output) override {
        const std::vector<Query> queries = read_queries();
        resolver_.emplace(source_.open());
        if (wants_traceable_)
            traceable_.emplace(*resolver_);
        const MatchWriter writer{output, json_};
        for (std::span<const Query> rest = queries; !rest.empty();) {
            const size_t names = std::ranges::find_if_not(rest, &Query::is_by_name) - rest.begin();
            if (names != 0) {
                find_names(rest.first(names), writer);
            } else {
                find_places(rest.front(), writer);
                finish(rest.front(), output);
            }
            rest = rest.subspan(std::max<size_t>(names, 1));
        }
        return misses_ == 0 ? exit_ok : exit_unresolved;
    }

private:
    // A match that waits for its size or its source line.
    struct Entry {
        uint64_t address;
        std::string name;
        std::string module;
        char type;
    };

    void finish(const Query &query, Output &output) {
        // Each explanation takes a pass over all the symbols, or over the debug files.
        constexpr size_t most_explained = 10;
        if (found_ == 0) {
            output.flush();
            ++misses_;
            warn(untraceable_
                     ? "ftrace cannot attach to anything that matches '" + query.typed + "'"
                 : misses_ > most_explained && query.is_by_name()
                     ? "no symbol matches '" + query.typed + "'"
                     : why_nothing(query));
        }
        found_ = untraceable_ = 0;
    }

    std::vector<Query> read_queries() const {
        std::vector<Query> queries;
        queries.reserve(operands_.size() + inlined_.size() + in_files_.size());
        for (const std::string &operand : operands_)
            queries.push_back(Query::from_operand(operand));
        for (const std::string &name : inlined_)
            queries.push_back(Query::from_option(Kind::inlined, name));
        for (const std::string &glob : in_files_)
            queries.push_back(Query::from_option(Kind::in_file, glob));
        if (queries.empty())
            throw Failure(exit_bad_input,
                          "expected [MODULE:]NAME or FILE:LINE; see: ksymres lookup --help");
        if (wants_traceable_ && !source_.is_live())
            throw Failure(exit_bad_input,
                          "--traceable asks the running kernel, and so takes no file of symbols");
        return queries;
    }

    const Lines &lines() {
        const char *release = resolver_->kernel().release;
        if (!lines_)
            line_options_.evidence.add(*resolver_);
        return lines_ ? *lines_
                      : lines_.emplace(
                            line_options_.open(source_, release ? release : "", print_notice));
    }

    bool keeps(const ksymres_symbol &symbol) {
        const bool is_kept = !traceable_ || traceable_->contains(symbol);
        ++(is_kept ? found_ : untraceable_);
        return is_kept;
    }

    // All of them share one pass over the symbols.
    void find_names(std::span<const Query> queries, const MatchWriter &writer) {
        std::vector<std::string> patterns(queries.size());
        std::vector<const char *> pointers(queries.size());
        for (size_t i = 0; i < queries.size(); ++i)
            pointers[i] = (patterns[i] = queries[i].pattern()).c_str();

        std::vector<Entry> entries;
        size_t finished = 0;
        const auto finish_before = [&](size_t index) {
            for (; finished < index; ++finished) {
                if (!entries.empty())
                    put_details(queries[finished], std::exchange(entries, {}), writer);
                finish(queries[finished], writer.output);
            }
        };
        resolver_->lookup_batch(pointers, [&](size_t index, const ksymres_entry &entry) {
            finish_before(index);
            if (queries[index].kind == Kind::name && !json_ && !wants_lines_ && !traceable_) {
                ++found_;
                writer.put_entry(entry, {}, nullptr);
            } else {
                entries.push_back({entry.address + queries[index].number, entry.name,
                                   entry.module ? entry.module : "", entry.type});
            }
            return 0;
        });
        finish_before(queries.size());
    }

    void put_details(const Query &query, const std::vector<Entry> &entries,
                     const MatchWriter &writer) {
        std::vector<uint64_t> addresses(entries.size());
        std::ranges::transform(entries, addresses.begin(), &Entry::address);
        std::vector<ksymres_symbol> symbols;
        std::vector<ksymres_source> sources;
        resolver_->resolve(addresses, symbols, wants_lines_ ? KSYMRES_RESOLVE_LOCATE : 0);
        if (wants_lines_)
            lines().find(symbols, sources);

        for (size_t i = 0; i < entries.size(); ++i) {
            const auto &[address, name, module, type] = entries[i];
            const ksymres_source *source = wants_lines_ ? &sources[i] : nullptr;
            ksymres_symbol symbol = symbols[i];
            if (query.kind == Kind::offset &&
                (!symbol.name || symbol.offset != query.number ||
                 (query.size && symbol.size && symbol.size != query.size)))
                continue;
            symbol.name = symbol.name ? name.c_str() : nullptr;
            if (!keeps(symbol))
                continue;
            if (query.kind == Kind::offset)
                writer.put_place(symbol, 0, source);
            else
                writer.put_entry(
                    {address, name.c_str(), module.empty() ? nullptr : module.c_str(), type},
                    symbol, source);
        }
    }

    template <class Visit>
    void search(const Lines &in, const Query &query, Kind kind, Visit visit) {
        in.search(&*resolver_,
                  {.text = query.text.c_str(),
                   .module = query.module.empty() ? nullptr : query.module.c_str(),
                   .type = kind == Kind::line      ? KSYMRES_QUERY_LINE
                           : kind == Kind::inlined ? KSYMRES_QUERY_INLINED
                                                   : KSYMRES_QUERY_FUNCTIONS,
                   .line = static_cast<uint32_t>(kind == Kind::line ? query.number : 0)},
                  [&](const ksymres_place &place) {
                      visit(place);
                      return 0;
                  });
    }

    void find_places(const Query &query, const MatchWriter &writer) {
        size_t unplaced = 0;
        const auto put = [&](const ksymres_place &place) {
            if (query.kind == Kind::line && place.frame->line != query.number &&
                found_ + untraceable_ == 0) {
                writer.output.flush();
                warn(query.text + ':' + std::to_string(query.number) +
                     " has no code; the nearest line that has is " +
                     std::to_string(place.frame->line));
            }
            if (!keeps(*place.symbol))
                return;
            unplaced += place.symbol->address == 0;
            const ksymres_source source{place.frame, nullptr, KSYMRES_SOURCE_FOUND};
            writer.put_place(*place.symbol, place.size, &source);
        };
        try {
            search(lines(), query, query.kind, put);
        } catch (const Error &error) {
            if (error.code() != ENODATA)
                throw;
            throw Failure(exit_no_source, "'" + query.typed + "': " + error.what());
        }
        if (unplaced != 0) {
            writer.output.flush();
            warn("places with no address are in code that is not loaded, or that differs in the "
                 "debug file");
        }
    }

    // Only with debug files that are at hand, and with no word about those that are not.
    size_t count_inlined_copies(const Query &query) {
        size_t count = 0;
        try {
            const char *release = resolver_->kernel().release;
            const Lines quiet = line_options_.open(source_, release ? release : "", nullptr);
            quiet.forbid_downloads();
            search(quiet, query, Kind::inlined, [&](const ksymres_place &) { ++count; });
        } catch (const std::runtime_error &) {
            return 0;
        }
        return count;
    }

    bool has_symbol(const Query &query) const {
        bool found = false;
        resolver_->lookup(query.pattern().c_str(), [&](const ksymres_entry &) { found = true; });
        return found;
    }

    // Empty unless the query names a module that has no symbols.
    std::string missing_module(const Query &query) const {
        const std::string &module = query.module;
        if (module.empty() || module == "vmlinux" || module == "bpf" ||
            has_symbol({Kind::name, "", module, "*"}))
            return "";
        return source_.is_live() ? "; no module '" + module + "' is loaded"
                                 : "; the symbols have no module '" + module + "'";
    }

    std::string why_nothing(const Query &query) {
        const std::string pattern = query.pattern();
        if (query.kind == Kind::line || query.kind == Kind::in_file)
            return "no code comes from a file that matches '" + pattern + "'" +
                   (query.kind == Kind::line && words::consists_of(query.text, words::is_word)
                        ? "; a line is counted in its file, as in fs/read_write.c:493"
                        : "");
        if (query.kind == Kind::inlined)
            return "nothing called '" + pattern + "' was inlined" +
                   (has_symbol(query) ? "; it has a symbol, so leave out --inlined" : "");
        if (query.kind == Kind::offset && has_symbol(query))
            return "'" + pattern + "' " + (query.size ? "has another size, or " : "") +
                   "ends before offset " + hex(query.number);

        const std::string no_match = "no symbol matches '" + pattern + "'";
        if (const std::string advice = advise_on_no_name(query); !advice.empty())
            return no_match + "; " + advice;

        NearNames near(query.text);
        if (pattern.find_first_of("*?[") == std::string::npos && !query.text.empty()) {
            if (const size_t copies = count_inlined_copies(query))
                return "'" + pattern + "' exists only inlined, in " + std::to_string(copies) +
                       (copies == 1 ? " place" : " places") + "; see: ksymres lookup --inlined " +
                       pattern;
            resolver_->lookup(nullptr, [&](const ksymres_entry &entry) {
                near.consider(entry.name, entry.module);
            });
        }
        const std::string names = near.list();
        return no_match + missing_module(query) + (names.empty() ? "" : "; near it: " + names);
    }

    SourceOptions source_;
    LineOptions line_options_{.is_brief = true}; // since a search opens every module
    std::vector<std::string> operands_;
    std::vector<std::string> inlined_;
    std::vector<std::string> in_files_;
    bool wants_traceable_ = false;
    bool wants_lines_ = false;
    bool json_ = false;

    std::optional<Symbolizer> resolver_;
    std::optional<Lines> lines_;
    std::optional<TraceableFunctions> traceable_;
    size_t misses_ = 0;
    // Of the query in hand.
    size_t found_ = 0;
    size_t untraceable_ = 0;
};

const Registration<Lookup> lookup_command("lookup",
                                          "Finds the addresses of a name or a source line");

} // namespace
} // namespace ksr::tool
