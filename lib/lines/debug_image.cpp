// SPDX-License-Identifier: MIT
#include "lines/debug_image.hpp"

#include "base/cache.hpp"
#include "base/escape.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <sched.h>

namespace ksr {
namespace {

// A module's DWARF has to be in memory to be relocated. Up to this size its table, which is some
// thirty times smaller, is made at once.
constexpr size_t small_module = 16 << 20;

std::string index_name(const std::string &build_id) {
    return build_id + ".lines4";
}

size_t usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                           : std::thread::hardware_concurrency();
}

PagedBytes packed(LineTableBuilder &builder) {
    std::string bytes;
    builder.pack_into(bytes);
    bytes.shrink_to_fit();
    return PagedBytes(Bytes::from(std::move(bytes)));
}

} // namespace

DebugImage::DebugImage(std::string label, std::string build_id)
    : label_(std::move(label)), build_id_(std::move(build_id)) {}

std::unique_ptr<DebugImage> DebugImage::from_index(const std::string &build_id,
                                                   const std::string &label) {
    std::optional<PagedBytes> index =
        build_id.empty() ? std::nullopt : open_cached(index_name(build_id));
    if (!index)
        return nullptr;
    try {
        std::unique_ptr<DebugImage> image(new DebugImage(label, build_id));
        Symbols &symbols = *(image->symbols_ = std::make_unique<Symbols>(std::move(*index)));
        image->index_.emplace(FlatReader{symbols.bytes, symbols.map.packed_size()});
        image->is_saved_ = true;
        return image;
    } catch (const Error &) {
        return nullptr;
    }
}

std::unique_ptr<DebugImage> DebugImage::from_file(std::unique_ptr<DebugFile> file,
                                                  const Notices &notices,
                                                  const dwarf::Download &download,
                                                  bool needs_dwarf) {
    const std::string build_id = file->build_id();
    if (auto indexed = from_index(build_id, file->path()))
        return indexed;
    std::unique_ptr<DebugImage> image(new DebugImage(file->path(), build_id));
    image->notices_ = notices;
    image->has_symtab_ = file->has_symtab();
    try {
        if (file->has_dwarf())
            image->dwarf_ = file->open_dwarf(download);
    } catch (const Error &error) {
        if (needs_dwarf)
            throw;
        image->note_failure(error.what());
    }
    const bool is_module = file->is_module(), is_small = file->dwarf_size() <= small_module;
    image->file_ = std::move(file);
    if (is_module || !image->dwarf_)
        image->symbols();
    else
        image->layout_ = std::make_unique<Symbols>(image->file_->pack_layout());
    if (!image->dwarf_)
        return image;
    image->list_ranges(false);
    if (is_module && is_small)
        image->read_all_units({});
    return image;
}

bool DebugImage::reads(const std::string &path) const {
    return path == label_ || path.ends_with('/' + index_name(build_id_));
}

const SymbolMap &DebugImage::symbols() {
    if (!symbols_)
        symbols_ = std::make_unique<Symbols>(file_->pack_symbols());
    file_.reset();
    return symbols_->map;
}

// Good for this address alone. Picking out its symbols takes a tenth of the time that all take.
const SymbolMap &DebugImage::symbols_at(uint64_t address) {
    constexpr size_t most_picked = 8;
    if (!symbols_ && symbols_before_.size() < most_picked && !symbols_before_.contains(address))
        symbols_before_.emplace(address,
                                std::make_unique<Symbols>(file_->pack_symbols_before(address)));
    const auto picked = symbols_before_.find(address);
    return picked != symbols_before_.end() && picked->second->map.symbol_at(address)
               ? picked->second->map
               : symbols();
}

const char *DebugImage::name_at(uint64_t address) {
    const SymbolMap &map = symbols_at(address);
    const SymbolMap::Symbol *symbol = map.symbol_at(address);
    return symbol ? map.name_of(*symbol) : nullptr;
}

void DebugImage::list_ranges(bool is_thorough) {
    std::vector<dwarf::UnitRange> listed;
    has_all_ranges_ = is_thorough;
    try {
        listed = dwarf_->list_ranges(is_thorough);
    } catch (const FileChanged &) {
        throw;
    } catch (const Error &error) {
        has_all_ranges_ = true;
        return note_failure(error.what());
    }
    std::ranges::stable_sort(listed, {}, [](const auto &each) { return each.range.start; });
    std::map<uint64_t, std::vector<dwarf::AddressRange>> by_unit;
    ranges_.clear();
    for (auto [range, unit] : listed) {
        // Code that the linker discarded is left at or near address zero.
        const bool is_code = layout().is_code(range.start);
        range.start = std::max(range.start, ranges_.empty() ? 0 : ranges_.back().range.end);
        if (is_code && range.start < range.end) {
            ranges_.push_back({range, unit});
            by_unit[unit].push_back(range);
        }
    }
    units_.clear();
    for (auto &[offset, ranges] : by_unit)
        units_.push_back({offset, std::move(ranges)});
    if (units_.empty() && !is_thorough)
        list_ranges(true);
    else if (units_.empty() && layout().has_code())
        note_failure(label_ + ": its DWARF describes no code");
}

void DebugImage::note_failure(const std::string &reason) {
    if (!reason.empty() && !std::exchange(has_failed_, true))
        notices_.warn("source lines are missing: " + printable(reason));
}

std::string DebugImage::read_unit(const CodeUnit &unit, const SymbolMap &symbols,
                                  LineTableBuilder &table) try {
    dwarf_->read_unit(unit.offset, unit.ranges, symbols, table);
    return "";
} catch (const FileChanged &) {
    throw;
} catch (const Error &error) {
    return error.what();
}

void DebugImage::find(std::span<const uint64_t> addresses, const ksymres_frame **frames) {
    if (index_)
        return index_->find(addresses, frames);
    for (const uint64_t address : addresses)
        *frames++ = find_in_unit(address);
}

const ksymres_frame *DebugImage::find_in_unit(uint64_t address) {
    const auto holder = std::partition_point(ranges_.begin(), ranges_.end(),
                                             [&](const auto &r) { return r.range.end <= address; });
    if (holder == ranges_.end() || address < holder->range.start) {
        if (has_all_ranges_)
            return nullptr;
        list_ranges(true);
        return find_in_unit(address);
    }
    // A trace has few frames in any unit, and one address costs far less than the whole of it.
    constexpr size_t most_single_addresses = 3;
    UnitTables &tables = unit_tables_[holder->unit];
    const ksymres_frame *frame = nullptr;
    if (const auto known = tables.single.find(address); known != tables.single.end()) {
        known->second->lines.find({&address, 1}, &frame);
        return frame;
    }
    Table *table = tables.whole.get();
    if (const CodeUnit &unit =
            *std::ranges::lower_bound(units_, holder->unit, {}, &CodeUnit::offset);
        !table && tables.single.size() < most_single_addresses)
        table =
            tables.single.emplace(address, read_address(unit.offset, address)).first->second.get();
    else if (!table)
        table = (tables.whole = read_table(unit, symbols())).get();
    table->lines.find({&address, 1}, &frame);
    return frame;
}

std::unique_ptr<DebugImage::Table> DebugImage::read_address(uint64_t unit, uint64_t address) {
    const CodeUnit part{unit, {{address, address + 1}}};
    std::unique_ptr<Table> table = read_table(part, layout());
    const ksymres_frame *frame = nullptr;
    table->lines.find({&address, 1}, &frame);
    // Only code that DWARF gives no name needs the symbols.
    return frame && !frame->function && !symbols_ ? read_table(part, symbols_at(address))
                                                  : std::move(table);
}

std::unique_ptr<DebugImage::Table> DebugImage::read_table(const CodeUnit &unit,
                                                          const SymbolMap &symbols) {
    LineTableBuilder builder;
    note_failure(read_unit(unit, symbols, builder));
    return std::make_unique<Table>(packed(builder));
}

void DebugImage::read_all_units(const Notices &progress) {
    if (!has_all_ranges_)
        list_ranges(true);
    const SymbolMap &map = symbols();
    const std::string task = "indexing " + label_;
    std::atomic<size_t> next = 0;
    std::vector<std::string> failures(units_.size());
    const auto work = [&](bool reports) {
        LineTableBuilder builder;
        for (size_t done = 0, unit = 0; (unit = next++) < units_.size(); ++done) {
            if (reports && done % 16 == 15)
                progress.progress(task, unit, units_.size());
            failures[unit] = read_unit(units_[unit], map, builder);
        }
        return builder;
    };

    progress.progress(task, 0, units_.size());
    if (dwarf_)
        dwarf_->prepare_for_threads();
    // With no launch policy, work that gets no thread is run by get().
    constexpr size_t units_per_thread = 16;
    std::vector<std::future<LineTableBuilder>> others;
    for (size_t core = 1; core < std::min(usable_cores(), units_.size() / units_per_thread); ++core)
        others.push_back(std::async(work, false));
    LineTableBuilder all = work(true);
    for (auto &other : others)
        all.absorb(other.get());
    progress.progress(task, units_.size(), units_.size());
    for (const std::string &reason : failures)
        note_failure(reason);

    all_lines_ = packed(all);
    index_.emplace(FlatReader{all_lines_});
    dwarf_.reset();
}

LineTable &DebugImage::build_index() {
    if (!index_)
        read_all_units(units_.empty() ? Notices() : notices_);
    PagedBytes &bytes = symbols_->bytes;
    // A damaged or stripped copy must not stand in for the good files with its build ID.
    if (!std::exchange(is_saved_, true) && !build_id_.empty() && !has_failed_ && has_symtab_ &&
        !units_.empty())
        store_cached(
            index_name(build_id_),
            std::string(bytes.view(0, bytes.size())).append(all_lines_.view(0, all_lines_.size())));
    bytes.load_all();
    return *index_;
}

} // namespace ksr
