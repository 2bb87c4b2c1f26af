"""The report in headless Chromium, opened from a local file."""

import shutil
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm.files.cells import escape_formula
from nsbm.report import explorer, render
from nsbm.results.scores import PairScores

NAMES = ["<script>document.title='run'</script>", "</script><b>x", "=1+1", 'a,"b"', "&amp;", "007"]
NAMES += [f"gene{index}" for index in range(34)]
# Each drawn edge is one "move to" command in a path.
COUNT_SEGMENTS = """() => [...document.querySelectorAll('#plot .shapelayer path')]
    .reduce((count, path) => count + path.getAttribute('d').split('M').length - 1, 0)"""
LIST_LABEL_BOXES = """() => [...document.querySelectorAll('#plot .textpoint text')]
    .map(text => text.getBoundingClientRect().toJSON())"""


class Report(NamedTuple):
    """An open page, its file, and the CPU time that its main thread took to load it."""

    page: Any
    path: Path
    load_seconds: float


@pytest.fixture(scope="module")
def browser():
    names = ["chromium", "chromium-browser", "google-chrome"]
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=executable, args=arguments) as browser:
            yield browser


@pytest.fixture(scope="module")
def open_report(browser, tmp_path_factory):
    """A context manager for the page of a result, which fails on any request or script error."""

    @contextmanager
    def open_page(result):
        path = tmp_path_factory.mktemp("report") / "report.html"
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(render, "render_figures", lambda *_: [])
            nsbm.save(result, path.parent)
        requests = []
        errors = []
        with browser.new_page(viewport={"width": 1200, "height": 1000}, offline=True) as page:
            page.on("request", lambda request: requests.append(request.url))
            page.on("pageerror", errors.append)
            # A request that the content security policy blocks is logged to the console.
            page.on("console", lambda message: errors.append(message.text))
            page.set_default_timeout(300_000)
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(path.as_uri())
            metrics = session.send("Performance.getMetrics")["metrics"]
            load_seconds = {metric["name"]: metric["value"] for metric in metrics}["TaskDuration"]
            yield Report(page, path, load_seconds)
        assert requests == [path.as_uri()] and errors == []

    return open_page


@pytest.fixture(scope="module")
def network():
    graph = nx.compose(nx.gnm_random_graph(len(NAMES), 60, seed=0), nx.star_graph(6))
    z = nsbm.simulate.noisy(graph, 3.5, mixed_signs=True).data
    z[0, 1:7] = z[1:7, 0] = [np.inf, 9, -9, 9, 9, 9]
    return replace(nsbm.infer(pd.DataFrame(z, NAMES, NAMES)), labels=np.arange(len(NAMES)) % 2)


@pytest.fixture(scope="module")
def small_report(open_report, network):
    with open_report(network) as report:
        yield report


@pytest.fixture
def page(small_report):
    small_report.page.locator("#alpha-slider").fill("0.1")
    small_report.page.locator("#reset").dispatch_event("click")
    return small_report.page


def read_edge_count(page):
    return int(page.inner_text("#edge-count").split()[0].replace(",", ""))


def search_node(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def test_the_slider_selects_as_select_does(page, network):
    counts = []
    for alpha in 0.005, 0.05, 0.1, 0.5:
        page.locator("#alpha-slider").fill(str(alpha))
        counts.append(network.select(alpha).n_edges)
        assert read_edge_count(page) == page.evaluate(COUNT_SEGMENTS) == counts[-1]
        assert page.inner_text("#edge-table .row-count").endswith(f"{counts[-1]} rows")
    assert len(set(counts)) == 4
    page.press("#alpha-slider", "ArrowLeft")
    assert read_edge_count(page) == network.select(0.495).n_edges
    threshold = float(network.edges.qvalue.iloc[-5])
    page.fill("#alpha-input", repr(threshold))
    page.press("#alpha-input", "Enter")
    assert read_edge_count(page) == network.select(threshold).n_edges


def test_a_search_shows_the_neighbours_and_names_stay_text(page, network):
    search_node(page, "<SCRIPT>doc")
    neighbours = list(network.to_networkx()[NAMES[0]])
    assert f"{NAMES[0]} has {len(neighbours)} edges" in page.inner_text("#status")
    labels = page.locator("#plot .textpoint").all_text_contents()
    assert sorted(labels) == sorted([NAMES[0][:21] + "…", *neighbours])
    cells = page.locator("#edge-table td button").all_text_contents()
    assert set(cells) == {NAMES[0], *neighbours} >= set(NAMES[:6])
    # The focused node is drawn last, and is followed only by the labels' invisible markers.
    page.locator("#plot .trace").nth(-2).locator(".point").last.hover(force=True)
    page.wait_for_selector("#tooltip", state="visible")
    assert page.inner_text("#tooltip").startswith(f"{NAMES[0]}\ndegree: {len(neighbours)}\n")
    assert page.title() == "Network" and page.locator("body b").count() == 0
    search_node(page, "absent")
    assert "No name contains" in page.inner_text("#status")


def test_labels_do_not_overlap_before_and_after_zooming(page):
    read_range = "() => document.getElementById('plot').layout.xaxis.range"
    widths = []
    for _ in range(2):
        widths.append(np.ptp(page.evaluate(read_range)))
        boxes = page.evaluate(LIST_LABEL_BOXES)
        assert len(boxes) > 5
        for a, b in combinations(boxes, 2):
            is_beside = a["right"] <= b["left"] or b["right"] <= a["left"]
            assert is_beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
        page.click("#plot [data-title='Zoom in']")
    assert widths[1] == pytest.approx(widths[0] / 2)


def test_the_colours_follow_the_grouping(page, network):
    read_colours = "() => document.getElementById('plot').data.at(-2).marker.color"
    for grouping in page.locator("#colour option").all_text_contents()[::-1]:
        page.select_option("#colour", grouping)
        assert len(set(page.evaluate(read_colours))) == network.nodes[grouping].nunique()
    assert grouping == "module"


def test_the_table_is_sorted_filtered_and_downloaded(page, network):
    table = page.locator("#edge-table")
    table.get_by_role("button", name="statistic").click()
    table.locator(".filter").fill("SCRIPT")
    with page.expect_download() as download:
        table.locator(".download").click()
    table.locator(".filter").fill("")
    actual = pd.read_csv(download.value.path(), dtype={"target": str})
    expected = network.edges[network.edges.source.str.contains("script")]
    expected = expected.sort_values("statistic", kind="stable", ignore_index=True)
    expected["target"] = expected.target.map(escape_formula)
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-5, check_dtype=False)


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    page.set_viewport_size({"width": 1200, "height": 1000})


def test_the_switch_shows_conditions_common_edges_and_differences(open_report, short_chains):
    path = nx.to_numpy_array(nx.path_graph(10))
    order = [0, 1, 2, 3, 5, 7, 9, 4, 6, 8]
    graphs = {"<b>": path, "other": path[np.ix_(order, order)]}
    joint = nsbm.infer_joint(
        {name: nsbm.simulate.gaussian(graph, n=800).data for name, graph in graphs.items()}
    ).select(0.3)
    views = {"Common to all conditions": joint.common}
    for name, network in joint.networks.items():
        views |= {f"Condition {name}": network, f"Difference: only in {name}": joint.specific(name)}
    with open_report(joint) as (page, *_):
        for label, network in views.items():
            page.select_option("#view", label=label)
            assert read_edge_count(page) == page.evaluate(COUNT_SEGMENTS) == network.n_edges > 0


def test_a_large_network_opens_quickly_on_its_strongest_edges(open_report, small_report, network):
    p = 2_000
    rng = np.random.default_rng(0)
    lvalues = np.ones(p * (p - 1) // 2, np.float32)
    # Beyond the selected edges, there are more candidates than the page can hold.
    candidates = rng.choice(len(lvalues), 80_000, replace=False)
    lvalues[candidates] = np.r_[rng.uniform(0, 0.2, 10_000), rng.uniform(0.2, 0.6, 70_000)]
    z = 6 * (1 - lvalues)
    large = replace(
        network,
        names=pd.Index([f"ENSG{index:011}" for index in range(p)]),
        labels=np.arange(p) % 8,
        scores=PairScores.from_lvalues(z, lvalues, z / 20),
    )
    with open_report(large) as (page, path, load_seconds):
        assert path.stat().st_size < 14e6  # the figures add under 1 MB
        assert read_edge_count(page) == large.n_edges > 9_500
        assert page.evaluate(COUNT_SEGMENTS) == 3_000
        # On a slow or busy machine, Plotly alone can take over 3 s, which the small page shows.
        assert 0.05 < load_seconds < max(3, 2.5 * small_report.load_seconds)
        max_alpha = page.get_attribute("#alpha-slider", "max")
        page.locator("#alpha-slider").fill(max_alpha)
        edge_count = large.select(float(max_alpha)).n_edges
        assert 0.9 * explorer.MAX_EDGE_ROWS < read_edge_count(page) == edge_count
