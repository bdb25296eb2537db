"""An unoptimized reference evaluator that shares no code with `hanria.skill`.

It supports only file paths as targets, and assumes that documents are schema-valid.
"""

import itertools
import posixpath
import re
from fnmatch import fnmatchcase
from fractions import Fraction
from unicodedata import normalize
from urllib.parse import unquote

STRICTNESS = {"permit": 0, "escalate": 1, "deny": 2}


def decode_target(text):
    while unquote(text) != text:
        text = unquote(text)
    return normalize("NFC", text).replace("\\", "/")


def normalize_directory(text):
    return posixpath.normpath(re.sub("/+", "/", decode_target(text))).rstrip("/") + "/"


def matches_name(patterns, target, is_lenient):
    included_patterns = [pattern for pattern in patterns if pattern[0] != "!"] or ["*"]
    excluded_patterns = [pattern[1:] for pattern in patterns if pattern[0] == "!"]

    def matches_exactly(name, globs):
        return any(fnmatchcase(name, pattern) for pattern in globs)

    def matches_ignoring_case(name, globs):
        return matches_exactly(name.lower(), map(str.lower, globs))

    raw_segments = [name for name in normalize("NFC", target).split("/") if name] or [""]
    decoded_segments = [name for name in normalize_directory(target).split("/") if name] or [""]
    if not is_lenient:
        return (
            matches_exactly(raw_segments[-1], included_patterns)
            and matches_ignoring_case(decoded_segments[-1], included_patterns)
            and not any(
                matches_ignoring_case(name, excluded_patterns)
                for name in (raw_segments[-1], decoded_segments[-1])
            )
        )
    names = [(name, included_patterns) for name in (raw_segments[-1], decoded_segments[-1])]
    names += [
        (name, set(included_patterns) - {"*"})
        for name in raw_segments + decoded_segments
        if name != "."
    ]
    return any(
        matches_ignoring_case(name, globs) and not matches_exactly(name, excluded_patterns)
        for name, globs in names
    )


def matches_constraint(name, constraint, parameters, is_lenient):
    value = parameters
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None

    def get_json_type(item):
        return float if type(item) is int else type(item)

    def matches_item(item):
        choices = [
            choice
            for choice in constraint.get("one_of", [item])
            if get_json_type(choice) == get_json_type(item)
        ]
        is_numeric = "min" in constraint or "max" in constraint
        if not choices or (is_numeric and get_json_type(item) is not float):
            return is_lenient
        if is_numeric and not constraint.get("min", item) <= item <= constraint.get("max", item):
            return False
        if is_lenient and isinstance(item, str):
            return item.strip().lower() in [choice.strip().lower() for choice in choices]
        return item in choices

    if "max_items" in constraint:
        if not isinstance(value, list):
            return is_lenient
        if len(value) > constraint["max_items"] or len(constraint) == 1:
            return len(value) <= constraint["max_items"]
    items = value if isinstance(value, list) else [value]
    return (any if is_lenient else all)(map(matches_item, items)) if items else is_lenient


def matches_clause(clause, operation):
    match, is_lenient = clause["match"], clause["effect"] != "permit"
    normalize_verb = (lambda verb: verb.strip().lower()) if is_lenient else str.lower
    normalize_counterparty = (
        (lambda counterparty: normalize("NFKC", counterparty)) if is_lenient else str
    )
    normalize_target = (
        normalize_directory if is_lenient else lambda target: normalize("NFC", target)
    )
    amount, max_amount = operation.get("amount"), match.get("max_amount")
    if operation["kind"] not in match["kind"]:
        return False
    if "verb" in match and normalize_verb(operation["verb"]) not in map(
        normalize_verb, match["verb"]
    ):
        return False
    if "counterparty" in match:
        counterparty = operation.get("counterparty", "")
        if normalize_counterparty(counterparty) not in map(
            normalize_counterparty, match["counterparty"]
        ):
            return False
    if "target_prefix" in match:
        prefixes = tuple(map(normalize_target, match["target_prefix"]))
        if not normalize_target(operation["target"]).startswith(prefixes):
            return False
    if "target_name" in match and not matches_name(
        match["target_name"], operation["target"], is_lenient
    ):
        return False
    for name, constraint in match.get("parameters", {}).items():
        if not matches_constraint(name, constraint, operation.get("parameters"), is_lenient):
            return False
    return not max_amount or (
        amount is not None
        and amount["currency"] == max_amount["currency"]
        and Fraction(amount["value"]) <= Fraction(max_amount["value"])
    )


def evaluate_operation(mandate, operation, has_budget=False):
    """Return the outcome and the id of the deciding clause."""
    if ".." in decode_target(operation["target"]).split("/"):
        return "deny", None
    for clause in mandate["clauses"]:
        if matches_clause(clause, operation):
            must_escalate = operation["kind"] in mandate.get("requires_human", [])
            must_escalate |= "limits" in clause and not has_budget
            effect = clause["effect"]
            return "escalate" if effect == "permit" and must_escalate else effect, clause["id"]
    return mandate["default"], None


def is_tier(lower_clause, higher_clause, version):
    def get_scope(clause):
        match = clause["match"]
        return (
            set(match["kind"]),
            {verb.strip().lower() for verb in match.get("verb", [])},
            set(map(normalize_directory, match.get("target_prefix", []))),
            {normalize("NFKC", name) for name in match.get("counterparty", [])}
            if "counterparty" in higher_clause["match"] or version == "0.2-draft"
            else None,
            set(match.get("target_name", [])),
        )

    def get_bounds(clause):
        """Map each bound to a number that increases as the bound allows more."""
        match, bounds = clause["match"], {}
        if "max_amount" in match:
            bounds["amount"] = Fraction(match["max_amount"]["value"])
        for name, constraint in match.get("parameters", {}).items():
            for field, value in constraint.items():
                if field == "one_of":
                    bounds[name, frozenset(map(repr, value))] = 0
                else:
                    bounds[name, field] = -value if field == "min" else value
        return bounds

    lower_bounds, higher_bounds = get_bounds(lower_clause), get_bounds(higher_clause)
    is_wider = lower_bounds != higher_bounds and all(
        key in lower_bounds and lower_bounds[key] <= higher_bounds[key] for key in higher_bounds
    )
    return is_wider and get_scope(lower_clause) == get_scope(higher_clause)


def bypasses_restriction(mandate, operation):
    """Return whether a looser clause decides an operation that a later restriction matches."""
    deciding_clause, *later_clauses = [
        clause for clause in mandate["clauses"] if matches_clause(clause, operation)
    ] or [None]
    return any(
        STRICTNESS[deciding_clause["effect"]] < STRICTNESS[clause["effect"]]
        and not is_tier(deciding_clause, clause, mandate["schema_version"])
        for clause in later_clauses
    )


def generate_boundary_operations(mandate):
    """Yield an operation for each combination of listed values and one unlisted value."""
    conditions = [clause["match"] for clause in mandate["clauses"]]

    def collect_values(field):
        return {value for match in conditions for value in match.get(field, [])}

    # Extend each unnormalized prefix to each prefix under it, so that one target matches both a
    # permit (compared literally) and a restriction (compared after normalization).
    prefixes = collect_values("target_prefix") | {"/"}
    targets = {
        outer_prefix
        + normalize_directory(inner_prefix).removeprefix(normalize_directory(outer_prefix))
        + "other"
        for outer_prefix, inner_prefix in itertools.product(prefixes, repeat=2)
        if normalize_directory(inner_prefix).startswith(normalize_directory(outer_prefix))
    }
    amounts = [match["max_amount"] for match in conditions if "max_amount" in match]
    for kind, verb, target, counterparty, amount in itertools.product(
        collect_values("kind"),
        collect_values("verb") | {"other"},
        targets,
        collect_values("counterparty") | {"other"},
        [None, *amounts],
    ):
        yield {
            "kind": kind,
            "verb": verb,
            "target": target,
            "counterparty": counterparty,
            "amount": amount,
        }
