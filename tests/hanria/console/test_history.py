"""Pages and forms from the browser's history never revert a draft."""

from tests.hanria.console.client import ORIGIN

BOUNDS_FORM_VALUES = {"rule1-ceiling": "20", "rule1-amount-day": "40"}


def get_saved_bounds(console):
    clause = console.read_mandate()["clauses"][1]
    return clause["match"]["max_amount"]["value"], clause["limits"][0]["amount"]["value"]


def start_draft(console):
    return str(console.open("grant").press("Continue", {"from": "refunds"}).response.url)


def post_form(console, url, form):
    return console.http_client.post(url, data=form, headers={"origin": ORIGIN})


def test_back_from_intent_keeps_the_bounds(empty_console):
    bounds_url = start_draft(empty_console)
    empty_console.press("Continue", BOUNDS_FORM_VALUES).open(bounds_url)
    empty_console.press("Continue").press("Continue").press("Grant")
    assert get_saved_bounds(empty_console) == ("20", "40")


def test_back_from_review_keeps_the_intent(empty_console):
    start_draft(empty_console)
    intent_url = str(empty_console.press("Continue").response.url)
    empty_console.press("Continue", {"problem": "Slow."}).open(intent_url)
    assert empty_console.press("Continue").press("Grant").read_mandate()["intent"] == {
        "problem": "Slow."
    }


def test_forms_of_a_superseded_draft_are_not_applied(empty_console):
    start_draft(empty_console)
    intent_url = str(empty_console.press("Continue").response.url)
    review_url = str(empty_console.press("Continue").response.url)
    empty_console.follow_link("Back to the bounds").press("Continue", BOUNDS_FORM_VALUES)
    for url, form in ((intent_url, {"problem": "Slow."}), (review_url, {})):
        assert "was out of date" in post_form(empty_console, url, form).text
    assert not empty_console.mandate_path.exists()
    empty_console.press("Continue").press("Grant")
    assert get_saved_bounds(empty_console) == ("20", "40")


def test_double_click_applies_a_form_once(empty_console):
    url = start_draft(empty_console)
    first_response, second_response = (
        post_form(empty_console, url, {"rule0-placing": "remove"}) for _ in range(2)
    )
    assert first_response.url == second_response.url
    empty_console.open(str(second_response.url)).press("Continue").press("Grant")
    assert len(empty_console.read_mandate()["clauses"]) == 2


def test_back_after_a_grant_reports_the_grant(empty_console):
    bounds_url = start_draft(empty_console)
    review_url = str(
        empty_console.press("Continue", BOUNDS_FORM_VALUES).press("Continue").response.url
    )
    empty_console.press("Grant")
    for url in (review_url, bounds_url):
        assert "It is the present mandate" in empty_console.open(url).text
    assert "Granted" in post_form(empty_console, review_url, {}).text
    empty_console.create_draft(bounds={"rule1-ceiling": "5"}).press("Grant")
    assert "has changed again" in empty_console.open(review_url).text
    assert post_form(empty_console, review_url, {}).status_code == 409
    assert get_saved_bounds(empty_console) == ("5", "40")
