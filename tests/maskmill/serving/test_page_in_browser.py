import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.slow

TEXT = '😀 <img src=x onerror="document.title=1"> &amp; the Ada Institute\nis in <b>London</b>'


@pytest.fixture
def browser():
    # With both paths given, Selenium downloads nothing and reports nothing.
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        skip = pytest.fail if os.environ.get("MASKMILL_NO_SKIPS") else pytest.skip
        skip("install Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")  # No network.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def submit(browser, text, button):
    """Pastes the text, and returns the status line and the text that is shown."""
    status, result = (browser.find_element("id", name) for name in ("status", "result"))
    browser.execute_script("document.querySelector('textarea').value = arguments[0]", text)
    browser.find_element("css selector", f"button[value={button}]").click()
    WebDriverWait(browser, 60, 0.05).until(lambda _: status.text != "…")
    return status.text, result.get_property("textContent")


def test_the_page_marks_entities_and_keeps_text_as_text(served, browser):
    browser.get(str(served(max_request_mb=0.001).base_url))
    assert submit(browser, TEXT, "tag") == ("Entities: 3", TEXT)
    elements = browser.find_elements("css selector", "#result *")
    assert [(each.tag_name, each.get_attribute("data-type"), each.text) for each in elements] == [
        ("mark", "ORG", "Ada Institute"),
        ("mark", "PER", "Ada"),
        ("mark", "LOC", "London"),
    ]
    assert submit(browser, TEXT, "redact") == ("Redacted.", TEXT.upper())
    assert not browser.find_elements("css selector", "#result *")
    assert browser.get_log("browser") == []

    status, shown = submit(browser, TEXT * 20, "tag")
    assert "1,000 bytes" in status
    assert shown == ""
