# SPDX-License-Identifier: MIT
"""What `ksymres stacks` writes, in go tool pprof and in headless Chromium."""

import collections
import os
import re
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from tiny_kernel import TinyKernel, at


def pprof(*arguments):
    result = subprocess.run(["go", "tool", "pprof", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_pprof_shows_the_same_top(ksymres, perf):
    perf(*"record -o perf.data --no-bpf-event -N -g -F 10000 -e cpu-clock --".split(),
         "ls", "-lR", "/proc/sys", "/etc")
    ksymres("stacks", "--to", "pprof", "-o", "profile", "perf.data")
    rows = [line.split(None, 4) for line in ksymres("stacks", "perf.data").stdout.splitlines()[2:]]
    ours = collections.Counter((re.sub(r" \[.*\]$", "", row[4]), row[0], row[2]) for row in rows)
    table = pprof("-top", "-nodefraction=0", "-nodecount=100000", "profile").split("cum%\n")[1]
    rows = [line.split(None, 5) for line in table.splitlines()]
    assert collections.Counter((row[5], row[0], row[3]) for row in rows) == ours and len(ours) > 50
    build_id = perf("buildid-list", "-k").decode().strip()
    assert f"[kernel.kallsyms] {build_id}" in pprof("-raw", "profile")
    assert " ls\n" in pprof("-tags", "profile")


def test_pprof_shows_lines_and_inlined_calls(ksymres, tmp_path):
    core = TinyKernel(tmp_path).core
    address = core.start("start_kernel") + core.offset_after("start_kernel") - 1
    ksymres("stacks", "--to", "pprof", "--lines", "--vmlinux", core.path, "-o", tmp_path / "p",
            stdin=f"{address:#x} 3\n")
    top = pprof("-top", "-lines", tmp_path / "p")
    assert f"inner {at('inner')} (inline)" in top and f"start_kernel {at('start_kernel')}\n" in top
    assert f"Build ID: {core.build_id}" in top


HOSTILE = "</text><script>window.broken=1</script>"
FOLDED = f"""\
main;read;vfs_read_[k];copy_[i] 30
main;write;vfs_write_[k];a_function_whose_name_is_far_too_long_for_its_box_[k] 10
main;idle 59
main;{HOSTILE} 1
"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def frame(self, name):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#frames g')]"
            ".find(node => node.firstChild.textContent.startsWith(arguments[0]))", name)

    def share(self, name):
        return round(self.frame(name).rect["width"] / self.frame("all (").rect["width"], 2)

    def label(self, name):
        return self.frame(name).find_element(By.TAG_NAME, "text").get_property("textContent")

    def text(self, identifier):
        return self.browser.find_element(By.ID, identifier).get_property("textContent")

    def type(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture
def page(ksymres, tmp_path):
    ksymres("stacks", "--to", "svg", "-o", tmp_path / "flame.svg", stdin=FOLDED)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "window-size=1400,600", f"user-data-dir={tmp_path}/browser",
                 *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    service = Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as browser:
        browser.get((tmp_path / "flame.svg").as_uri())
        yield Page(browser)
        assert browser.get_log("browser") == []


def test_the_flame_graph_zooms_and_searches(page):
    assert page.frame("all (").rect["width"] > 1300
    assert page.share("write") == 0.1 and page.label("a_function").endswith("…")

    page.frame("write").click()
    assert page.share("write") == page.share("main") == 1 and not page.frame("read").is_displayed()
    assert page.label("a_function").endswith("its_box")
    ActionChains(page.browser).move_to_element(page.frame("vfs_write")).perform()
    assert page.text("details") == "vfs_write (10 samples, 10.00%), 100.00% of write"
    page.browser.find_element(By.ID, "reset").click()
    assert page.share("write") == 0.1

    page.type("/", "read|^vfs_")
    assert page.text("matched") == "40 samples match, 40.00%"
    assert len(page.browser.find_elements(By.CLASS_NAME, "match")) == 3
    page.type("(")
    assert page.text("matched") == "0 samples match, 0.00%"
    page.type(Keys.ESCAPE)
    assert page.text("matched") == ""

    page.frame(HOSTILE).click()
    assert page.label(HOSTILE) == HOSTILE
    assert page.browser.execute_script("return window.broken") is None
