# ruff: noqa: F811
import pytest
from playwright.sync_api import expect

from delurk.web.application import build_app
from tests.browser import browser  # noqa: F401
from tests.builders import batch
from tests.services.bluesky import FakeBluesky
from tests.web.site import TOKEN, choose, panel, served, show, watched_page
from tests.web.visitor import Visitor, components


@pytest.fixture
def origin(community):
    with served(community) as origin:
        yield origin


def test_the_token_is_asked_for_and_another_sites_page_gets_nothing(browser, origin, serve):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{origin}/status")
        for token, then in (("a guess", "That token is wrong."), (TOKEN, "Latest loads")):
            page.get_by_label("Token").fill(token)
            page.get_by_label("Token").press("Enter")
            expect(page.get_by_text(then)).to_be_visible(timeout=60_000)

        # The browser sends the cookie from any port of this host.
        markup = f"<iframe src='{origin}/status'></iframe>".encode()
        other = serve(lambda request: (200, markup, {"Content-Type": "text/html"}))
        with page.expect_response(f"{origin}/status") as framed:
            page.goto(other.url)
        assert framed.value.status == 403
        read = "url => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'refused')"
        assert page.evaluate(read, f"{origin}/_dash-layout") == "refused"


def test_empty_views_say_what_to_do_and_a_live_crawl_fills_them(
    browser, origin, community, serve, monkeypatch
):
    sky = FakeBluesky(serve)
    sky.follow("ivy", "tia")
    sky.follow("tia", "ivy", "2025-02-01T00:00:00Z")
    monkeypatch.setenv("DELURK_BLUESKY_SERVER", sky.appview.url)
    monkeypatch.setenv("DELURK_BLUESKY_PLC", sky.plc.url)
    monkeypatch.setenv("DELURK_CRAWL_ALLOW", sky.pds.url)
    with watched_page(browser, origin) as page:
        for url in ("/", "/members", "/studies", "/cypher", "/status"):
            show(page, url)
            expect(page.locator("#result")).to_contain_text("delurk load")
        show(page, "/nowhere")
        expect(page.locator("#result")).to_contain_text("There is no such page")

        show(page, "/seek?target=tia.test&live=bluesky")
        assert not sky.appview.requests, "a link must not start a crawl"
        choose(page, "Crawl live", "Bluesky")
        page.get_by_role("button", name="Find strategies").click()
        expect(panel(page, "Strategies")).to_contain_text("Follow tia.test")
    assert community.status()["follows"].tolist() == [2]


def test_of_thousands_of_neighbours_a_few_are_drawn_and_the_rest_counted(community):
    follows = [(f"fan{n}", "star", n) for n in range(2_000)]
    follows += [("star", f"fan{n}", 5_000 + n) for n in range(500)]
    community.add([batch(follows=follows)])
    visitor = Visitor(build_app(community, TOKEN).test_client(), TOKEN)
    (canvas,) = components(visitor.visit("/seek?target=star&model=paper").parts, "Cytoscape")
    labels = {each["data"].get("label") for each in canvas["elements"]}
    assert {"1,494 more followers", "494 more mutual", "fan1999"} <= labels
    assert len(canvas["elements"]) < 60
