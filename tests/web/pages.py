"""Steps through the console's pages."""

from playwright.sync_api import expect


def sign_in(page, address, name="Olga", password="a long password"):
    page.goto(f"{address}/console/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def says(page, words):
    expect(page.locator("body")).to_contain_text(words)
