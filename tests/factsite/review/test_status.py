"""Which passages need review, what a review record covers, and what reopens a passage."""

import pytest

from tests.factsite.review.review_fixture import (
    APP_PRICE_FACT,
    APP_STATUS_FACT,
    SENSOR_STATUS_FACT,
    build_passage,
)

NEUTRAL_PASSAGE = build_passage("Copy the file.")
SENSOR_RELEASE_EDIT = ("sensor: { status: planned", "sensor: { status: released")


@pytest.mark.parametrize(
    ("passage", "needs_review"),
    [
        (NEUTRAL_PASSAGE, True),
        (build_passage("Released"), True),
        (build_passage("{{ status.app }}"), True),
        (build_passage("{{ claims.app.status }} {{ claims.app.price }}"), False),
        (build_passage("`cargo build`"), False),
        (build_passage("[`a b`](/c/), `d`"), False),
        (build_passage("src/main.rs"), False),
        (build_passage("42"), True),
        (build_passage("Copy the file.", about=()), False),
        (build_passage("Copy the file.", about=("app",)), True),
        (build_passage("We boil water.", about=()), False),  # The product is not a component.
        (build_passage("We are in open beta.", about=()), True),
        (build_passage("The heat probe is near.", about=()), True),
        (build_passage("Soon.", "Title", "The sensor", about=()), True),
        (build_passage("{{ status.app }}", about=()), True),
        (build_passage("Soon.", about=(), when=f"{APP_STATUS_FACT} = released"), True),
        (build_passage("Soon.", when=f"{APP_STATUS_FACT} = planned"), False),
        (
            build_passage(
                "It is planned.", about=(), when=f"{APP_STATUS_FACT} = planned", claim="app.status"
            ),
            True,
        ),
    ],
)
def test_passage_needs_review_for_current_facts(review_project, passage, needs_review):
    assert review_project.list_open_texts([passage]) == [passage.text] * needs_review


@pytest.mark.parametrize(
    ("options", "expected_unreviewed"),
    [
        ((), ["sensor", "app", "both", "planned"]),
        (("--any",), []),
        (("--any", SENSOR_STATUS_FACT), ["app", "both", "planned"]),
        (("--any", "--if", f"{APP_STATUS_FACT}=released"), ["app", "both", "planned"]),
        (("--if", f"{SENSOR_STATUS_FACT}=released"), ["today", "app", "both", "planned"]),
        (
            ("--if", f"{SENSOR_STATUS_FACT}=released", "--if", f"{APP_STATUS_FACT}=testing"),
            ["today", "sensor", "app", "planned"],
        ),
        (("--rehearsed",), ["both", "planned"]),
        (("--rehearsed", "0", "2"), ["sensor", "both", "planned"]),
    ],
)
def test_review_record_covers_only_selected_scenarios(review_project, options, expected_unreviewed):
    scenarios = {
        "today": {},
        "sensor": {SENSOR_STATUS_FACT: "released"},
        "app": {APP_STATUS_FACT: "testing"},
        "both": {SENSOR_STATUS_FACT: "released", APP_STATUS_FACT: "testing"},
        "planned": {APP_STATUS_FACT: "planned"},
    }
    review_project.accept_passages([NEUTRAL_PASSAGE], *options)
    review = review_project.build_review([NEUTRAL_PASSAGE])
    assert [
        name for name, changes in scenarios.items() if list(review.find_unreviewed_keys(changes))
    ] == expected_unreviewed
    assert review.count_scenario_backlog() == bool({"sensor", "app"} & set(expected_unreviewed))


def test_fact_change_reopens_dependent_passages_in_likelihood_order(review_project):
    passages = [
        build_passage("Anything at all.", line=1),
        build_passage("Under it.", "Heat probe", line=2),
        build_passage("The sensor is small.", line=3, about=()),
        build_passage("Wait for the launch.", "Heat probe", line=4),
        build_passage("It is not released.", "Heat probe", line=5),
        build_passage("Tap twice.", line=6, about=("app",)),
        build_passage("センサーは小さい。", line=6, language="ja", source="The sensor is small."),
    ]
    review_project.accept_passages(passages)
    review_project.edit_facts(*SENSOR_RELEASE_EDIT)
    expected_texts = [passage.text for passage in reversed(passages[:5])]
    assert review_project.list_open_texts(passages) == expected_texts
    findings = review_project.build_review(passages).collect_findings()
    assert [finding.text for finding in findings] == expected_texts
    assert [finding.rule for finding in findings] == ["suspect", *["unreviewed"] * 4]
    assert all(f"{SENSOR_STATUS_FACT} was planned" in finding.message for finding in findings)


@pytest.mark.parametrize("about", [None, ("product",), ("app",)])
def test_passage_depends_on_page_subjects_without_mentioning_them(review_project, about):
    review_project.write_file(
        "data/vocabulary/subjects.yaml", f"product: {{}}\ncost: {{ facts: [{APP_PRICE_FACT}] }}\n"
    )
    review_project.accept_passages(passages := [build_passage("Keep your money.", about=about)])
    review_project.edit_facts("price: free", "price: $5")
    assert review_project.list_open_texts(passages) == ["Keep your money."]


def test_accept_all_skips_suspect_and_reopened_passages(review_project):
    moved_passage = build_passage("Wait for it.", "Soon")
    review_project.run_review([NEUTRAL_PASSAGE, moved_passage], "--accept-all")
    review_project.edit_facts(*SENSOR_RELEASE_EDIT)
    open_passages = [
        build_passage("The sensor is unreleased."),
        NEUTRAL_PASSAGE,
        moved_passage._replace(heading_path=("Later",)),
    ]
    assert review_project.list_open_texts(
        [*open_passages, build_passage("New words.")], "--accept-all"
    ) == [passage.text for passage in open_passages]


@pytest.mark.parametrize(
    "options", [("--any",), ("--if", f"{APP_STATUS_FACT}=testing"), ("--rehearsed",)]
)
def test_accept_all_covers_only_current_facts(review_project, options):
    assert (
        review_project.run_review([NEUTRAL_PASSAGE], "--accept-all", *options)[0] == 2
        and not review_project.ledger_path.exists()
    )
    conditional_passage = build_passage("Buy one.", when=f"{SENSOR_STATUS_FACT} = released")
    review_project.run_review([NEUTRAL_PASSAGE, conditional_passage], "--accept-all")
    assert (
        len(
            review_project.list_open_texts(
                [NEUTRAL_PASSAGE, conditional_passage], "--if", f"{SENSOR_STATUS_FACT}=released"
            )
        )
        == 2
    )


@pytest.mark.parametrize(
    ("change", "reopens"),
    [
        ({"file": "content/z.md", "line": 9}, False),
        ({"text": "Copy\nthe  file."}, False),
        ({"heading_path": ("Title", "Other")}, True),
        ({"heading_path": ("Other", "Heading")}, True),
        ({"about": ("sensor",)}, True),
        ({"when": NEUTRAL_PASSAGE.when}, True),
    ],
)
def test_record_is_keyed_by_text_and_context_but_not_file(review_project, change, reopens):
    passage = build_passage(
        "Copy the file.", "Title", "Heading", when=f"{APP_STATUS_FACT} != planned"
    )
    review_project.accept_passages([passage], "--any")
    assert bool(review_project.list_open_texts([passage, passage._replace(**change)])) == reopens


def test_added_fact_or_value_reopens_only_passages_that_mention_it(review_project):
    passages = [
        NEUTRAL_PASSAGE,
        build_passage("A lid is coming."),
        build_passage("The sensor is small."),
    ]
    review_project.accept_passages(passages, "--any")
    review_project.edit_facts(
        "components:\n", "components:\n  lid: { status: planned, name: Lid, summary: A. }\n"
    )
    text = "{ 'released, testing, planned': A. }"
    claim = f"{{ fact: components.lid.status, evidence: stated, text: {text} }}"
    review_project.edit_facts("claims:\n", f"claims:\n  lid.status: {claim}\n")
    assert review_project.list_open_texts(passages) == ["A lid is coming."]
    review_project.accept_passages(passages, "--any")
    for quote in '\'""':  # Make each claim's sentence cover the new value.
        review_project.edit_facts(f"planned{quote}", f"planned, gone{quote}")
    review_project.edit_facts("planned: Planned", "planned: Planned, gone: Gone")
    review_project.edit_facts("sensor: { status: planned", "sensor: { status: gone")
    assert review_project.list_open_texts(passages, "--accept-all") == ["The sensor is small."]


def test_any_value_record_survives_free_text_fact_change(review_project):
    value_independent, value_dependent = (
        build_passage("The app has a price."),
        build_passage("The app is free to use."),
    )
    review_project.accept_passages([value_independent], "--any")
    review_project.accept_passages([value_dependent], other_passages=[value_independent])
    review_project.edit_facts("price: free", "price: $5")
    (item,) = review_project.list_open_items([value_independent, value_dependent])
    assert (item["text"], item["suspects"], item["were"]) == (
        value_dependent.text,
        [APP_PRICE_FACT],
        {APP_PRICE_FACT: "free"},
    )


def test_claim_sentence_depends_on_its_value_and_other_mentioned_facts(review_project):
    def build_claim_passage(text, value):
        return build_passage(
            text, about=(), when=f"{SENSOR_STATUS_FACT} = {value}", claim="sensor.status"
        )

    passages = [
        build_claim_passage("The sensor is released.", "released"),
        build_claim_passage("Use the app.", "planned"),
    ]
    assert review_project.list_open_texts(passages, "--accept-all") == []
    assert review_project.list_open_texts(passages, "--if", f"{SENSOR_STATUS_FACT}=released") == []
    assert review_project.list_open_texts(passages, "--if", f"{APP_STATUS_FACT}=testing") == [
        "Use the app."
    ]


def test_translation_reopens_only_when_source_changes(review_project):
    translated_passage = build_passage("コピーする。", language="ja", source=NEUTRAL_PASSAGE.text)
    review_project.accept_passages([translated_passage])
    review_project.edit_facts(*SENSOR_RELEASE_EDIT)
    assert (
        review_project.list_open_texts(
            [translated_passage, translated_passage._replace(heading_path=("Elsewhere",))]
        )
        == []
    )
    assert review_project.list_open_texts(
        [translated_passage._replace(source="Move the file.")]
    ) == [translated_passage.text]


def test_product_rename_reopens_only_literal_uses_of_old_name(review_project):
    passages = [build_passage("Kettle boils."), build_passage("{{ facts.product.name }} boils.")]
    review_project.accept_passages(passages, "--any")
    review_project.edit_facts("name: Kettle", "name: Urn")
    assert review_project.list_open_texts(passages) == ["Kettle boils."]


@pytest.mark.parametrize(
    ("passage", "suspect"),
    [
        (build_passage("It is released, and you can download it today.", "Heat probe"), True),
        (build_passage("The app is fine. The sensor is small. It is now available."), True),
        (build_passage("Released", "Status", "Sensor"), True),
        (build_passage("{{ status.app }}", "Status", "Sensor"), True),
        (build_passage("The sensor: {{ status.app }}"), True),
        (build_passage("{{ status.sensor }}", "Status", "Sensor"), False),
        (build_passage("The app: {{ status.app }}", "Sensor"), False),
        (build_passage("The app is released.", "Sensor"), False),
        (build_passage("Is the sensor generally available?"), False),
        (build_passage("The sensor is not available."), False),
    ],
)
def test_contradiction_detection(review_project, passage, suspect):
    assert [item["suspects"] for item in review_project.list_open_items([passage])] == [
        [SENSOR_STATUS_FACT] * suspect
    ]
