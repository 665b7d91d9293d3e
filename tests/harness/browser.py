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

    def show(self, page):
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

    def scheme(self, name):
        self.execute_cdp_cmd("Emulation.setEmulatedMedia",
                             {"features": [{"name": "prefers-color-scheme", "value": name}]})
