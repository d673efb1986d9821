"""The page in Chromium, served by the running service."""

import json
import os
import pty
import re
import signal
import subprocess

import msgspec
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rig import free_port, program_or_skip, until
from tests.rig.program import SCRIPTED
from tests.rig.scenes import EVERYWHERE

DESKTOP = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x onerror="alert(1)"> & Süd.\\'
TOKEN = "correct-horse-battery-staple"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program_or_skip("chromium"))


@pytest.fixture
def visit(browser, groupwatch):
    """Starts the service and opens its page. A script error, a blocked load or a foreign request fails the test."""
    port, faults = free_port(), []
    url = f"http://127.0.0.1:{port}/"

    def open_page(*words, settings="", device=DESKTOP, **options):
        service = groupwatch.serve(*words, settings=f"[preview]\nenabled = true\nport = {port}\n{settings}", **options)
        until(lambda: url[:-1] in groupwatch.log())
        page = browser.new_page(**device)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        assert "default-src 'none'" in page.goto(url).headers["content-security-policy"]
        return page, service

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults and "Traceback" not in groupwatch.log()


def wait_for_new_frames(page):
    for canvas in page.locator("#picture"), page.locator("#map"):
        shown = int(until(lambda canvas=canvas: canvas.get_attribute("data-frame")))
        until(lambda canvas=canvas, shown=shown: int(canvas.get_attribute("data-frame")) > shown)


def test_it_shows_the_scene_with_names_as_text_and_says_when_it_is_stale(visit, groupwatch):
    name = json.dumps(MARKUP)
    settings = f'[zones.{name}]\n{EVERYWHERE}[rules.{name}]\nactivity = "present"\nzone = {name}\n'
    page, service = visit(settings=settings, camera=MARKUP)
    wait_for_new_frames(page)
    for part in "#camera", "#counts", "#events", "#alerts", "#warnings":
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("main img, h1 img")).to_have_count(0)
    expect(page.locator("#groups li")).to_contain_text("2 ")
    expect(page.locator("#budgets")).to_contain_text("of 100 ms")
    expect(page.locator("#stale")).to_be_hidden()

    groupwatch.show("unplugged")
    expect(page.locator("#stale:visible")).to_contain_text("The camera is down")
    expect(page.locator("#warnings")).to_contain_text("it is unplugged")
    expect(page.locator("#groups li")).to_have_count(0)
    groupwatch.show("pair")
    expect(page.locator("#stale")).to_be_hidden()
    groupwatch.show("hung")
    expect(page.locator("#stale:visible")).to_contain_text("No new picture")
    groupwatch.show("pair")
    service.kill()
    expect(page.locator("#stale:visible")).to_contain_text("No connection")


def test_a_service_that_was_stopped_is_not_shown_as_a_lost_connection(visit):
    page, service = visit()
    wait_for_new_frames(page)
    service.terminate()
    assert service.wait(5) == 0
    with page.expect_event("requestfailed", lambda request: "state.json" in request.url):
        pass
    expect(page.locator("#stale:visible")).to_contain_text("groupwatch has stopped")


def test_a_demo_on_a_terminal_keeps_its_page_up_after_the_video_until_ctrl_c(browser, groupwatch, tmp_path):
    video = tmp_path / "short.mp4"
    subprocess.run([program_or_skip("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "testsrc=d=1", video], check=True)
    groupwatch.show("pair")
    assert groupwatch.start("demo", video, command=SCRIPTED).wait(60) == 0

    ours, theirs = pty.openpty()
    demo = groupwatch.start("demo", video, command=SCRIPTED, stdout=theirs)
    os.close(theirs)
    with os.fdopen(ours) as terminal, browser.new_page() as page:
        assert any("The video has ended" in line for line in terminal)
        page.goto(re.findall(r"the live page is at (\S+)", groupwatch.log())[-1])
        expect(page.locator("#stale:visible")).to_contain_text("The video has ended")
        assert until(lambda: page.locator("#picture").get_attribute("data-frame")) == "25"
        demo.send_signal(signal.SIGINT)
        assert demo.wait(5) == 0


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["mouse", "touch"])
def test_what_is_drawn_becomes_settings_that_work(visit, groupwatch, device):
    page, service = visit(device=device)
    wait_for_new_frames(page)

    def spot(x, y):
        page.locator("#picture").scroll_into_view_if_needed()
        box = page.locator("#picture").bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def draw(kind, *points):
        page.get_by_role("button", name=kind).click()
        for point in points:
            (page.touchscreen.tap if device is PHONE else page.mouse.click)(*spot(*point))

    def drag(start, end):
        start, end = spot(*start), spot(*end)
        if device is PHONE:
            touches = page.context.new_cdp_session(page)
            for kind, points in ("touchStart", [start]), ("touchMove", [end]), ("touchEnd", []):
                fingers = [{"x": x, "y": y} for x, y in points]
                touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        else:
            page.mouse.move(*start)
            page.mouse.down()
            page.mouse.move(*end)
            page.mouse.up()

    draw("Zone", (0.3, 0.6), (0.7, 0.6), (0.7, 0.995), (0.3, 0.9), (0.3, 0.6))  # closed on its first corner
    drag((0.3, 0.9), (0.2, 0.7))
    draw("Line", (0.8, 0.3), (0.9, 0.5))
    draw("Road", (0.4, 0.1), (0.6, 0.1), (0.5, 0.3), (0.9, 0.9))
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Done").click()
    draw("Mask", (0.1, 0.1), (0.3, 0.1), (0.1, 0.3), (0.1, 0.1))
    page.get_by_label("Name of the zone").fill(MARKUP)
    page.reload()
    toml = until(page.locator("#toml").input_value)
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]

    def near(*points):
        return [pytest.approx(point, abs=0.01) for point in points]

    start, end = near([0.8, 0.3], [0.9, 0.5])
    assert msgspec.toml.decode(toml) == {
        "zones": {
            MARKUP: {"polygon": near([0.3, 0.6], [0.7, 0.6], [0.7, 1], [0.2, 0.7])},
            "road-1": {"polygon": near([0.4, 0.1], [0.6, 0.1], [0.5, 0.3]), "road": True},
        },
        "lines": {"line-1": {"start": start, "end": end}},
        "masks": {"mask-1": {"polygon": near([0.1, 0.1], [0.3, 0.1], [0.1, 0.3])}},
    }
    groupwatch.settings.write_text(groupwatch.settings.read_text() + toml)
    assert f"zones: {MARKUP}, road-1" in groupwatch("check", "--config", groupwatch.settings).stdout
    service.send_signal(signal.SIGHUP)
    expect(page.locator("#counts")).to_contain_text(f"{MARKUP}2 people")


def test_the_token_is_asked_for_and_shows_nowhere(visit, groupwatch, broker):
    subscriber = broker.subscribe()
    page, service = visit("--verbose", "--broker", broker.url, settings=f'token = "{TOKEN}"\n', device=PHONE)
    for token in "a-guess", TOKEN:
        expect(page.locator("main")).to_be_hidden()
        page.get_by_label("token").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("main" if token == TOKEN else "#refusal")).to_be_visible()
    wait_for_new_frames(page)
    page.request.get(f"{page.url}state.json?key={TOKEN}")

    groupwatch.settings.write_text(groupwatch.settings.read_text().replace(TOKEN, TOKEN + "-too"))
    service.send_signal(signal.SIGHUP)
    until(lambda: any("takes a restart" in str(status["problems"]) for status in subscriber.on("status")))
    assert TOKEN not in groupwatch.log() + (groupwatch.folder / "out").read_text() + page.url
