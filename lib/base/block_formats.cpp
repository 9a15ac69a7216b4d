// SPDX-License-Identifier: MIT
#include "base/block_formats.hpp"

#include "base/byte_order.hpp"
#include "base/file.hpp"
#include "base/little_endian.hpp"
#include "base/shared_library.hpp"

#include <algorithm>
#include <bit>
#include <lz4.h>
#include <lzo/lzo1x.h>

namespace ksr {
namespace {

class BlockDecompressor : public Decompressor {
public:
    Progress step(std::string_view &input, std::span<char> &output) final {
        while (unwritten_.empty() && state_ == Progress::more && !input.empty())
            state_ = read_block(input);
        const size_t count = unwritten_.copy(output.data(), output.size());
        unwritten_.remove_prefix(count);
        output = output.subspan(count);
        return unwritten_.empty() ? state_ : Progress::more;
    }

protected:
    // Starts again from the front of packed_ each time, until the whole block is there.
    virtual Progress read_block(std::string_view &input) = 0;

    // Whether packed_ has that many bytes, after taking what it lacks from the input.
    bool gather(std::string_view &input, size_t size) {
        const std::string_view more = input.substr(0, size - std::min(size, packed_.size()));
        packed_ += more;
        input.remove_prefix(more.size());
        return packed_.size() >= size;
    }

    std::string packed_;
    std::string unpacked_;
    std::string_view unwritten_;

private:
    Progress state_ = Progress::more;
};

// The magic, then blocks, each after its packed size. All but the last unpack to 8 MiB. Nothing
// marks the end, but the kernel's build appends the unpacked size.
class Lz4Legacy final : public BlockDecompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("liblz4.so.1", "liblz4-1") {}
        KSYMRES_IMPORT(LZ4_decompress_safe);
    };
    static constexpr uint32_t magic = 0x184c2102;
    static constexpr uint32_t block_size = 8 << 20;
    const Library &lz4_ = loaded<Library>();
    uint32_t total_ = 0;

    Progress read_block(std::string_view &input) override {
        const std::string_view untouched = input;
        if (!gather(input, 4))
            return Progress::more;
        const auto size = load_le<uint32_t>(packed_.data());
        if (size == magic) {
            packed_.clear();
            return Progress::more;
        }
        if (size == total_ || size == 0 || size > LZ4_COMPRESSBOUND(block_size)) {
            input = untouched;
            return total_ != 0 ? Progress::ended : Progress::damaged;
        }
        if (unpacked_.empty()) {
            for (std::string *buffer : {&packed_, &unpacked_}) {
                buffer->reserve(size_t{2} * block_size);
                prefer_huge_pages(buffer->data(), buffer->capacity());
            }
            unpacked_.resize(block_size);
        }
        if (!gather(input, 4 + size))
            return Progress::more;
        const int length =
            lz4_.LZ4_decompress_safe(&packed_[4], unpacked_.data(), size, block_size);
        if (length < 0)
            return Progress::damaged;
        packed_.clear();
        unwritten_ = {unpacked_.data(), static_cast<size_t>(length)};
        total_ += length;
        return length == block_size ? Progress::more : Progress::ended;
    }

public:
    bool may_end_here() const override { return packed_.empty(); }
};

// As lzop 0.94 and later write it. Numbers are big-endian.
class Lzop final : public BlockDecompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("liblzo2.so.2", "liblzo2-2") {}
        KSYMRES_IMPORT(lzo1x_decompress_safe);
        KSYMRES_IMPORT(lzo_adler32);
        KSYMRES_IMPORT(lzo_crc32);
    };
    enum Flag : uint32_t {
        unpacked_adler = 0x1,
        packed_adler = 0x2,
        extra_field = 0x40,
        unpacked_crc = 0x100,
        packed_crc = 0x200,
        filter = 0x800,
    };
    const Library &lzo_ = loaded<Library>();
    std::optional<uint32_t> flags_;

    uint32_t number_at(size_t at) const {
        return load_in_order<uint32_t>(&packed_[at], std::endian::big);
    }

    Progress read_header(std::string_view &input) {
        constexpr size_t flags_at = 17;
        constexpr size_t name_at = 34; // after a byte for its length, and before a checksum
        if (!gather(input, name_at) ||
            !gather(input, name_at + static_cast<uint8_t>(packed_[name_at - 1]) + 4))
            return Progress::more;
        flags_ = number_at(flags_at);
        packed_.clear();
        return *flags_ & (extra_field | filter) ? Progress::damaged : Progress::more;
    }

    // The unpacked size, the packed size, checksums and the data. Equal sizes mean no compression.
    Progress read_block(std::string_view &input) override {
        if (!flags_)
            return read_header(input);
        if (!gather(input, 4))
            return Progress::more;
        const size_t size = number_at(0);
        if (size == 0)
            return Progress::ended;
        if (!gather(input, 8))
            return Progress::more;
        const size_t packed_size = number_at(4);
        if (size > 64 << 20 || packed_size > size)
            return Progress::damaged;
        const uint32_t checksums = *flags_ & (unpacked_adler | unpacked_crc |
                                              (packed_size < size ? packed_adler | packed_crc : 0));
        const size_t data_at = 8 + 4 * std::popcount(checksums);
        if (!gather(input, data_at + packed_size))
            return Progress::more;
        if (!unpack(std::string_view(packed_).substr(data_at), size))
            return Progress::damaged;
        packed_.clear();
        unwritten_ = unpacked_;
        return Progress::more;
    }

    bool unpack(std::string_view data, lzo_uint size) {
        unpacked_ = data;
        unpacked_.resize(size);
        auto *bytes = reinterpret_cast<lzo_bytep>(unpacked_.data());
        if (data.size() < size &&
            (lzo_.lzo1x_decompress_safe(reinterpret_cast<const lzo_byte *>(data.data()),
                                        data.size(), bytes, &size, nullptr) != LZO_E_OK ||
             size != unpacked_.size()))
            return false;
        if (*flags_ & unpacked_adler)
            return lzo_.lzo_adler32(1, bytes, size) == number_at(8);
        return !(*flags_ & unpacked_crc) || lzo_.lzo_crc32(0, bytes, size) == number_at(8);
    }
};

} // namespace

std::unique_ptr<Decompressor> create_lz4_legacy_decompressor() {
    return std::make_unique<Lz4Legacy>();
}

std::unique_ptr<Decompressor> create_lzop_decompressor() {
    return std::make_unique<Lzop>();
}

} // namespace ksr
