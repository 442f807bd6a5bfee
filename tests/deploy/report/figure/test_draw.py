"""Figures from results alone, and the pictures of a batch that is done."""

import base64
import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from specimens import ONE, even, photograph, save

FIT = ("fit", "a.h5", "b.h5", "c.h5", *ONE, "-o", "out/")
RESULTS = ("out/a.h5", "out/b.h5", "out/c.h5")


@pytest.fixture
def fitted(program, rng):
    """The second is the first at half the brightness."""
    for name, photons, tau in (("a.h5", 4000, 1), ("b.h5", 2000, 1), ("c.h5", 4000, 3)):
        save(name, photograph(rng, even(photons), [tau]))
    program(*FIT)


def elements(kind):
    return list(ElementTree.parse("f.svg").iter("{http://www.w3.org/2000/svg}" + kind))


def mean_colours():
    links = [image.get("{http://www.w3.org/1999/xlink}href").partition(",")[2] for image in elements("image")]
    images = [np.array(Image.open(io.BytesIO(base64.b64decode(link)))) for link in links]
    return [image.mean((0, 1)) for image in images if image.shape[:2] == (16, 16)]


def test_maps_share_their_colours_and_their_brightness(program, fitted):
    for name in "abc":
        Path(f"{name}.h5").unlink()
    program("draw", "out", "-o", "f.svg")
    bright, dim, long = mean_colours()
    assert dim == pytest.approx(bright / 2, abs=4)
    assert np.abs(long - bright).max() > 80
    program("draw", *RESULTS, "--pictures", "tau_mean=2:4", "--colours", "grey", "-o", "f.svg", "--force")
    assert [colour.mean() for colour in mean_colours()] == pytest.approx([0, 0, 110], abs=25)


def test_binning_makes_no_sample_look_brighter(program, fitted):
    for binning in ("1", "auto"):
        program("fit", "a.h5", *ONE, "--bin", binning, "-o", f"{binning}.h5")
    program("draw", "out/a.h5", "1.h5", "auto.h5", "--pictures", "tau_mean=0:2", "-o", "f.svg")
    unbinned, squares, adaptive = mean_colours()
    # The squares at the edges are cut off, which takes 8% of their photons.
    assert squares == pytest.approx(0.92 * unbinned, rel=0.06, abs=4)
    assert adaptive == pytest.approx(unbinned, rel=0.06, abs=4)


def test_the_size_is_that_of_the_page(program, fitted):
    size = ("--pictures", "tau_mean,decay,histogram,phasor", "--width-mm", 127, "--dpi", 200, "--font-size", 9)
    program("draw", *RESULTS, *size, "-o", "f.png")
    with Image.open("f.png") as figure:
        assert (figure.width, round(figure.info["dpi"][0])) == (1000, 200)
    program("draw", *RESULTS, *size, "--titles", "<b>,µ & m,x", "-o", "f.svg")
    assert ElementTree.parse("f.svg").getroot().get("width") == "127mm"
    sizes = {text.text: float(text.get("font-size")) for text in elements("text")}
    assert sizes["Time (ns)"] == pytest.approx(9 / 72 * 200)
    assert [text.text for text in elements("text")].count("<b>") == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("a.h5",), "not a result"),
        ((*RESULTS, "--titles", "one,two"), "there are 3 results"),
        ((*RESULTS, "--pictures", "tau3"), "has tau_mean"),
        ((*RESULTS, "--outlines"), "neither"),
        ((*RESULTS, "--width-mm", 20, "--font-size", 20), "no room"),
        ((*RESULTS, "--width-mm", 1000, "--dpi", 2400), "limit"),
        ((*RESULTS * 3, "--pictures", "decay"), "at most 8"),
        ((Path(__file__).parents[3] / "fixtures/format-1/result.h5", "--pictures", "decay"), "earlier release"),
    ],
)
def test_what_cannot_be_drawn_is_one_error(program, fitted, arguments, words):
    assert words in program.error("draw", *arguments, "-o", "f.png")
    assert not Path("f.png").exists()


def test_other_pictures_refit_nothing(program, fitted):
    def written():
        return [Path(name).stat().st_mtime_ns for name in RESULTS]

    before, usual = written(), Path("out/a.png").read_bytes()
    Path("out/c.png").write_text("edited")
    others = ("--colours", "ember", "--pictures", "tau_mean=0:4,photons,decay,histogram", "--svg", "--tiff")
    program(*FIT, *others)
    assert written() == before
    assert Path("out/c.png").read_text() == "edited"
    program(*FIT[:-1], "anew/", *others)
    for path in Path("anew").glob("a.*[gf]"):
        assert Path("out", path.name).exists()
        assert path.suffix == ".tif" or Path("out", path.name).read_bytes() == path.read_bytes(), path
    Path("out/c.png").write_bytes(Path("anew/c.png").read_bytes())
    program(*FIT)
    assert Path("out/a.png").read_bytes() == usual
    assert written() == before

    program(*FIT, "--pictures", "phasor")
    assert Path("out/a.phasor.png").exists()
    assert program("draw", *RESULTS, "--pictures", "phasor", "-o", "f.svg")["files"] == ["f.svg"]
