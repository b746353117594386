"""Fixtures for tests in Chromium, which pyproject.toml loads as a plugin."""

import os
import shutil
import threading
from pathlib import Path

import pytest

TIMEOUT_MS = 1000 * int(os.environ.get("BROWSER_TIMEOUT", 90))
DESKTOP_VIEWPORT = {"width": 1280, "height": 900}
PHONE_VIEWPORT = {"width": 360, "height": 740}
COLOUR_SCHEME = os.environ.get("BROWSER_THEME", "light")
SMALL_TARGETS_SCRIPT = Path(__file__).with_name("small_targets.js").read_text()
WCAG_AA = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"]}


class BrowserSession:
    """One user's browser context.

    A script error, a CSP violation, an HTTP 500 or a request to another host fails the test.
    """

    def __init__(self, chromium, base_url):
        self.base_url, self.recorded_errors = base_url, []
        self.page = chromium.new_context(
            base_url=base_url, viewport=DESKTOP_VIEWPORT, color_scheme=COLOUR_SCHEME
        ).new_page()
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("pageerror", lambda error: self.recorded_errors.append(str(error)))
        self.page.on("console", self._record_csp_violation)
        self.page.on("request", self._record_external_request)
        self.page.on("response", self._stop_at_server_error)
        self.page.on("dialog", lambda dialog: dialog.accept())

    def _record_csp_violation(self, message):
        if "Content Security Policy" in message.text:
            self.recorded_errors.append(message.text)

    def _record_external_request(self, request):
        if request.url.startswith("http") and not request.url.startswith(self.base_url):
            self.recorded_errors.append(f"called {request.url}")

    def _stop_at_server_error(self, response):
        if response.status == 500:
            self.recorded_errors.append(f"500 from {response.url}")
            self.page.close()

    def sign_in(self, username, password=None):
        if password is None:
            # Django is not set up yet when this plugin loads.
            from tests.support.factories import PASSWORD

            password = PASSWORD
        self.page.goto("/login/")
        self.page.get_by_label("Username").fill(str(username))
        self.page.get_by_label("Password").fill(password)
        self.click_button_or_link("Sign in")
        return self

    def click_button_or_link(self, name):
        """Click the first button or link whose accessible name is exactly `name`."""
        locator_options = {"name": name, "exact": True}
        page = self.page
        page.get_by_role("button", **locator_options).or_(
            page.get_by_role("link", **locator_options)
        ).first.click()

    def wait_for_visible_text(self, text):
        """Wait until `text`, a string or a regular expression, is visible."""
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def assert_accessible(self, name):
        """Assert that axe reports no violation, and that a phone viewport has no horizontal
        overflow and no small touch target.

        If SCREENSHOTS names a directory, save both viewports there under `name`.
        """
        from axe_playwright_python.sync_playwright import Axe

        self.page.wait_for_load_state()
        results = Axe().run(self.page, options={**WCAG_AA, "resultTypes": ["violations"]})
        self.save_screenshot(name)
        assert results.violations_count == 0, f"{name}: {results.generate_report()}"
        self.page.set_viewport_size(PHONE_VIEWPORT)
        self.save_screenshot(f"{name}-phone")
        overflow = self.page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() =>"
            " done(document.documentElement.scrollWidth - innerWidth))))"
        )
        small_targets = self.page.evaluate(SMALL_TARGETS_SCRIPT)
        self.page.set_viewport_size(DESKTOP_VIEWPORT)
        assert not small_targets, f"{name} has touch targets under 44 px: {small_targets[:5]}"
        assert overflow <= 0, f"{name} is {overflow} px too wide for a phone"

    def save_screenshot(self, name):
        if directory := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(directory, f"{name}.png"), full_page=True)


@pytest.fixture
def open_browser(monkeypatch):
    """A function that opens a new `BrowserSession` on a base URL."""
    from django.db import connections
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if executable is None:
        pytest.skip("Chromium is not installed")
    # Playwright keeps an event loop in this thread, which Django mistakes for asynchronous code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    sessions = []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)

        def open_session(base_url):
            sessions.append(BrowserSession(chromium, base_url))
            return sessions[-1]

        yield open_session
        for browser in sessions:
            if not browser.page.is_closed():
                browser.save_screenshot("last")
        chromium.close()
        connections.close_all()
    assert [error for browser in sessions for error in browser.recorded_errors] == []


@pytest.fixture
def browser(live_server, open_browser):
    """A signed-out session on the live server. `open_browser(browser.base_url)` opens another."""
    return open_browser(live_server.url)


@pytest.fixture
def workers(transactional_db):
    """A thread that runs due jobs during the test, except those of the slow analysis queue."""
    from django.db import connection

    from assessments.jobs import runner
    from assessments.jobs.kinds import JOB_KINDS

    kinds = [name for name, kind in JOB_KINDS.items() if kind.queue != "analysis"]
    stopped = threading.Event()

    def run_jobs():
        while not stopped.wait(0.1):
            runner.run_due_jobs(kinds)
        connection.close()

    thread = threading.Thread(target=run_jobs)
    thread.start()
    yield
    stopped.set()
    thread.join()


def pytest_itemcollected(item):
    if "open_browser" in getattr(item, "fixturenames", ()):
        item.add_marker(pytest.mark.browser)
