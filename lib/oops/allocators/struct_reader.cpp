// SPDX-License-Identifier: MIT
#include "oops/allocators/struct_reader.hpp"

#include "base/byte_order.hpp"
#include "core/answer.hpp"
#include "oops/allocators/exports.hpp"

#include <array>

namespace ksr {
namespace {

// No list is longer than that of all tasks, which PID_MAX_LIMIT bounds.
constexpr size_t longest_list = 4 << 20;

template <class Map, class Find>
auto remembered(Map &map, const std::string &key, Find find) {
    const auto known = map.find(key);
    return known != map.end() ? known->second : map[key] = find();
}

template <class T>
T required(std::optional<T> value) {
    if (!value)
        throw Unreadable();
    return *value;
}

} // namespace

uint64_t StructReader::address_of(const std::string &symbol) {
    return remembered(addresses_, symbol, [&]() -> uint64_t {
        if (const uint64_t address = memory_->address_of(symbol);
            address != 0 || has_data_symbols())
            return address;
        if (const auto address = info_.symbol(symbol))
            return *address;
        if (!exports_)
            exports_ = read_exports(*memory_, target_.byte_order);
        const auto exported = exports_->find(symbol);
        return exported != exports_->end() ? exported->second : 0;
    });
}

bool StructReader::has_data_symbols() {
    if (!has_data_symbols_)
        has_data_symbols_ = memory_->address_of("init_uts_ns") != 0;
    return *has_data_symbols_;
}

std::optional<Field> StructReader::find_field(const std::string &type, const std::string &member) {
    return remembered(fields_, type + '.' + member, [&] {
        const auto found = types_.member(type, member);
        return found ? std::optional(Field{found->offset, found->size}) : std::nullopt;
    });
}

std::optional<uint64_t> StructReader::find_constant(const std::string &name) {
    return remembered(constants_, name, [&] { return types_.enum_value(name); });
}

uint64_t StructReader::require(const std::string &symbol) {
    const uint64_t address = address_of(symbol);
    if (address == 0)
        throw Unreadable();
    return address;
}

Field StructReader::field(const std::string &type, const std::string &member) {
    return required(find_field(type, member));
}

uint64_t StructReader::size_of(const std::string &type) {
    const uint64_t size = required(remembered(sizes_, type, [&] { return types_.size_of(type); }));
    if (size == 0)
        throw Unreadable();
    return size;
}

uint64_t StructReader::page_size() const {
    if (target_.architecture == Architecture::x86)
        return ksr::page_size;
    const uint64_t size = required(info_number("PAGESIZE"));
    if (!std::has_single_bit(size))
        throw Unreadable();
    return size;
}

uint64_t StructReader::read(uint64_t object, Field field) {
    std::array<char, 8> bytes{};
    if (field.size > bytes.size())
        throw Unreadable();
    const size_t start = target_.byte_order == std::endian::big ? bytes.size() - field.size : 0;
    if (!memory_->read(object + field.offset, bytes.data() + start, field.size))
        throw Unreadable();
    return load_in_order<uint64_t>(bytes.data(), target_.byte_order);
}

std::vector<uint64_t> StructReader::words(uint64_t address, size_t count) {
    const std::string bytes = required(memory_->read_bytes(address, count * word_size()));
    std::vector<uint64_t> values(count);
    for (size_t i = 0; i < count; ++i)
        values[i] = load_word(bytes.data() + i * word_size(), target_);
    return values;
}

std::string StructReader::text(uint64_t address, size_t longest) {
    // The page after its end need not be there.
    std::string text;
    while (text.size() < longest && text.find('\0') == text.npos) {
        const uint64_t next = address + text.size();
        text += required(memory_->read_bytes(
            next, std::min<uint64_t>(longest - text.size(), page_of(next).end() - next)));
    }
    return text.substr(0, text.find('\0'));
}

// An entry that does not point back has been removed, and what it points to may be anything.
void StructReader::visit_list(uint64_t head, Field link, const Visitor &visit) {
    uint64_t before = head, node = word(head);
    for (size_t count = 0; node != head && count < longest_list; ++count) {
        const std::vector<uint64_t> neighbours = words(node, 2);
        if (neighbours[1] != before)
            throw Unreadable();
        visit(node - link.offset);
        before = node;
        node = neighbours[0];
    }
}

void StructReader::visit_table(uint64_t table, size_t buckets, Field link, const Visitor &visit) {
    const std::vector<uint64_t> firsts = words(table, buckets);
    for (size_t i = 0; i < buckets; ++i) {
        uint64_t before = table + i * word_size(), node = firsts[i];
        for (size_t count = 0; node != 0 && count < longest_list; ++count) {
            const std::vector<uint64_t> neighbours = words(node, 2);
            if (neighbours[1] != before)
                break;
            visit(node - link.offset);
            before = node;
            node = neighbours[0];
        }
    }
}

const std::vector<StructReader::Cpu> &StructReader::cpus() {
    if (!cpus_.empty())
        return cpus_;
    constexpr uint32_t most_cpus = 16384;
    const unsigned bits = word_size() * 8;
    const uint32_t count = std::min(int_variable("nr_cpu_ids"), most_cpus);
    const auto offsets = words(require("__per_cpu_offset"), count);
    const auto possible = words(require("__cpu_possible_mask"), (count + bits - 1) / bits);
    for (unsigned cpu = 0; cpu < count; ++cpu)
        if (possible[cpu / bits] >> cpu % bits & 1)
            cpus_.push_back({cpu, offsets[cpu]});
    return cpus_;
}

} // namespace ksr
