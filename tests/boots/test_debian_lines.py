# SPDX-License-Identifier: MIT
"""Source lines of Debian's 6.1 cloud kernel, against llvm-symbolizer, its source and perf."""

import bisect
import collections
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

VM = Path(__file__).resolve().parent.parent / "vm"


def output_of(*argv, stdin=""):
    return subprocess.run(argv, input=stdin, check=True, text=True, stdout=subprocess.PIPE).stdout


def kernel_part(part):
    return output_of(VM / "kernel", "6.1", part).strip()


@pytest.fixture(scope="module")
def debug_root():
    return Path(kernel_part("dbg")) / "usr/lib/debug"


@pytest.fixture(scope="module")
def vmlinux(debug_root):
    return debug_root / f"boot/vmlinux-{kernel_part('release')}"


def random_positions(path, count, section=None):
    """(name, offset, address) within the functions of a file."""
    rows = re.findall(r"^(\w+) .{6}F (\S+)\t(\w+) (?:\.hidden )?(\S+)$",
                      output_of("objdump", "-t", path), re.M)
    functions = [(name, int(start, 16), int(size, 16)) for start, where, size, name in rows
                 if int(size, 16) and section in (None, where)]
    chance = random.Random(1)
    return [(name, offset, start + offset)
            for name, start, size in chance.choices(functions, k=count)
            for offset in [chance.randrange(size)]]


def llvm_frames(path, addresses):
    answers = output_of("llvm-symbolizer", "--functions=short", "--output-style=JSON", "-e", path,
                        stdin="".join(f"{address:#x}\n" for address in addresses))
    return [json.loads(line)["Symbol"] for line in answers.splitlines()]


def agrees(ours, theirs):
    if not any(frame["Line"] for frame in theirs):
        return not ours
    # Where DWARF names no function, ksymres takes the symbol's name.
    return len(ours or []) == len(theirs) and all(
        (mine["line"] or 0) == other["Line"] and other["FunctionName"] in ("", mine["function"])
        and (not other["Line"] or os.path.normpath(other["FileName"]).endswith("/" + mine["file"]))
        for mine, other in zip(ours, theirs))


def check_agreement(positions, ours, theirs):
    assert len(ours) == len(theirs) == len(positions)
    different = [case for case in zip(positions, ours, theirs) if not agrees(*case[1:])]
    print(f"{len(different)} of {len(positions)} differ; {sum(map(bool, ours))} have lines",
          *different[:10], sep="\n")
    assert len(different) <= 0.005 * len(positions)
    assert sum(map(bool, ours)) > 0.9 * len(positions)


def frames_in(result):
    return [json.loads(line)["frames"] for line in result.stdout.splitlines()]


def test_core_frames_agree_with_llvm(ksymres, vmlinux):
    positions = random_positions(vmlinux, 100_000)
    addresses = [address for _, _, address in positions]

    def ask(some):
        return frames_in(ksymres("--vmlinux", vmlinux, "--lines", "--json", status=None,
                                 stdin="".join(f"{address:#x}\n" for address in some)))

    # A short run reads only parts of units, and only the symbols that it needs.
    short_runs = [frames for at in range(0, 1800, 30) for frames in ask(addresses[at:at + 30])]
    unindexed, indexing, indexed = ask(addresses[:900]), ask(addresses), ask(addresses)
    assert indexing == indexed and unindexed == indexed[:900]
    assert short_runs == indexed[:1800]
    check_agreement(positions, indexed, llvm_frames(vmlinux, addresses))
    tops = {frame["file"].split("/")[0]
            for frames in indexed for frame in frames or [] if frame["file"]}
    assert {"arch", "include", "kernel"} < tops and not tops & {"", "..", "debian", "build"}


def test_xfs_frames_agree_with_llvm(ksymres, debug_root, vmlinux):
    module, = debug_root.rglob("xfs.ko")
    # llvm-symbolizer takes every section of a module to start at zero, so only what lies past the
    # smaller sections has one meaning to it.
    sizes = sorted(int(size, 16) for size in re.findall(
        r"PROGBITS +\w+ \w+ (\w+) \w+ +AX", output_of("readelf", "-SW", module)))
    positions = [each for each in random_positions(module, 20_000, ".text") if each[2] > sizes[-2]]
    text = "".join(f"{address + 0xffffffffc0000000:x} {name}+{offset:#x} [xfs]\n"
                   for name, offset, address in positions)
    ours = frames_in(ksymres("decode", "--json", "--addresses", "exact", vmlinux, stdin=text))
    check_agreement(positions, ours, llvm_frames(module, [address for _, _, address in positions]))


def line_table_of(path):
    """By base name and line: the addresses whose instruction has that line, in llvm-dwarfdump."""
    addresses = collections.defaultdict(list)
    with subprocess.Popen(["llvm-dwarfdump", "--debug-line", path], text=True,
                          stdout=subprocess.PIPE) as dump:
        names, held = {}, None
        for line in dump.stdout:
            if line.startswith("0x"):
                address, number, _, file = line.split(None, 4)[:4]
                if held and held[0] != address:
                    addresses[held[1:]].append(int(held[0], 16))
                held = None if "end_sequence" in line else (address, names[file], int(number))
            elif line.startswith("file_names["):
                index = line[11:line.index("]")].strip()
            elif line.lstrip().startswith("name:"):
                names[index] = line.split('"')[1].rsplit("/", 1)[-1]
    return addresses


def test_lines_lead_to_all_of_their_addresses_and_back(ksymres, vmlinux):
    table = line_table_of(vmlinux)
    text_start = int(ksymres("lookup", "--vmlinux", vmlinux, "_stext").stdout.split()[0], 16)
    chosen = random.Random(1).sample(sorted(
        line for line, found in table.items() if line[1] and min(found) >= text_start), 1000)
    result = ksymres("lookup", "--vmlinux", vmlinux, "--json",
                     *(f"{name}:{number}" for name, number in chosen))
    assert result.stderr == ""
    places = [json.loads(line) for line in result.stdout.splitlines()]
    runs = collections.defaultdict(list)
    for place in places:
        start, frame = int(place["address"], 16), place["frames"][0]
        runs[Path(frame["file"]).name, frame["line"]].append(range(start, start + place["length"]))

    assert set(runs) == set(chosen)
    for line in chosen:
        starts = [run.start for run in runs[line]]
        assert all(address in runs[line][bisect.bisect(starts, address) - 1]
                   for address in table[line]), line
    asked = [(line, run.start) for line in chosen for run in runs[line]]
    answers = llvm_frames(vmlinux, [address for _, address in asked])
    strays = [case for case, frames in zip(asked, answers, strict=True)
              if case[0] not in [(Path(frame["FileName"]).name, frame["Line"]) for frame in frames]]
    print(f"{len(chosen)} lines have {len(places)} places; {len(strays)} do not lead back")
    assert strays == []


@pytest.fixture(scope="module")
def guest(ksymres, debug_root, vmlinux, tmp_path_factory):
    """What a guest with KASLR and the -dbg package made, with no option that names a debug file."""
    folder = tmp_path_factory.mktemp("guest")
    (folder / "bin").mkdir()
    (folder / "bin/addr2line").symlink_to(ksymres.path + "-addr2line")
    script = """
        ksymres=$1 vmlinux=$3; cd "$4"
        mkdir -p /usr/lib/debug; mount --bind "$2" /usr/lib/debug
        install -D -t "/lib/modules/$(uname -r)/extra" "$KSYMRES_FIXTURE_KO"
        insmod "$KSYMRES_FIXTURE_KO"; dmesg -C
        echo 1 >/sys/module/ksymres_fixture/parameters/warn
        dmesg | "$ksymres" decode --json >warning.json
        "$ksymres" lookup vfs_write | cut -d' ' -f1 | "$ksymres" --lines --json >live.json
        modprobe xfs
        call=$("$ksymres" lookup --inlined vmlinux:new_sync_write | grep ' vfs_write+' | head -1)
        tracing=/sys/kernel/tracing; mountpoint -q $tracing || mount -t tracefs none $tracing
        echo "p:from_source $(echo "$call" | awk '{ print $2 }')" >$tracing/kprobe_events
        echo 1 >$tracing/events/kprobes/from_source/enable; echo >/tmp/written
        echo 0 >$tracing/events/kprobes/from_source/enable; cat $tracing/kprobe_profile >hits.txt
        # The kernel lists the pages that it made for the kprobe, but %pS does not name them.
        grep ' [tTwW] ' /proc/kallsyms | grep -v __builtin__ | cut -d' ' -f1 |
            "$ksymres" >functions.txt || true
        perf record -q -N -g -e cpu-clock:k -F 200 --no-bpf-event -o /tmp/perf.data -- \\
            dd if=/dev/zero of=/dev/null bs=4k count=1000k status=none
        PATH=$PWD/bin:$PATH perf script -i /tmp/perf.data -G --vmlinux "$vmlinux" \\
            -F ip,sym,srcline >srcline.txt
        perf script -i /tmp/perf.data -G -F ip | "$ksymres" --lines --json >sampled.json
        perf script -i /tmp/perf.data | "$ksymres" decode --json >stacks.json
    """
    subprocess.run([VM / "run", "--allow-fixture-warning", "--writable", folder, "--", "sh", "-ec",
                    script, "sh", ksymres.path, debug_root, vmlinux, folder], check=True)
    return folder


def records_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_real_warning_points_at_each_call(guest):
    """The source line of each frame must name the function above it in the trace."""
    tree = Path(kernel_part("source"))
    records = {record["name"]: record["frames"]
               for record in reversed(records_in(guest / "warning.json"))}
    calls = {
        "fixture_warn": ["WARN(", "fixture_warn_inner(", "fixture_warn_outer("],
        "set_warn": ["fixture_warn("],
        "param_attr_store": ["ops->set("],
        "module_attr_store": ["attribute->store("],
        "kernfs_fop_write_iter": ["ops->write("],
        "vfs_write": ["f_op->write_iter(", "call_write_iter(", "new_sync_write("],
        "ksys_write": ["vfs_write("],
        "entry_SYSCALL_64_after_hwframe": ["call\tdo_syscall_64"],
    }
    for name, texts in calls.items():
        for frame, text in zip(records[name], texts, strict=True):
            assert text in (tree / frame["file"]).read_text().splitlines()[frame["line"] - 1]


def test_every_size_that_the_kernel_prints_fits_the_debug_files(ksymres, guest, vmlinux):
    functions = [line for line in (guest / "functions.txt").read_text().splitlines(True)
                 if "[ksymres" not in line]
    # Without the empty lines, each function would be taken for the caller of the one before.
    result = ksymres("decode", "--json", vmlinux, stdin="\n".join(functions))
    assert sum("[xfs]" in line for line in functions) > 1000
    assert result.stderr == ""


def test_a_kprobe_on_an_inlined_call_fires(guest):
    name, hits, _ = (guest / "hits.txt").read_text().split()
    assert name == "from_source" and int(hits) > 0


def test_a_live_address_is_found_despite_kaslr(guest):
    frame = records_in(guest / "live.json")[0]["frames"][-1]
    assert (frame["function"], frame["file"]) == ("vfs_write", "fs/read_write.c")


def test_perf_script_runs_ksymres_addr2line(guest):
    lines = [line.strip() for line in (guest / "srcline.txt").read_text().splitlines()]
    samples = records_in(guest / "sampled.json")
    assert len(samples) > 50 and len(lines) == 2 * len(samples)
    pairs = [(line, sample["frames"][0]) for line, sample in zip(lines[1::2], samples)
             if sample["frames"]]
    assert len(pairs) > 0.9 * len(samples)
    assert all(line == f"{Path(frame['file']).name}:{frame['line']}" for line, frame in pairs)


def test_perf_s_stacks_get_their_inlined_calls(guest):
    records = records_in(guest / "stacks.json")
    assert sum(bool(record["frames"]) for record in records) > 0.95 * len(records) > 0
    assert any(len(record["frames"] or []) > 1 for record in records)
