"""A page object for the editor in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import TIMEOUT_MS

expect.set_options(timeout=TIMEOUT_MS)


class EditorPage:
    def __init__(self, page):
        self.page = page
        self.textarea = page.get_by_label("Your text", exact=True)
        self.status = page.locator("#saved")
        self.notice = page.locator("#notice")
        self.versions = page.locator("#versions .writing")
        self.save_error = page.locator("#save-error")
        self.action_error = page.locator("#action-error")

    @classmethod
    def open(cls, browser, prompt, in_new_tab=False):
        page = browser.page
        if in_new_tab:
            page = page.context.new_page()
            page.set_default_timeout(TIMEOUT_MS)
            page.on("pageerror", lambda error: browser.recorded_errors.append(str(error)))
            page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"/prompts/{prompt.pk}/write/")
        return cls(page)

    def enter_text(self, text, expected_status="Saved"):
        self.textarea.fill(text)
        # Saves at once, without the debounce delay.
        self.trigger_sync()
        expect(self.status).to_have_text(expected_status)

    def trigger_sync(self):
        self.page.evaluate("dispatchEvent(new Event('focus'))")

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def block_saving(self):
        """Drop save requests but not page loads, unlike the browser's offline mode."""
        self.page.route("**/write/save/", lambda route: route.abort())

    def dump_storage(self):
        """Return the browser's storage, with each value also decoded from Base64."""
        return self.page.evaluate(
            "JSON.stringify([sessionStorage, localStorage, Object.values(localStorage).map(atob)])"
        )
