"""Give each tab the attributes of its radio button, which switches tabs without JavaScript."""

from markdown_it.token import Token


def assign_tab_ids(tokens: list[Token]) -> None:
    """Replace each `tab_open` in `tokens` with a copy that has `name`, `id` and maybe `checked`."""
    open_groups: list[tuple[str, list[Token]]] = []
    group_count = 0
    for index, token in enumerate(tokens):
        if token.type == "tabs_open":
            group_count += 1
            open_groups.append((f"tabs.{group_count}", []))
        elif token.type == "tab_open":
            name, tabs = open_groups[-1]
            tokens[index] = token.copy(attrs={"name": name, "id": f"{name}.{len(tabs) + 1}"})
            tabs.append(tokens[index])
        elif token.type == "tabs_close" and (tabs := open_groups.pop()[1]):
            selected_tab = next((tab for tab in tabs if tab.meta.get("is_selected")), tabs[0])
            selected_tab.attrs["checked"] = ""
