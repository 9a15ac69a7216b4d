// SPDX-License-Identifier: MIT
#include "kernel/printk_log.hpp"

#include "base/byte_order.hpp"
#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/words.hpp"

#include <array>
#include <cinttypes>
#include <utility>

namespace ksr {
namespace {

// For the text, and for each array of records.
constexpr uint64_t buffer_limit = 256 << 20;

[[noreturn]] void refuse(const std::string &problem) {
    throw Error(EBADMSG, "cannot read the kernel's log: " + problem);
}

class LogReader {
public:
    LogReader(KernelMemory &memory, const VmcoreInfo &info, const Target &target)
        : memory_(memory), info_(info), target_(target) {}

    // kernel/printk/printk_ringbuffer.h, since Linux 5.10.
    std::string read_ring_buffer() {
        const uint64_t ring = word(symbol("prb"));
        const uint64_t descriptor_ring = ring + offset("printk_ringbuffer.desc_ring");
        const uint64_t text_ring = ring + offset("printk_ringbuffer.text_data_ring");
        const uint64_t count = power_of_two(descriptor_ring + offset("prb_desc_ring.count_bits"));
        const uint64_t descriptor_size = size_of("prb_desc");
        const uint64_t record_size = size_of("printk_info");
        const std::string descriptors =
            bytes(word(descriptor_ring + offset("prb_desc_ring.descs")), count * descriptor_size);
        const uint64_t records = word(descriptor_ring + offset("prb_desc_ring.infos"));
        const std::string text = bytes(word(text_ring + offset("prb_data_ring.data")),
                                       power_of_two(text_ring + offset("prb_data_ring.size_bits")));

        const uint64_t state_at = offset("prb_desc.state_var");
        const uint64_t begin_at =
            offset("prb_desc.text_blk_lpos") + offset("prb_data_blk_lpos.begin");
        const uint64_t next_at =
            offset("prb_desc.text_blk_lpos") + offset("prb_data_blk_lpos.next");
        const uint64_t time_at = offset("printk_info.ts_nsec");
        const uint64_t length_at = offset("printk_info.text_len");
        const unsigned state_shift = 8 * target_.word_size - 2;
        const uint64_t id_mask = (1ULL << state_shift) - 1;
        constexpr uint64_t committed = 1;
        constexpr uint64_t finalized = 2;

        const uint64_t tail = word(descriptor_ring + offset("prb_desc_ring.tail_id"));
        const uint64_t head = word(descriptor_ring + offset("prb_desc_ring.head_id"));
        for (uint64_t i = 0; i <= std::min((head - tail) & id_mask, count - 1); ++i) {
            const uint64_t id = (tail + i) & id_mask;
            const uint64_t at = id % count * descriptor_size;
            const uint64_t state = word_in(descriptors, at + state_at);
            if (state != (committed << state_shift | id) &&
                state != (finalized << state_shift | id))
                continue;
            const std::string record = bytes(records + id % count * record_size, record_size);
            const std::optional<std::string_view> block = text_block(
                text, word_in(descriptors, at + begin_at), word_in(descriptors, at + next_at));
            if (block)
                put(number_in<uint64_t>(record, time_at),
                    block->substr(0, number_in<uint16_t>(record, length_at)));
        }
        return std::move(log_);
    }

    // Records of varying length in one buffer, from Linux 3.11 to 5.9.
    std::string read_record_buffer() {
        const std::string buffer = bytes(word(symbol("log_buf")), number(symbol("log_buf_len")));
        const uint64_t header_size = size_of("printk_log");
        const uint64_t size_at = offset("printk_log.len");
        const uint64_t time_at = offset("printk_log.ts_nsec");
        const uint64_t length_at = offset("printk_log.text_len");
        const uint64_t end = number(symbol("log_next_idx"));
        bool wrapped = false;
        for (uint64_t at = number(symbol("log_first_idx")); at != end;) {
            const auto size = number_in<uint16_t>(buffer, at + size_at);
            if (size == 0 && !std::exchange(wrapped, true)) {
                at = 0;
                continue;
            }
            if (size < header_size || at + size > buffer.size())
                refuse("its records are damaged");
            put(number_in<uint64_t>(buffer, at + time_at),
                std::string_view(buffer)
                    .substr(at + header_size, size - header_size)
                    .substr(0, number_in<uint16_t>(buffer, at + length_at)));
            at += size;
        }
        return std::move(log_);
    }

private:
    // Nothing if the kernel had no room for the text.
    std::optional<std::string_view> text_block(std::string_view text, uint64_t begin,
                                               uint64_t next) const {
        constexpr uint64_t empty_line = 3;
        if (begin & 1)
            return begin == empty_line ? std::optional<std::string_view>("") : std::nullopt;
        // A block that would pass the end lies at the start instead. Each begins with its ID.
        const uint64_t end = (next - 1) % text.size() + 1;
        const uint64_t start =
            (begin % text.size() < end ? begin % text.size() : 0) + target_.word_size;
        return start <= end ? std::optional(text.substr(start, end - start)) : std::nullopt;
    }

    void put(uint64_t nanoseconds, std::string_view message) {
        std::array<char, 40> stamp{};
        snprintf(stamp.data(), stamp.size(), "[%5" PRIu64 ".%06" PRIu64 "] ",
                 nanoseconds / 1'000'000'000, nanoseconds / 1000 % 1'000'000);
        do {
            log_ += stamp.data();
            for (const char c : take_until(message, '\n'))
                if (static_cast<uint8_t>(c) >= ' ' || c == '\t')
                    log_ += c;
                else
                    log_ += "\\x" + to_hex({&c, 1});
            log_ += '\n';
        } while (!message.empty());
        if (log_.size() > buffer_limit)
            refuse("it is too long");
    }

    static uint64_t required(std::optional<uint64_t> value, const std::string &key) {
        if (!value)
            refuse("VMCOREINFO lacks " + key);
        return *value;
    }
    uint64_t symbol(const char *name) const { return required(info_.symbol(name), name); }
    uint64_t small_number(const std::string &key) const {
        const uint64_t value = required(info_.number(key), key);
        if (value > UINT16_MAX)
            refuse("VMCOREINFO has a wrong " + key);
        return value;
    }
    uint64_t offset(const std::string &member) const {
        return small_number("OFFSET(" + member + ')');
    }
    uint64_t size_of(const std::string &type) const {
        return std::max<uint64_t>(small_number("SIZE(" + type + ')'), 1);
    }

    std::string bytes(uint64_t address, uint64_t size) const {
        if (size > buffer_limit)
            refuse("its size is out of range");
        std::optional<std::string> found = memory_.read_bytes(address, size);
        if (!found)
            refuse("the dump lacks its memory");
        return std::move(*found);
    }
    template <class T>
    T number_in(std::string_view record, uint64_t at) const {
        if (at + sizeof(T) > record.size())
            refuse("its records are damaged");
        return load_in_order<T>(&record[at], target_.byte_order);
    }
    uint64_t word_in(std::string_view record, uint64_t at) const {
        return target_.word_size == 4 ? number_in<uint32_t>(record, at)
                                      : number_in<uint64_t>(record, at);
    }
    uint64_t word(uint64_t address) const { return word_in(bytes(address, target_.word_size), 0); }
    uint32_t number(uint64_t address) const { return number_in<uint32_t>(bytes(address, 4), 0); }
    uint64_t power_of_two(uint64_t address) const { return 1ULL << std::min(number(address), 32U); }

    KernelMemory &memory_;
    const VmcoreInfo &info_;
    Target target_;
    std::string log_;
};

} // namespace

std::string read_printk_log(KernelMemory &memory, const VmcoreInfo &info, const Target &target) {
    LogReader reader(memory, info, target);
    return info.symbol("prb") ? reader.read_ring_buffer() : reader.read_record_buffer();
}

} // namespace ksr
