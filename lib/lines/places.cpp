// SPDX-License-Identifier: MIT
//
// Lines::search(): from the runs of a debug file to where that code is loaded.
#include "core/module_name.hpp"
#include "lines/line_resolver.hpp"
#include "lines/line_search.hpp"
#include "lines/lines.hpp"

#include <fnmatch.h>
#include <set>

namespace ksr {
namespace {

// The core kernel or one module, and what was found in it.
struct Part {
    std::string module; // empty for the core
    std::string build_id;
    bool is_loaded = false;
    DebugImage *image = nullptr;
    std::vector<CodeRun> runs;

    const char *module_or_null() const { return module.empty() ? nullptr : module.c_str(); }
};

struct Place {
    ksymres_symbol symbol;
    const ksymres_frame *frame;
    uint64_t size;
};

std::vector<Part> choose_parts(const Symbolizer *resolver, const Finder &finder,
                               const char *pattern) {
    std::string glob = pattern ? pattern : "*";
    if (glob.find('[') == glob.npos)
        glob = kernel_spelling(glob);
    std::vector<Part> parts;
    const auto offer = [&](const std::string &module, const char *build_id, bool is_loaded) {
        if (fnmatch(glob.c_str(), module.empty() ? "vmlinux" : module.c_str(), 0) == 0 &&
            std::ranges::count(parts, module, &Part::module) == 0)
            parts.push_back({module, build_id ? build_id : "", is_loaded});
    };
    offer("", resolver ? resolver->kernel().build_id : nullptr, resolver);
    if (resolver)
        for (const Module &module : resolver->modules())
            offer(module.name, module.build_id.c_str(), true);
    for (const std::string &module : finder.given_modules())
        offer(module, nullptr, false);
    if (glob != "vmlinux" && glob.find_first_of("*?[") == glob.npos)
        offer(glob, nullptr, false);
    return parts;
}

void find_runs(std::vector<Part> &parts, const ksymres_query &query, uint32_t line) {
    uint32_t nearest = 0;
    for (Part &part : parts) {
        const LineTable &table = part.image->build_index();
        if (query.type == KSYMRES_QUERY_INLINED) {
            part.runs = runs_of_inlined(table, query.text);
        } else if (query.type == KSYMRES_QUERY_FUNCTIONS) {
            part.runs = runs_of_functions(table, part.image->symbols(), query.text);
        } else {
            LineRuns found = runs_of_line(table, query.text, line);
            part.runs = std::move(found.runs);
            nearest = is_nearer(found.nearest, nearest, line) ? found.nearest : nearest;
        }
    }
    if (nearest != 0 && nearest != line)
        find_runs(parts, query, nearest);
}

std::vector<ksymres_symbol> locate(const Symbolizer &resolver,
                                   const std::vector<uint64_t> &addresses) {
    std::vector<ksymres_symbol> symbols;
    if (!addresses.empty())
        resolver.resolve(addresses, symbols, KSYMRES_RESOLVE_LOCATE);
    return symbols;
}

// The core kernel of the same build needs no look at its table. Empty for anything else.
std::vector<uint64_t> slid_addresses(const Symbolizer &resolver, const Part &part) {
    const SymbolMap &symbols = part.image->symbols();
    const ksymres_kernel *kernel = &resolver.kernel();
    const auto text_start = symbols.from_core_offset({.region = KSYMRES_REGION_TEXT});
    if (!part.module.empty() || part.build_id.empty() || !text_start || !kernel->text_start)
        return {};
    std::vector<uint64_t> addresses;
    for (const CodeRun &run : part.runs)
        if (const SymbolMap::Symbol *function = symbols.symbol_at(run.address))
            addresses.push_back(function->address - *text_start + kernel->text_start);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    return addresses;
}

std::vector<uint64_t> addresses_of_namesakes(const Symbolizer &resolver, const Part &part) {
    const SymbolMap &symbols = part.image->symbols();
    std::set<std::string> names;
    for (const CodeRun &run : part.runs)
        if (const SymbolMap::Symbol *function = symbols.symbol_at(run.address))
            names.insert((part.module.empty() ? "vmlinux" : part.module) + ':' +
                         symbols.name_of(*function));
    std::vector<const char *> patterns;
    patterns.reserve(names.size());
    for (const std::string &name : names)
        patterns.push_back(name.c_str());
    std::vector<uint64_t> addresses;
    resolver.lookup_batch(patterns, [&](size_t, const ksymres_entry &entry) {
        addresses.push_back(entry.address);
        return 0;
    });
    return addresses;
}

// Where the functions of the runs are loaded, by their addresses in the file. A function counts
// only if the way back, from its address to the file, leads to it alone. That tells namesakes
// apart, and leaves out what differs in another build.
std::unordered_map<uint64_t, uint64_t> find_loaded(const Symbolizer &resolver, const Part &part) {
    const SymbolMap &symbols = part.image->symbols();
    std::vector<uint64_t> addresses = slid_addresses(resolver, part);
    if (addresses.empty())
        addresses = addresses_of_namesakes(resolver, part);
    std::unordered_map<uint64_t, uint64_t> loaded;
    SymbolMap::Matches matches;
    for (const ksymres_symbol &symbol : locate(resolver, addresses)) {
        if (!symbol.name || symbol.offset != 0 || (symbol.flags & KSYMRES_SYMBOL_FREED))
            continue;
        symbols.match(symbol, matches);
        if (matches.starts.size() == 1)
            loaded.emplace(matches.starts[0], symbol.address);
    }
    return loaded;
}

const ksymres_frame *frame_of(DebugImage &image, const CodeRun &run) {
    const ksymres_frame *frame = nullptr;
    image.find({&run.address, 1}, &frame);
    size_t count = 0;
    for (const ksymres_frame *each = frame; each; each = each->caller)
        ++count;
    for (; count > size_t{run.depth} + 1; --count)
        frame = frame->caller;
    return frame;
}

void add_places(const Symbolizer *resolver, const Part &part, std::vector<Place> &places) {
    const SymbolMap &symbols = part.image->symbols();
    const auto loaded = resolver && part.is_loaded && !part.runs.empty()
                            ? find_loaded(*resolver, part)
                            : std::unordered_map<uint64_t, uint64_t>();
    std::vector<uint64_t> addresses;
    std::vector<size_t> owners;
    for (const CodeRun &run : part.runs) {
        const SymbolMap::Symbol *function = symbols.symbol_at(run.address);
        const ksymres_frame *frame = frame_of(*part.image, run);
        if (!function || !frame)
            continue;
        const uint64_t offset = run.address - function->address;
        if (const auto start = loaded.find(function->address); start != loaded.end()) {
            addresses.push_back(start->second + offset);
            owners.push_back(places.size());
        }
        const char *name = symbols.name_of(*function);
        places.push_back({{.offset = offset,
                           .size = function->extent,
                           .name = name,
                           .module = part.module_or_null(),
                           .name_length = static_cast<uint32_t>(std::strlen(name)),
                           .status = static_cast<uint8_t>(
                               part.module.empty() ? KSYMRES_STATUS_CORE : KSYMRES_STATUS_MODULE)},
                          frame,
                          run.size});
    }
    if (!resolver)
        return;
    const std::vector<ksymres_symbol> named = locate(*resolver, addresses);
    for (size_t i = 0; i < named.size(); ++i)
        if (ksymres_symbol &symbol = places[owners[i]].symbol;
            named[i].name && named[i].offset == symbol.offset)
            symbol = named[i];
}

} // namespace

int Lines::search(const Symbolizer *symbolizer, const ksymres_query &query,
                  const PlaceVisitor &visit) const {
    std::unique_lock lock(*mutex_);
    LineResolver &images = *resolver_;
    if (symbolizer && !images.finder().evidence.symbols)
        images.finder().evidence.add(*symbolizer);
    std::vector<Part> parts;
    std::vector<Place> places;
    images.retrying([&] {
        parts = choose_parts(symbolizer, images.finder(), query.module);
        for (Part &part : parts)
            part.image = images.image_for(part.module_or_null(), part.build_id.c_str());
        images.report_missing();
        if (std::erase_if(parts, [](const Part &part) { return !part.image; }) && parts.empty())
            throw Error(ENODATA, "there is no debug file to search");
        find_runs(parts, query, query.line);
        places.clear();
        for (const Part &part : parts)
            add_places(symbolizer, part, places);
    });
    lock.unlock();

    for (const Place &found : places) {
        const ksymres_place place{&found.symbol, found.frame, found.size};
        if (const int stop = visit(place))
            return stop;
    }
    return 0;
}

} // namespace ksr
