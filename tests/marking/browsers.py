"""Stock Chromium and Firefox, headless and with their own networking off, through WebDriver."""

import os
import shutil

from selenium import webdriver

PROGRAMS = {
    "chromium": (("chromium", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
CHROMIUM_FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
FIREFOX_OFF = (
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "browser.region.update.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "extensions.update.enabled",
    "fission.autostart",
    "dom.ipc.processPrelaunch.enabled",
)
PATIENCE = 120  # seconds


def find(name):
    """The browser and its driver, or None unless both are on PATH."""
    browsers, driver = PROGRAMS[name]
    paths = next(filter(None, map(shutil.which, browsers)), None), shutil.which(driver)
    return paths if all(paths) else None


def launch(name, width=1280, height=720):
    """`width` and `height` are those of the page."""
    program, driver = find(name)
    if name == "chromium":
        options, as_root = webdriver.ChromeOptions(), hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in [*CHROMIUM_FLAGS.split(), *["no-sandbox"] * as_root]:
            options.add_argument(f"--{flag}")
        options.binary_location = program
        browser = webdriver.Chrome(options, webdriver.ChromeService(driver))
    else:
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        for preference in FIREFOX_OFF:
            options.set_preference(preference, False)
        options.binary_location, options.enable_bidi, options.unhandled_prompt_behavior = program, True, "accept"
        browser = webdriver.Firefox(options, webdriver.FirefoxService(driver))
        settings = browser.command_executor.client_config
        settings.websocket_timeout, settings.websocket_interval = PATIENCE, 0.003
    browser.set_script_timeout(PATIENCE)
    browser.set_window_size(width, height)
    inner = browser.execute_script("return [innerWidth, innerHeight]")
    browser.set_window_size(2 * width - inner[0], 2 * height - inner[1])
    return browser


def evaluate(browser, promise):
    """The text that a promise gives. In Firefox only BiDi reaches the page's own modules, and not copies of them."""
    if browser.name == "firefox":
        return browser.script.execute(f"() => {promise}")["value"]
    return browser.execute_script(f"return {promise}")
