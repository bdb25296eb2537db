"""The fields of one clause."""

from collections.abc import Iterator
from functools import partial

from hanria.console import formatting
from hanria.console.editor import fields
from hanria.console.editor.fields import Field, FieldWriter, Json, create_writer
from hanria.skill.analysis.samples import get_clause_tool
from hanria.skill.analysis.tool_reachability import find_candidate_clauses
from hanria.skill.constants import Outcome
from hanria.skill.policy.clauses import Clause
from hanria.skill.policy.mandate import Mandate

_PERIOD_LABELS = {"day": "a day", "hour": "an hour", "mandate": "in all"}
_LIST_CONDITIONS = {
    "counterparty": ("Only with these parties", fields.parse_list),
    "target_prefix": ("Only under these places", fields.parse_prefixes),
    "verb": ("Only these actions", fields.parse_list),
    "target_name": ("Only these names", fields.parse_list),
}
_CONSTRAINT_LABELS = {"min": "Least", "max": "Greatest", "max_items": "Most items in"}
_DECIMALS_CHOICES = {"": "12.50 for twelve and a half", "2": "1250 for twelve and a half"}
_POSITION_CHOICES = {"": "Keep it", "up": "Move it up one place", "remove": "Remove it"}


class ClauseForm:
    """The form for one clause, which edits `document` in place.

    `main_fields` are always visible, `amount_fields` if `shows_amount_fields`, and
    `advanced_fields` are collapsed.
    """

    def __init__(self, document: Json, mandate: Mandate, clause: Clause) -> None:
        self.number, self.summary = clause.index + 1, formatting.summarize_clause(clause, mandate)
        self._document, self._clause = document, document["clauses"][clause.index]
        self._match, self._name_prefix = self._clause["match"], f"rule{clause.index}-"
        self._currency = next((amount["currency"] for amount in self._list_amounts()), "")
        self._options = {"amount": "amount", "currency": "currency"}
        self.tool = _find_unmapped_tool(mandate, clause)

        write_effect = create_writer(self._clause, "effect")
        self.main_fields = [
            self._create_choice_field(
                "effect", "Answer", clause.effect, write_effect, formatting.OUTCOME_LABELS
            )
        ]
        self.amount_fields: list[Field] = []
        self.advanced_fields: list[Field] = []
        if self.tool or self._currency or "transaction" in clause.kinds:
            self.amount_fields = self._create_amount_fields()
            if clause.effect != Outcome.PERMIT and not self.tool:
                self.amount_fields[0].label = "For amounts up to"
            self.advanced_fields += [
                self._create_limit_field("amount", period) for period in ("hour", "mandate")
            ]
        self.shows_amount_fields = bool(self._currency) or (
            clause.effect == Outcome.PERMIT and not self.tool
        )
        self.advanced_fields += [
            self._create_limit_field("count", period) for period in _PERIOD_LABELS
        ]
        self.advanced_fields += self._create_condition_fields()
        write_position = create_writer(self._options, "placing")
        self.advanced_fields.append(
            self._create_choice_field("placing", "This rule", "", write_position, _POSITION_CHOICES)
        )

    @property
    def fields(self) -> list[Field]:
        """All fields, in the order in which they are applied."""
        return [*self.main_fields, *self.amount_fields, *self.advanced_fields]

    def apply_cross_field_rules(self) -> None:
        """Apply the changes and checks that span fields. Call after `apply_form_data`."""
        if position := self._options.get("placing"):
            clauses = self._document["clauses"]
            del clauses[index := clauses.index(self._clause)]
            if position == "remove":
                return
            clauses.insert(max(0, index - 1), self._clause)
        if not self._clause.get("limits"):
            self._clause.pop("limits", None)
        elif self._clause["effect"] != Outcome.PERMIT:
            effect_field = self.main_fields[0]
            effect_field.error = "Only what is allowed has a budget. Allow it, or empty its budgets"
        if amounts := self._list_amounts():
            if not self._currency:
                self.amount_fields[2].error = "Name the currency, such as EUR"
            for amount in amounts:
                amount["currency"] = amount["currency"] or self._currency
            if self.tool:
                self._map_tool_to_transaction(self.tool)

    def _create_choice_field(
        self, name: str, label: str, value: str, write: FieldWriter, choices: dict[str, str]
    ) -> Field:
        return Field(
            self._name_prefix + name, label, value, write, control="choice", choices=choices
        )

    def _create_amount_fields(self) -> list[Field]:
        max_amount = self._match.get("max_amount", {}).get("value", "")
        write = create_writer(self._match, "max_amount", self._parse_amount)
        amount_fields = [
            Field(
                f"{self._name_prefix}ceiling",
                "Most each time",
                max_amount,
                write,
                control="decimal",
            ),
            self._create_limit_field("amount", "day"),
            Field(f"{self._name_prefix}currency", "Currency", self._currency, self._set_currency),
        ]
        if self.tool:
            for name, hint in (
                ("amount", "A request in the Inbox shows the tool's arguments."),
                ("currency", "Empty if the tool has just the one currency."),
            ):
                write = create_writer(
                    self._options, name, fields.parse_argument_name, required=name == "amount"
                )
                label = f"Argument with the {name}"
                amount_fields.append(
                    Field(f"{self._name_prefix}{name}-argument", label, name, write, hint)
                )
            write = create_writer(self._options, "decimals")
            amount_fields.append(
                self._create_choice_field(
                    "decimals", "The tool writes", "", write, _DECIMALS_CHOICES
                )
            )
        return amount_fields

    def _list_amounts(self) -> list[Json]:
        """Return the clause's amount objects: `max_amount` and each budget."""
        limits = [limit.get("amount") for limit in self._clause.get("limits", ())]
        return [amount for amount in (self._match.get("max_amount"), *limits) if amount]

    def _parse_amount(self, text: str) -> Json:
        return {"value": fields.parse_amount(text), "currency": self._currency}

    def _set_currency(self, text: str) -> None:
        code = fields.parse_currency(text)
        for amount in self._list_amounts():
            if amount["currency"] == self._currency:
                amount["currency"] = code
        self._currency = code

    def _create_limit_field(self, measure: str, period: str) -> Field:
        """Create a field for the first limit with `measure` and `period` in the form's currency."""
        limits = self._clause.get("limits", ())
        matching_limits = (
            candidate for candidate in limits if candidate["per"] == period and measure in candidate
        )
        write = partial(self._set_limit, measure, period)
        name = f"{self._name_prefix}{measure}-{period}"
        if measure == "count":
            limit = next(matching_limits, None)
            value, label = (
                str(limit["count"]) if limit else "",
                f"Most actions {_PERIOD_LABELS[period]}",
            )
            return Field(name, label, value, partial(write, limit), control="numeric")
        limit = next(
            (
                candidate
                for candidate in matching_limits
                if candidate["amount"]["currency"] == self._currency
            ),
            None,
        )
        value, label = limit["amount"]["value"] if limit else "", f"Budget {_PERIOD_LABELS[period]}"
        return Field(name, label, value, partial(write, limit), control="decimal")

    def _set_limit(self, measure: str, period: str, limit: Json | None, text: str) -> None:
        if not text:
            self._clause["limits"].remove(limit)
            return
        value = fields.parse_count(text) if measure == "count" else self._parse_amount(text)
        if limit is None:
            self._clause.setdefault("limits", []).append({"per": period, measure: value})
        else:
            limit[measure] = value

    def _create_condition_fields(self) -> Iterator[Field]:
        for key, (label, parse_value) in _LIST_CONDITIONS.items():
            is_offered = key == "counterparty" and "transaction" in self._match["kind"]
            if (key in self._match or is_offered) and not self.tool:
                existing = self._match.get(key, ())
                value = "\n".join(existing)
                write = create_writer(self._match, key, partial(parse_value, existing=existing))
                hint = "One on each line. Empty means any."
                if "max_amount" in self._match:
                    hint += " A later rule for larger amounts needs the same list."
                yield Field(self._name_prefix + key, label, value, write, hint, "lines")
        for index, (name, constraint) in enumerate(self._match.get("parameters", {}).items()):
            for key in filter(constraint.__contains__, _CONSTRAINT_LABELS):
                write = create_writer(constraint, key, fields.parse_number, required=True)
                label = f"{_CONSTRAINT_LABELS[key]} {name}"
                yield Field(f"{self._name_prefix}{key}{index}", label, str(constraint[key]), write)

    def _map_tool_to_transaction(self, tool: str) -> None:
        """Add a `tools` entry that maps `tool` to a transaction, so its calls have an amount."""
        currency_argument = self._options.get("currency")
        amount: Json = {
            "value": f"{{{self._options['amount']}}}",
            "currency": f"{{{currency_argument}}}" if currency_argument else self._currency,
        }
        if "decimals" in self._options:
            amount["decimals"] = int(self._options["decimals"])
        target = self._match["target_prefix"][0]
        operation = {"kind": "transaction", "verb": tool, "target": target, "amount": amount}
        self._document.setdefault("tools", {})[tool] = [operation]
        self._match["kind"] = ["transaction"]


def _find_unmapped_tool(mandate: Mandate, clause: Clause) -> str | None:
    """Return the tool without a `tools` entry whose calls `clause` alone decides, if any."""
    tool = get_clause_tool(clause)
    if not tool or tool in mandate.tools or clause.verbs or clause.kinds != ("process",):
        return None
    return tool if find_candidate_clauses(mandate, tool) == [[clause]] else None
