// SPDX-License-Identifier: MIT
//
// The direct map and the array of struct pages. Only the struct page of an address is ever read:
// the memory itself may be a device's, or a confidential guest's that faults when touched.
#include "base/escape.hpp"
#include "oops/allocators/finders.hpp"

namespace ksr {
namespace {

class PageFinder final : public AllocationFinder {
public:
    PageFinder(StructReader &reader, const MemoryLayout &layout)
        : reader_(reader), first_frame_(layout.first_frame) {
        const uint64_t frames = layout.frames ? layout.frames : count_frames(layout);
        direct_map_ = {layout.direct_map, frames * frame_size_};
        pages_ = {layout.pages, frames * struct_size_};
    }

    Finding find(uint64_t address) override {
        const bool is_page = pages_.contains(address);
        if (!is_page && !direct_map_.contains(address))
            return std::nullopt;
        const uint64_t index = is_page ? (address - pages_.start) / struct_size_
                                       : (address - direct_map_.start) / frame_size_;
        const uint64_t page = pages_.start + index * struct_size_;
        // This throws in a hole, which has no struct pages.
        const uint64_t head = head_of(page);
        if (is_page)
            return describe_page(first_frame_ + index, address - page);

        if (is_slab(head))
            if (Finding object = find_object(head, address))
                return object;
        return describe_frame(first_frame_ + index, address % frame_size_, page);
    }

private:
    uint64_t count_frames(const MemoryLayout &layout) {
        return reader_.address_of("max_pfn")
                   ? reader_.variable("max_pfn") - first_frame_
                   : (reader_.variable("high_memory") - layout.direct_map) / frame_size_;
    }

    static Explanation describe_page(uint64_t frame, uint64_t offset) {
        Explanation found{KSYMRES_KIND_PAGE, (offset ? "offset " + hex(offset) + " in " : "") +
                                                 "the struct page of page frame " + hex(frame)};
        found.add_count("pfn", frame);
        found.add_count("offset", offset);
        return found;
    }

    Explanation describe_frame(uint64_t frame, uint64_t offset, uint64_t page) {
        const uint64_t physical = frame * frame_size_ + offset;
        Explanation found{KSYMRES_KIND_DIRECT_MAP,
                          "the direct map of physical address " + hex(physical)};
        if (has_flag(page, reserved_flag_))
            found.description += ", which is reserved or is not memory";
        found.add_address("physical", physical);
        found.add_count("pfn", frame);
        return found;
    }

    // The tail of a compound page has its lowest bit set, in the head's address or, in newer
    // kernels, in a mask that gives that address.
    uint64_t head_of(uint64_t page) {
        const uint64_t link = reader_.read(page, head_link_);
        if (link % 2 == 0)
            return page;
        const uint64_t head = link < page ? link - 1 : page & link;
        return pages_.contains(head) ? head : page;
    }

    bool has_flag(uint64_t page, std::optional<uint64_t> bit) {
        return bit && reader_.word(page) >> *bit & 1;
    }

    // It was a flag until Linux 6.10, then a cleared bit of the type, and from 6.12 its top byte.
    bool is_slab(uint64_t head) {
        if (slab_flag_ && *slab_flag_ < 64)
            return has_flag(head, slab_flag_);
        const uint32_t type = reader_.read(head, reader_.field("page", "page_type"));
        return slab_type_ ? type >> 24 == *slab_type_ : slab_flag_ == ~type;
    }

    // Every live cache is on one list, and a stale pointer's neighbour does not point back.
    bool is_cache(uint64_t cache) {
        const uint64_t link = cache + reader_.field("kmem_cache", "list").offset;
        return direct_map_.contains(cache) &&
               reader_.read(reader_.word(link), reader_.field("list_head", "prev")) == link;
    }

    Finding find_object(uint64_t slab, uint64_t address) try {
        constexpr size_t longest_name = 64;
        const auto member = [&](const char *name) { return reader_.field("kmem_cache", name); };
        const Field cache_link = reader_.field("slab", "slab_cache");
        const uint64_t cache = reader_.read(slab, cache_link);
        if (!is_cache(cache))
            return std::nullopt;
        const std::string name = reader_.text(reader_.read(cache, member("name")), longest_name);
        const uint64_t stride = reader_.read(cache, member("size"));
        const uint64_t size = reader_.read(cache, member("object_size"));
        const uint64_t padding = reader_.read(cache, member("red_left_pad"));
        const uint64_t count = reader_.read(slab, reader_.field("slab", "counters")) >> 16 & 0x7fff;
        // KFENCE puts a lone object at either end of a page that it marks as a slab.
        const bool may_be_fenced = count == 1 && !has_flag(slab, head_flag_) &&
                                   reader_.find_field("kfence_metadata", "addr");
        if (stride == 0 || !is_slab(slab) || reader_.read(slab, cache_link) != cache)
            return std::nullopt;

        const uint64_t base =
            direct_map_.start + (slab - pages_.start) / struct_size_ * frame_size_;
        const uint64_t index = (address - base) / stride;
        const Range object{base + index * stride + padding, size};
        Explanation found{KSYMRES_KIND_SLAB};
        found.add_text("cache", name);
        if (may_be_fenced) {
            found.description = "in a page that holds one object of";
        } else if (index >= count || !object.contains(address)) {
            found.description = "outside any object, in a slab of";
        } else {
            found.description = "offset " + hex(address - object.start) + " in one " +
                                std::to_string(size) + "-byte object of";
            found.add_address("start", object.start);
            found.add_count("offset", address - object.start);
            found.add_count("size", size);
        }
        found.description += " the slab cache " + printable(name);
        return found;
    } catch (const Unreadable &) {
        return std::nullopt;
    }

    Field find_head_link() {
        const auto link = reader_.find_field("page", "compound_info");
        return link ? *link : reader_.field("page", "compound_head");
    }

    StructReader &reader_;
    const int64_t first_frame_;
    const uint64_t frame_size_ = reader_.page_size();
    const uint64_t struct_size_ = reader_.size_of("page");
    const Field head_link_ = find_head_link();
    const std::optional<uint64_t> head_flag_ = reader_.find_constant("PG_head"),
                                  reserved_flag_ = reader_.find_constant("PG_reserved"),
                                  slab_flag_ = reader_.find_constant("PG_slab"),
                                  slab_type_ = reader_.find_constant("PGTY_slab");
    Range direct_map_;
    Range pages_;
};

} // namespace

std::unique_ptr<AllocationFinder> make_page_finder(const FinderInputs &inputs) {
    const auto layout = inputs.machine.layout ? inputs.machine.layout(inputs.reader) : std::nullopt;
    if (!layout)
        throw Unreadable();
    return std::make_unique<PageFinder>(inputs.reader, *layout);
}

} // namespace ksr
