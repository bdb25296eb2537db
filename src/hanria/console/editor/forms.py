"""The two forms that edit a draft: its bounds, and its intent."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

from hanria.console import formatting
from hanria.console.approvers import find_approver_error
from hanria.console.editor import fields
from hanria.console.editor.clause_form import ClauseForm
from hanria.console.editor.drafts import Draft
from hanria.console.editor.fields import Field, FieldError, Json, create_writer
from hanria.skill.analysis.tool_reachability import find_candidate_clauses
from hanria.skill.constants import Outcome
from hanria.skill.hook.programs import catalog
from hanria.skill.policy.renewal import MAX_DAYS
from hanria.skill.policy.templates import compute_expiry
from hanria.skill.policy.tool_mapping import PLACEHOLDER, build_default_operation
from hanria.skill.policy.unmatchable import is_hook_mandate

PAGE_SIZE = 20  # Clauses per page, and tools per page.
_DEFAULT_CHOICES: dict[str, str] = {
    name: formatting.OUTCOME_LABELS[name] for name in (Outcome.DENY, Outcome.ESCALATE)
}
_INTENT_FIELDS = {
    "problem": ("Problem", "What is wrong today?"),
    "objective": ("Objective", "What should the agent achieve?"),
    "tradeoffs": ("Tradeoffs", "What do you accept in return, and what not?"),
}


class BoundsForm:
    """One page of a draft's clauses and tool mappings, with the mandate-wide fields."""

    def __init__(self, draft: Draft, page_index: int, signers_path: str | None) -> None:
        self._signers_path = signers_path
        self.document = document = draft.parse_document()
        self._mandate = mandate = draft.mandate
        self.page_count = -(-max(len(mandate.clauses), len(mandate.tools)) // PAGE_SIZE)
        self.page_index = min(page_index, self.page_count - 1)
        page_slice = slice(self.page_index * PAGE_SIZE, (self.page_index + 1) * PAGE_SIZE)
        self.clause_forms = [
            ClauseForm(document, mandate, clause) for clause in mandate.clauses[page_slice]
        ]
        self.tool_fields = {
            name: list(self._create_tool_fields(index, name))
            for index, name in list(enumerate(mandate.tools))[page_slice]
        }
        self._added_tool = ""
        hint = "It starts as “Ask first”."
        self.add_tool_field = Field(
            "add", "Name of the tool", "", partial(setattr, self, "_added_tool"), hint
        )
        expiry = formatting.parse_local_time(mandate.not_valid_after or "")
        last_day = expiry.date().isoformat() if expiry else ""
        write_expiry = create_writer(document, "not_valid_after", _parse_expiry_date, required=True)
        write_default = create_writer(document, "default")
        write_approvers = create_writer(document, "approvers", self._parse_approvers)
        self.mandate_fields = [
            Field(
                "default",
                "Anything else",
                mandate.default,
                write_default,
                "",
                "choice",
                _DEFAULT_CHOICES,
            ),
            Field("expiry", "Last day", last_day, write_expiry, control="date"),
            Field(
                "approvers",
                "Who may approve requests",
                "\n".join(mandate.approvers),
                write_approvers,
                "One name on each line. Empty means anyone but the agent.",
                "lines",
            ),
        ]
        self.fields = [
            *(field for clause_form in self.clause_forms for field in clause_form.fields),
            *(field for tool_fields in self.tool_fields.values() for field in tool_fields),
            self.add_tool_field,
            *self.mandate_fields,
        ]

    def get_first_clause_id(self, page_index: int) -> str:
        """Return the id of the first clause on page `page_index`, or "" if it has none."""
        return next((clause.id for clause in self._mandate.clauses[page_index * PAGE_SIZE :]), "")

    def apply_form_data(self, form_data: Mapping[str, str]) -> None:
        """Apply `form_data` to `self.document`. Errors are recorded on the fields."""
        fields.apply_form_data(self.fields, form_data)
        for clause_form in self.clause_forms:
            clause_form.apply_cross_field_rules()
        if self._added_tool:
            self._add_tool_clause(self._added_tool)

    def _parse_approvers(self, text: str) -> list[str]:
        names = fields.parse_list(text, self._mandate.approvers)
        if error := find_approver_error(names, self._signers_path):
            raise FieldError(error)
        return names

    def _add_tool_clause(self, tool: str) -> None:
        """Insert an escalate clause for `tool`, or set an error on `add_tool_field`."""
        clauses, operations = self.document["clauses"], self._mandate.tools.get(tool)
        has_clause = operations and find_candidate_clauses(self._mandate, tool) != [[None]]
        if has_clause or any(clause["id"] == tool for clause in clauses):
            self.add_tool_field.error = "The mandate has a rule for this tool already"
        elif "/" in tool and not operations:
            self.add_tool_field.error = "The console can't add a tool whose name holds a “/”"
        elif not operations and is_hook_mandate(self._mandate) and _is_program(tool):
            self.add_tool_field.error = (
                f"That is a command. Add {tool}/ to a rule that lists commands"
            )
        else:
            operation = operations[0] if operations else build_default_operation(tool)
            match = {"kind": [operation["kind"]]}
            if operations and not PLACEHOLDER.search(operation["verb"]):
                match["verb"] = [operation["verb"]]
            if prefix := "".join(operation["target"].partition("{")[0].rpartition("/")[:2]):
                match["target_prefix"] = [prefix]
            # Insert before any non-deny clause, which could otherwise match the tool's calls first.
            index = next(
                (index for index, clause in enumerate(clauses) if clause["effect"] != Outcome.DENY),
                len(clauses),
            )
            clauses.insert(index, {"id": tool, "effect": Outcome.ESCALATE, "match": match})
            self.page_index = index // PAGE_SIZE

    def _create_tool_fields(self, index: int, tool: str) -> Iterator[Field]:
        operations = self.document["tools"][tool]
        yield Field(f"tool{index}", "Name of the tool", tool, partial(self._rename_tool, tool))
        for operation_index, operation in enumerate(operations):
            amount = operation.get("amount", {})
            for role, container, key in (
                ("amount", amount, "value"),
                ("currency", amount, "currency"),
                ("target", operation, "target"),
                ("other party", operation, "counterparty"),
            ):
                if len(names := PLACEHOLDER.findall(container.get(key, ""))) == 1:
                    name, label = (
                        f"tool{index}-{operation_index}-{key}",
                        f"Argument with the {role}",
                    )
                    yield Field(name, label, names[0], partial(_rename_argument, container, key))

    def _rename_tool(self, old_name: str, new_name: str) -> None:
        tools = self.document["tools"]
        if not new_name or new_name in tools:
            raise FieldError("Give a name that no other tool here has")
        self.document["tools"] = {
            new_name if name == old_name else name: tools[name] for name in tools
        }


class IntentForm:
    """The form for a draft's `purpose` and `intent`."""

    def __init__(self, draft: Draft) -> None:
        self.document = document = draft.parse_document()
        self._intent = intent = document.get("intent", {})
        purpose = create_writer(document, "purpose", required=True)
        self.fields = [Field("purpose", "Purpose", document["purpose"], purpose, "In one line.")]
        self.fields += [
            Field(key, label, intent.get(key, ""), create_writer(intent, key), hint, "prose")
            for key, (label, hint) in _INTENT_FIELDS.items()
        ]

    def apply_form_data(self, form_data: Mapping[str, str]) -> None:
        """Apply `form_data` to `self.document`. Errors are recorded on the fields."""
        fields.apply_form_data(self.fields, form_data)
        if self._intent:
            self.document["intent"] = self._intent


def _is_program(name: str) -> bool:
    return catalog.find_program(name)[1] is not catalog.UNKNOWN_PROGRAM


def _rename_argument(container: Json, key: str, text: str) -> None:
    container[key] = PLACEHOLDER.sub(
        lambda _: f"{{{fields.parse_argument_name(text)}}}", container[key]
    )


def _parse_expiry_date(text: str) -> str:
    """Convert an ISO date to the timestamp of the end of that local day."""
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise FieldError("Write a date as year-month-day") from None
    if not 0 <= (day - date.today()).days <= MAX_DAYS:
        raise FieldError("Choose a day from today to ten years ahead")
    return compute_expiry(timedelta(), datetime.combine(day, time.max).astimezone(UTC))
