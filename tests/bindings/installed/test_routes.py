# SPDX-License-Identifier: MIT
"""Each way to install a binding from the last commit. The example runs after the clone has gone."""

import re
import zipfile
from pathlib import Path

import pytest

VENV = "python3 -m venv --system-site-packages --without-pip venv"
PIP = "venv/bin/python -m pip --disable-pip-version-check"
OFFLINE = "--no-index --no-build-isolation"
RUST_PROGRAM = """
    cargo init --quiet --vcs none --name tracer .
    cp top.rs src/main.rs"""
GO_PROGRAM = """
    mkdir tracer; cp main.go tracer; cd tracer
    go mod init tracer"""

# What to do while there is a clone, and what to run afterwards.
ROUTES = {
    "python from make install": (
        "", "PYTHONPATH=$(echo $PREFIX/lib/python3*/*-packages) python3 top.py"),
    "python from the Debian package": (
        """dpkg-deb -x $BUILD/deb/libksymres1_*.deb root
        dpkg-deb -x $BUILD/deb/python3-ksymres_*.deb root""",
        """export LD_LIBRARY_PATH=$(echo root/usr/lib/*-linux-*)
        PYTHONPATH=root/usr/lib/python3/dist-packages \
            python3 root/usr/share/doc/python3-ksymres/examples/top.py"""),
    "python from a wheel": (
        f"{VENV}; {PIP} wheel {OFFLINE} clone/bindings/python",
        f"{PIP} install -q --no-index ksymres-*-abi3-*.whl; venv/bin/python top.py"),
    "python from a git URL": (
        f'{VENV}; {PIP} install {OFFLINE} "git+file://$PWD/clone#subdirectory=bindings/python"',
        "venv/bin/python top.py"),
    "rust from a crate": (
        "cd clone/bindings/rust; cargo package --offline --no-verify --target-dir $HOME/out",
        f"""tar xf out/package/ksymres-*.crate -C out; {RUST_PROGRAM}
        ls out/ksymres-*/{{LICENSES/MIT.txt,native/lib/build.mk,native/uapi/*.h}} >&2
        echo "ksymres = {{ path = '$(echo out/ksymres-*)' }}" >>Cargo.toml
        LD_LIBRARY_PATH=$PREFIX/lib cargo run --offline --features ksymres/system"""),
    "rust from a git URL, with no installed library": (
        f"""{RUST_PROGRAM}
        echo "ksymres = {{ git = 'file://$PWD/clone' }}" >>Cargo.toml
        cargo fetch""",
        """unset PKG_CONFIG_PATH; target=$(rustc -vV | sed -n 's/^host: //p')
        RUSTFLAGS=-Ctarget-feature=+crt-static cargo run --offline --target $target"""),
    "go from a module archive": (
        "",
        f"""{GO_PROGRAM}
        go get ksymres.invalid/ksymres@v0.0.1; ls $GOPATH/pkg/mod/ksymres.invalid/*/LICENSE >&2
        PATH=/usr/bin go run ."""),
    # Go takes only a URL that has a host, so git is told that this one means the clone.
    "go from a git URL": (
        f"""for scheme in git https; do
            git config --global --add url.file://$PWD/clone.insteadOf $scheme://git.invalid/ksymres
        done
        git -C clone branch -f tested; {GO_PROGRAM}
        go mod edit -require ksymres.invalid/ksymres@v0.0.0 \
            -replace ksymres.invalid/ksymres=git.invalid/ksymres.git/bindings/go@tested
        GOPRIVATE=git.invalid go mod tidy""",
        "cd tracer; PATH=/usr/bin go run ."),
}


@pytest.fixture(scope="session")
def go_proxy(tmp_path_factory):
    """A folder that serves this module, and Debian's copies of its dependencies without tests."""
    proxy, ours = tmp_path_factory.mktemp("proxy"), Path("bindings/go")
    required = re.findall(r"^\t(\S+) (v\S+)", (ours / "go.mod").read_text(), re.M)
    for name, version in [*required, ("ksymres.invalid/ksymres", "v0.0.1")]:
        source = Path("/usr/share/gocode/src", name) if (name, version) in required else ours
        description = (f"module {name}\ngo 1.17\n" if source != ours
                       else (ours / "go.mod").read_text())
        folder = proxy / name / "@v"
        folder.mkdir(parents=True)
        (folder / f"{version}.mod").write_text(description)
        (folder / f"{version}.info").write_text(f'{{"Version": "{version}"}}')
        with zipfile.ZipFile(folder / f"{version}.zip", "w") as archive:
            archive.writestr(f"{name}@{version}/go.mod", description)
            for path in source.rglob("*"):
                if path.is_file() and not path.name.endswith(("_test.go", "go.mod")):
                    archive.write(path, f"{name}@{version}/{path.relative_to(source)}")
    return proxy


@pytest.mark.parametrize("route", ROUTES)
def test_example_runs(shell, prefix, build, go_proxy, tmp_path, busy_kernel, check_top, route):
    environment = f"""
        export PREFIX={prefix} BUILD={build} PATH={prefix}/bin:/usr/bin HOME={tmp_path}
        export PKG_CONFIG_PATH={prefix}/lib/pkgconfig CARGO_HOME={tmp_path}/.cargo
        export GIT_ALLOW_PROTOCOL=file GOPROXY=file://{go_proxy} GOSUMDB=off CGO_ENABLED=0
        export GOPATH={tmp_path}/.go
        export GOFLAGS='-modcacherw -buildvcs=false' GOCACHE={build}/bindings/go-cache
        mkdir -p $CARGO_HOME; cp {build}/bindings/cargo/config.toml $CARGO_HOME
        """
    install, run = ROUTES[route]
    shell(f"git clone -q . {tmp_path}/clone")
    shell("cp clone/bindings/*/examples/{top.*,top/main.go} .", tmp_path)
    shell(environment + install, tmp_path)
    shell("rm -rf clone", tmp_path)
    check_top(shell(environment + run, tmp_path))
