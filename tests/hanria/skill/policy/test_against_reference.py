"""Compare `target_name`, `parameters` and `limits` with the reference evaluator."""

import copy
import itertools
import random

from hanria.skill import Mandate, validate_mandate
from hanria.skill.analysis.semantic_diff import compare_mandates
from hanria.skill.analysis.tool_reachability import analyze_tool_reachability
from hanria.skill.policy.tool_mapping import map_tool_call
from tests.fixtures.skill import build_action, build_amount, build_clause, build_current_mandate
from tests.hanria.skill import reference

TARGET_PREFIXES = ["/a/", "/a/b/", "/c/"]
NAME_PATTERN_LISTS = [
    ["*.md"],
    [".env", ".env.*", "!.env.example"],
    ["!*.md"],
    ["*.md", "!x*"],
    ["*.MD", "b"],
]
PARAMETER_CONSTRAINTS = [
    *({"max": 3}, {"max": 5}, {"min": 4}, {"min": 2, "max": 4}, {"max_items": 1}),
    *({"one_of": ["a"]}, {"one_of": ["A", "b"]}, {"one_of": [1, "b"]}, {"one_of": [True]}),
    {"one_of": ["a"], "max_items": 2},
]
PARAMETER_VALUES = [
    None,
    1,
    3,
    4,
    5,
    6,
    True,
    "a",
    "A",
    "b",
    "z",
    [],
    ["a"],
    ["b"],
    [3],
    [4],
    [1, 6],
    {},
]
PARAMETER_VALUES += [["a", "a"], ["a"] * 3, [1], [True], ["A"]]
TARGET_SUFFIXES = [
    ".env",
    ".ENV.x",
    ".env.example",
    "x.md",
    "y.md",
    "y.MD",
    "z",
    "%2eenv",
    ".env/y.md",
    "b/",
]


def generate_clause(rng):
    conditions = {
        "verb": [rng.choice(["read", "write"])],
        "target_prefix": [rng.choice(TARGET_PREFIXES)],
        "target_name": rng.choice(NAME_PATTERN_LISTS),
        "parameters": {rng.choice(["n", "n", "n", "o.n"]): rng.choice(PARAMETER_CONSTRAINTS)},
        "max_amount": rng.choice(["5", "9"]),
    }
    selected_conditions = {name: value for name, value in conditions.items() if rng.random() < 0.35}
    clause = build_clause(
        rng.choice(["permit", "permit", "escalate", "deny"]), **selected_conditions
    )
    if clause["effect"] == "permit" and rng.random() < 0.3:
        clause["limits"] = [{"per": "day", "count": 3}]
    return clause


def generate_mandate(rng):
    clauses = [generate_clause(rng) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.4:  # Prepend a permit for a subset of the first clause's actions.
        match = clauses[0]["match"] | {"parameters": {"n": rng.choice(PARAMETER_CONSTRAINTS)}}
        clauses.insert(0, {"id": None, "effect": "permit", "match": match})
    return build_current_mandate(*clauses, default=rng.choice(["deny", "escalate"]))


def generate_valid_mandates(rng, count):
    documents = (generate_mandate(rng) for _ in itertools.count())
    return itertools.islice(
        (document for document in documents if validate_mandate(document)["valid"]), count
    )


def generate_action(rng):
    parameters = {"n": rng.choice(PARAMETER_VALUES), "o": {"n": rng.choice(PARAMETER_VALUES)}}
    amount = {"amount": build_amount(rng.choice(["5", "9", "10"]))} if rng.random() < 0.8 else {}
    target, verb = (
        rng.choice(TARGET_PREFIXES) + rng.choice(TARGET_SUFFIXES),
        rng.choice(["read", "write"]),
    )
    return build_action(target, verb=verb, parameters=parameters, **amount)


def test_valid_mandate_matches_reference_and_has_no_bypass():
    rng = random.Random(1)
    for document in generate_valid_mandates(rng, 200):
        mandate = Mandate.from_dict(document)
        for request in (generate_action(rng) for _ in range(40)):
            decision, operation = mandate.check(request), request["operation"]
            assert (decision.outcome, decision.clause) == reference.evaluate_operation(
                document, operation
            )
            assert not reference.bypasses_restriction(document, operation), (document, operation)


def test_shadowing_example_bypasses_restriction():
    rng, example_count, no_example_count = random.Random(2), 0, 0
    for document in (generate_mandate(rng) for _ in range(1000)):
        for problem in validate_mandate(document).get("problems", []):
            if "example" in problem:
                assert reference.bypasses_restriction(document, problem["example"]["operation"]), (
                    document
                )
            example_count, no_example_count = (
                example_count + ("example" in problem),
                no_example_count + ("example" not in problem),
            )
    assert example_count > 300 and no_example_count < example_count / 10


def mutate_mandate(document, rng):
    document = copy.deepcopy(document)
    clauses = document["clauses"]
    index, random_clause = rng.randrange(len(clauses)), generate_clause(rng)
    match rng.randrange(7):
        case 0:
            del clauses[index]
        case 1:
            clauses.insert(index, random_clause | {"id": "added"})
        case 2:
            clauses[index]["effect"] = random_clause["effect"]
        case 3:
            rng.shuffle(clauses)
        case 4:
            document["default"] = "escalate"
        case 5:
            clauses[index]["match"] |= random_clause["match"]
        case 6:
            clauses[index]["match"].pop(rng.choice(list(clauses[index]["match"])))
    return document


def test_diff_finds_every_loosening_with_correct_examples():
    rng, loosening_count = random.Random(3), 0

    def get_strictness(document, operation):
        return reference.STRICTNESS[
            reference.evaluate_operation(document, operation, has_budget=True)[0]
        ]

    for old in generate_valid_mandates(rng, 300):
        if not validate_mandate(new := mutate_mandate(old, rng))["valid"]:
            continue
        changes = compare_mandates(Mandate.from_dict(old), Mandate.from_dict(new))
        looser_changes = [change for change in changes if change.direction == "looser"]
        for change in looser_changes:
            if "now gets" in (change.example_effect or ""):
                operation = change.example["operation"]
                assert get_strictness(new, operation) < get_strictness(old, operation)
        operations = (generate_action(rng)["operation"] for _ in range(60))
        if loosened_operations := [
            operation
            for operation in operations
            if get_strictness(new, operation) < get_strictness(old, operation)
        ]:
            loosening_count += 1
            assert looser_changes, (old, new, loosened_operations[0])
    assert loosening_count > 30


def test_always_denied_tool_is_denied_for_all_sampled_arguments():
    rng, always_denied_count = random.Random(4), 0
    for document in generate_valid_mandates(rng, 200):
        for clause in document["clauses"]:
            clause["match"]["kind"] = ["device"]
        target = rng.choice(["{t}", "/a/{t}", "/a/b/{t}", "/a/x.md", "/c/.env"])
        tool = {"kind": "device", "verb": rng.choice(["read", "{v}"]), "target": target}
        mandate = Mandate.from_dict(document | {"tools": {"t": [tool]}})
        if analyze_tool_reachability(mandate, "t").is_always_denied:
            always_denied_count += 1
            for sample in (generate_action(rng)["operation"] for _ in range(20)):
                argument = sample["target"][rng.choice([0, 3]) :]
                arguments = sample["parameters"] | {"t": argument, "v": sample["verb"]}
                (operation,) = map_tool_call(mandate, "t", arguments).operations
                assert mandate.check(build_action(**operation)).outcome == "deny"
    assert always_denied_count > 20
