// SPDX-License-Identifier: MIT
#include "lines/line_table_builder.hpp"

#include <algorithm>

namespace ksr {
namespace {

void put_number(std::string &bytes, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        bytes.push_back(static_cast<char>(number | 0x80));
    bytes.push_back(static_cast<char>(number));
}

// Writes the blocks that line_table.hpp describes. Rows come in rising order.
class BlockPacker {
public:
    BlockPacker(std::span<const LineTable::Scope> scopes, size_t file_count)
        : scopes_(scopes), file_bits_(LineTable::file_bits(file_count)),
          numbers_(scopes.size(), unseen) {}

    void add(uint64_t start, uint64_t end, const LineTable::Row &row) {
        if (start != end_ || rows_.size() == LineTable::rows_per_block)
            end_block();
        if (rows_.empty())
            starts_.push_back({start, blocks_.size()});
        put_number(sizes_, end - start);
        rows_.push_back({number_of(row.scope, row.file, row.line), row.file, row.line});
        end_ = end;
    }

    void finish() {
        end_block();
        for (size_t i = 0; i < starts_.size(); i += LineTable::blocks_per_group)
            groups_.push_back(starts_[i].address);
        starts_.push_back({end_, blocks_.size()});
    }

    const std::vector<uint64_t> &groups() const { return groups_; }
    const std::vector<LineTable::BlockStart> &starts() const { return starts_; }
    const std::string &blocks() const { return blocks_; }

private:
    static constexpr uint32_t unseen = UINT32_MAX;
    struct Home {
        uint32_t scope;
        uint32_t file;
        uint32_t line;
    };

    uint64_t position(const Home &home, uint32_t file, uint32_t line) const {
        const int64_t step = static_cast<int32_t>(line - home.line);
        const uint64_t zigzag = step < 0 ? -2 * step - 1 : 2 * step;
        return file == home.file ? 2 * zigzag : 2 * (zigzag << file_bits_ | file) + 1;
    }

    // Adds the scope to the block if it is new there, with this position as its home.
    uint32_t number_of(uint32_t index, uint32_t file, uint32_t line) {
        uint32_t &number = numbers_[index];
        if (index == 0 || (number != 0 && number != unseen))
            return index == 0 ? 0 : number;
        const LineTable::Scope &scope = scopes_[index];
        const uint32_t caller = number_of(scope.caller, scope.call_file, scope.call_line);
        const bool starts_here = std::exchange(number, homes_.size()) == unseen;
        homes_.push_back({index, file, line});
        put_number(packed_scopes_, scope.function);
        put_number(packed_scopes_, (caller ? 2 * (number - caller) : 0) + starts_here);
        put_number(packed_scopes_, file);
        put_number(packed_scopes_, line);
        put_number(packed_scopes_,
                   caller ? position(homes_[caller], scope.call_file, scope.call_line) : 0);
        return number;
    }

    void end_block() {
        if (rows_.empty())
            return;
        put_number(blocks_, rows_.size());
        blocks_ += sizes_;
        put_number(blocks_, homes_.size() - 1);
        put_number(blocks_, packed_scopes_.size());
        blocks_ += packed_scopes_;
        for (const LineTable::Row &row : rows_) {
            put_number(blocks_, row.scope);
            put_number(blocks_, position(homes_[row.scope], row.file, row.line));
        }
        for (const Home &home : homes_)
            numbers_[home.scope] = 0;
        homes_.resize(1);
        rows_.clear();
        sizes_.clear();
        packed_scopes_.clear();
    }

    std::span<const LineTable::Scope> scopes_;
    unsigned file_bits_;
    std::vector<uint32_t> numbers_; // of each scope in this block; zero if it was in an earlier one
    std::vector<uint64_t> groups_;
    std::vector<LineTable::BlockStart> starts_;
    std::string blocks_;
    uint64_t end_ = 0;

    // Of the block that is open.
    std::vector<Home> homes_{1};
    std::vector<LineTable::Row> rows_;
    std::string sizes_;
    std::string packed_scopes_;
};

} // namespace

uint32_t LineTableBuilder::add_string(std::string_view text) {
    if (text.empty())
        return 0;
    if (const auto known = string_offsets_.find(text); known != string_offsets_.end())
        return known->second;
    return string_offsets_.emplace(text, append_string(strings_, text)).first->second;
}

uint32_t LineTableBuilder::add_file(std::string_view path, size_t relative_offset) {
    const uint32_t start = add_string(path);
    if (start == 0)
        return 0;
    const auto [entry, is_new] =
        file_numbers_.try_emplace(uint64_t{start} << 32 | relative_offset, files_.size());
    if (is_new)
        files_.push_back({start, static_cast<uint32_t>(start + relative_offset)});
    return entry->second;
}

uint32_t LineTableBuilder::add_scope(const LineTable::Scope &scope) {
    scopes_.push_back(scope);
    return scopes_.size() - 1;
}

void LineTableBuilder::add_row(uint64_t address, const LineTable::Row &row) {
    const bool in_run = rows_.size() > (runs_.empty() ? 0 : runs_.back().last);
    if (in_run && rows_.back() == row)
        return;
    addresses_.push_back(address);
    rows_.push_back(row);
}

void LineTableBuilder::end_run(uint64_t end) {
    const size_t first = runs_.empty() ? 0 : runs_.back().last;
    if (first < rows_.size())
        runs_.push_back({first, rows_.size(), end});
}

void LineTableBuilder::absorb(const LineTableBuilder &other) {
    std::vector<uint32_t> files;
    files.reserve(other.files_.size());
    for (const LineTable::File &file : other.files_)
        files.push_back(add_file(&other.strings_[file.path], file.relative_path - file.path));

    const uint32_t scope_base = scopes_.size() - 1;
    const auto moved = [&](uint32_t scope) { return scope ? scope_base + scope : 0; };
    for (const LineTable::Scope &scope : std::span(other.scopes_).subspan(1))
        scopes_.push_back({add_string(&other.strings_[scope.function]), moved(scope.caller),
                           files[scope.call_file], scope.call_line});

    for (const Run &run : other.runs_)
        runs_.push_back({rows_.size() + run.first, rows_.size() + run.last, run.end});
    addresses_.insert(addresses_.end(), other.addresses_.begin(), other.addresses_.end());
    for (const LineTable::Row &row : other.rows_)
        rows_.push_back({moved(row.scope), files[row.file], row.line});
}

void LineTableBuilder::pack_into(std::string &bytes) {
    std::sort(runs_.begin(), runs_.end(), [&](const Run &a, const Run &b) {
        return addresses_[a.first] < addresses_[b.first];
    });
    BlockPacker packer(scopes_, files_.size());
    for (const Run &run : runs_)
        for (size_t i = run.first; i < run.last; ++i)
            packer.add(addresses_[i], i + 1 < run.last ? addresses_[i + 1] : run.end, rows_[i]);
    packer.finish();
    append_flat(bytes, packer.groups());
    append_flat(bytes, packer.starts());
    append_flat(bytes, files_);
    append_flat(bytes, strings_);
    append_flat(bytes, packer.blocks());
}

} // namespace ksr
