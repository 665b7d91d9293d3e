"""Chromium without a network, for the reports' pages."""
import os

from harness import tool
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

EVIL = "</script><!--<img src=x onerror=\"document.title='owned'\">\x1b[31m&amp;"
SHOWN = EVIL.replace("\x1b", "\ufffd")
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,900"]


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = tool("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in QUIET + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(service=Service(tool("chromedriver")), options=options)

    def show(self, page, width=1400, height=900, media=""):
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.get(page.as_uri())
        assert self.get_log("browser") == []  # where a script's error or a refused load would be

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def filter(self, text):
        self.all("#filter")[0].clear()
        self.all("#filter")[0].send_keys(text)

    def paste(self, text):
        """Replaces the filter's text at once, which is faster than typing it."""
        self.execute_script("document.getElementById('filter').select()")
        self.execute_script("document.getElementById('filter').focus()")
        self.execute_cdp_cmd("Input.insertText", {"text": text})

    def in_view(self, element):
        """Whether its corners are in the window, with nothing over them."""
        return self.execute_script("""const [e] = arguments, box = e.getBoundingClientRect();
            return [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]].every(
                ([x, y]) => e.contains(document.elementFromPoint(x, y)))""", element)

    def too_wide(self, selector):
        """The texts of the elements that are cut off at the right."""
        return self.execute_script("""return [...document.querySelectorAll(arguments[0])].filter(
            e => e.getBoundingClientRect().right > document.documentElement.clientWidth ||
                 e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)""", selector)

    def press(self, *keys):
        self.switch_to.active_element.send_keys(*keys)
        return self.switch_to.active_element

    def nodes(self):
        return self.texts("#nodes th button")

    def row(self, table, text):
        rows = f"{table} > tr"
        return next(row for row, shown in zip(self.all(rows), self.texts(rows)) if text in shown)

    def scheme(self, name):
        self.execute_cdp_cmd("Emulation.setEmulatedMedia",
                             {"features": [{"name": "prefers-color-scheme", "value": name}]})
