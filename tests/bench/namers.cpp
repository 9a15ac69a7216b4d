// SPDX-License-Identifier: MIT
#include "bench/namers.hpp"

#include <algorithm>
#include <array>
#include <bcc/bcc_syms.h>
#include <fcntl.h>
#include <ksymres/ksymres.hpp>
#include <ksymres_uapi.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace bench {
namespace {

constexpr size_t batch_size = 256;

template <class Resolve>
size_t in_batches(std::span<const uint64_t> addresses, Resolve resolve) {
    size_t named = 0;
    for (size_t done = 0; done < addresses.size(); done += batch_size)
        named += resolve(addresses.subspan(done, std::min(batch_size, addresses.size() - done)));
    return named;
}

uint64_t open_flags(std::string_view option) {
    return (option == "+detached" ? KSYMRES_OPEN_ATTACH_NOTHING : 0) |
           (option == "+privileged" ? KSYMRES_OPEN_STAY_PRIVILEGED : 0);
}

class Ours final : public Namer {
public:
    Ours(ksymres_backend backend, std::string_view option)
        : resolver_(ksymres_options{.backend = backend, .flags = open_flags(option)}),
          flags_(option == "+locate" ? KSYMRES_RESOLVE_LOCATE : 0) {}

    size_t name(std::span<const uint64_t> addresses) override {
        return in_batches(addresses, [&](std::span<const uint64_t> batch) {
            std::array<ksymres_symbol, batch_size> symbols;
            if (ksymres_resolve(resolver_.get(), batch.data(), batch.size(), flags_, symbols.data(),
                                sizeof symbols[0]) != 0)
                throw std::runtime_error(ksymres_last_error());
            return std::ranges::count_if(std::span(symbols).first(batch.size()),
                                         &ksymres_symbol::name);
        });
    }

private:
    ksymrespp::Resolver resolver_;
    unsigned flags_;
};

class Bcc final : public Namer {
public:
    ~Bcc() override { bcc_free_symcache(cache_, -1); }

    size_t name(std::span<const uint64_t> addresses) override {
        bcc_symbol symbol{};
        return std::ranges::count_if(addresses, [&](uint64_t address) {
            return bcc_symcache_resolve_no_demangle(cache_, address, &symbol) == 0;
        });
    }

private:
    void *cache_ = bcc_symcache_new(-1, nullptr);
};

class BareRead final : public Namer {
public:
    size_t name(std::span<const uint64_t> addresses) override {
        static std::array<char, 1 << 16> buffer;
        const int file = open("/proc/kallsyms", O_RDONLY);
        while (read(file, buffer.data(), buffer.size()) > 0) {
        }
        return close(file) == 0 ? addresses.size() : 0;
    }
};

class Device final : public Namer {
public:
    explicit Device(bool ask) : ask_(ask) {}
    ~Device() override { close(device_); }

    size_t name(std::span<const uint64_t> addresses) override {
        return in_batches(addresses, [&](std::span<const uint64_t> batch) -> size_t {
            static std::array<ksymres_answer, batch_size> answers;
            static std::array<char, 1 << 17> strings;
            ksymres_ioc_resolve request{reinterpret_cast<uintptr_t>(batch.data()),
                                        reinterpret_cast<uintptr_t>(answers.data()),
                                        reinterpret_cast<uintptr_t>(strings.data()),
                                        ask_ ? static_cast<uint32_t>(batch.size()) : 0,
                                        0,
                                        strings.size()};
            if (ioctl(device_, KSYMRES_IOC_RESOLVE, &request) != 0)
                return 0;
            return ask_ ? request.answered : batch.size();
        });
    }

private:
    bool ask_;
    int device_ = open("/dev/ksymres", O_RDONLY);
};

class Buckets final : public Namer {
public:
    Buckets() {
        ksymrespp::Resolver().lookup("vmlinux:*", [&](const ksymres_entry &entry) {
            if ((entry.type | 0x20) == 't')
                starts_.push_back(entry.address);
        });
        for (uint64_t address = starts_.front(); address <= starts_.back(); address += 256)
            first_.push_back(std::ranges::upper_bound(starts_, address) - starts_.begin() - 1);
        starts_.push_back(UINT64_MAX);
    }

    size_t name(std::span<const uint64_t> addresses) override {
        return std::ranges::count_if(addresses, [&](uint64_t address) {
            const uint64_t bucket = (address - starts_.front()) / 256;
            size_t index = bucket < first_.size() ? first_[bucket] : starts_.size() - 2;
            while (starts_[index + 1] <= address)
                ++index;
            return starts_[index] <= address;
        });
    }

private:
    std::vector<uint64_t> starts_;
    std::vector<uint32_t> first_;
};

} // namespace

std::unique_ptr<Namer> open_namer(const std::string &who) {
    for (const ksymres_backend backend : {KSYMRES_BACKEND_AUTO, KSYMRES_BACKEND_MODULE,
                                          KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS})
        if (const std::string_view name = ksymres_backend_name(backend); who.starts_with(name))
            return std::make_unique<Ours>(backend, who.substr(name.size()));
    if (who == "bcc")
        return std::make_unique<Bcc>();
    if (who == "read")
        return std::make_unique<BareRead>();
    if (who == "each" || who == "ioctl")
        return std::make_unique<Device>(who == "each");
    if (who == "buckets")
        return std::make_unique<Buckets>();
    throw std::invalid_argument("there is no namer called " + who);
}

} // namespace bench
