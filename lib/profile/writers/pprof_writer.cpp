// SPDX-License-Identifier: MIT
//
// The messages and their field numbers are those of pprof's profile.proto.
#include "base/escape.hpp"
#include "base/shared_library.hpp"
#include "profile/writers/writers.hpp"

#include <protozero/pbf_writer.hpp>
#include <unordered_map>
#include <zlib.h>

namespace ksr {
namespace {

using protozero::pbf_writer;

enum ProfileField {
    sample_type = 1,
    sample,
    mapping,
    location,
    function,
    string_table,
    period_type = 11,
    period
};
enum ValueTypeField { value_type = 1, value_unit };
enum SampleField { sample_locations = 1, sample_values, sample_label };
enum LabelField { label_key = 1, label_text };
enum MappingField {
    mapping_id = 1,
    mapping_start,
    mapping_limit,
    mapping_file = 5,
    mapping_build_id,
    mapping_has_functions,
    mapping_has_files,
    mapping_has_lines,
    mapping_has_inlined_calls,
};
enum LocationField { location_id = 1, location_mapping, location_address, location_line };
enum LineField { line_function = 1, line_number };
enum FunctionField { function_id = 1, function_name, function_file = 4 };

// A profile is passed around, so it gets none of this boot's addresses. Each image starts at a
// multiple of this instead.
constexpr uint64_t image_spacing = uint64_t{1} << 32;

class GzipStream {
public:
    explicit GzipStream(Output &output) : output_(output) {
        if (zlib_.deflateInit2_(&stream_, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8,
                                Z_DEFAULT_STRATEGY, ZLIB_VERSION, sizeof stream_) != Z_OK)
            throw std::bad_alloc();
    }
    GzipStream(const GzipStream &) = delete;
    GzipStream &operator=(const GzipStream &) = delete;
    ~GzipStream() { zlib_.deflateEnd(&stream_); }

    // Empties the string.
    void take(std::string &bytes, bool is_last) {
        stream_.next_in = reinterpret_cast<Bytef *>(bytes.data());
        stream_.avail_in = bytes.size();
        do {
            stream_.next_out = reinterpret_cast<Bytef *>(output_.room(Output::most_room));
            stream_.avail_out = Output::most_room;
            zlib_.deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
            output_.keep(Output::most_room - stream_.avail_out);
        } while (stream_.avail_out == 0);
        bytes.clear();
    }

private:
    struct Zlib : SharedLibrary {
        Zlib() : SharedLibrary("libz.so.1", "zlib1g") {}
        KSYMRES_IMPORT(deflateInit2_);
        KSYMRES_IMPORT(deflate);
        KSYMRES_IMPORT(deflateEnd);
    };

    const Zlib &zlib_ = loaded<Zlib>();
    Output &output_;
    z_stream stream_{};
};

class Encoder {
public:
    Encoder(Output &output, const Profile &profile) : profile_(profile), gzip_(output) {}

    void write() {
        string_index("");
        write_units();
        for (size_t i = 0; i < profile_.locations().size(); ++i)
            if (!is_process(i))
                write_location(i);
        write_mappings();
        for (const StackCounts::Stack &stack : profile_.stacks.all())
            write_sample(stack);
        gzip_.take(bytes_, true);
    }

private:
    struct Image {
        uint64_t id;
        bool has_lines = false;
    };

    // A message of the top level. Repeated fields may come in any order.
    pbf_writer start(ProfileField field) {
        if (bytes_.size() >= 1 << 16)
            gzip_.take(bytes_, false);
        return {top_, static_cast<protozero::pbf_tag_type>(field)};
    }

    // Not to be called while a message is open.
    uint64_t string_index(std::string_view text) {
        const auto [known, is_new] = strings_.try_emplace(std::string(text), strings_.size());
        if (is_new)
            top_.add_string(string_table, printable(text));
        return known->second;
    }

    const Function &outermost(uint32_t index) const {
        return profile_.functions()[profile_.locations()[index].calls.back().function];
    }
    bool is_process(uint32_t index) const { return outermost(index).kind == FrameKind::process; }

    void write_value_type(ProfileField field, std::string_view type, std::string_view unit) {
        const bool is_count = unit == "samples" || unit == "events" || unit == "counts";
        const uint64_t type_index = string_index(type);
        const uint64_t unit_index = string_index(is_count ? "count" : unit);
        pbf_writer message = start(field);
        message.add_uint64(value_type, type_index);
        message.add_uint64(value_unit, unit_index);
    }

    void write_units() {
        const Unit &unit = profile_.unit;
        write_value_type(sample_type, unit.name, unit.name);
        if (unit.period == 0)
            return;
        write_value_type(period_type, profile_.event.empty() ? "cpu" : profile_.event,
                         unit.period_unit);
        top_.add_uint64(period, unit.period);
    }

    uint64_t function_id_of(const Call &call) {
        const auto [known, is_new] =
            functions_.try_emplace({call.function, call.file}, functions_.size() + 1);
        if (is_new) {
            const Function &called = profile_.functions()[call.function];
            const uint64_t name =
                string_index(std::string(called.name).append(called.guess_mark()));
            const uint64_t file = string_index(call.file ? call.file : "");
            pbf_writer message = start(function);
            message.add_uint64(function_id, known->second);
            message.add_uint64(function_name, name);
            message.add_uint64(function_file, file);
        }
        return known->second;
    }

    Image &image_of(uint32_t index) {
        const auto &[kind, name, object, is_guessed] = outermost(index);
        const char *build_id = profile_.locations()[index].symbol.build_id;
        const std::string_view file = kind == FrameKind::kernel ? "[kernel.kallsyms]"
                                      : kind == FrameKind::bpf  ? "[bpf]"
                                                                : object;
        return images_.try_emplace({file, build_id ? build_id : ""}, Image{images_.size() + 1})
            .first->second;
    }

    void write_location(uint32_t index) {
        const auto &[calls, symbol] = profile_.locations()[index];
        Image &image = image_of(index);
        image.has_lines |= calls.front().file != nullptr;
        numbers_.clear();
        for (const Call &call : calls)
            numbers_.push_back(function_id_of(call));

        pbf_writer message = start(location);
        message.add_uint64(location_id, index + 1);
        message.add_uint64(location_mapping, image.id);
        if (symbol.region == KSYMRES_REGION_TEXT && symbol.image_offset < image_spacing)
            message.add_uint64(location_address, image.id * image_spacing + symbol.image_offset);
        for (size_t i = 0; i < calls.size(); ++i) {
            pbf_writer line(message, location_line);
            line.add_uint64(line_function, numbers_[i]);
            line.add_uint64(line_number, calls[i].line);
        }
    }

    void write_mapping(std::string_view path, std::string_view id, const Image &image) {
        const uint64_t file = string_index(path), build_id = string_index(id);
        pbf_writer message = start(mapping);
        message.add_uint64(mapping_id, image.id);
        message.add_uint64(mapping_start, image.id * image_spacing);
        message.add_uint64(mapping_limit, (image.id + 1) * image_spacing - 1);
        message.add_uint64(mapping_file, file);
        message.add_uint64(mapping_build_id, build_id);
        message.add_bool(mapping_has_functions, true);
        for (const auto field : {mapping_has_files, mapping_has_lines, mapping_has_inlined_calls})
            message.add_bool(field, image.has_lines);
    }

    // pprof takes the first for the main program, so the kernel goes there.
    void write_mappings() {
        for (const bool wants_kernel : {true, false})
            for (auto each = images_.rbegin(); each != images_.rend(); ++each)
                if ((each->first.first == "[kernel.kallsyms]") == wants_kernel)
                    write_mapping(each->first.first, each->first.second, each->second);
    }

    void write_sample(const StackCounts::Stack &stack) {
        std::vector<std::pair<uint64_t, uint64_t>> labels;
        numbers_.clear();
        for (const uint32_t &frame : stack.frames()) {
            if (is_process(frame))
                labels.emplace_back(
                    string_index(&frame == &stack.frames().back() ? "comm" : "other_comm"),
                    string_index(outermost(frame).name));
            else
                numbers_.push_back(frame + 1);
        }
        pbf_writer message = start(sample);
        message.add_packed_uint64(sample_locations, numbers_.begin(), numbers_.end());
        message.add_packed_uint64(sample_values, &stack.count, &stack.count + 1);
        for (const auto &[key, text] : labels) {
            pbf_writer label(message, sample_label);
            label.add_uint64(label_key, key);
            label.add_uint64(label_text, text);
        }
    }

    const Profile &profile_;
    GzipStream gzip_;
    std::string bytes_;
    pbf_writer top_{bytes_};
    std::vector<uint64_t> numbers_;
    std::unordered_map<std::string, uint64_t> strings_;
    // A function has an entry for each file that it has lines in.
    std::map<std::pair<uint32_t, const char *>, uint64_t> functions_;
    std::map<std::pair<std::string_view, std::string_view>, Image> images_; // by file and build ID
};

} // namespace

void put_pprof(Output &output, const Profile &profile) {
    Encoder(output, profile).write();
}

} // namespace ksr
