"""The man pages and the shell completions say what --help says."""

import re

import pytest
from support import CONV, ROOT, conv, require_tool

MANUALS = ROOT / "build/release/manuals"
MAN_PAGES = {"conv.1": MANUALS / "man/conv.1", "test_hw6.1": ROOT / "packaging/man/test_hw6.1"}
COMMANDS = ["", "apply", "deconvolve", "compare", "bench", "devices", "filters"]


def long_options(text):
    return set(re.findall(r"--[a-z][-a-z0-9]*", text))


def options_in_help(command, program=CONV):
    text = conv(*command.split(), "--help", program=program).stdout
    return {"--help", *re.findall(r"^ +(?:-\S+(?:, -\S+)*, )?(--[-a-z0-9]+)", text, re.M)}


def filter_names():
    """With a colon after those that take parameters."""
    return set(re.findall(r"^[-a-z]+:?", conv("filters").stdout, re.M))


def man_page(name):
    """The source without its font changes."""
    return re.sub(r"\\f[A-Z]", "", MAN_PAGES[name].read_text()).replace("\\-", "-")


def bash_offers(*words, cwd=None):
    script = (
        'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
        '_conv "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\\n" "${COMPREPLY[@]}"'
    )
    arguments = ["-c", script, "bash", MANUALS / "bash/conv", CONV, *words]
    return set(conv(*arguments, program="bash", cwd=cwd).stdout.splitlines()) - {""}


def zsh_specifications(*words):
    """What the completion hands to zsh's _arguments."""
    require_tool("zsh")
    script = (
        '_arguments() { print -rl -- "$@" }; file=$1; shift; words=("$@"); CURRENT=$#;'
        "() { source $file }"
    )
    return conv("-fc", script, "zsh", MANUALS / "zsh/_conv", "conv", *words, program="zsh").stdout


def zsh_offers(function):
    """What one of the completion's own functions adds."""
    require_tool("zsh")
    script = (
        '_arguments() { :; }; _files() { :; }; compadd() { print -l -- "$@" }; words=("$2");'
        "source $1; $3"
    )
    return conv("-fc", script, "zsh", MANUALS / "zsh/_conv", CONV, function, program="zsh").stdout


@pytest.mark.parametrize("name", MAN_PAGES)
def test_man_page_renders_without_warnings(name):
    require_tool("groff")
    assert conv("-man", "-ww", "-Tutf8", MAN_PAGES[name], program="groff").stderr == ""


def test_man_pages_have_the_options_in_help():
    assert long_options(man_page("conv.1")) == set().union(*map(options_in_help, COMMANDS))
    test_hw6 = ROOT / "scripts/test_hw6"
    assert long_options(man_page("test_hw6.1")) == options_in_help("", test_hw6)


def test_every_command_is_offered(tmp_path):
    commands = set(re.findall(r"^(?:Usage:)? +conv ([a-z]+)\b", conv("--help").stdout, re.M))
    assert commands == set(COMMANDS) - {""}
    assert set(re.findall(r"^\.SS conv (\w+)", man_page("conv.1"), re.M)) == commands
    assert bash_offers("", cwd=tmp_path) == commands
    assert set(re.findall(r'(\w+)\\:"', zsh_specifications(""))) == commands


def test_every_named_filter_is_offered(tmp_path):
    assert bash_offers("apply", "-f", "", cwd=tmp_path) == filter_names()
    assert set(zsh_offers("_conv_filters").split()) >= {name.rstrip(":") for name in filter_names()}
    words = set(re.findall(r"[-\w]+", man_page("conv.1")))
    assert {name.rstrip(":") for name in filter_names()} <= words


def test_every_format_is_offered():
    formats = set(conv("--version").stdout.partition("formats:")[2].split())
    assert bash_offers("apply", "--format", "") == formats
    assert set(zsh_offers("_conv_formats").split()) >= formats


@pytest.mark.parametrize("command", COMMANDS)
def test_completions_have_the_options_in_help(command):
    assert bash_offers(*command.split(), "--") == options_in_help(command)
    specifications = re.sub(r"\[.*\]", "", zsh_specifications(*command.split(), "--"))
    assert long_options(specifications) == options_in_help(command)


@pytest.mark.parametrize("option", ["--backend", "--border", "--type", "--algorithm"])
def test_completions_have_the_values_in_help(option):
    text = " ".join(conv("apply", "--help").stdout.split())
    (listed,) = re.findall(rf"{option} [A-Z]+ [^:]*: ([^;]*)", text)
    values = set(re.split(", | or ", re.sub(r" \(.*?\)|(?<=:)V", "", listed)))
    assert bash_offers("apply", option, "") == values
    (listed,) = re.findall(rf"{option}=.*:\((.*)\)", zsh_specifications("apply", "--"))
    assert set(listed.split()) == values


def test_bash_completes_files_and_values_after_an_equals_sign(tmp_path):
    (tmp_path / "my photo.png").touch()
    assert bash_offers("apply", "-f", "box:3", "my", cwd=tmp_path) == {"my photo.png"}
    assert bash_offers("apply", "--border", "=", "w") == {"wrap"}
