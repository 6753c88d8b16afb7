import os
import shutil
import time

import pytest

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,800"
)


def start_chromium(webdriver, downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium")
    options.arguments.extend(CHROMIUM_FLAGS.split())
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))


def start_firefox(webdriver, downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr", "firefox")
    options.arguments.extend(["--headless", "--width=1280", "--height=800"])
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(installed("geckodriver")))


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@pytest.fixture(scope="package")
def browsers(tmp_path_factory):
    """Gives the browser of a name, which is started once."""
    webdriver = pytest.importorskip("selenium.webdriver")
    running = {}

    def browser(name):
        if name not in running:
            downloads = tmp_path_factory.mktemp("downloads")
            start = {"chromium": start_chromium, "firefox": start_firefox}[name]
            running[name] = Browser(start(webdriver, downloads), downloads)
        return running[name]

    yield browser
    for started in running.values():
        started.driver.quit()


@pytest.fixture
def browser(browsers, request):
    """Chromium, unless the test or the variable TEST_BROWSER names Firefox."""
    browser = browsers(getattr(request, "param", os.environ.get("TEST_BROWSER", "chromium")))
    yield browser
    browser.run("localStorage.clear(); sessionStorage.clear()")
    browser.driver.get("about:blank")
    for file in browser.downloads.iterdir():
        file.unlink(missing_ok=True)


class Browser:
    """Each step returns once the page has finished what the step began."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.run = driver, downloads, driver.execute_script

    def open(self, address=None):
        self.driver.get(address) if address else self.driver.refresh()
        self.settle()

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def values(self, selector, name="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e[arguments[1]])"
        return self.run(script, selector, name)

    def text(self, selector):
        return self.one(selector).text

    def click(self, selector):
        self.one(selector).click()
        self.settle()

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle()

    def settle(self):
        self.wait(lambda: self.run("return document.body.ariaBusy") == "false")

    def wait(self, condition):
        deadline = time.monotonic() + 30
        while not (result := condition()):
            assert time.monotonic() < deadline, self.text("body")
            time.sleep(0.02)
        return result
