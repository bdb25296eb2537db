"""The title of an alert, such as `> [!NOTE]`, in the page's language."""

from typing import Any

from markdown_it.token import Token

from factsite.content.blocks import create_text_token, wrap_tokens
from factsite.facts.model import Message
from factsite.render.context import Context
from factsite.render.inline_text import InlineText
from factsite.render.placeholders import resolve_message

# Model-written, in the order of the English titles. Other languages use their catalogs.
_TRADITIONAL_CHINESE_TITLES = "備註|提示|重要|警告|注意|資訊|危險|詳細資料|範例"
_TITLES_BY_LANGUAGE = {
    "en": "Note|Tip|Important|Warning|Caution|Info|Danger|Details|Example",
    "de": "Hinweis|Tipp|Wichtig|Warnung|Vorsicht|Info|Gefahr|Details|Beispiel",
    "es": "Nota|Consejo|Importante|Advertencia|Precaución|Información|Peligro|Detalles|Ejemplo",
    "fr": "Remarque|Conseil|Important|Avertissement|Attention|Information|Danger|Détails|Exemple",
    "it": "Nota|Suggerimento|Importante|Avviso|Attenzione|Informazioni|Pericolo|Dettagli|Esempio",
    "ja": "メモ|ヒント|重要|警告|注意|情報|危険|詳細|例",
    "ko": "참고|팁|중요|경고|주의|정보|위험|세부 정보|예시",
    "pt": "Nota|Dica|Importante|Aviso|Cuidado|Informação|Perigo|Detalhes|Exemplo",
    "zh": "备注|提示|重要|警告|注意|信息|危险|详细信息|示例",
    **dict.fromkeys(("zh-hant", "zh-tw", "zh-hk"), _TRADITIONAL_CHINESE_TITLES),
}
_ENGLISH_TITLES = _TITLES_BY_LANGUAGE["en"].split("|")


def create_alert_opening(token: Token, line: int, context: Context) -> list[Token]:
    """Return the tokens that open the alert `token`, and its title unless the source has one."""
    alert_type = token.info
    attributes: dict[str, Any] = {"class": "alert", "data-alert": alert_type.lower()}
    if not (is_collapsible := token.meta.get("is_collapsible")):
        attributes["role"] = "note"
    elif token.meta["is_open"]:
        attributes["open"] = ""
    tag = "details" if is_collapsible else "div"
    tokens = [Token("alert_open", tag, 1, attributes, info=alert_type, block=True)]
    if english_title := token.meta.get("default_title", alert_type.capitalize()):
        title, title_attributes = _resolve_title(english_title, line, context)
        inline = Token("inline", "", 0, children=[create_text_token(title)])
        tokens += wrap_tokens("alert_title", "p", dict(title_attributes), [inline])
        tokens[0].meta["has_implied_title"] = english_title == alert_type.capitalize()
    return tokens


def _resolve_title(english_title: str, line: int, context: Context) -> InlineText:
    source_title = english_title
    if english_title in _ENGLISH_TITLES:
        index = _ENGLISH_TITLES.index(english_title)
        if titles := _find_builtin_titles(context.language, context):
            return InlineText(titles[index], {})
        if not context.is_translating:
            return InlineText(english_title, {"lang": "en"})
        titles = _find_builtin_titles(context.facts.source_language, context) or _ENGLISH_TITLES
        source_title = titles[index]
    return resolve_message(Message("alert", source_title, context.scope.file, line), context)


def _find_builtin_titles(language: str, context: Context) -> list[str] | None:
    subtags = context.facts.languages[language].tag.lower().split("-")
    titles = _TITLES_BY_LANGUAGE.get("-".join(subtags[:2])) or _TITLES_BY_LANGUAGE.get(subtags[0])
    return titles.split("|") if titles else None
