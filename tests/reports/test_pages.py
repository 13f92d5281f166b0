import base64
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from drawn import NAMES, drawn_dataset
from PIL import Image

import activeshape as asm
from activeshape.analysis.reports import pages
from activeshape.analysis.reports.inspection import write_inspection
from activeshape.pictures.drawing import FAILED_COLOUR

MARKUP = '<img src=x onerror="document.title=1"> $x^$ {{ 7 }} 翅'


@pytest.fixture(scope="module")
def show():
    """Opens a page in Chromium, and fails if it asks for anything, logs anything or has a broken picture."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def show(path):
            page, events = browser.new_page(), []
            page.on("request", lambda request: events.append(request.url))
            page.on("console", lambda message: events.append(message.text))
            page.goto(path.as_uri())
            assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            return page

        yield show
        browser.close()


@pytest.fixture(scope="module")
def report(drawn_model):
    report = asm.evaluate(drawn_model, replace(drawn_dataset(5, seed=1), scales=[0.5] * 5))
    return replace(report, scheme=replace(report.scheme, names=(MARKUP, *NAMES[1:])))


def test_a_comparison_shows_every_part_and_keeps_names_as_text(show, report, tmp_path):
    shifted = replace(report, found=report.found + 9)
    asm.write_report({MARKUP: report, "shifted": shifted}, tmp_path / "page.html", title=MARKUP, unit="mm", worst=3)
    page = show(tmp_path / "page.html")
    pictures = {part: page.locator(f"#{part} img").count() for part in ("curve", "landmarks", "confidence", "worst")}
    assert pictures == {"curve": 1, "landmarks": 2, "confidence": 3, "worst": 6}
    assert page.title() == page.locator("h1").inner_text() == MARKUP
    assert MARKUP in page.locator("#landmarks tbody th").all_inner_texts()
    means = page.locator("#summary tr", has_text="Mean error in real units").locator("td").all_inner_texts()
    expected = [result.errors.mean() / 2 for result in (report, shifted)]
    assert [float(mean.removesuffix(" mm")) for mean in means] == pytest.approx(expected, rel=0.01)
    assert page.locator("#worst b").first.inner_text() == f"image {report.errors.argmax()}"
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_an_inspection_lists_the_points_and_draws_the_modes(show, report, drawn_model, tmp_path):
    write_inspection(drawn_model.shape_model, report.scheme, tmp_path / "page.html", facts=[["Scheme", MARKUP]])
    page = show(tmp_path / "page.html")
    assert page.locator("#landmarks tbody th").all_inner_texts() == list(report.scheme.names)
    assert page.locator("#summary td").inner_text() == MARKUP
    assert page.locator("img").count() == 2


def test_a_page_without_worst_cases_holds_no_image_of_the_data(report, tmp_path):
    asm.write_report(report, tmp_path / "page.html", worst=0)
    assert "image/jpeg" not in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_measurements_get_a_row_and_a_plot(show, report, tmp_path):
    scheme = replace(report.scheme, measurements={MARKUP: {"area": 0}, "head": {"angle": [1, 0, 7]}})
    asm.write_report(replace(report, scheme=scheme), tmp_path / "page.html", unit="mm", worst=0)
    page = show(tmp_path / "page.html")
    assert page.locator("#measurements tbody th").all_inner_texts() == [f"{MARKUP} (mm^2)", "head (degrees)"]
    assert page.locator("#measurements img").count() == 2


def test_the_worst_point_is_ringed(report):
    found = report.truth.copy()
    found[0, 0] += 2  # the snout, at the far left
    address = pages._close_up(replace(report, found=found), 0)
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), int)
    columns = np.nonzero(abs(picture - FAILED_COLOUR).max(2) < 50)[1]
    assert len(columns) > 100
    assert columns.max() < picture.shape[1] / 4


def test_the_page_of_shapes_has_groups_grids_and_the_outlier(show, tmp_path):
    fish = drawn_dataset(20)
    fish.shapes[7, 8] += 20
    fish = replace(fish, columns={"note": map(str, range(20)), MARKUP: [MARKUP, "b"] * 10})
    asm.write_shape_report(fish, asm.measure(fish), tmp_path / "page.html")
    page = show(tmp_path / "page.html")
    assert [label[2:] for label in page.locator("#scatter .legend > span").all_inner_texts()] == [MARKUP, "b"]
    assert [page.locator(f"#{part} img").count() for part in ("scatter", "grids")] == [2, 3]
    caption = page.locator("#outliers figcaption").first.inner_text()
    assert (caption.splitlines()[0], caption.split()[-1]) == ("image 7", "eye")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("shapes", "points"), [(1, 9), (2, 9), (5, 2), (5, 3)])
def test_the_smallest_sets_have_a_page_of_shapes(tmp_path, shapes, points):
    fish = drawn_dataset(shapes)
    few = asm.Dataset.from_arrays(fish.sources, fish.shapes[:, :points])
    asm.write_shape_report(few, asm.measure(few), tmp_path / "page.html")
    assert "Centroid size (px)" in (tmp_path / "page.html").read_text(encoding="utf-8")
