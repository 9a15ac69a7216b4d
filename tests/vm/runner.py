# SPDX-License-Identifier: MIT
"""Runs a command, or a shell, as root in a virtual machine that has the module loaded.

The guest sees the host's files. What it writes is gone when it stops, except under --writable.
Variables named KSYMRES_*, GTEST_*, PYTEST_* and *SAN_OPTIONS reach the command, and so do
KSYMRES_KO, KSYMRES_FIXTURE_KO and KSYMRES_FIXTURE_OTHER_KO, the paths of the built modules, and
KSYMRES_VM_VERSION, the kernel's true version, such as 6.12.
The command's standard input is empty. The exit status is the command's, or 124 after a time-out,
or 125 if the guest failed or its kernel warned.

A guest of another architecture sees only the checkout, the build, the current folder and --share.
On armhf and i386, its only programs are busybox's.
"""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import console
import dumps
import initramfs
import machine

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
PASSED_VARIABLES = re.compile(r"(KSYMRES|GTEST|PYTEST)_.*|.*SAN_OPTIONS|TERM")
TIMED_OUT = 124
GUEST_FAILED = 125


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/vm/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--kernel", default="6.1", metavar="NAME", help="see tests/vm/kernel (default: 6.1)")
    add("--timeout", type=float, default=600, metavar="S", help="for a command (default: 600)")
    add("--no-module", action="store_true", help="build ksymres.ko, but do not load it")
    add("--bare", action="store_true",
        help="build and load nothing, and have only busybox; needs no compiler")
    add("--writable", action="append", default=[], type=Path, metavar="DIR",
        help="let the guest change this folder of the host; may be repeated")
    add("--share", action="append", default=[], type=Path, metavar="DIR",
        help="also show this folder of the host, read-only; may be repeated")
    add("--root", type=Path, metavar="DIR",
        help="boot this root folder with its own kernel, and build and load nothing")
    add("--release", help="with --root, which of its kernels (default: the last installed)")
    add("--allow-fixture-warning", action="store_true",
        help="accept the WARN that the fixture module raises on request")
    add("--allow-fixture-oops", action="store_true",
        help="accept the oopses that it raises on request, and carry on after them")
    add("--expect-panic", action="store_true",
        help="succeed only if the kernel panics, as it does after an oops; standard output may be "
             "cut short, so save under --writable")
    add("--dump", action="append", default=[], type=dumps.dump, metavar="FORMAT=FILE",
        help=f"expect a panic, and save the memory then as one of {', '.join(dumps.FORMATS)}; "
             "may be repeated; x86 and arm64 only; try --memory 256")
    add("--append", default="", metavar="TEXT", help="more for the kernel's command line")
    add("--false-release", metavar="TEXT", help="make the kernel report this as its release")
    add("--one-thread", action="store_true",
        help="emulate the processors in turn, as a command that attaches probes needs")
    add("--memory", type=int, default=2048, metavar="MB", help="(default: 2048)")
    add("--console", type=Path, metavar="FILE", help="keep the kernel's console output here")
    add("command", nargs="*", metavar="-- COMMAND")
    return parser.parse_args()


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True).stdout.strip()


def kernel_part(name: str, part: str) -> str:
    return output_of(HERE / "kernel", name, part)


def named_kernel(name: str) -> machine.Kernel:
    return machine.Kernel(kernel_part(name, "architecture"), Path(kernel_part(name, "image")),
                          Path(kernel_part(name, "modules")))


def kernel_of_root(root: Path, release: str | None) -> machine.Kernel:
    images = list(root.glob(f"boot/vmlinuz-{release or '*'}"))
    if not images:
        raise machine.Failure(f"there is no {root}/boot/vmlinuz-{release or '*'}")
    image = max(images, key=lambda path: path.stat().st_ctime)
    return machine.Kernel("amd64", image, root / "lib/modules" / image.name.split("-", 1)[1])


def guest_variables() -> dict[str, str]:
    variables = {name: os.environ[name] for name in filter(PASSED_VARIABLES.fullmatch, os.environ)}
    build = Path(variables.get("KSYMRES_BUILD", CHECKOUT / "build")).resolve()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ksymres-dev"
    variables.setdefault("KSYMRES_DEV_CACHE", str(cache))
    return variables | {"KSYMRES_BUILD": str(build), "HOME": "/run/home", "LANG": "C.UTF-8",
                        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}


def build_modules(name: str, folder: Path, more_targets: list[str]) -> dict[str, str]:
    output_of(HERE / "build-modules", name, *more_targets)
    return {
        "KSYMRES_KO": f"{folder}/ksymres.ko",
        "KSYMRES_FIXTURE_KO": f"{folder}/fixture/ksymres_fixture.ko",
        "KSYMRES_FIXTURE_OTHER_KO": f"{folder}/fixture/ksymres_fixture_other.ko",
    }


def command_script(setup: list[str], variables: dict[str, str], command: list[str],
                   shell: str) -> str:
    # By its bare name this would be busybox, which prefers its own applets to the real programs.
    launch = ["/usr/bin/env", "-i", *(f"{name}={text}" for name, text in variables.items())]
    if command:
        last = shlex.join(["exec", *launch, *command])
    else:
        last = shlex.join(["exec", "setsid", "-c", *launch, shell, "-i"]) + " <>/dev/hvc0 >&0 2>&0"
        # setsid would fork, and so not wait, if it led its process group.
        last = f"({last}); exit"
    return "\n".join([*(f"{line} || exit {GUEST_FAILED}" for line in setup), last, ""])


def plan_guest(args: argparse.Namespace) -> tuple[machine.Guest, str]:
    """Returns the guest and the script that it runs."""
    variables = guest_variables()
    shown = [path.resolve() for path in args.share]
    setup = []
    shell = "bash"
    if args.root:
        root = args.root.resolve()
        kernel = kernel_of_root(root, args.release)
        setup.append(f"cd {shlex.quote(os.getcwd())} 2>/dev/null || cd /")
    else:
        busybox_root = Path(kernel_part(args.kernel, "busybox")).parents[1]
        root = busybox_root if args.bare else Path(kernel_part(args.kernel, "root"))
        if root == busybox_root:
            setup.append("/bin/busybox --install -s /bin")
            shell = "sh"
        kernel = named_kernel(args.kernel)
        build = Path(variables["KSYMRES_BUILD"])
        build.mkdir(parents=True, exist_ok=True)
        built = build / "kmod" / kernel.release
        if not args.bare:
            variables |= build_modules(args.kernel, built,
                                       ["false-release"] if args.false_release else [])
        if args.false_release:
            setup.append(shlex.join(["insmod", f"{built}/release/false_release.ko",
                                     f"release={args.false_release}"]))
        variables["KSYMRES_VM_KERNEL"] = args.kernel
        variables["KSYMRES_VM_VERSION"] = ".".join(re.findall(r"\d+", kernel.release)[:2])
        variables["PATH"] = f"{build}/bin:{variables['PATH']}"
        if root != Path("/"):
            shown += [CHECKOUT, build, kernel.modules, Path.cwd()]
        modules = shlex.quote(f"/lib/modules/{args.false_release or kernel.release}")
        setup += [f"mkdir -p {modules}",
                  f"mount --bind {shlex.quote(str(kernel.modules))} {modules}",
                  f"cd {shlex.quote(os.getcwd())}"]
        if not (args.no_module or args.bare):
            setup.append(shlex.join(["insmod", variables["KSYMRES_KO"]]))

    for folder in args.writable:
        folder.mkdir(parents=True, exist_ok=True)
    mounts = {path: "ro" for path in shown} | {path.resolve(): "rw" for path in args.writable}
    options = args.append if args.allow_fixture_oops else f"oops=panic {args.append}"
    guest = machine.Guest(kernel, root, dict(sorted(mounts.items())), args.memory, options,
                          interactive=not args.command, one_thread=args.one_thread, dumps=args.dump)
    return guest, command_script(setup, variables, args.command, shell)


def run(args: argparse.Namespace, scratch: Path) -> int:
    guest, script = plan_guest(args)
    busybox = Path(kernel_part(args.kernel, "busybox"))
    initramfs.write(scratch / "initramfs", guest, busybox, script)
    outcome = machine.boot(guest, scratch, args.timeout if args.command else None)
    if args.console:
        args.console.write_text(outcome.console)

    if outcome.timed_out:
        problem = f"no end after {args.timeout:g} s"
    elif args.expect_panic or args.dump:
        if console.shows_panic(outcome.console):
            return 0
        problem = "the kernel did not panic"
    elif outcome.status is None:
        problem = "the guest stopped before the command ended"
    elif console.shows_fault(outcome.console, outcome.taint, args.allow_fixture_warning,
                             args.allow_fixture_oops):
        problem = "the kernel warned"
    else:
        return outcome.status
    print(f"{outcome.console}tests/vm/run: {guest.kernel.release}: {problem}", file=sys.stderr)
    return TIMED_OUT if outcome.timed_out else GUEST_FAILED


def main() -> int:
    args = parse_arguments()
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        with tempfile.TemporaryDirectory(prefix="ksymres-vm-") as scratch:
            return run(args, Path(scratch))
    except (machine.Failure, subprocess.CalledProcessError, OSError) as error:
        print(f"tests/vm/run: {error}", file=sys.stderr)
        return GUEST_FAILED


if __name__ == "__main__":
    sys.exit(main())
