// SPDX-License-Identifier: MIT
#include "guest/guest.hpp"

#include "base/words.hpp"
#include "host/bpf_call.hpp"
#include "host/host.hpp"
#include "support/idle_program.hpp"

#include <charconv>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

namespace test {
namespace {

using ksr::take_until;

void check(bool succeeded, const std::string &action) {
    if (!succeeded)
        ksr::throw_errno(action);
}

} // namespace

std::string fixture_file(const char *name) {
    const char *first = getenv("KSYMRES_FIXTURE_KO");
    if (!first)
        throw std::runtime_error("these tests run only under tests/vm/run");
    return std::string(first, std::strrchr(first, '/') + 1) + name + ".ko";
}

std::string other_module_as(const std::string &tag) {
    static const std::string original = ksr::read_file(fixture_file(FIXTURE_OTHER_MODULE), 1 << 30);
    std::string image = original;
    for (const std::string name : {FIXTURE_OTHER_MODULE, "other_function"})
        for (size_t at = 0; (at = image.find(name, at)) != std::string::npos;)
            image.replace(at + name.find("other"), strlen("other"), tag);
    return image;
}

LoadedModule::LoadedModule(const std::string &path, const char *name, const char *parameters)
    : name_(name) {
    const ksr::Fd file = ksr::open_for_reading(path);
    check(syscall(SYS_finit_module, file.get(), parameters, 0) == 0, "cannot load the module");
}

void LoadedModule::unload() {
    if (name_) {
        EXPECT_EQ(syscall(SYS_delete_module, std::exchange(name_, nullptr), 0), 0) << errno;
    }
}

bool kernel_is_before(unsigned major, unsigned minor) {
    const char *version = getenv("KSYMRES_VM_VERSION");
    std::pair<unsigned, unsigned> running;
    std::sscanf(version ? version : ksr::kernel_release().c_str(), "%u.%u", &running.first,
                &running.second);
    return running < std::pair(major, minor);
}

bool has_kallsyms_all() {
    static const bool lists_data =
        ksr::read_file("/proc/kallsyms", 1 << 30).find(" init_task\n") != std::string::npos;
    return lists_data;
}

bool can_copy_tables() {
    return !kernel_is_before(5, 16) && access("/sys/kernel/btf/vmlinux", F_OK) == 0 &&
           has_kallsyms_all();
}

bool procfs_gives_region_sizes() {
    return kernel_is_before(6, 4) && access("/sys/kernel/btf/vmlinux", F_OK) == 0;
}

bool can_copy_core_table() {
    return can_copy_tables() && access("/sys/kernel/vmcoreinfo", F_OK) == 0;
}

bool has_bpf_jit() {
    return ksr::try_read_file("/proc/sys/net/core/bpf_jit_enable") == "1\n";
}

std::string without_lto_suffix(std::string text) {
    const size_t at = text.find(".llvm.");
    return at == std::string::npos ? text : text.erase(at, text.find_first_of("+ ", at) - at);
}

uint64_t module_base(const std::string &name) {
    const std::string modules = '\n' + ksr::read_file("/proc/modules", 1 << 20);
    return std::stoull(modules.substr(modules.find(" 0x", modules.find('\n' + name + ' '))),
                       nullptr, 16);
}

void run_in_child(const std::function<void()> &action) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        EXPECT_NO_THROW(action());
        std::fflush(stdout);
        _exit(testing::Test::HasFailure());
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0) << "in the child";
}

bool drop_capabilities(uint64_t dropped) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    __user_cap_data_struct sets[2]{};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    sets[0].effective = sets[0].permitted &= ~dropped;
    sets[1].effective = sets[1].permitted &= ~dropped >> 32;
    return syscall(SYS_capset, &header, sets) == 0;
}

fixture_addresses known_addresses() {
    fixture_addresses known{};
    check(ioctl(ksr::open_for_reading(FIXTURE_DEVICE).get(), FIXTURE_IOC_ADDRESSES, &known) == 0,
          "cannot ask the fixture");
    return known;
}

std::vector<std::string> kernel_text(const std::vector<uint64_t> &addresses, char specifier) {
    constexpr size_t batch = 1024;
    const ksr::Fd device = ksr::open_for_reading(FIXTURE_DEVICE);
    std::string buffer(std::min(batch, addresses.size()) * FIXTURE_MAX_LINE, '\0');
    std::vector<std::string> lines;
    lines.reserve(addresses.size());
    while (lines.size() < addresses.size()) {
        fixture_format request{
            ksr::bpf_pointer(&addresses[lines.size()]), ksr::bpf_pointer(buffer.data()),
            static_cast<uint32_t>(std::min(batch, addresses.size() - lines.size())),
            static_cast<uint32_t>(specifier), static_cast<uint32_t>(buffer.size())};
        check(ioctl(device.get(), FIXTURE_IOC_FORMAT, &request) == 0, "cannot ask the fixture");
        for (std::string_view text(buffer.data(), request.text_used); !text.empty();)
            lines.emplace_back(take_until(text, '\n'));
    }
    return lines;
}

BpfProgram::BpfProgram(const char *name) : fd(load_idle_program(name)) {
    bpf_prog_info info{};
    info.jited_ksyms = ksr::bpf_pointer(&start);
    info.jited_func_lens = ksr::bpf_pointer(&size);
    info.nr_jited_ksyms = info.nr_jited_func_lens = 1;
    ksr::BpfRequest ask;
    ask.attr.info.bpf_fd = fd.get();
    ask.attr.info.info = ksr::bpf_pointer(&info);
    ask.attr.info.info_len = sizeof info;
    check(ask.send(BPF_OBJ_GET_INFO_BY_FD) == 0 && start != 0, "cannot find the BPF program");
}

ksr::Fd attach_trampoline() {
    void *libbpf = dlopen("libbpf.so.1", RTLD_NOW);
    if (!libbpf)
        return {};
    const auto find_id = reinterpret_cast<int (*)(const char *, bpf_attach_type)>(
        dlsym(libbpf, "libbpf_find_vmlinux_btf_id"));
    const std::array<bpf_insn, 2> return_zero{
        {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}}};
    ksr::BpfRequest load;
    load.attr.prog_type = BPF_PROG_TYPE_TRACING;
    load.attr.expected_attach_type = BPF_TRACE_FENTRY;
    load.attr.attach_btf_id = find_id("bpf_fentry_test1", BPF_TRACE_FENTRY);
    load.attr.insns = ksr::bpf_pointer(return_zero.data());
    load.attr.insn_cnt = return_zero.size();
    load.attr.license = ksr::bpf_pointer("GPL");
    const ksr::Fd program(load.send(BPF_PROG_LOAD));
    ksr::BpfRequest attach;
    attach.attr.raw_tracepoint.prog_fd = program.get();
    return ksr::Fd(attach.send(BPF_RAW_TRACEPOINT_OPEN));
}

std::vector<KallsymsLine> read_kallsyms() {
    const std::string content = ksr::read_file("/proc/kallsyms", 1 << 30);
    std::vector<KallsymsLine> lines;
    for (std::string_view rest = content; !rest.empty();) {
        std::string_view text = take_until(rest, '\n');
        KallsymsLine &line = lines.emplace_back();
        const std::string_view address = take_until(text, ' ');
        std::from_chars(address.begin(), address.end(), line.address, 16);
        line.type = take_until(text, ' ')[0];
        line.name = take_until(text, '\t');
        line.module = text.empty() ? text : text.substr(1, text.size() - 2);
    }
    return lines;
}

void EachBackend::SetUp() {
    if (GetParam() == KSYMRES_BACKEND_BPF && kernel_is_before(5, 16))
        GTEST_SKIP() << "the eBPF backend needs Linux 5.16";
}

} // namespace test
