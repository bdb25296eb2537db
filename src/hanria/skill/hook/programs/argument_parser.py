"""Parses a command's arguments into subcommands, options and operands, and assigns roles."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ..shell.expansion import UNKNOWN, Value
from . import catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .catalog import CatalogEntry


class Invocation:
    """One command, parsed according to its program's catalog entry."""

    def __init__(self, name: str, arguments: list[Value]) -> None:
        canonical_name, self.entry = catalog.find_program(name)
        self.raw_names = [name]  # The program and its subcommands.
        self.canonical_names = [canonical_name]  # `raw_names` with aliases resolved.
        self.arguments = arguments
        self.options: set[str] = set()  # Each option as written, and its canonical name.
        self.operands: list[Value] = []
        # Indexes of operands that may be the value of an unknown option.
        self.ambiguous_operands: set[int] = set()
        self.role_values: list[tuple[str, Value]] = []  # Option values and operands.
        self.inner_argv: list[Value] = []  # The command that this one wraps.
        self.escalation_reasons: list[str] = []
        self.separator_index: int | None = None  # The number of operands before `--`.
        self._parse_arguments(arguments[::-1])
        self.entry = self._apply_option_overrides()
        if implied := self.entry.get("implies"):
            self.options.add(implied)
        self.role_values += zip(
            self._assign_operand_roles(len(self.operands)), self.operands, strict=True
        )

    def get_role_values(self, *roles: str) -> list[Value]:
        """Return the option values and operands that have one of `roles`."""
        return [value for role, value in self.role_values if role in roles]

    def has_option(self, option: str) -> bool:
        """Return whether `option` or one of its aliases is present."""
        canonical_options = (
            group[0] for group in self._get_alias_groups("marks", "runs") if option in group
        )
        return next(canonical_options, option) in self.options or option in self.options

    def list_opaque_options(self) -> list[str]:
        """Return the present options whose effects cannot be analyzed (catalog field `runs`)."""
        return [group[0] for group in self._get_alias_groups("runs") if group[0] in self.options]

    def _get_alias_groups(self, *fields: str) -> list[list[str]]:
        return catalog.parse_alias_groups(" ".join(self.entry.get(field, "") for field in fields))

    def _parse_arguments(self, remaining: list[Value]) -> None:
        """Consume `remaining`, which is the argument list in reverse order."""
        accepts_options, follows_unknown_option = self.entry.get("special") != "find", False
        while remaining:
            word = remaining.pop()
            text = word.text
            if accepts_options and text == "--":
                self.options.add(text)
                self.separator_index = len(self.operands)
                accepts_options = follows_unknown_option = False
            elif accepts_options and text.startswith("-") and text != "-":
                follows_unknown_option = self._parse_option(word, remaining)
            elif text.startswith("+") and self.canonical_names == ["cargo"]:
                continue  # A toolchain selector.
            elif not text and self.canonical_names == ["sed"] and "-i" in self.options:
                continue  # The empty backup suffix that macOS requires.
            elif self._parse_subcommand(text, remaining, follows_unknown_option):
                follows_unknown_option = False
            elif self._is_inner_command_start(text):
                if (
                    follows_unknown_option
                    and catalog.find_program(text)[1] is catalog.UNKNOWN_PROGRAM
                ):
                    self.escalation_reasons.append(
                        "it has an option that may hide which command runs"
                    )
                    self.role_values.append(("guess", word))
                    follows_unknown_option = False
                    continue
                self.inner_argv += [word, *reversed(remaining)]
                return
            else:
                may_be_option = accepts_options and (word.may_split or text.startswith(UNKNOWN))
                if may_be_option and not word.name_scopes and self._has_significant_options():
                    self.escalation_reasons.append(
                        "an argument that is unknown until run time may be an option"
                    )
                self.ambiguous_operands |= {len(self.operands)} if follows_unknown_option else set()
                self.operands.append(word)
                self._add_implied_options(text)
                follows_unknown_option = False
                accepts_options = accepts_options and not self.entry.get("stops")

    def _has_significant_options(self) -> bool:
        """Return whether any option of this program can change the decision."""
        return any(map(self.entry.get, ("marks", "runs", "with", "commands")))

    def _parse_subcommand(
        self, text: str, remaining: list[Value], follows_unknown_option: bool
    ) -> bool:
        """Descend into the subcommand `text`, if it is one. Return whether it is."""
        is_first_operand = len(self.ambiguous_operands) == len(self.operands)
        if not (is_first_operand and (subcommand := catalog.find_subcommand(self.entry, text))):
            return False
        if follows_unknown_option and any(
            catalog.find_subcommand(self.entry, word.text) for word in remaining
        ):
            self.escalation_reasons.append("it has an option that may hide its subcommand")
        self.role_values += [("guess", operand) for operand in self.operands]
        self.operands, self.ambiguous_operands = [], set()
        self.raw_names.append(text)
        self.canonical_names.append(subcommand[0])
        self.entry = subcommand[1]
        return True

    def _is_inner_command_start(self, text: str) -> bool:
        if self.entry.get("special") == "package_manager" and not self.operands:
            return catalog.find_program(text)[1].get("tool") == "node"
        roles = self.entry.get("operands", "").split()
        if roles[len(self.operands) :] == ["again"]:
            self.inner_argv = [Value(self.raw_names[0])]
            return True
        is_command_next = roles[len(self.operands) :] == ["command"]
        return is_command_next and "command" in self._apply_option_overrides()["operands"]

    def _parse_option(self, word: Value, remaining: list[Value]) -> bool:
        """Parse an option and its values. Return whether it is unknown and may take a value."""
        text, roles = word.text, self._get_option_roles()
        if text.startswith("--") or self.entry.get("clusters") is False:
            name, equals, value_text = text.partition("=")
            name = self._expand_abbreviation(name, roles)
            self._add_option(name)
            attached_value = word._replace(text=value_text) if equals else None
        else:
            for index in range(1, len(text)):
                self._add_option(name := f"-{text[index]}")
                if name in roles or name == self.entry.get("attached"):
                    break
            attached_value = word._replace(text=text[index + 1 :]) if text[index + 1 :] else None
            if self.entry.get("open"):
                self.role_values.append(("guess", word))
        if UNKNOWN in name or (word.may_split and self._has_significant_options()):
            self.escalation_reasons.append("one of its options is unknown until run time")
        if name not in roles:
            if attached_value:
                self.role_values.append(("guess", attached_value))
                self._add_implied_options(attached_value.text)
            return not (attached_value or name in self._get_known_options() or name[1:].isdigit())
        values = [attached_value] if attached_value else []
        for role in roles[name].split():
            value = values.pop() if values else remaining.pop() if remaining else None
            if value and role == "command":
                self.inner_argv = [value, *reversed(remaining)]
                remaining.clear()
            elif value:
                self.role_values.append((role, value))
                if value.may_split:
                    self.escalation_reasons.append(
                        "an unquoted value may split into several arguments"
                    )
        return False

    def _get_option_roles(self) -> dict[str, str]:
        tables = (self.entry.get("options", {}), self.entry.get("before", {}))
        return {
            name: role
            for table in tables
            for role, names in table.items()
            for name in names.split()
        }

    def _get_known_options(self) -> set[str]:
        option_lists = [
            self.entry.get(field, "") for field in ("flags", "marks", "runs", "attached")
        ]
        return set(" ".join([*option_lists, *self.entry.get("with", ())]).replace("|", " ").split())

    def _expand_abbreviation(self, name: str, roles: dict[str, str]) -> str:
        """Return the full option name: `--force` for `--forc`, or `-exec` for Go's `--exec`."""
        if self.entry.get("clusters") is False:
            return name[1:] if name.startswith("--") else name
        known_options = self._get_known_options()
        if name in known_options or name in roles:
            return name
        significant_options = known_options | {
            option for option in roles if roles[option] in ("write", "into")
        }
        return next(
            (option for option in sorted(significant_options) if option.startswith(name)), name
        )

    def _add_option(self, option: str) -> None:
        self.options.add(option)
        self.options.update(
            group[0] for group in self._get_alias_groups("marks", "runs") if option in group
        )

    def _add_implied_options(self, text: str) -> None:
        """Add each option that the operand `text` implies, as `+main` implies `--force`."""
        for canonical_name, *aliases in self._get_alias_groups("marks"):
            if any(alias[0] != "-" and _matches_operand_pattern(text, alias) for alias in aliases):
                self.options.add(canonical_name)

    def _apply_option_overrides(self) -> CatalogEntry:
        """Return the catalog entry, merged with the `with` overrides of the present options."""
        entry = self.entry
        for options, overrides in entry.get("with", {}).items():
            if self.options.intersection(options.split("|")):
                entry = entry | overrides
        return entry

    def _assign_operand_roles(self, operand_count: int) -> list[str]:
        """Return each operand's role. A `*` role repeats; later roles go to the last operands."""
        roles = self.entry.get("operands", "guess*").split()
        roles_from_options = {role.removesuffix("s") for role, _ in self.role_values} & {
            "pattern",
            "into",
        }
        roles = [role for role in roles if role not in roles_from_options]
        for index, role in enumerate(roles):
            if role.endswith("*"):
                repeat_count = max(operand_count - len(roles) + 1, 1 if roles[index + 1 :] else 0)
                roles[index : index + 1] = [role[:-1]] * repeat_count
                break
        return [*roles, *["guess"] * operand_count][:operand_count]


def _matches_operand_pattern(text: str, pattern: str) -> bool:
    return pattern.split("*")[-2].strip("/") in text and fnmatchcase(text, pattern)
