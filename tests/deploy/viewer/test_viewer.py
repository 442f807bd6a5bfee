import http.client
import re
import shlex
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import h5py
import numpy as np
import pytest
from playwright.sync_api import expect

from pages import drag, point, serve

AWKWARD_NAME = "<b onclick='x'>$(a) & \"b\".h5"


@pytest.fixture
def bars(program):
    """Four bars of 8 x 32 pixels, whose lifetime rises from left to right. Returns the flags that fit them."""
    program("synth", "--phantom", "bars", "--size", 32, "-o", "bars.h5")
    return ("--model", program.models / "nadh-80mhz.safetensors")


def shown_values(page, name):
    cells = page.locator("#values tr", has_text=name).locator("td").all_inner_texts()
    return [float(cell.split()[0]) for cell in cells[1:]]


def test_a_click_shows_the_pixels_decay_and_binning_refits(program, page, bars):
    program("fit", "bars.h5", *bars, "-o", "result.h5")
    with h5py.File("result.h5") as result, h5py.File("bars.truth.h5") as truth, h5py.File("bars.h5") as data:
        fitted, true, counts = result["tau_mean"][5, 20], truth["tau_mean"][5, 20], data["counts"][()]
    page.goto(serve(program, "view", "bars.h5", *bars))
    expect(page.locator("#selection")).to_contain_text("Whole image")

    page.mouse.click(*point(page, "#map-image", 20.5 / 32, 5.5 / 32))
    expect(page.locator("#selection")).to_contain_text(f"Pixel x 20, y 5: {counts[5, 20].sum():,} photons")
    assert shown_values(page, "tau_mean") == [pytest.approx(fitted, abs=1e-3), pytest.approx(true, rel=0.25)]
    assert page.locator("#decay").evaluate("picture => picture.decode().then(() => picture.height)") > 100

    page.fill("#bin", "1")
    page.press("#bin", "Enter")
    expect(page.locator("#selection")).to_contain_text(f"{counts[4:7, 19:22].sum():,} photons")
    expect(page.locator("#command")).to_contain_text("--bin 1")

    program("fit", "bars.h5", *bars, "--bin", "auto", "-o", "binned.h5")
    with h5py.File("binned.h5") as binned:
        photons, fitted = binned["photons"][5, 20], binned["tau_mean"][5, 20]
    page.fill("#bin", "auto")
    page.press("#bin", "Enter")
    expect(page.locator("#selection")).to_contain_text(f"with its like neighbours: {photons:,.0f} photons")
    assert shown_values(page, "tau_mean")[0] == pytest.approx(fitted, abs=1e-3)

    page.fill("#bin", "99")
    page.press("#bin", "Enter")
    expect(page.locator("#error")).to_contain_text("from 0 to 64")


def test_regions_patches_and_every_method(program, page, bars):
    with h5py.File("bars.truth.h5") as truth:
        first_bar = truth["tau_mean"][0, 0]
    page.goto(serve(program, "view", "bars.h5", *bars))
    expect(page.locator("#selection")).to_contain_text("Whole image")
    drag(page, "#map-image", (0.5 / 32, 0.5 / 32), (7.5 / 32, 9.5 / 32))
    expect(page.locator("#selection")).to_contain_text("x 0:8, y 0:10, 80 fitted pixels")
    assert shown_values(page, "tau_mean") == pytest.approx([first_bar] * 2, rel=0.05)

    # At 80 MHz the first bar's phasor has g = 0.58, and the second's 0.47.
    unlit = page.get_attribute("#map-image", "src")
    expect(page.locator("#phasor")).to_be_visible()
    drag(page, "#phasor", (0.585, 0.2), (0.95, 0.8))
    expect(page.locator("#selection")).to_contain_text(re.compile(r"^g 0.5\d:.*, 25\d fitted pixels"))
    assert page.get_attribute("#map-image", "src") != unlit

    for method in page.locator("#method option").evaluate_all("options => options.slice(3).map(own => own.value)"):
        page.select_option("#method", method)
        expect(page.locator("#command")).to_contain_text(f"--method {method}")


def test_the_cookies_of_other_programs_do_no_harm(program, bars):
    request = urllib.request.Request(serve(program, "view", "bars.h5", *bars), headers={"Cookie": "a=" + "b" * 60_000})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        assert b"annflim" in response.read()


def test_the_shown_line_makes_what_is_saved_and_names_stay_text(program, page, bars):
    (program.folder / "bars.h5").rename(AWKWARD_NAME)
    page.goto(serve(program, "view", AWKWARD_NAME, *bars, "-o", "saved.h5"))
    expect(page.locator("#name")).to_have_text(AWKWARD_NAME)
    page.select_option("#method", "mle")
    expect(page.locator("#command")).to_contain_text("--method mle")
    words = shlex.split(page.inner_text("#command"))
    page.click("#save")
    expect(page.locator("#saved")).to_contain_text("saved.phasor.png")
    expect(page.locator("#command")).to_contain_text("saved-2.h5")

    program(*words[1:-1], "typed.h5")
    with h5py.File("saved.h5") as saved, h5py.File("typed.h5") as typed:
        np.testing.assert_array_equal(saved["tau_mean"], typed["tau_mean"])
    assert (program.folder / "saved.png").read_bytes() == (program.folder / "typed.png").read_bytes()


def test_a_result_shows_decays_only_while_its_data_are_the_same(program, page, bars):
    program("fit", "bars.h5", *bars, "-o", "result.h5")
    page.goto(serve(program, "view", "result.h5"))
    expect(page.locator("#decay")).to_be_visible()
    program("synth", "--phantom", "cells", "--size", 32, "-o", "bars.h5", "--force")
    page.goto(serve(program, "view", "result.h5"))
    expect(page.locator("#warnings")).to_contain_text("no longer has the photons")
    expect(page.locator("#decay")).to_be_hidden()
    expect(page.locator("#map-image")).to_be_visible()


def test_a_result_whose_irf_has_changed_shows_no_decays(program, page, bars):
    program("fit", "bars.h5", "--method", "mle", "--irf", "bars.irf.txt", "--shift", 0, "-o", "result.h5")
    np.savetxt("bars.irf.txt", np.exp(-(((np.arange(256) - 28) / 3) ** 2)))
    page.goto(serve(program, "view", "result.h5"))
    expect(page.locator("#warnings")).to_contain_text("no longer gives these maps")


def test_a_batchs_result_of_planes_and_channels_shows_its_decays(program, page, bars):
    with h5py.File("bars.h5") as data:
        counts = data["counts"][()]
    for name in "ab":
        np.save(f"{name}.npy", np.stack([[counts, counts[::-1], counts], [counts[:, ::-1], counts, counts]]))
    instrument = ("--irf", "bars.irf.txt", "--bin-width", 12.5 / 256, "--period", 12.5)
    program("fit", "a.npy", "b.npy", *instrument, "--axes", "CZYXH", "--channel", "x=0,y=1", "-o", "results/")
    page.goto(serve(program, "view", "results/b.h5", "--channel", "y"))
    expect(page.locator("#decay")).to_be_visible()
    expect(page.locator("#command")).to_contain_text("--plane 1")
    expect(page.locator("#command")).to_contain_text("--calibration results/b.h5")


def test_live_frames_arrive_with_a_trace(program, page):
    page.goto(serve(program, "watch", "scan.ptu", "--view", "-o", "live.h5"))
    expect(page.locator("#status")).to_contain_text("Waiting")
    player = program.start("synth", "--phantom", "bars", "--size", 16, "--live", "-o", "scan.ptu")
    expect(page.locator("#trace")).to_be_visible()
    first = page.inner_text("#status")
    expect(page.locator("#status")).not_to_have_text(first)
    player.terminate()
    expect(page.locator("#status")).to_contain_text("Ended")

    page.goto(serve(program, "view", "live.h5"))
    expect(page.locator("#trace")).to_be_visible()
    expect(page.locator("#decay")).to_be_visible()


def test_the_server_answers_only_its_own_page(program, bars):
    address = urlsplit(serve(program, "view", "bars.h5", *bars))

    def status(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse().status

    assert status(address.path) == 200
    assert status("/") == status("/" + "0" * 32 + "/") == 403
    assert status(address.path, Host=f"example.org:{address.port}") == 403
    assert status(address.path + "save", "POST", "{}", Origin="http://example.org") == 403
    assert status(address.path + "bars.h5") == status(address.path + "../bars.h5") == 404
    assert status(address.path + "view", "POST", "[") == 400
    assert status(address.path + "view", "POST", '{"changes": {"method": "x"}}') == 400
    assert "cannot listen" in program.error("view", "bars.h5", "--port", address.port)
    # Another address of this computer is free, so the server does not listen on all of them.
    with socket.socket() as other:
        other.bind(("127.0.0.2", address.port))


def test_a_port_serves_sixty_requests_at_once_and_can_be_taken_again(program, bars):
    program("fit", "bars.h5", *bars, "-o", "result.h5")
    address = urlsplit(serve(program, "view", "result.h5"))

    def fetch(connection):
        connection.request("GET", address._replace(scheme="", netloc="").geturl())
        answer = connection.getresponse()
        answer.read()
        return answer.status

    # They stay open, so none of them frees a thread for another.
    connections = [http.client.HTTPConnection(address.netloc, timeout=60) for _ in range(60)]
    with ThreadPoolExecutor(60) as pool:
        assert set(pool.map(fetch, connections)) == {200}
    assert "port" in program.error("view", "result.h5", "--port", address.port)
    program.started[-2].kill()
    program.started[-2].wait()
    assert urlsplit(serve(program, "view", "result.h5", "--port", address.port)).port == address.port
