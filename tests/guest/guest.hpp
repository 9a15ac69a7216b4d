// SPDX-License-Identifier: MIT
//
// What the library's tests do to a guest's kernel, and how they learn the truth from it.
#pragma once

#include "base/file.hpp"
#include "selftests/fixture/fixture.h"
#include "support/scratch.hpp"

#include <gtest/gtest.h>
#include <ksymres/ksymres.hpp>
#include <linux/capability.h>

namespace test {

// The file of one of the fixture modules.
std::string fixture_file(const char *name);

// The content of the second, with a tag of five letters for the "other" in its names.
std::string other_module_as(const std::string &tag);

// Loads a module until unload() or the end.
class LoadedModule {
public:
    LoadedModule(const std::string &path, const char *name, const char *parameters = "");
    LoadedModule(const LoadedModule &) = delete;
    LoadedModule &operator=(const LoadedModule &) = delete;
    ~LoadedModule() { unload(); }

    static LoadedModule fixture(const char *parameters = "") {
        return {fixture_file(FIXTURE_MODULE), FIXTURE_MODULE, parameters};
    }
    static LoadedModule other(const char *parameters = "") {
        return {fixture_file(FIXTURE_OTHER_MODULE), FIXTURE_OTHER_MODULE, parameters};
    }

    void unload();

private:
    const char *name_;
};

class WithoutKsymres {
public:
    WithoutKsymres() { EXPECT_EQ(system("rmmod ksymres"), 0); }
    WithoutKsymres(const WithoutKsymres &) = delete;
    WithoutKsymres &operator=(const WithoutKsymres &) = delete;
    ~WithoutKsymres() { EXPECT_EQ(system("insmod \"$KSYMRES_KO\""), 0); }
};

// For what a test may expect. A guest whose release lies has the truth in $KSYMRES_VM_VERSION.
bool kernel_is_before(unsigned major, unsigned minor);

// Whether the kernel names data, and not only code.
bool has_kallsyms_all();

// Whether the kernel is new enough for eBPF, and has BTF and KALLSYMS_ALL.
bool can_copy_tables();

// Modules are contiguous, and BTF shows that they are.
bool procfs_gives_region_sizes();

// Whether eBPF can find the table of core symbols too, which takes VMCOREINFO.
bool can_copy_core_table();

// An interpreted BPF program has no address of its own.
bool has_bpf_jit();

// Without ".llvm.N". Some kernels' %pS strips it, and /proc/kallsyms does not tell which.
std::string without_lto_suffix(std::string text);

// Where /proc/modules says that its text starts.
uint64_t module_base(const std::string &name);

// What fails in the child fails the test.
void run_in_child(const std::function<void()> &action);

// A mask of bits, such as 1 << CAP_BPF.
bool drop_capabilities(uint64_t dropped);

// These two need the fixture module. The specifier is S, s or B.
fixture_addresses known_addresses();
std::vector<std::string> kernel_text(const std::vector<uint64_t> &addresses, char specifier);

struct BpfProgram {
    explicit BpfProgram(const char *name);

    ksr::Fd fd;
    uint64_t start = 0;
    uint32_t size = 0;
};

// An fentry program on a function that nothing calls. Its link is invalid without libbpf.
ksr::Fd attach_trampoline();

struct KallsymsLine {
    uint64_t address;
    char type;
    std::string name;
    std::string module;

    bool operator==(const KallsymsLine &) const = default;
    friend std::ostream &operator<<(std::ostream &out, const KallsymsLine &line) {
        return out << std::hex << line.address << ' ' << line.type << ' ' << line.name << ' '
                   << line.module;
    }
};

// Read without the library's parser.
std::vector<KallsymsLine> read_kallsyms();

// A test that runs once for each backend, with an empty cache.
class EachBackend : public testing::TestWithParam<ksymres_backend> {
protected:
    void SetUp() override;

    Scratch scratch;
};

#define FOR_EACH_BACKEND(suite)                                                                    \
    INSTANTIATE_TEST_SUITE_P(Backends, suite,                                                      \
                             testing::Values(KSYMRES_BACKEND_MODULE, KSYMRES_BACKEND_NETLINK,      \
                                             KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS),       \
                             [](const auto &each) { return ksymres_backend_name(each.param); })

} // namespace test
