"""The manual's code, links and examples are valid, and its measurements match their commands."""

import importlib
import re
import runpy
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from nsbm.cli.parser import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# By a word in an import statement, the optional package that the statement needs.
EXTRAS = {"anndata": "anndata", "estimators": "sklearn", "distributed": "distributed"}
PUBLIC_MODULES = [
    "beamcore",
    "nsbm",
    "nsbm.files",
    "nsbm.plots",
    "nsbm.simulate",
    "nsbm.sources",
]


def read_text(path):
    return path.read_text(encoding="utf-8")


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


def extract_code_blocks(page, language):
    """Yield each block of `language` in `page`, padded so that tracebacks give its line numbers."""
    text = read_text(page)
    for match in re.finditer(rf"^```(?:{language})\n(.*?)^```", text, re.M | re.S):
        yield "\n" * text.count("\n", 0, match.start(1)) + match[1]


def list_anchors(page):
    """Return the anchors of the headings of the Markdown file `page`."""
    headings = re.findall(r"^#+ (.+)", read_text(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def working_directory(tmp_path, monkeypatch, short_chains):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture
def generate_tables(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("generate_tables")


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_python_blocks_run(page):
    namespace = {"__name__": "__main__"}
    for code in extract_code_blocks(page, "python"):
        for word, package in EXTRAS.items():
            if re.search(rf"^(from|import) .*{word}", code, re.M) and not find_spec(package):
                pytest.skip(f"the rest of the page needs {package}")
        exec(compile(code, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_commands_parse(page):
    for code in extract_code_blocks(page, "sh|bash|console"):
        for line in re.findall(r"\bnsbm ((?:ggm|infer|joint|cluster|demo)\b[^#>|\n]*)", code):
            assert build_parser().parse_args(shlex.split(line)).command


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", read_text(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_api_index_lists_every_public_name(module_name):
    index = read_text(ROOT / "docs/api.md")
    names = importlib.import_module(module_name).__all__
    assert not [name for name in names if not re.search(rf"[`.]{name}`", index)]


def test_command_page_lists_every_option():
    manual = read_text(ROOT / "docs/command.md")
    source = "".join(map(read_text, ROOT.glob("nsbm/cli/**/*.py")))
    flags = re.findall('"(--[a-z][a-z-]*)"', source)
    assert flags and not [flag for flag in flags if flag not in manual]


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run_on_simulated_data(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out.strip()


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("script", sorted(ROOT.glob("benchmarks/*.py")), ids=lambda path: path.name)
def test_benchmarks_import(script, monkeypatch):
    pytest.importorskip("sklearn")
    pytest.importorskip("resource")
    monkeypatch.syspath_prepend(script.parent)
    runpy.run_path(str(script))


def test_each_measurement_page_has_its_registered_command(generate_tables):
    pages = {page.stem: read_text(page) for page in generate_tables.OUTPUT_DIRECTORY.glob("*.md")}
    index = pages.pop("index")
    assert pages.keys() == generate_tables.BENCHMARKS.keys()
    for name, benchmark in generate_tables.BENCHMARKS.items():
        command = generate_tables.format_command(benchmark)
        assert f"{generate_tables.MARKER}\n\n```sh\n{command}\n```" in pages[name]
        assert f"({name}.md)" in index


def test_regenerated_page_keeps_its_introduction(generate_tables, tmp_path):
    page = tmp_path / "thesis.md"
    page.write_text("# Title\n\nIntroduction.\n")
    for output in "| old |", "| new |":
        generate_tables.write_page(page, generate_tables.BENCHMARKS["thesis"], output)
    text = read_text(page)
    assert text.startswith(f"# Title\n\nIntroduction.\n\n{generate_tables.MARKER}")
    assert text.endswith("| new |\n") and "| old |" not in text


def test_benchmark_without_its_data_is_skipped(generate_tables, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(generate_tables, "OUTPUT_DIRECTORY", tmp_path)
    monkeypatch.setattr(sys, "argv", ["generate_tables.py", "groups"])
    generate_tables.main()
    assert "Skipped groups: it needs --connectomes" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
