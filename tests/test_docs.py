"""The examples in the docs run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from gr_fssei.signals.registry import load_profile

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_readmes_commands_and_every_python_example(fssei, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    outcomes = [
        fssei(*shlex.split(line, comments=True)[1:])
        for line in code_blocks(PAGES[0], "sh")[1].splitlines()
    ]
    assert [outcome.status for outcome in outcomes] == [0] * 5
    assert "6 known" in outcomes[3].err
    for page in PAGES:
        for block in code_blocks(page, "python"):
            exec(block, {})
    printed = capsys.readouterr().out
    assert printed.count("known laptop") == 3 and "old laptop" in printed


def test_the_profile_in_the_docs_is_the_shipped_one(tmp_path):
    (tmp_path / "p.yml").write_text(code_blocks(ROOT / "docs" / "recordings.md", "yaml")[0])
    assert load_profile(tmp_path / "p.yml") == load_profile("generic")


def test_the_example_flowgraph(wifi):
    pytest.importorskip("gnuradio")
    command = [
        sys.executable,
        ROOT / "examples" / "replay_flowgraph.py",
        wifi.gallery,
        wifi.tomorrow,
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.count("(verdict . known)") == 9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_training_and_evaluation_pages_open_with_commands_that_run(
    fssei, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shorter = {
        "simulate": ("--bursts", 12),
        "train": ("--steps", 2),
        "evaluate": ("--episodes", 10),
    }
    for page in ("training.md", "evaluation.md"):
        for line in code_blocks(ROOT / "docs" / page, "sh")[0].splitlines():
            words = shlex.split(line, comments=True)[1:]
            assert fssei(*words, *shorter.get(words[0], ())).status == 0, line


def test_the_commands_on_receivers_drift_and_addresses_run(fssei, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = (ROOT / "docs" / name for name in ("tomorrow.md", "spoofing.md"))
    blocks = [code_blocks(PAGES[0], "sh")[1], *(b for p in pages for b in code_blocks(p, "sh"))]
    for line in "".join(blocks).splitlines():
        assert fssei(*shlex.split(line, comments=True)[1:]).status == 0, line
