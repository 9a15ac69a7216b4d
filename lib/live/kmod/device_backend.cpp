// SPDX-License-Identifier: MIT
#include "base/shared_memory.hpp"
#include "host/host.hpp"
#include "kernel/data_rule.hpp"
#include "live/backend_failure.hpp"
#include "live/kmod/kmod_protocol.hpp"
#include "live/kmod/module_table_cache.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace ksr {
namespace {

static_assert(KSYMRES_MEM_TEXT == KSYMRES_REGION_TEXT &&
                  KSYMRES_MEM_INIT_RODATA == KSYMRES_REGION_INIT_RODATA,
              "the API numbers regions as the uapi does");

uint64_t pointer(const void *data) {
    return reinterpret_cast<uintptr_t>(data);
}

Fd open_device() {
    Fd device(open(device_path, O_RDONLY | O_CLOEXEC));
    if (device)
        return device;
    const int code = errno;
    if (code == EPERM || (code == EACCES && !has_capability(CAP_SYSLOG)))
        throw_access_denied();
    if (code == EACCES)
        throw Error(EACCES, "/dev/ksymres is open to its owner only; run with sudo, or give your "
                            "group access with a udev rule");
    if (code == ENOENT && access("/sys/module/" KSYMRES_DEVICE_NAME, F_OK) == 0)
        throw Error(code, "the module is loaded, but there is no /dev/ksymres; in a container, add "
                          "--device /dev/ksymres");
    if (code == ENOENT || code == ENODEV || code == ENXIO)
        throw_kmod_not_loaded();
    throw_errno("cannot open /dev/ksymres", code);
}

Module to_module(const ksymres_module_record &record) {
    Module module{.name = {record.name, strnlen(record.name, sizeof record.name)},
                  .complete = (record.flags & KSYMRES_MODULE_STABLE) != 0};
    for (unsigned kind = KSYMRES_MEM_TEXT; kind <= KSYMRES_MEM_INIT_RODATA; ++kind)
        if (const auto &region = record.regions[kind]; region.size != 0)
            module.regions.push_back(
                {static_cast<ksymres_region>(kind), {region.start, region.size}});
    return module;
}

class GenerationPage final : public ChangeCounter {
public:
    explicit GenerationPage(const Fd &device) : page_(device, sizeof(ksymres_page)) {}

    std::optional<uint64_t> read() const noexcept override {
        return page_.count_at(offsetof(ksymres_page, generation));
    }

private:
    SharedMemory page_;
};

class DeviceBackend final : public KmodProtocol {
public:
    DeviceBackend(KallsymsBackend &file, bool may_attach) : KmodProtocol(file, may_attach) {
        check_version();
        try {
            page_ = std::make_unique<GenerationPage>(device_);
        } catch (const Error &error) {
            if (error.code() != ENODEV)
                throw;
            throw Error(EPROTO, "the loaded module is older than this library; reload it with: "
                                "sudo modprobe -r ksymres && sudo modprobe ksymres");
        }
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        if (!tables_.empty()) {
            tables_.clear_if_changed(module_changes_.generation());
            for (const std::string &name : tables_.take_worth_copying())
                for (const Module &module : modules(name))
                    copy_table(module);
        }
        for_kernel_.clear();
        for (size_t i = 0; i < addresses.size(); ++i) {
            if (const std::optional<Answer> local = tables_.find(addresses[i]))
                answers[i] = *local;
            else
                for_kernel_.add(i);
        }
        for_kernel_.resolve_with(addresses, answers, [&](auto asked, auto answered) {
            KmodProtocol::resolve(asked, answered);
            tables_.count(answered);
        });
    }

    void add_modules(KernelMap &map, const Scope &scope) override {
        tables_.clear_if_changed(module_changes_.generation());
        for (const Module &module : modules("")) {
            std::optional<Image> image =
                scope.module(module.name) ? copy_table(module) : std::nullopt;
            if (image && scope.details)
                image->data_rule = probe_data_rule(*image, [&](uint64_t address) {
                    Answer answer;
                    KmodProtocol::resolve({&address, 1}, {&answer, 1});
                    return answer.size;
                });
            if (image)
                map.images.push_back(std::move(*image));
        }
    }

    std::vector<Module> modules(std::string_view name) override {
        std::vector<ksymres_module_record> records;
        ksymres_ioc_modules request{};
        do {
            records.resize(request.count + 64);
            request = {.records = pointer(records.data()),
                       .capacity = static_cast<uint32_t>(records.size())};
            call(KSYMRES_IOC_MODULES, &request);
        } while (request.count > request.capacity);

        listed_in_ = request.generation;
        std::vector<Module> found;
        for (const ksymres_module_record &record : std::span(records).first(request.count))
            if (name.empty() || record.name == name)
                found.push_back(to_module(record));
        return found;
    }

private:
    // Nothing if the module has gone.
    std::optional<Image> copy_table(const Module &module) {
        if (const Image *known = tables_.table_of(module))
            return *known;
        std::optional<SymbolTable> symbols = module_symbols(module.name);
        if (!symbols)
            return std::nullopt;
        Image image = Image::of_module(module, std::move(*symbols));
        // Otherwise the regions and the symbols may be those of two different loads.
        if (request_info().generation == listed_in_)
            tables_.add(image);
        return image;
    }

    std::optional<SymbolTable> module_symbols(const std::string &module) {
        std::vector<ksymres_symbol_record> records;
        std::string strings;
        ksymres_ioc_symbols request{};
        do {
            records.resize(request.count);
            strings.resize(request.strings_size);
            request = {.records = pointer(records.data()),
                       .strings = pointer(strings.data()),
                       .capacity = static_cast<uint32_t>(records.size()),
                       .strings_capacity = static_cast<uint32_t>(strings.size())};
            module.copy(request.module, sizeof request.module - 1);
            if (!call(KSYMRES_IOC_SYMBOLS, &request, ENOENT))
                return std::nullopt;
        } while (request.count > request.capacity ||
                 request.strings_size > request.strings_capacity);

        std::vector<Row> rows;
        rows.reserve(request.count);
        for (const ksymres_symbol_record &record : std::span(records).first(request.count))
            rows.push_back(
                {record.address, &strings.at(record.name), static_cast<char>(record.type)});
        return SymbolTable::build(rows, 0);
    }

    bool call(unsigned long command, void *argument, int expected_error = 0) {
        if (ioctl(device_.get(), command, argument) == 0)
            return true;
        if (const int code = errno; code != expected_error)
            throw_failure(KSYMRES_BACKEND_MODULE, "/dev/ksymres refused a request", code);
        return false;
    }

    std::unique_ptr<ChangeCounter> map_generation() override { return std::move(page_); }

    ksymres_ioc_info request_info() override {
        ksymres_ioc_info reply{};
        call(KSYMRES_IOC_INFO, &reply);
        return reply;
    }

    Reply request_answers(std::span<const uint64_t> addresses) override {
        constexpr size_t usual_strings = 48;
        answers_.resize(std::max(answers_.size(), addresses.size()));
        strings_.resize(info().max_strings + usual_strings * answers_.size());
        ksymres_ioc_resolve request{.addresses = pointer(addresses.data()),
                                    .answers = pointer(answers_.data()),
                                    .strings = pointer(strings_.data()),
                                    .count = static_cast<uint32_t>(addresses.size()),
                                    .strings_size = static_cast<uint32_t>(strings_.size())};
        call(KSYMRES_IOC_RESOLVE, &request);
        return {{answers_.data(), request.answered}, strings_};
    }

    Fd device_ = open_device();
    std::unique_ptr<ChangeCounter> page_; // until the change detector takes it
    std::vector<ksymres_answer> answers_;
    std::string strings_;
    uint64_t listed_in_ = 0; // the kmod's generation at the last modules()
    ModuleTableCache tables_;
    SubBatch for_kernel_;
};

} // namespace

std::unique_ptr<CoreBackend> open_device_backend(KallsymsBackend &file, bool may_attach) {
    return std::make_unique<DeviceBackend>(file, may_attach);
}

} // namespace ksr
