// SPDX-License-Identifier: MIT
#include "base/decompressor.hpp"

#include "base/block_formats.hpp"
#include "base/error.hpp"
#include "base/shared_library.hpp"

#include <algorithm>
#include <array>
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

namespace ksr {
namespace {

using namespace std::string_view_literals;
using Progress = Decompressor::Progress;

// Runs one call of a library whose stream has zlib's field names, and advances both buffers.
template <class Stream, class Call>
auto pump(Stream &stream, std::string_view &input, std::span<char> &output, Call call) {
    constexpr size_t most = 1 << 30;
    const size_t offered = std::min(input.size(), most);
    const size_t room = std::min(output.size(), most);
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char *>(input.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output.data());
    stream.avail_out = room;
    const auto result = call();
    input.remove_prefix(offered - stream.avail_in);
    output = output.subspan(room - stream.avail_out);
    return result;
}

Progress progress(bool more, bool ended) {
    return ended ? Progress::ended : more ? Progress::more : Progress::damaged;
}

class Gzip final : public Decompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("libz.so.1", "zlib1g") {}
        KSYMRES_IMPORT(inflateInit2_);
        KSYMRES_IMPORT(inflate);
        KSYMRES_IMPORT(inflateEnd);
    };
    const Library &zlib_ = loaded<Library>();
    z_stream stream_{};

public:
    // It also takes zlib's own header, which ELF sections have.
    Gzip() { zlib_.inflateInit2_(&stream_, 32 + MAX_WBITS, ZLIB_VERSION, sizeof stream_); }
    ~Gzip() override { zlib_.inflateEnd(&stream_); }
    Progress step(std::string_view &input, std::span<char> &output) override {
        const int result = pump(stream_, input, output, [&] { return zlib_.inflate(&stream_, 0); });
        return progress(result == Z_OK || result == Z_BUF_ERROR, result == Z_STREAM_END);
    }
};

class Xz final : public Decompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("liblzma.so.5", "liblzma5") {}
        KSYMRES_IMPORT(lzma_stream_decoder);
        KSYMRES_IMPORT(lzma_alone_decoder);
        KSYMRES_IMPORT(lzma_code);
        KSYMRES_IMPORT(lzma_stream_footer_decode);
        KSYMRES_IMPORT(lzma_index_buffer_decode);
        KSYMRES_IMPORT(lzma_index_uncompressed_size);
        KSYMRES_IMPORT(lzma_index_end);
        KSYMRES_IMPORT(lzma_end);
    };
    const Library &lzma_ = loaded<Library>();
    lzma_stream stream_{};

public:
    explicit Xz(Compression compression) {
        constexpr uint64_t memory_limit = 1 << 30;
        if ((compression == Compression::xz
                 ? lzma_.lzma_stream_decoder(&stream_, memory_limit, 0)
                 : lzma_.lzma_alone_decoder(&stream_, memory_limit)) != LZMA_OK)
            throw std::bad_alloc();
    }
    ~Xz() override { lzma_.lzma_end(&stream_); }
    Progress step(std::string_view &input, std::span<char> &output) override {
        const lzma_ret result =
            pump(stream_, input, output, [&] { return lzma_.lzma_code(&stream_, LZMA_RUN); });
        return progress(result == LZMA_OK || result == LZMA_BUF_ERROR, result == LZMA_STREAM_END);
    }

    // From the index, which lies just before the footer.
    std::optional<uint64_t> stated_size(std::string_view packed) const override {
        const auto *bytes = reinterpret_cast<const uint8_t *>(packed.data());
        const size_t footer = packed.size() - LZMA_STREAM_HEADER_SIZE;
        lzma_stream_flags flags{};
        if (packed.size() < LZMA_STREAM_HEADER_SIZE ||
            lzma_.lzma_stream_footer_decode(&flags, bytes + footer) != LZMA_OK ||
            flags.backward_size > footer)
            return {};
        lzma_index *index = nullptr;
        uint64_t memory_limit = 16 << 20;
        size_t at = footer - flags.backward_size;
        if (lzma_.lzma_index_buffer_decode(&index, &memory_limit, nullptr, bytes, &at, footer) !=
            LZMA_OK)
            return {};
        const uint64_t size = lzma_.lzma_index_uncompressed_size(index);
        lzma_.lzma_index_end(index, nullptr);
        return size;
    }
};

class Bzip2 final : public Decompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("libbz2.so.1", "libbz2-1.0") {}
        KSYMRES_IMPORT(BZ2_bzDecompressInit);
        KSYMRES_IMPORT(BZ2_bzDecompress);
        KSYMRES_IMPORT(BZ2_bzDecompressEnd);
    };
    const Library &bzip_ = loaded<Library>();
    bz_stream stream_{};

public:
    Bzip2() { bzip_.BZ2_bzDecompressInit(&stream_, 0, 0); }
    ~Bzip2() override { bzip_.BZ2_bzDecompressEnd(&stream_); }
    Progress step(std::string_view &input, std::span<char> &output) override {
        const int result =
            pump(stream_, input, output, [&] { return bzip_.BZ2_bzDecompress(&stream_); });
        return progress(result == BZ_OK, result == BZ_STREAM_END);
    }
};

class Zstd final : public Decompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("libzstd.so.1", "libzstd1") {}
        KSYMRES_IMPORT(ZSTD_createDStream);
        KSYMRES_IMPORT(ZSTD_decompressStream);
        KSYMRES_IMPORT(ZSTD_isError);
        KSYMRES_IMPORT(ZSTD_getFrameContentSize);
        KSYMRES_IMPORT(ZSTD_freeDStream);
    };
    const Library &zstd_ = loaded<Library>();
    ZSTD_DStream *stream_ = zstd_.ZSTD_createDStream();

public:
    Zstd() {
        if (!stream_)
            throw std::bad_alloc();
    }
    ~Zstd() override { zstd_.ZSTD_freeDStream(stream_); }
    Progress step(std::string_view &input, std::span<char> &output) override {
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output.data(), output.size(), 0};
        const size_t result = zstd_.ZSTD_decompressStream(stream_, &out, &in);
        input.remove_prefix(in.pos);
        output = output.subspan(out.pos);
        return progress(!zstd_.ZSTD_isError(result), result == 0);
    }
    std::optional<uint64_t> stated_size(std::string_view packed) const override {
        const uint64_t size = zstd_.ZSTD_getFrameContentSize(packed.data(), packed.size());
        return size < ZSTD_CONTENTSIZE_ERROR ? std::optional(size) : std::nullopt;
    }
};

class Lz4 final : public Decompressor {
    struct Library : SharedLibrary {
        Library() : SharedLibrary("liblz4.so.1", "liblz4-1") {}
        KSYMRES_IMPORT(LZ4F_createDecompressionContext);
        KSYMRES_IMPORT(LZ4F_decompress);
        KSYMRES_IMPORT(LZ4F_isError);
        KSYMRES_IMPORT(LZ4F_freeDecompressionContext);
    };
    const Library &lz4_ = loaded<Library>();
    LZ4F_dctx *context_ = nullptr;

public:
    Lz4() {
        if (lz4_.LZ4F_isError(lz4_.LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)))
            throw std::bad_alloc();
    }
    ~Lz4() override { lz4_.LZ4F_freeDecompressionContext(context_); }
    Progress step(std::string_view &input, std::span<char> &output) override {
        size_t used = input.size();
        size_t filled = output.size();
        const size_t result =
            lz4_.LZ4F_decompress(context_, output.data(), &filled, input.data(), &used, nullptr);
        input.remove_prefix(used);
        output = output.subspan(filled);
        return progress(!lz4_.LZ4F_isError(result), result == 0);
    }
};

// "BZh" and a digit might start a text, so the mark of the first block, or of the end, counts too.
bool is_bzip2(std::string_view start) {
    return start.size() >= longest_magic && start.starts_with("BZh") &&
           (start.substr(4, 6) == "1AY&SY" || start.substr(4, 6) == "\x17rE8P\x90");
}

} // namespace

std::optional<Compression> compression_of(std::string_view start) {
    static constexpr std::array<std::pair<std::string_view, Compression>, 8> magics{{
        {"\x1f\x8b\x08", Compression::gzip},
        {"\3757zXZ", Compression::xz},
        {"\x5d\0\0"sv, Compression::lzma},
        {"\x28\xb5\x2f\xfd", Compression::zstd},
        {"\x50\x2a\x4d\x18", Compression::zstd}, // a skippable frame, which pzstd writes first
        {"\x04\x22\x4d\x18", Compression::lz4},
        {"\x02\x21\x4c\x18", Compression::lz4_legacy},
        {"\x89LZO\0"sv, Compression::lzop},
    }};
    for (const auto &[magic, compression] : magics)
        if (start.starts_with(magic))
            return compression;
    return is_bzip2(start) ? std::optional(Compression::bzip2) : std::nullopt;
}

std::unique_ptr<Decompressor> Decompressor::create(Compression compression) {
    switch (compression) {
    case Compression::gzip:
        return std::make_unique<Gzip>();
    case Compression::xz:
    case Compression::lzma:
        return std::make_unique<Xz>(compression);
    case Compression::zstd:
        return std::make_unique<Zstd>();
    case Compression::bzip2:
        return std::make_unique<Bzip2>();
    case Compression::lz4:
        return std::make_unique<Lz4>();
    case Compression::lz4_legacy:
        return create_lz4_legacy_decompressor();
    case Compression::lzop:
        return create_lzop_decompressor();
    }
    throw Error(EINVAL, "unknown compression");
}

} // namespace ksr
