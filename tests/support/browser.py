"""Debian's Chromium, with no network."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from needs import need_program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def opened(path):
    """Yields the page. It must ask for nothing but itself, and raise no error."""
    url, problems = Path(path).absolute().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need_program("chromium"), args=_QUIET)
        page = browser.new_context(offline=True, viewport={"width": 1200, "height": 900}).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url == url or problems.append(request.url))
        page.goto(url)
        assert not problems
        yield page
        browser.close()
    assert not problems
