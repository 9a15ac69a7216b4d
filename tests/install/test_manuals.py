# SPDX-License-Identifier: MIT
"""The man pages and the docs keep in step with --help, the headers and each other."""

import re

from shell import BUILD, CHECKOUT, make, run

PAGES = CHECKOUT / "docs/man"
DOCS = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
TOOL = BUILD / "bin/ksymres"


def tags(page, first, last):
    """The heads of the tagged paragraphs between two sections."""
    text = (PAGES / page).read_text().replace(r"\-", "-")
    part = text[text.index(f".SH {first}"):text.index(f".SH {last}")]
    return "\n".join(re.findall(r"^\.TP\n\.\w+ (.*)", part, re.MULTILINE))


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", text))


def options_of(*command):
    return options_in(" ".join(re.findall(r"^  (-\S+(?: --\S+)?)", run(*command, "--help"), re.M)))


def commands():
    return re.findall(r"^  (\w+)", run(TOOL, "--help").split("Commands")[1].split("\n\n")[0], re.M)


def test_pages_are_well_formed():
    assert run("mandoc", "-T", "lint", "-W", "warning", *PAGES.iterdir()) == ""


def test_every_command_is_described():
    described = re.findall(r"^\w+", tags("ksymres.1", "COMMANDS", "OPTIONS"), re.MULTILINE)
    assert sorted(described) == sorted(commands())


def test_every_option_is_described():
    offered = options_of(TOOL).union(*(options_of(TOOL, command) for command in commands()))
    assert options_in(tags("ksymres.1", "OPTIONS", "EXIT STATUS")) == offered


def test_every_option_of_addr2line_is_described():
    described = options_in(tags("ksymres-addr2line.1", "OPTIONS", "EXAMPLES"))
    assert described == options_of(BUILD / "bin/ksymres-addr2line")


def test_every_cause_of_the_doctor_is_described():
    code = (CHECKOUT / "tools/ksymres/doctor/diagnosis.cpp").read_text()
    described = re.findall(r"[a-z-]+", tags("ksymres.1", "DIAGNOSTICS", "EXAMPLES"))
    assert set(described) == set(re.findall(r'\{\s*"([a-z-]+)",', code))


def test_make_help_lists_every_target_of_the_docs():
    listed = {line.split()[0] for line in make("-s", "help").splitlines()}
    named = {target for page in DOCS
             for target in re.findall(r"`(?:sudo )?make ([a-z][a-z-]+)[` ]", page.read_text())}
    assert named - listed == set()


def test_every_identifier_of_the_docs_is_in_the_code():
    identifier = r"\<(KSYMRES|ksymres)_\w+"
    named = run("grep", "-ohE", identifier, *DOCS).split()
    defined = run("grep", "-rohIE", "--exclude=*.md", identifier,
                  *(CHECKOUT / folder for folder in ("lib", "tools", "uapi", "tests")))
    assert named and set(named) - set(defined.split()) == set()


def test_every_link_of_the_docs_has_its_target():
    links = [(page, *link) for page in DOCS
             for link in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())]
    assert links
    for page, path, anchor in links:
        target = page.parent / (path or page.name)
        assert target.exists(), page
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_function_is_described():
    symbols = run("nm", "--dynamic", "--defined-only", BUILD / "lib/libksymres.so")
    described = re.findall(r"ksymres_\w+", tags("libksymres.3", "DESCRIPTION", "RETURN VALUE"))
    assert sorted(described) == sorted(re.findall(r" T (\w+)", symbols))


def test_every_request_of_the_module_is_described():
    requests = re.compile(r"KSYMRES_(?:IOC|CMD)_(?!TYPE|UNSPEC)\w+")
    assert set(requests.findall((PAGES / "ksymres.4").read_text())) == set(
        requests.findall((CHECKOUT / "uapi/ksymres_uapi.h").read_text()))
