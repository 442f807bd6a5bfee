"""The mouse on the viewer's page."""

import json

from playwright.sync_api import expect


def serve(program, *arguments):
    return json.loads(program.start(*arguments, "--json").stdout.readline())["address"]


def point(page, selector, x, y):
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, selector, start, *way):
    page.mouse.move(*point(page, selector, *start))
    page.mouse.down()
    for place in way:
        page.mouse.move(*point(page, selector, *place))
    page.mouse.up()


def wait_until_shown(page):
    expect(page.locator("body")).not_to_contain_class("busy")
    expect(page.locator("#error")).to_be_hidden()


def enter(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
