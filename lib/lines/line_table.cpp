// SPDX-License-Identifier: MIT
#include "lines/line_table.hpp"

#include "base/binary_cursor.hpp"
#include "base/little_endian.hpp"

#include <algorithm>
#include <fnmatch.h>

namespace ksr {
namespace {

constexpr const char *what_is_read = "a line index";
constexpr size_t search_group = 16;
constexpr size_t cache_line = 64;
constexpr size_t numbers_per_scope = 5;
constexpr size_t numbers_per_row = 2;

using BlockScope = LineTable::Block::Scope;

[[gnu::always_inline]] inline void prefetch(std::span<const std::byte> bytes) {
    for (size_t at = 0; at < bytes.size(); at += cache_line)
        __builtin_prefetch(&bytes[at]);
}

// A number ends at a byte whose top bit is clear. This counts those in eight bytes at a time.
[[gnu::always_inline]] inline BinaryCursor after_numbers(BinaryCursor cursor, uint64_t count) {
    constexpr uint64_t ones = 0x0101010101010101;
    for (; count != 0 && cursor.left() >= 8; cursor.skip(8)) {
        // Each byte of this holds how many have ended up to there.
        const uint64_t ended = (~load_le<uint64_t>(cursor.position()) >> 7 & ones) * ones;
        if (ended >> 56 >= count) {
            cursor.skip(std::countr_zero((ended + (0x80 - count) * ones) & 0x80 * ones) / 8 + 1);
            return cursor;
        }
        count -= ended >> 56;
    }
    for (; count != 0; --count)
        cursor.uleb();
    return cursor;
}

// All but the position of its call, which comes next.
[[gnu::always_inline]] inline void read_scope(BinaryCursor &cursor, size_t number,
                                              BlockScope &scope) {
    scope.function = cursor.uleb();
    const uint64_t link = cursor.uleb();
    scope.starts_here = link & 1;
    scope.caller = link / 2 == 0 || link / 2 > number ? 0 : number - link / 2;
    scope.home_file = cursor.uleb();
    scope.home_line = cursor.uleb();
}

[[gnu::always_inline]] inline void decode_position(uint64_t code, const BlockScope &scope,
                                                   unsigned file_bits, uint32_t &file,
                                                   uint32_t &line) {
    const uint64_t step = code >> (code & 1 ? file_bits + 1 : 1);
    line = scope.home_line + static_cast<uint32_t>(step >> 1 ^ -(step & 1));
    file = code & 1 ? code >> 1 & ((1U << file_bits) - 1) : scope.home_file;
}

struct RowPlace {
    size_t index;
    uint64_t start;
};

std::optional<RowPlace> row_in(std::string_view block, uint64_t start, uint64_t address) {
    BinaryCursor sizes(block, what_is_read);
    const size_t count = address < start ? 0 : sizes.uleb();
    for (size_t index = 0; index < count; ++index) {
        const uint64_t end = start + sizes.uleb();
        if (end > address)
            return RowPlace{index, start};
        start = end;
    }
    return std::nullopt;
}

// The last item that starts at or before the address, given that the first does. It has no branch
// to mispredict.
template <class Item, class Start>
size_t last_at_or_before(std::span<const Item> items, uint64_t address, Start start) {
    size_t found = 0;
    for (size_t left = items.size(); left > 1; left -= left / 2)
        found += left / 2 & -size_t{std::invoke(start, items[found + left / 2]) <= address};
    return found;
}

} // namespace

LineTable::LineTable(FlatReader reader)
    : groups_(reader), starts_(reader), files_(reader), strings_(reader), blocks_(reader) {}

std::string_view LineTable::packed_block(std::span<const BlockStart> bounds) const {
    const std::span<const char> bytes =
        blocks_.slice(bounds[0].offset, bounds[1].offset - bounds[0].offset);
    return {bytes.data(), bytes.size()};
}

void LineTable::unpack(size_t index, Block &block) const {
    const unsigned bits = file_bits(files_.size());
    BinaryCursor cursor(packed_block(starts_.slice(index, 2)), what_is_read);
    block.row_count = std::min<uint64_t>(cursor.uleb(), rows_per_block);
    uint64_t address = block.addresses[0] = starts_[index].address;
    for (size_t i = 1; i <= block.row_count; ++i)
        block.addresses[i] = address += cursor.uleb();

    const size_t scope_count = 1 + std::min<uint64_t>(cursor.uleb(), cursor.left());
    cursor.uleb(); // their bytes
    block.scopes.resize(scope_count);
    Block::Scope *const scopes = block.scopes.data();
    for (size_t i = 1; i < scope_count; ++i) {
        Block::Scope &scope = scopes[i];
        read_scope(cursor, i, scope);
        decode_position(cursor.uleb(), scopes[scope.caller], bits, scope.call_file,
                        scope.call_line);
    }
    for (Row &row : std::span(block.rows).first(block.row_count)) {
        row.scope = std::min<uint64_t>(cursor.uleb(), scope_count - 1);
        decode_position(cursor.uleb(), scopes[row.scope], bits, row.file, row.line);
    }
}

std::vector<uint32_t> LineTable::strings_matching(const std::string &glob) const {
    const std::string_view prefix = std::string_view(glob).substr(0, glob.find_first_of("*?[\\"));
    const std::span<const char> all = strings_.all();
    std::vector<uint32_t> offsets;
    for (BinaryCursor cursor({all.data(), all.size()}, what_is_read); cursor.left() != 0;) {
        const char *start = cursor.position();
        if (cursor.text().starts_with(prefix) && fnmatch(glob.c_str(), start, 0) == 0)
            offsets.push_back(start - all.data());
    }
    return offsets;
}

const ksymres_frame *LineTable::make_frames(std::string_view block, size_t row) {
    BinaryCursor scopes(block, what_is_read);
    const uint64_t row_count = scopes.uleb();
    scopes = after_numbers(scopes, row_count);
    const uint64_t scope_count = scopes.uleb();
    BinaryCursor cursor = scopes;
    scopes = cursor.take(cursor.uleb());
    cursor = after_numbers(cursor, numbers_per_row * row);
    uint64_t number = std::min(cursor.uleb(), scope_count);

    const ksymres_frame *innermost = nullptr;
    for (const ksymres_frame **link = &innermost;;) {
        const uint64_t position = cursor.uleb();
        Block::Scope scope{};
        if (number != 0) {
            cursor = after_numbers(scopes, numbers_per_scope * (number - 1));
            read_scope(cursor, number, scope);
        }
        uint32_t file_number = 0, line = 0;
        decode_position(position, scope, file_bits(files_.size()), file_number, line);
        // The first instruction of a .cold part can have no line, and yet be in an inlined call.
        if (!innermost && !file_number && !scope.caller)
            return nullptr;
        FileName &file = recent_files_[file_number % recent_files_.size()];
        if (file.number != file_number) {
            const File &offsets = files_[file_number];
            const char *path = text(offsets.path);
            file = {file_number, path ? path + (offsets.relative_path - offsets.path) : nullptr,
                    path};
        }
        ksymres_frame &frame = frames_.emplace_back();
        frame = {nullptr, text(scope.function), file.relative, file.path, line};
        // The caller is about to read them.
        __builtin_prefetch(frame.function);
        __builtin_prefetch(frame.path);
        __builtin_prefetch(frame.file);
        *std::exchange(link, &frame.caller) = &frame;
        if ((number = scope.caller) == 0)
            return innermost;
    }
}

// Each step in a large table misses the processor's cache. A group that takes its steps together
// waits for memory together.
void LineTable::search(std::span<const uint64_t> addresses, const ksymres_frame **frames) {
    struct Step {
        uint64_t address;
        std::span<const BlockStart> group; // and the start of the next
        uint64_t block_start;
        std::string_view block;
        std::optional<RowPlace> row;
    };
    std::array<Step, search_group> all_steps;
    const std::span steps = std::span(all_steps).first(addresses.size());
    const std::span<const uint64_t> groups = groups_.all();
    for (size_t i = 0; i < steps.size(); ++i) {
        const size_t first =
            last_at_or_before(groups, addresses[i], std::identity()) * blocks_per_group;
        steps[i] = {addresses[i],
                    starts_.slice(first, std::min(blocks_per_group, block_count() - first) + 1)};
        prefetch(std::as_bytes(steps[i].group));
    }
    for (Step &step : steps) {
        const size_t index = last_at_or_before(step.group.first(step.group.size() - 1),
                                               step.address, &BlockStart::address);
        step.block_start = step.group[index].address;
        step.block = packed_block(step.group.subspan(index));
        prefetch(std::as_bytes(std::span(step.block)));
    }
    for (Step &step : steps)
        if ((step.row = row_in(step.block, step.block_start, step.address)))
            by_row_.prefetch(step.row->start);
    for (const Step &step : steps) {
        const ksymres_frame *frame = step.row ? by_row_.find(step.row->start) : nullptr;
        if (step.row && !frame && (frame = make_frames(step.block, step.row->index)))
            by_row_.add({step.row->start, frame});
        *frames++ = frame;
    }
}

void LineTable::find(std::span<const uint64_t> addresses, const ksymres_frame **frames) {
    std::fill_n(frames, addresses.size(), nullptr);
    if (groups_.empty() || starts_.size() < 2)
        return;
    constexpr size_t recent_count = 1 << 18, large = 1024, lookahead = 8;
    if (recent_.empty() && searches_ >= 2 * by_row_.size() + large && block_count() >= large)
        recent_ = ready_array<FrameAt>(recent_count);
    if (recent_.empty()) {
        searches_ += addresses.size();
        for (size_t i = 0; i < addresses.size(); i += search_group)
            search(addresses.subspan(i, std::min(search_group, addresses.size() - i)), frames + i);
        return;
    }

    const auto recent = [&](uint64_t address) { return &recent_[slot_of(address, recent_count)]; };
    std::array<uint64_t, search_group> missed{};
    std::array<size_t, search_group> owners{};
    std::array<const ksymres_frame *, search_group> found{};
    for (size_t i = 0; i < addresses.size();) {
        size_t count = 0;
        for (; i < addresses.size() && count < search_group; ++i) {
            __builtin_prefetch(recent(addresses[std::min(i + lookahead, addresses.size() - 1)]));
            const FrameAt *known = recent(addresses[i]);
            if (known->frame && known->address == addresses[i]) {
                frames[i] = known->frame;
            } else {
                missed[count] = addresses[i];
                owners[count++] = i;
            }
        }
        search(std::span(missed).first(count), found.data());
        for (size_t k = 0; k < count; ++k) {
            frames[owners[k]] = found[k];
            *recent(missed[k]) = {missed[k], found[k]};
        }
    }
}

} // namespace ksr
